"""What the claims about contracts, bits and order say."""

from __future__ import annotations

from typing import TYPE_CHECKING

from exact_relu.kernel.judgement import Between
from exact_relu.kernel.numbers import readable
from exact_relu.kernel.symbolic.order import first_misplaced
from exact_relu.statements.phrases import readable_point
from exact_relu.statements.tables import WORDS

if TYPE_CHECKING:
    from exact_relu.kernel.symbolic.bits import BitExtraction
    from exact_relu.kernel.symbolic.contract import Contract, ContractBroken
    from exact_relu.kernel.symbolic.order import Order, OrderBroken


@WORDS.of("bit_extraction")
def _bit_extraction(claim: BitExtraction) -> str:
    return (
        f"for all 2^{claim.length} binary fractions x of {claim.length} bits, the outputs are "
        f"the remainder after the first {claim.take} bits, and those bits as an integer"
    )


def _listed(conditions: tuple[Between, ...]) -> str:
    return " and ".join(map(str, conditions))


@WORDS.of("contract")
def _contract(claim: Contract) -> str:
    inputs = f"all inputs x with {_listed(claim.given)}" if claim.given else "all inputs x"
    return f"for {inputs}, the outputs y satisfy {_listed(claim.shows)}"


@WORDS.of("contract_broken")
def _contract_broken(claim: ContractBroken) -> str:
    x = claim.counterexample
    at = f"x = {readable_point(x)}, where y = {readable_point(claim.network(x))}"
    return f"{claim.condition} fails at {at}"


@WORDS.of("order")
def _order(claim: Order) -> str:
    count = claim.network.inputs
    listed = ", ".join(map(str, claim.ranks))
    named = {
        tuple(range(count, 0, -1)): "the outputs are the inputs in increasing order",
        tuple(range(1, count + 1)): "the outputs are the inputs in decreasing order",
        (count,): "the output is the smallest input",
        (1,): "the output is the largest input",
    }
    subject = "output is the input" if len(claim.ranks) == 1 else "outputs are the inputs"
    fact = named.get(tuple(claim.ranks), f"the {subject} of rank {listed}, where 1 is the largest")
    return f"on all of R^{count}, {fact}"


@WORDS.of("order_broken")
def _order_broken(claim: OrderBroken) -> str:
    point = claim.counterexample
    output = first_misplaced(claim.network, claim.ranks, point) or 0
    return (
        f"at {readable_point(point)}, output {output} is "
        f"{readable(claim.network(point)[output])}, not the input of rank {claim.ranks[output]}"
    )
