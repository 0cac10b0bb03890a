from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import exact_relu as xr
from exact_relu.cli import options
from exact_relu.cli.job import job
from exact_relu.formats.files import reserve
from exact_relu.kernel.budget import time_left


@job()
def command(
    certificate: Annotated[Path, Argument(metavar="CERT", help="A certificate.")],
    page: Annotated[Path, Option("-o", metavar="PAGE.html", help="Write the page to this file.")],
    network: Annotated[
        Path | None, Option(metavar="NET", help="The model's file, which the claim must be about.")
    ] = None,
    against: Annotated[
        Path | None, Option(metavar="NET", help="The file that the claim must compare it with.")
    ] = None,
    output: options.OutputIndex = None,
    units: options.Units = None,
) -> "xr.Result":
    """Check a certificate, and write an HTML page about it.

    The page vouches for a model's name and SHA-256 only if it is given as --network.
    """
    reserve(page, "report")
    result = xr.write_report(
        certificate,
        page,
        network=network,
        against=against,
        output=output,
        units=units,
        timeout=time_left(),
    )
    return result.noting(f"page: {page}") if result.certificate else result
