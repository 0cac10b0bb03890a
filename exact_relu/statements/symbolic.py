"""What the claims about contracts, bits and order say."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec.structs import replace

from exact_relu.kernel.errors import require
from exact_relu.kernel.judgement import Between
from exact_relu.kernel.numbers import readable
from exact_relu.kernel.symbolic.bits import extraction
from exact_relu.kernel.symbolic.conditions import first_failing
from exact_relu.kernel.symbolic.order import first_misplaced
from exact_relu.statements.conditions import readable_condition, readable_contract
from exact_relu.statements.phrases import readable_point
from exact_relu.statements.query import Query
from exact_relu.statements.tables import WORDS, answers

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


@WORDS.of("contract")
def _contract(claim: Contract) -> str:
    return readable_contract(claim.given, claim.shows)


@WORDS.of("contract_broken")
def _contract_broken(claim: ContractBroken) -> str:
    x = claim.counterexample
    at = f"x = {readable_point(x)}, where y = {readable_point(claim.network(x))}"
    return f"{readable_condition(claim.condition)} fails at {at}"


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


def implied(conditions: tuple[Between, ...], known: tuple[Between, ...]) -> bool:
    """A sufficient test: each condition is one of those known, with the same or looser ends."""

    def follows(loose: Between, tight: Between) -> bool:
        above = loose.lo is None or (tight.lo is not None and loose.lo <= tight.lo)
        below = loose.hi is None or (tight.hi is not None and tight.hi <= loose.hi)
        return loose.value == tight.value and above and below

    return all(any(follows(condition, fact) for fact in known) for condition in conditions)


@answers("bit_extraction", "given", "shows")
def _bit_extraction_answer(claim: BitExtraction, query: Query) -> BitExtraction:
    own = dict(zip(("given", "shows"), extraction(claim.length, claim.take), strict=True))
    require(query.details in ({}, own), "the claim is about other numbers of bits")
    return claim


@answers("contract", "given", "shows")
def _contract_answer(claim: Contract, query: Query) -> Contract:
    """The asker may assume more, and want less."""
    asked = replace(claim, **query.details)
    require(implied(claim.given, asked.given), "the claim assumes more than is given")
    require(implied(asked.shows, claim.shows), "the claim does not show the given conditions")
    return asked


@answers("contract_broken", "given", "shows")
def _contract_broken_answer(claim: ContractBroken, query: Query) -> ContractBroken:
    x, given = claim.counterexample, query.details.get("given", claim.given)
    require(not first_failing(given, x), "the counterexample does not satisfy what is given")
    failing = first_failing(query.details.get("shows", (claim.condition,)), x, claim.network(x))
    require(failing, "the given conditions hold at the counterexample")
    return replace(claim, given=given, condition=failing)


@answers("order_broken", "ranks")
def _order_broken_answer(claim: OrderBroken, query: Query) -> OrderBroken:
    asked = replace(claim, **query.details)
    wrong = first_misplaced(asked.network, asked.ranks, asked.counterexample)
    require(wrong is not None, "at the counterexample, the outputs have the given ranks")
    return asked
