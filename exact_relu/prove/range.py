"""The exact least and greatest output on a box."""

from typing import Any

from exact_relu.kernel.budget import DEFAULT_TIMEOUT, time_limit
from exact_relu.kernel.judgement import Proof, ProofWitness
from exact_relu.kernel.linear.range import Range
from exact_relu.kernel.linear.split import Split
from exact_relu.kernel.numbers import Rational, decimal_above, decimal_below
from exact_relu.network.core import Network, require_network
from exact_relu.network.domain import as_domain
from exact_relu.prove.irrational_ends import irrational_ends
from exact_relu.result import Result, undecided, verified
from exact_relu.search.linear.question import Climb, signed_outputs
from exact_relu.search.linear.split import climb

LEAST, GREATEST = 0, 1


@irrational_ends
def prove_range(network: Network, domain: Any, *, timeout: float = DEFAULT_TIMEOUT) -> Result:
    """The least and the greatest value of any output, as `lower` and `upper`.

    The points that attain them are `facts["least_at"]` and `facts["greatest_at"]`.

    >>> x, y = xr.inputs(2)
    >>> result = xr.prove_range(xr.Network.of([x, y], [xr.relu(x + y) - x / 3]), (-1, 1))
    >>> print(result.lower, result.upper, *result.facts["greatest_at"])
    -1/3 5/3 1 1
    """
    require_network(network)
    box, block = as_domain(domain, network.inputs).box, network.block
    question = Climb(block, signed_outputs(block), groups=[LEAST, GREATEST] * block.outputs)

    def conclude(step: Split | None) -> Result:
        least, greatest = question.records[LEAST], question.records[GREATEST]
        claim = Range(block, box, -least.value, greatest.value, least.point, greatest.point)
        return verified(claim, ProofWitness(Proof([step] if step else [])), network)

    def give_up(ceilings: dict[int, Rational]) -> Result:
        words, facts = ["the budget ran out"], {}
        if met := question.records:
            least, greatest = decimal_above(-met[LEAST].value), decimal_below(met[GREATEST].value)
            words.append(f"outputs as low as {least} and as high as {greatest} were met")
        if ceilings:
            facts = {"lower": -ceilings[LEAST], "upper": ceilings[GREATEST]}
            ends = decimal_below(facts["lower"]), decimal_above(facts["upper"])
            words.append("every output stays in [{}, {}]".format(*ends))
        return undecided("range", "; ".join(words), network, **facts)

    with time_limit(timeout):
        return climb(question, box, conclude, give_up)
