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
    within: Annotated[
        str | None, Option(metavar="LO:HI", help="Only prove or refute that outputs stay in this.")
    ] = None,
    where: options.Where = None,
    arithmetic: options.Arithmetic = None,
    no_saturation: options.NoSaturation = False,
    step: options.Step = False,
    output: options.OutputIndex = None,
    units: options.Units = None,
    stored: options.StoredProof = None,
) -> "xr.Result":
    """Prove the exact least and greatest output on a box.

    A recurrent network is bounded for every sequence of inputs in the box, and for all time.
    An end of --domain or of --within may be -inf or inf, and --domain R is all of R^d.
    """
    network = options.open_over_time(net, output, units, step)
    return xr.prove_range(
        network,
        domain,
        within=within,
        where=where,
        arithmetic=arithmetic,
        no_saturation=no_saturation,
        step=step,
        certificate=stored,
        timeout=time_left(),
    )
