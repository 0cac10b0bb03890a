from typing import Annotated

from typer import Argument, Option

import exact_relu as xr
from exact_relu.cli import options
from exact_relu.cli.job import job
from exact_relu.kernel.budget import time_left


@job(certificate=True)
def command(
    length: Annotated[
        str,
        Argument(metavar="N", help="How many bits the inputs have. The letter n is every length."),
    ],
    take: Annotated[
        str | None, Option(metavar="M", help="How many leading bits to extract.  [default: N]")
    ] = None,
    arithmetic: options.Arithmetic = None,
    stored: options.StoredProof = None,
) -> "xr.Result":
    """Build a bit extractor, proved right on all 2^N inputs."""
    return xr.extract_bits(
        length, take, arithmetic=arithmetic, certificate=stored, timeout=time_left()
    )
