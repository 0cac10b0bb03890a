"""The exact least and greatest output on a box."""

from typing import Any

from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import DEFAULT_TIMEOUT, time_limit
from exact_relu.kernel.errors import OutOfBudget
from exact_relu.kernel.judgement import Proof, ProofWitness
from exact_relu.kernel.linear.range import Range
from exact_relu.kernel.linear.split import Split
from exact_relu.kernel.numbers import ZERO, Rational, decimal_above, decimal_below
from exact_relu.network.core import Network, NetworkLike, as_network
from exact_relu.network.domain import as_domain
from exact_relu.prove.arguments import as_span
from exact_relu.prove.check import Stored, answered
from exact_relu.prove.irrational_ends import irrational_ends
from exact_relu.prove.property import KINDS, decide
from exact_relu.result import Result, result_of, undecided, verified
from exact_relu.search.linear.question import Climb, signed_outputs
from exact_relu.search.linear.split import climb
from exact_relu.statements.linear import leaving
from exact_relu.statements.query import Query

LEAST, GREATEST = 0, 1


def _about(value: Rational) -> str:
    """Always rounded down, so that a low is never shown above its high."""
    text = decimal_below(value)
    return text if text == decimal_above(value) else f"~{text}"


def _stays_within(network: Network, box: Box, query: Query, timeout: float) -> Result:
    try:
        with time_limit(timeout):
            found = decide(network, (leaving(network.block, box, query.details["within"]),))
            return found if found.theorem is None else result_of(found.theorem, network, query)
    except OutOfBudget as error:
        return undecided("property", f"{error}, with no proof and no counterexample", network)


@irrational_ends
def prove_range(
    network: NetworkLike,
    domain: Any,
    *,
    within: Any = None,
    certificate: Stored | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Result:
    """The least and the greatest value of any output, as `lower` and `upper`.

    The points that attain them are `facts["least_at"]` and `facts["greatest_at"]`.
    With `within=(lo, hi)`, it is only proved or refuted that every output stays there, which is
    often far quicker. An end of None is left open.

    >>> x, y = xr.inputs(2)
    >>> result = xr.prove_range(xr.Network.of([x, y], [xr.relu(x + y) - x / 3]), (-1, 1))
    >>> print(result.lower, result.upper, *result.facts["greatest_at"])
    -1/3 5/3 1 1
    """
    network = as_network(network)
    box, block = as_domain(domain, network.inputs).box, network.block
    if within is not None:
        query = Query((*KINDS, "range"), block, box, details={"within": as_span(within)})
    else:
        query = Query(("range",), block, box, rtol=ZERO)
    if certificate is not None:
        return answered(query, certificate, timeout)
    if within is not None:
        return _stays_within(network, box, query, timeout)
    question = Climb(block, signed_outputs(block), groups=[LEAST, GREATEST] * block.outputs)

    def conclude(step: Split | None) -> Result:
        least, greatest = question.records[LEAST], question.records[GREATEST]
        claim = Range(block, box, -least.value, greatest.value, least.point, greatest.point)
        return verified(claim, ProofWitness(Proof([step] if step else [])), network)

    def give_up(ceilings: dict[int, Rational]) -> Result:
        words, facts = ["the budget ran out"], {}
        if met := question.records:
            least, greatest = map(_about, (-met[LEAST].value, met[GREATEST].value))
            words.append(f"outputs as low as {least} and as high as {greatest} were met")
        if ceilings:
            facts = {"lower": -ceilings[LEAST], "upper": ceilings[GREATEST]}
            ends = decimal_below(facts["lower"]), decimal_above(facts["upper"])
            words.append("every output stays in [{}, {}]".format(*ends))
        return undecided("range", "; ".join(words), network, **facts)

    with time_limit(timeout):
        return climb(question, box, conclude, give_up)
