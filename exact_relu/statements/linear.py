"""What the claims about ranges, properties, regions, slopes and tables say."""

from __future__ import annotations

from collections.abc import Iterable
from math import isqrt
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box, contains, includes
from exact_relu.kernel.errors import require
from exact_relu.kernel.judgement import Constraints
from exact_relu.kernel.numbers import ZERO, Rational, decimal_above, decimal_below, readable
from exact_relu.kernel.polynomial import variables
from exact_relu.statements.conditions import provided
from exact_relu.statements.phrases import (
    readable_domain,
    readable_outputs,
    readable_point,
    readable_power,
)
from exact_relu.statements.query import Query, Reply, Span, extended
from exact_relu.statements.tables import FACTS, WORDS, answers, stated_facts

if TYPE_CHECKING:
    from exact_relu.kernel.linear.failures import Inequality
    from exact_relu.kernel.linear.lipschitz import Lipschitz, LipschitzExceeded
    from exact_relu.kernel.linear.lookup import Lookup, LookupBroken
    from exact_relu.kernel.linear.maximal_regions import MaximalRegions
    from exact_relu.kernel.linear.monotone import Monotone, MonotoneBroken
    from exact_relu.kernel.linear.piece_count import PieceCount
    from exact_relu.kernel.linear.property import Property, Unsafe
    from exact_relu.kernel.linear.property_violated import PropertyViolated
    from exact_relu.kernel.linear.range import Range
    from exact_relu.kernel.linear.regions import RegionCount


SHOWN = 4


