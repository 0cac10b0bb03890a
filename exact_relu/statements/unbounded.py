"""What the claims on unbounded domains say. `infinite_error` is in error.py, which this loads."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from exact_relu.kernel.errors import require
from exact_relu.kernel.numbers import decimal_above, decimal_below
from exact_relu.statements.linear import asked_span, range_within, stays
from exact_relu.statements.phrases import readable_point
from exact_relu.statements.query import Query, Reply, extended
from exact_relu.statements.rays import along, holds
from exact_relu.statements.tables import ANSWERS, FACTS, WEIGHED, WORDS, answers

if TYPE_CHECKING:
    from exact_relu.kernel.unbounded.range import UnboundedRange

# These have the fields of their counterparts on a box, and say and answer the same.
for _on_a_box in "sup_error", "property", "lipschitz", "monotone":
    _kind = f"unbounded_{_on_a_box.removeprefix('sup_')}"
    WORDS.of(_kind)(WORDS[_on_a_box])
    answers(_kind, *WEIGHED[_on_a_box])(ANSWERS[_on_a_box])


@WORDS.of("unbounded_range")
def _range(claim: UnboundedRange) -> str:
    lower = "(-inf" if claim.lower is None else f"[{decimal_below(claim.lower)}"
    upper = "inf)" if claim.upper is None else f"{decimal_above(claim.upper)}]"
    least, greatest = (
        f"the {extreme} value at {readable_point(place)}"
        if isinstance(place, tuple)
        else f"no {end} bound {along(place)}"
        for end, extreme, place in (
            ("lower", "least", claim.least_at),
            ("upper", "greatest", claim.greatest_at),
        )
    )
    return f"{stays(claim.network, claim.domain)} {lower}, {upper}, with {least} and {greatest}"


@FACTS.of("unbounded_range")
def _range_facts(claim: UnboundedRange) -> dict[str, Any]:
    lower, upper = extended((claim.lower, claim.upper))
    places = {"least_at": claim.least_at, "greatest_at": claim.greatest_at}
    return {"lower": lower, "upper": upper, **places}


@answers("unbounded_range", "domain", "within", "norm", "bound", "rtol")
def _range_answer(claim: UnboundedRange, query: Query) -> UnboundedRange | Reply:
    box = query.inner_box(claim.domain)
    if (span := asked_span(query)) is not None:
        return range_within(claim.network, box, (claim.lower, claim.upper), span, query)
    if query.rtol is None:
        return claim
    attained = holds(box, claim.least_at) and holds(box, claim.greatest_at)
    require(attained, "the claim's ends are attained outside the domain: ask for an interval")
    return replace(claim, domain=box)
