from typing import Annotated

from typer import Option

import exact_relu as xr
from exact_relu.cli import options
from exact_relu.cli.job import job
from exact_relu.kernel.budget import time_left
from exact_relu.kernel.errors import InputError

Pair = tuple[str, str] | None


@job(certificate=True)
def command(
    eps: Annotated[
        str | None, Option(metavar="E", help="Such as 1/8, 2^-1000000 or 10^-(10^100).")
    ] = None,
    exponential: Annotated[Pair, Option(metavar="A B", help="w[t] = A e^(-B t).")] = None,
    polynomial: Annotated[Pair, Option(metavar="Q P", help="w[t] = Q (1+t)^-P.")] = None,
    geometric: Annotated[Pair, Option(metavar="A R", help="w[t] = A R^t.")] = None,
    weights: Annotated[
        str | None,
        Option(metavar="FORMULA", help="w[t] as a formula in t, after any first values."),
    ] = None,
    amplitude: Annotated[str, Option(metavar="D", help="Inputs lie in [-D, D].")] = "1",
    s: Annotated[
        str, Option("--s", metavar="S", help="The s of Corollary 3.10 in Pan et al.")
    ] = "1",
    order: Annotated[
        int | None, Option(metavar="K", help="The order of the ratio to bound, with --type.")
    ] = None,
    type: Annotated[
        int | None, Option(metavar="L", help="The type of the ratio to bound, with --order.")
    ] = None,
    stored: options.StoredProof = None,
) -> "xr.Result":
    """Bound the metric entropy of fading-memory systems.

    Give the memory weights w[t] by one of --exponential, --polynomial, --geometric and --weights.
    Without --eps, prove the order, type and generalized dimension of the class.
    """
    from exact_relu.entropy.weights import Weights, positive

    families = {"exponential": exponential, "polynomial": polynomial, "geometric": geometric}
    given = [getattr(Weights, name)(*pair) for name, pair in families.items() if pair]
    if len(given) + (weights is not None) != 1:
        raise InputError("give one of --exponential, --polynomial, --geometric and --weights")
    memory = given[0] if weights is None else weights
    if eps is None:
        positive("the amplitude", amplitude)  # The limit is the same for each.
        if (s, order, type) != ("1", None, None):
            raise InputError("--s, --order and --type are about one accuracy: give --eps")
        return xr.entropy.prove_growth(memory, certificate=stored, timeout=time_left())
    return xr.entropy_bounds(
        memory,
        eps,
        amplitude=amplitude,
        s=s,
        order=order,
        type=type,
        certificate=stored,
        timeout=time_left(),
    )