def root_between(square: Rational, bits: int) -> tuple[Rational, Rational]:
    """Bounds on the square root, within a factor 1 + 2^-bits, and equal if it is rational."""
    top, bottom = int(square.numerator), int(square.denominator)
    if isqrt(top) ** 2 == top and isqrt(bottom) ** 2 == bottom:
        return (root := Rational(isqrt(top), isqrt(bottom))), root
    step = Rational(2) ** ((top.bit_length() - bottom.bit_length()) // 2 - bits - 2)
    steps = isqrt(int(square / step**2))
    return steps * step, (steps + 1) * step


def _subject(network: Block, box: Box, norm: str) -> str:
    whose = "the Lipschitz constant" + (" of the steepest output" if network.outputs > 1 else "")
    return f"{whose} on {readable_domain(box)}, in the {norm}-norm,"


@WORDS.of("lipschitz")
def _lipschitz(claim: Lipschitz) -> str:
    subject = _subject(claim.network, claim.domain, claim.norm)
    if claim.lower == claim.upper:
        return f"{subject} is {readable_power(claim.upper)}"
    return f"{subject} is between {decimal_below(claim.lower)} and {decimal_above(claim.upper)}"


@FACTS.of("lipschitz_exceeded")
def _lipschitz_exceeded_facts(claim: LipschitzExceeded) -> dict[str, Any]:
    lower = max(root_between(claim.square(), 64)[0], claim.bound)
    return {"lower": lower, **stated_facts(claim), "second_point": claim.second_point}


@WORDS.of("lipschitz_exceeded")
def _lipschitz_exceeded(claim: LipschitzExceeded) -> str:
    return (
        f"{_subject(claim.network, claim.domain, claim.norm)} is above {readable(claim.bound)}: "
        f"from {readable_point(claim.counterexample)} to {readable_point(claim.second_point)} "
        f"the slope is at least {decimal_below(_lipschitz_exceeded_facts(claim)['lower'])}"
    )


def _require_norm(claim: Lipschitz | LipschitzExceeded, query: Query) -> None:
    same = query.norm is None or str(query.norm) == claim.norm
    require(same, f"the claim is about the {claim.norm}-norm")


@answers("lipschitz", "domain", "norm", "bound", "rtol")
def _lipschitz_answer(claim: Lipschitz, query: Query) -> Lipschitz:
    """A smaller box has no steeper slope, but may lack the steepest."""
    _require_norm(claim, query)
    box = query.inner_box(claim.domain)
    lower = claim.lower if box == claim.domain else ZERO
    query.require_met(lower, claim.upper)
    return replace(claim, domain=box, lower=lower)


@answers("lipschitz_exceeded", "domain", "norm", "bound", "rtol")
def _lipschitz_exceeded_answer(claim: LipschitzExceeded, query: Query) -> LipschitzExceeded:
    _require_norm(claim, query)
    bound = query.refuted_bound(claim.bound)
    require(claim.square() > bound**2, f"the claim does not refute the bound {readable(bound)}")
    box = query.box_around(claim.domain, claim.counterexample, claim.second_point)
    return replace(claim, domain=box, bound=bound)


def input_name(axis: int, names: tuple[str, ...]) -> str:
    return names[axis] if names else f"input {axis}"


@WORDS.of("monotone")
def _monotone(claim: Monotone) -> str:
    one, count = claim.network.outputs == 1, claim.network.outputs
    clauses = [
        f"never {verb} as {' or '.join(input_name(axis, claim.names) for axis in axes)} rises"
        for verb, axes in (("falls", claim.increasing), ("rises", claim.decreasing))
        if axes
    ]
    subject = "the output" if one else f"each of the {count} outputs"
    return f"on {readable_domain(claim.domain)}, {subject} {', and '.join(clauses)}"


@WORDS.of("monotone_broken")
def _monotone_broken(claim: MonotoneBroken) -> str:
    points = claim.counterexample, claim.second_point
    (before, after), name = map(readable_point, points), input_name(claim.input, claim.names)
    first, second = (
        readable_outputs((claim.network.enclosure(x)[claim.output],))[1:-1] for x in points
    )
    subject = "the output" if claim.network.outputs == 1 else f"output {claim.output}"
    verb = "falls" if claim.expected == "increasing" else "rises"
    return (
        f"on {readable_domain(claim.domain)}, {subject} {verb} as {name} rises: "
        f"from {first} at {before} to {second} at {after}"
    )


@FACTS.of("monotone_broken")
def _monotone_broken_facts(claim: MonotoneBroken) -> dict[str, Any]:
    names = "counterexample", "second_point", "input", "output"
    return {name: getattr(claim, name) for name in names}


@answers("monotone", "domain", "increasing", "decreasing")
def _monotone_answer(claim: Monotone, query: Query) -> Monotone:
    """It holds of fewer inputs, and on a smaller box."""
    asked = replace(claim, domain=query.inner_box(claim.domain), **query.details)
    for way in ("increasing", "decreasing"):
        covered = set(getattr(asked, way)) <= set(getattr(claim, way))
        require(covered, f"the claim does not show the output to be {way} in the given inputs")
    return asked


@answers("monotone_broken", "domain", "increasing", "decreasing")
def _monotone_broken_answer(claim: MonotoneBroken, query: Query) -> MonotoneBroken:
    asked = claim.input in query.details.get(claim.expected, [claim.input])
    require(asked, "the counterexample is about another input or direction")
    box = query.box_around(claim.domain, claim.counterexample, claim.second_point)
    return replace(claim, domain=box)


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


@answers("lookup", "length", "table")
def _lookup_answer(claim: Lookup, query: Query) -> Lookup:
    """A table answers for the start of itself."""
    asked = replace(claim, **query.details)
    start = {n: entry for n, entry in claim.table.entries.items() if n <= asked.length}
    same = asked.length <= claim.length and start == asked.table.entries
    require(same, "the claim is not about the given table")
    return asked


@answers("lookup_broken", "length", "table")
def _lookup_broken_answer(claim: LookupBroken, query: Query) -> LookupBroken:
    asked = replace(claim, **query.details)
    wrong = claim.counterexample[0] <= asked.length and asked.miss()
    require(wrong, "the counterexample does not refute the given table")
    return asked


def _some(phrases: list[str], total: int, word: str) -> str:
    rest = [f"{total - SHOWN:,} more"] if total > SHOWN else []
    return f" {word} ".join(phrases + rest)


def _unsafe_part(part: Unsafe) -> str:
    ways = [
        "(" + (_some(list(map(str, way[:SHOWN])), len(way), "and") or "any output") + ")"
        for way in part.any_of[:SHOWN]
    ]
    box = readable_domain(part.box) if len(part.box) <= 8 else f"a box of {len(part.box)} ranges"
    return f"{box} with {_some(ways, len(part.any_of), 'or') or 'no output'}"


def _described(unsafe: tuple[Unsafe, ...]) -> str:
    return _some(list(map(_unsafe_part, unsafe[:SHOWN])), len(unsafe), "or") or "empty"


@WORDS.of("property")
def _property(claim: Property) -> str:
    return f"no input reaches the unsafe set (unsat), which is {_described(claim.unsafe)}"


@WORDS.of("property_violated")
def _property_violated(claim: PropertyViolated) -> str:
    point, outputs = claim.counterexample, claim.outputs
    return (
        f"the input {readable_point(point)}, with output {readable_outputs(outputs)}, "
        f"reaches the unsafe set (sat), which is {_described(claim.unsafe)}"
    )


def _implies(first: Inequality, second: Inequality) -> bool:
    """A sufficient test: the second has the same variable terms, and no higher a threshold."""
    slack = second.value - first.value
    if not slack.is_constant or slack.constant_term < 0:
        return False
    return slack.constant_term > 0 or first.strict or not second.strict


def _is_in(part: Unsafe, other: Unsafe) -> bool:
    """Whether each way to be in `part` visibly is a way to be in the other."""
    return includes(other.box, part.box) and all(
        any(all(any(_implies(a, b) for a in way) for b in wider) for wider in other.any_of)
        for way in part.any_of
    )


def _require_avoided(asked: Iterable[Unsafe], avoided: tuple[Unsafe, ...], noun: str) -> None:
    known = set(avoided)
    for part in asked:
        covered = part in known or any(_is_in(part, other) for other in avoided)
        require(covered, f"the claim does not show the given {noun}")


def asked_span(query: Query) -> Span | None:
    """Where the outputs are to stay. A bound on them is one on their magnitude."""
    query.require_inf_norm()
    require(not query.relative, "the claim is not about a relative error")
    if query.bound is None:
        return query.details.get("within")
    require("within" not in query.details, "the question has both a bound and an interval")
    return -query.bound, query.bound


def leaving(network: Block, box: Box, span: Span, where: Constraints = ()) -> Unsafe:
    """The inputs in the domain at which an output is outside the span."""
    from exact_relu.kernel.linear.failures import Inequality, margins
    from exact_relu.kernel.linear.property import Unsafe

    limits = [Inequality(margin) for own in where for margin in margins(own)]
    (lo, hi), outputs = span, variables("y", network.outputs)
    below = [] if lo is None else [-y + lo for y in outputs]
    above = [] if hi is None else [y - hi for y in outputs]
    return Unsafe(
        box, tuple((Inequality(excess, strict=True), *limits) for excess in below + above)
    )


def readable_span(span: Span) -> str:
    return readable_domain((extended(span),))


def stays(network: Block, box: Box) -> str:
    subject = "the output stays" if network.outputs == 1 else f"all {network.outputs} outputs stay"
    return f"on {readable_domain(box)}, {subject} in"


def _stays_within(network: Block, box: Box, span: Span, query: Query) -> Reply:
    ends = {
        name: end for name, end in zip(("lower", "upper"), span, strict=True) if end is not None
    }
    among = provided(query.where, query.names)
    return Reply(f"{stays(network, box)} {readable_span(span)}{among}", ends)


@answers("property", "domain", "where", "unsafe", "within", "norm", "bound")
def _property_answer(claim: Property, query: Query) -> Property | Reply:
    """No part of a set that is never reached is reached."""
    boxes, unsafe = [part.box for part in claim.unsafe], query.details.get("unsafe", claim.unsafe)
    if query.domain is not None:
        covered = any(includes(box, query.domain) for box in boxes)
        require(covered, "the claim does not cover the given domain")
    _require_avoided(unsafe, claim.unsafe, "property")
    if (span := asked_span(query)) is None:
        require(not query.where, "constraints say nothing of a property: ask for an interval")
        return replace(claim, unsafe=unsafe)
    require(query.domain or len(boxes) == 1, "the claim is not about one box")
    box = query.domain or boxes[0]
    _require_avoided([leaving(claim.network, box, span, query.where)], claim.unsafe, "interval")
    return _stays_within(claim.network, box, span, query)


@answers("property_violated", "domain", "where", "unsafe", "within", "norm", "bound")
def _property_violated_answer(claim: PropertyViolated, query: Query) -> PropertyViolated | Reply:
    network, point = claim.network, claim.counterexample
    box = query.box_around(next(p.box for p in claim.unsafe if contains(p.box, point)), point)
    unsafe = query.details.get("unsafe", claim.unsafe)
    reached = any(map(claim.reaches, unsafe))
    require(reached, "the counterexample does not refute the given property")
    if (span := asked_span(query)) is None:
        require(not query.where, "constraints say nothing of a property: ask for an interval")
        return replace(claim, unsafe=unsafe)
    left = claim.reaches(leaving(network, box, span, query.where))
    require(left, "at the counterexample, every output is in the given interval")
    words = (
        f"on {readable_domain(box)}, an output leaves {readable_span(span)}: "
        f"at {readable_point(point)} the network gives {readable_outputs(claim.outputs)}"
    )
    return Reply(words, stated_facts(claim))


@WORDS.of("range")
def _range(claim: Range) -> str:
    ends = f"[{decimal_below(claim.lower)}, {decimal_above(claim.upper)}]"
    words = f"{stays(claim.network, claim.domain)} {ends}"
    if claim.reached is not None:
        low, high = decimal_above(claim.reached[0]), decimal_below(claim.reached[1])
        return f"{words}, and values as low as {low} and as high as {high} are reached"
    least, greatest = map(readable_point, (claim.least_at, claim.greatest_at))
    return f"{words}, with the least value at {least} and the greatest at {greatest}"


@FACTS.of("range")
def _range_facts(claim: Range) -> dict[str, Any]:
    points = {"least_at": claim.least_at, "greatest_at": claim.greatest_at}
    return stated_facts(claim) | points | ({"reached": claim.reached} if claim.reached else {})


def range_within(network: Block, box: Box, own: Span, span: Span, query: Query) -> Reply:
    """What outputs that stay in their `own` span say of the one that is asked about."""
    inside = includes((extended(span),), (extended(own),))
    require(inside, f"the claim's range is not within {readable_span(span)}")
    return _stays_within(network, box, span, query)


@answers("range", "domain", "within", "norm", "bound", "rtol")
def _range_answer(claim: Range, query: Query) -> Range | Reply:
    """The range is that of a smaller box too, if that box holds the points that attain it."""
    box = query.inner_box(claim.domain)
    if (span := asked_span(query)) is not None:
        return range_within(claim.network, box, (claim.lower, claim.upper), span, query)
    if query.rtol is None:
        return claim
    exact = claim.reached is None or not claim.network.is_exact
    require(exact, "the claim does not give the exact range: ask for an interval")
    attained = contains(box, claim.least_at) and contains(box, claim.greatest_at)
    require(attained, "the claim's ends are attained outside the domain: ask for an interval")
    return replace(claim, domain=box)


def count_statement(count: int, box: Box) -> str:
    return (
        f"the network has {count:,} activation region{'s' * (count != 1)} on {readable_domain(box)}"
    )


@WORDS.of("regions")
def _regions(claim: RegionCount) -> str:
    return count_statement(claim.count, claim.domain)


@WORDS.of("maximal_regions")
def _maximal_regions(claim: MaximalRegions) -> str:
    regions = f"{claim.count:,} maximal affine region{'s' * (claim.count != 1)}"
    return f"the network has {regions} on {readable_domain(claim.domain)}"


@WORDS.of("pieces", "unbounded_pieces")
def _pieces(claim: PieceCount) -> str:
    count = readable_power(claim.count)
    if claim.count < 10**40:
        count = f"{count} = " * ("^" in count) + f"{int(claim.count):,}"
    pieces = f"{count} maximal affine piece{'s' * (claim.count != 1)}"
    return f"the network has {pieces} on {readable_domain(claim.domain)}"


@FACTS.of("pieces", "unbounded_pieces")
def _pieces_facts(claim: PieceCount) -> dict[str, Any]:
    return {"count": int(claim.count)}
