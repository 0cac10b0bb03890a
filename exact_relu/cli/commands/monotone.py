from typing import Annotated

from typer import Option

import exact_relu as xr
from exact_relu.cli import options
from exact_relu.cli.job import job
from exact_relu.kernel.budget import time_left


@job(certificate=True, parallel=True)
def command(
    net: options.NetworkFile,
    domain: options.DomainText,
    increasing: Annotated[
        list[str] | None, Option(metavar="INPUT", help="No output falls as this input rises.")
    ] = None,
    decreasing: Annotated[
        list[str] | None, Option(metavar="INPUT", help="No output rises as this input rises.")
    ] = None,
    where: options.Where = None,
    arithmetic: options.Arithmetic = None,
    step: options.Step = False,
    output: options.OutputIndex = None,
    units: options.Units = None,
    stored: options.StoredProof = None,
) -> "xr.Result":
    """Prove that the output never falls, or never rises.

    INPUT is a name from the domain, an index from 0, or several with commas between.
    """
    return xr.prove_monotone(
        options.open_step(net, output, units, step),
        domain,
        increasing=increasing,
        decreasing=decreasing,
        where=where,
        arithmetic=arithmetic,
        step=step,
        certificate=stored,
        timeout=time_left(),
    )
