from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import exact_relu as xr
from exact_relu.cli import options
from exact_relu.cli.output import finish, protect
from exact_relu.kernel.budget import DEFAULT_TIMEOUT


def command(
    certificate: Annotated[Path, Argument(metavar="CERT", help="A certificate.")],
    page: Annotated[Path, Option("-o", metavar="PAGE.html", help="Write the page to this file.")],
    as_json: options.AsJson = False,
    timeout: options.Timeout = DEFAULT_TIMEOUT,
) -> int:
    """Check a certificate, and write an HTML page about it."""
    protect(page, certificate)
    result = xr.check(certificate, timeout=timeout)
    if result.certificate is not None:
        xr.write_report(result, page, certificate.name)
        result = result.noting(f"page: {page}")
    return finish(result, None, as_json)
