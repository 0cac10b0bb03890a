"""What the claims about ranges, properties, regions, slopes and tables say."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box, readable_box
from exact_relu.kernel.numbers import decimal_above, decimal_below, readable
from exact_relu.statements.phrases import readable_point
from exact_relu.statements.tables import FACTS, WORDS, stated_facts

if TYPE_CHECKING:
    from exact_relu.kernel.linear.lipschitz import Lipschitz, LipschitzExceeded
    from exact_relu.kernel.linear.lookup import Lookup, LookupBroken
    from exact_relu.kernel.linear.property import Property, PropertyViolated, Unsafe
    from exact_relu.kernel.linear.range import Range
    from exact_relu.kernel.linear.regions import RegionCount


SHOWN = 4


def _subject(network: Block, box: Box, norm: str) -> str:
    whose = "the Lipschitz constant" + (" of the steepest output" if network.outputs > 1 else "")
    return f"{whose} on {readable_box(box)}, in the {norm}-norm,"


@WORDS.of("lipschitz")
def _lipschitz(claim: Lipschitz) -> str:
    subject = _subject(claim.network, claim.domain, claim.norm)
    if claim.lower == claim.upper:
        return f"{subject} is {readable(claim.upper)}"
    return f"{subject} is between {decimal_below(claim.lower)} and {decimal_above(claim.upper)}"


@FACTS.of("lipschitz_exceeded")
def _lipschitz_exceeded_facts(claim: LipschitzExceeded) -> dict[str, Any]:
    from exact_relu.kernel.linear.gradients import root_between

    lower = max(root_between(claim.square(), 64)[0], claim.bound)
    return {"lower": lower, **stated_facts(claim), "second_point": claim.second_point}


@WORDS.of("lipschitz_exceeded")
def _lipschitz_exceeded(claim: LipschitzExceeded) -> str:
    return (
        f"{_subject(claim.network, claim.domain, claim.norm)} is above {readable(claim.bound)}: "
        f"from {readable_point(claim.counterexample)} to {readable_point(claim.second_point)} "
        f"the slope is at least {decimal_below(_lipschitz_exceeded_facts(claim)['lower'])}"
    )


@WORDS.of("lookup")
def _lookup(claim: Lookup) -> str:
    return (
        f"at every integer n from 1 to {int(claim.length):,}, the output is exactly entry n of "
        f"the table (non-zero entries: {len(claim.table.entries):,})"
    )


@FACTS.of("lookup")
def _lookup_facts(claim: Lookup) -> dict[str, Any]:
    return {"count": int(claim.length)}


@WORDS.of("lookup_broken")
def _lookup_broken(claim: LookupBroken) -> str:
    return (
        f"at n = {int(claim.counterexample[0]):,}, the table has {readable(claim.entry())} "
        f"and the output is off by {readable(claim.miss())}"
    )


def _some(phrases: list[str], total: int, word: str) -> str:
    rest = [f"{total - SHOWN:,} more"] if total > SHOWN else []
    return f" {word} ".join(phrases + rest)


def _unsafe_part(part: Unsafe) -> str:
    ways = [
        "(" + (_some(list(map(str, way[:SHOWN])), len(way), "and") or "any output") + ")"
        for way in part.any_of[:SHOWN]
    ]
    box = readable_box(part.box) if len(part.box) <= 8 else f"a box of {len(part.box)} ranges"
    return f"{box} with {_some(ways, len(part.any_of), 'or') or 'no output'}"


def _described(unsafe: tuple[Unsafe, ...]) -> str:
    return _some(list(map(_unsafe_part, unsafe[:SHOWN])), len(unsafe), "or") or "empty"


@WORDS.of("property")
def _property(claim: Property) -> str:
    return f"no input reaches the unsafe set (unsat), which is {_described(claim.unsafe)}"


@WORDS.of("property_violated")
def _property_violated(claim: PropertyViolated) -> str:
    point, outputs = claim.counterexample, claim.network(claim.counterexample)
    return (
        f"the input {readable_point(point)}, with output {readable_point(outputs)}, "
        f"reaches the unsafe set (sat), which is {_described(claim.unsafe)}"
    )


@WORDS.of("range")
def _range(claim: Range) -> str:
    count = claim.network.outputs
    subject = "the output stays" if count == 1 else f"all {count} outputs stay"
    return (
        f"on {readable_box(claim.domain)}, {subject} in "
        f"[{decimal_below(claim.lower)}, {decimal_above(claim.upper)}], with the least value at "
        f"{readable_point(claim.least_at)} and the greatest at "
        f"{readable_point(claim.greatest_at)}"
    )


@FACTS.of("range")
def _range_facts(claim: Range) -> dict[str, Any]:
    return {**stated_facts(claim), "least_at": claim.least_at, "greatest_at": claim.greatest_at}


def count_statement(count: int, box: Box) -> str:
    return f"the network has {count:,} linear region{'s' * (count != 1)} on {readable_box(box)}"


@WORDS.of("regions")
def _regions(claim: RegionCount) -> str:
    return count_statement(claim.count, claim.domain)
