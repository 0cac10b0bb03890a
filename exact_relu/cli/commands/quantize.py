from typing import Annotated

from typer import Option

import exact_relu as xr
from exact_relu.cli import options
from exact_relu.cli.job import job
from exact_relu.kernel.budget import time_left


@job(certificate=True, parallel=True)
def command(
    path: options.NetworkFile,
    m: Annotated[
        int | None, Option("--m", metavar="M", help="Weights are at most E^-M in size.")
    ] = None,
    eps: Annotated[
        str | None,
        Option("--eps", metavar="E", help="Weights are multiples of 2^-(M ceil(lg 1/E))."),
    ] = None,
    to: Annotated[
        str | None,
        Option(
            metavar="FORMAT", help="float16, bfloat16, float32, float64 or fixed:FRACTION_BITS."
        ),
    ] = None,
    domain: Annotated[
        str | None, Option(metavar="BOX", help="Round, and bound the outputs' change on this box.")
    ] = None,
    where: options.Where = None,
    bound: options.Bound = None,
    rtol: options.Tolerance = None,
    arithmetic: options.Arithmetic = None,
    step: options.Step = False,
    output: options.OutputIndex = None,
    units: options.Units = None,
    stored: options.StoredProof = None,
) -> "xr.Result":
    """Test or round the weights, and bound what rounding changes.

    Give --m and --eps, or --to. Alone, --m and --eps test the weights. With --domain, the weights
    are rounded, and the greatest change of an output is proved: exactly, unless --rtol is given.
    With --arithmetic, the change is that of every run in that type.
    """
    network = options.open_step(path, output, units, step or domain is None)
    return xr.quantize(
        network,
        m=m,
        eps=eps,
        to=to,
        domain=domain,
        where=where,
        bound=bound,
        rtol=rtol,
        arithmetic=arithmetic,
        step=step,
        certificate=stored,
        timeout=time_left(),
    )
