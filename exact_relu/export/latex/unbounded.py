"""The theorems about unbounded domains that differ from those about a box."""

from __future__ import annotations

from typing import TYPE_CHECKING

from exact_relu.export.latex.draft import THEOREMS, Draft
from exact_relu.export.latex.error import error_of_target
from exact_relu.export.latex.numbers import bounded
from exact_relu.export.latex.terms import applied, display

if TYPE_CHECKING:
    from exact_relu.kernel.numbers import Point
    from exact_relu.kernel.unbounded.domains import Ray
    from exact_relu.kernel.unbounded.error import InfiniteError
    from exact_relu.kernel.unbounded.range import UnboundedRange


def _where(draft: Draft, place: Point | Ray, noun: str) -> str:
    if isinstance(place, tuple):
        return f"attained at ${draft.listing(place, f'point of the {noun}')}$"
    start = draft.listing(place.start, f"start of the ray of the {noun}")
    direction = draft.listing(place.direction, f"direction of the ray of the {noun}")
    return f"approached along the ray from ${start}$ in the direction ${direction}$"


@THEOREMS.of("unbounded_range")
def _range(claim: UnboundedRange, draft: Draft) -> str:
    k = draft.letter("k")
    over = rf"{draft.x} \in {draft.domain}" + (rf", \, {k}" if claim.network.outputs > 1 else "")
    value = f"_{{{over}}} {applied(draft.output(k), *draft.arguments)}"
    lower, upper = claim.lower, claim.upper
    ends = display(
        rf"\inf{value} = -\infty" if lower is None else bounded(lower, rf"\min{value}", lower),
        rf"\sup{value} = \infty" if upper is None else bounded(upper, rf"\max{value}", upper),
    )
    least = _where(draft, claim.least_at, "infimum")
    greatest = _where(draft, claim.greatest_at, "supremum")
    return f"Then{ends}In that set, the first is {least}, and the second is {greatest}."


@THEOREMS.of("infinite_error")
def _infinite_error(claim: InfiniteError, draft: Draft) -> str:
    error = error_of_target(claim, draft)
    supremum = display(rf"\sup_{{{draft.x} \in {draft.domain}}} {error} = \infty")
    return f"Then{supremum}In that set, it is {_where(draft, claim.ray, 'supremum')}."
