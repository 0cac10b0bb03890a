from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import exact_relu as xr
from exact_relu.cli import options
from exact_relu.cli.output import finish, protect
from exact_relu.kernel.budget import DEFAULT_TIMEOUT


def command(
    path: options.NetworkFile,
    data: Annotated[
        Path, Argument(metavar="DATA", help="CSV or .npy: input columns, then output columns.")
    ],
    tol: Annotated[str, Option("--tol", metavar="T", help="Allow each output this error.")] = "0",
    output: options.OutputIndex = None,
    units: options.Units = None,
    out: options.CertificateFile = None,
    as_json: options.AsJson = False,
    timeout: options.Timeout = DEFAULT_TIMEOUT,
    workers: options.Workers = 1,
    scheduler: options.Scheduler = None,
) -> int:
    """Prove that a network takes the values in a table."""
    protect(out, path, data)
    network = options.open_network(path, output, units)
    with options.working(workers, scheduler):
        return finish(xr.prove_values(network, data, tol, timeout=timeout), out, as_json)
