from pathlib import Path
from typing import Annotated

from typer import Argument

import exact_relu as xr
from exact_relu.cli import options
from exact_relu.cli.output import finish, protect
from exact_relu.kernel.budget import DEFAULT_TIMEOUT


def command(
    net: options.NetworkFile,
    spec: Annotated[Path, Argument(metavar="SPEC.vnnlib", help="Describes the unsafe set.")],
    output: options.OutputIndex = None,
    units: options.Units = None,
    out: options.CertificateFile = None,
    as_json: options.AsJson = False,
    timeout: options.Timeout = DEFAULT_TIMEOUT,
    workers: options.Workers = 1,
    scheduler: options.Scheduler = None,
) -> int:
    """Prove or refute a VNN-LIB property.

    Proved means that no input is unsafe (unsat). Refuted comes with one that is (sat).
    """
    protect(out, net, spec)
    with options.working(workers, scheduler):
        result = xr.prove_property(net, spec, output=output, units=units, timeout=timeout)
    return finish(result, out, as_json)
