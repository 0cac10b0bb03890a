from pathlib import Path
from typing import Annotated

from typer import Argument

import exact_relu as xr
from exact_relu.cli import options
from exact_relu.cli.job import job
from exact_relu.kernel.budget import time_left


@job(certificate=True, parallel=True)
def command(
    net: options.NetworkFile,
    spec: Annotated[Path, Argument(metavar="SPEC.vnnlib", help="Describes the unsafe set.")],
    output: options.OutputIndex = None,
    units: options.Units = None,
    stored: options.StoredProof = None,
) -> "xr.Result":
    """Prove or refute a VNN-LIB property.

    Proved means that no input is unsafe (unsat). Refuted comes with one that is (sat).
    """
    return xr.prove_property(
        net, spec, output=output, units=units, certificate=stored, timeout=time_left()
    )
