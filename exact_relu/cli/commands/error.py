from pathlib import Path
from typing import Annotated

from typer import Option

import exact_relu as xr
from exact_relu.cli import options
from exact_relu.cli.job import job
from exact_relu.kernel.budget import time_left


@job(certificate=True, parallel=True)
def command(
    network: options.NetworkFile,
    domain: options.DomainText,
    target: Annotated[
        str | None, Option(metavar="FORMULA", help="A formula, or one for each output: 'x; y'.")
    ] = None,
    against: Annotated[Path | None, Option(metavar="NET", help="Another network.")] = None,
    bound: options.Bound = None,
    norm: options.Norm = "inf",
    rtol: options.Tolerance = None,
    where: options.Where = None,
    relative: options.Relative = False,
    arithmetic: options.Arithmetic = None,
    no_saturation: options.NoSaturation = False,
    step: options.Step = False,
    output: options.OutputIndex = None,
    units: options.Units = None,
    stored: options.StoredProof = None,
) -> "xr.Result":
    """Bound a network's distance from a formula or another network.

    Give --target or --against. Without --bound, the distance is enclosed within --rtol: by default
    2^-20, and exactly against a network in the inf norm.
    """
    first = options.open_step(network, output, units, step)
    second = None if against is None else options.open_other(against, output, units)
    return xr.prove_error(
        first,
        target,
        against=second,
        domain=domain,
        bound=bound,
        norm=norm,
        rtol=rtol,
        where=where,
        relative=relative,
        arithmetic=arithmetic,
        no_saturation=no_saturation,
        step=step,
        certificate=stored,
        timeout=time_left(),
    )
