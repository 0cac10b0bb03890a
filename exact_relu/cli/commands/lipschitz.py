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
    norm: Annotated[str, Option(metavar="1|2|inf", help="The norm on the inputs.")] = "inf",
    bound: options.Bound = None,
    rtol: options.Tolerance = None,
    where: options.Where = None,
    arithmetic: options.Arithmetic = None,
    step: options.Step = False,
    output: options.OutputIndex = None,
    units: options.Units = None,
    stored: options.StoredProof = None,
) -> "xr.Result":
    """Prove the exact Lipschitz constant on a box.

    An irrational constant is enclosed within --rtol, which is 2^-20 by default.
    """
    network = options.open_step(net, output, units, step)
    return xr.prove_lipschitz(
        network,
        domain,
        norm=norm,
        bound=bound,
        rtol=rtol,
        where=where,
        arithmetic=arithmetic,
        step=step,
        certificate=stored,
        timeout=time_left(),
    )
