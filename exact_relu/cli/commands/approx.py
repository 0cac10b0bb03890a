from typing import Annotated

from typer import Argument, Option

import exact_relu as xr
from exact_relu.cli import options
from exact_relu.cli.job import job
from exact_relu.kernel.budget import time_left


@job(certificate=True, parallel=True)
def command(
    formula: Annotated[str, Argument(metavar="FORMULA", help='Such as "sin(pi*x)*exp(-y)".')],
    domain: options.DomainText,
    eps: Annotated[str | None, Option(metavar="E", help="The greatest error allowed.")] = None,
    norm: options.Norm = "inf",
    smoothness: Annotated[
        str | None, Option(metavar="S", help="For compact and paper: how many derivatives to use.")
    ] = None,
    integrability: Annotated[
        str | None, Option(metavar="Q", help="Those derivatives are in L_Q. By default Q is P.")
    ] = None,
    method: Annotated[
        str,
        Option(metavar="NAME", help="auto, exact, spline, simplex, polynomial, compact or paper."),
    ] = "auto",
    n: Annotated[
        str | None, Option("--n", metavar="N", help="For paper: the resolution, in place of --eps.")
    ] = None,
    arithmetic: Annotated[
        str | None,
        Option(
            metavar="real|TYPE",
            help="Meet eps on every run in a type, such as float32.",
        ),
    ] = None,
    stored: options.StoredProof = None,
) -> "xr.Result":
    """Build a network for a formula, and prove its error."""
    return xr.approximate(
        formula,
        domain,
        eps,
        norm=norm,
        smoothness=smoothness,
        integrability=integrability,
        method=method,
        n=n,
        arithmetic=arithmetic,
        certificate=stored,
        timeout=time_left(),
    )
