from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import exact_relu as xr
from exact_relu.cli import options
from exact_relu.cli.job import job
from exact_relu.kernel.budget import time_left
from exact_relu.kernel.errors import InputError


@job(certificate=True)
def command(
    data: Annotated[
        Path, Argument(metavar="DATA", help="One column of integers, or index,value rows.")
    ],
    length: Annotated[
        str | None, Option(metavar="N", help="The last index, for index,value rows.")
    ] = None,
    method: Annotated[
        str | None, Option(metavar="compact|paper", help="The construction.  [default: compact]")
    ] = None,
    width: Annotated[
        int | None, Option(metavar="W", help="The width, for compact.  [default: 17]")
    ] = None,
    network: Annotated[
        Path | None, Option(metavar="NET", help="Check this network, and build none.")
    ] = None,
    arithmetic: options.Arithmetic = None,
    stored: options.StoredProof = None,
) -> "xr.Result":
    """Build a narrow network that stores a table of integers.

    The output at each index from 1 to N is proved to be the entry there.
    """
    if network is None:
        result = xr.lookup(
            data,
            length,
            method or "compact",
            width=width,
            arithmetic=arithmetic,
            certificate=stored,
            timeout=time_left(),
        )
    elif method is None and width is None:
        result = xr.prove_lookup(
            options.open_network(network),
            data,
            length,
            arithmetic=arithmetic,
            certificate=stored,
            timeout=time_left(),
        )
    else:
        raise InputError("--network checks a network as it is, so it takes no --method or --width")
    return result
