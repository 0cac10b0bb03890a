from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import exact_relu as xr
from exact_relu.cli.job import job
from exact_relu.formats.files import reserve
from exact_relu.kernel.budget import time_left


@job()
def command(
    certificate: Annotated[Path, Argument(metavar="CERT", help="A certificate.")],
    page: Annotated[Path, Option("-o", metavar="PAGE.html", help="Write the page to this file.")],
) -> "xr.Result":
    """Check a certificate, and write an HTML page about it."""
    reserve(page, "report")
    result = xr.check(certificate, timeout=time_left())
    if result.certificate is not None:
        xr.write_report(result, page, certificate.name)
        result = result.noting(f"page: {page}")
    return result
