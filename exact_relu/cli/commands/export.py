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
    file: Annotated[
        Path, Option("-o", metavar="FILE.tex|FILE.lean", help="Write the export to this file.")
    ],
    native_decide: Annotated[
        bool, Option("--native-decide", help="For a large proof: trust Lean's compiler too.")
    ] = False,
) -> "xr.Result":
    """Write a claim in LaTeX, or its proof in Lean."""
    from exact_relu.export import require_format

    require_format(file, native_decide)
    reserve(file, "LaTeX or Lean export")
    result = xr.check(certificate, timeout=time_left())
    if result.certificate is None:
        return result
    result.export(file, native_decide=native_decide, timeout=time_left())
    return result.noting(f"export: {file}")
