from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import exact_relu as xr
from exact_relu.cli import options
from exact_relu.cli.job import job
from exact_relu.kernel.budget import time_left


@job(certificate=True, parallel=True)
def command(
    path: options.NetworkFile,
    data: Annotated[
        Path, Argument(metavar="DATA", help="CSV or .npy: input columns, then output columns.")
    ],
    tol: Annotated[str, Option("--tol", metavar="T", help="Allow each output this error.")] = "0",
    arithmetic: options.Arithmetic = None,
    no_saturation: options.NoSaturation = False,
    output: options.OutputIndex = None,
    units: options.Units = None,
    stored: options.StoredProof = None,
) -> "xr.Result":
    """Prove that a network takes the values in a table."""
    network = options.open_network(path, output, units)
    return xr.prove_values(
        network,
        data,
        tol,
        arithmetic=arithmetic,
        no_saturation=no_saturation,
        certificate=stored,
        timeout=time_left(),
    )
