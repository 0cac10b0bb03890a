from typing import Annotated

from typer import Argument, Option

import exact_relu as xr
from exact_relu.cli import options
from exact_relu.cli.output import finish, protect
from exact_relu.kernel.budget import DEFAULT_TIMEOUT


def command(
    length: Annotated[str, Argument(metavar="N", help="How many bits the inputs have.")],
    take: Annotated[
        str | None, Option(metavar="M", help="How many leading bits to extract.  [default: N]")
    ] = None,
    out: options.CertificateFile = None,
    as_json: options.AsJson = False,
    timeout: options.Timeout = DEFAULT_TIMEOUT,
) -> int:
    """Build a bit extractor, proved right on all 2^N inputs."""
    protect(out)
    return finish(xr.extract_bits(length, take, timeout=timeout), out, as_json)
