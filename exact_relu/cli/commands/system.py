from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import exact_relu as xr
from exact_relu.cli import options
from exact_relu.cli.job import job
from exact_relu.kernel.budget import time_left


@job(certificate=True)
def command(
    system: Annotated[Path, Argument(metavar="SYSTEM.toml", help="The system, in its own units.")],
    eps: Annotated[str, Option(metavar="E", help="The largest error allowed in the output.")],
    method: Annotated[
        str, Option(metavar="auto|state|compact|paper", help="auto gives the smallest network.")
    ] = "auto",
    arithmetic: Annotated[
        str | None,
        Option(metavar="real|TYPE", help="Meet eps on every run in this type, such as float32."),
    ] = None,
    stored: options.StoredProof = None,
) -> "xr.Result":
    """Build a recurrent network for a dynamical system.

    Its error is proved for all input sequences and all times.
    """
    return xr.approximate_system(
        system, eps, method, arithmetic=arithmetic, certificate=stored, timeout=time_left()
    )
