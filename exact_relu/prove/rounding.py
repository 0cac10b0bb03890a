"""How far any run of a model is from the exact network."""

from typing import Any

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.budget import DEFAULT_TIMEOUT, time_limit
from exact_relu.kernel.errors import InputError, OutOfBudget
from exact_relu.kernel.inexact.claims import (
    Overflows,
    RoundingError,
    RoundingExceeds,
    RoundingWitness,
)
from exact_relu.kernel.numbers import ZERO, Number, Rational, round_down
from exact_relu.network.arguments import nonnegative
from exact_relu.network.arithmetic import meant, require_step
from exact_relu.network.constraints import constrained
from exact_relu.network.core import NetworkLike, arithmetic_of, as_network
from exact_relu.network.domain import Domain, as_domain
from exact_relu.prove.check import Stored, answered
from exact_relu.prove.irrational_ends import irrational_ends
from exact_relu.prove.runs import settled
from exact_relu.result import Result, undecided, verified
from exact_relu.search.inexact.drift import find_drift, problem_of, worst_run
from exact_relu.search.inexact.tree import UNBOUNDED
from exact_relu.statements.query import Query


@irrational_ends
def prove_rounding(
    network: NetworkLike,
    domain: Any,
    *,
    bound: Number | None = None,
    where: Any = None,
    arithmetic: str | None = None,
    no_saturation: bool = False,
    step: bool = False,
    certificate: Stored | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Result:
    """Bound how far an output of any run is from the exact one, and prove that none overflows.

    The arithmetic is the file's own by default. `lower` is what one run shows, and `upper` is what
    the rounding model allows.

    >>> third = xr.Network.from_arrays([([["1/3"]], [0])])
    >>> xr.prove_rounding(third, (0, 1), arithmetic="float32", bound="1e-7").verdict
    'proved'
    """
    network = as_network(network)
    require_step(network, step)
    usual = "file" if network.arithmetic == "real" else network.arithmetic
    runs = meant(network, usual if arithmetic is None else arithmetic, no_saturation)
    if arithmetic_of(runs) == "real":
        raise InputError(
            "real arithmetic rounds nothing: give the arithmetic that the model runs in"
        )
    limit = None if bound is None else nonnegative(bound, "bound")
    given = constrained(as_domain(domain, network.inputs), where)
    kinds = "rounding", "rounding_exceeds", "overflow"
    query = Query(kinds, runs, given.box, given.names, bound=limit, rtol=ZERO, where=given.where)
    try:
        with time_limit(timeout):
            if certificate is None:
                result = _search(runs, given, limit)
            else:
                result = answered(query, certificate, timeout)
    except OutOfBudget as error:
        result = undecided("rounding", str(error), network)
    return settled(result, query, usual)


def _search(runs: Block, given: Domain, bound: Rational | None) -> Result:
    about: dict[str, Any] = {"network": runs, "domain": given.box, "where": given.where}
    about["names"] = given.names
    problem = problem_of(runs, given.box, given.where)
    lower, point = worst_run(problem)
    if lower is not None and (bound is None or lower <= bound):
        found = find_drift(problem, bound)
        if (other := worst_run(problem, found.suspects))[0] is None or other[0] > lower:
            lower, point = other
    if lower is None:
        return verified(Overflows(**about, counterexample=point))
    if bound is not None and lower > bound:
        return verified(RoundingExceeds(**about, bound=bound, lower=lower, counterexample=point))
    if found.upper is None:
        raise OutOfBudget(UNBOUNDED)
    claim = RoundingError(**about, lower=round_down(lower, 24), upper=found.upper)
    result = verified(claim, RoundingWitness(point, found.hints))
    if bound is None or found.upper <= bound:
        return result
    words = f"the bound is neither proved nor refuted: {result.statement}"
    return undecided("rounding", words, result.network, **result.facts)
