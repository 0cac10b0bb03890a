from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import exact_relu as xr
from exact_relu.cli import options
from exact_relu.cli.output import finish, protect
from exact_relu.kernel.budget import DEFAULT_TIMEOUT


def command(
    system: Annotated[Path, Argument(metavar="SYSTEM.toml", help="The system, in its own units.")],
    eps: Annotated[str, Option(metavar="E", help="The largest error allowed in the output.")],
    method: Annotated[
        str, Option(metavar="auto|state|compact|paper", help="auto gives the smallest network.")
    ] = "auto",
    out: options.CertificateFile = None,
    as_json: options.AsJson = False,
    timeout: options.Timeout = DEFAULT_TIMEOUT,
) -> int:
    """Build a recurrent network for a dynamical system.

    Its error is proved for all input sequences and all times.
    """
    protect(out, system)
    return finish(xr.approximate_system(system, eps, method, timeout=timeout), out, as_json)
