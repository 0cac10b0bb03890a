from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import exact_relu as xr
from exact_relu.cli import options
from exact_relu.cli.output import finish
from exact_relu.kernel.budget import DEFAULT_TIMEOUT


def command(
    certificates: Annotated[list[Path], Argument(metavar="CERT...")],
    network: Annotated[
        Path | None, Option(metavar="NET", help="The claim must be about this network.")
    ] = None,
    target: Annotated[
        str | None, Option(metavar="FORMULA", help="The claim must be about this target.")
    ] = None,
    domain: Annotated[
        str | None, Option(metavar="BOX", help="The claim must cover this domain.")
    ] = None,
    bound: Annotated[
        str | None, Option(metavar="B", help="The claim's bound must be at most this.")
    ] = None,
    output: options.OutputIndex = None,
    units: options.Units = None,
    as_json: options.AsJson = False,
    timeout: options.Timeout = DEFAULT_TIMEOUT,
) -> int:
    """Replay certificates, and say what they claim."""
    pinned = None if network is None else options.open_network(network, output, units)
    return max(
        finish(
            xr.check(
                path, network=pinned, target=target, domain=domain, bound=bound, timeout=timeout
            ),
            None,
            as_json,
        )
        for path in certificates
    )
