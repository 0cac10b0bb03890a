"""Parts of questions as users give them."""

import re
from collections.abc import Iterable
from typing import Any

from exact_relu.kernel.errors import InputError, quoted
from exact_relu.network.domain import enclosed
from exact_relu.network.points import in_order
from exact_relu.statements.query import Span

_PRINTED = re.compile(r"(\[|\(\s*-inf).*(]|inf\s*\))")


def _end(value: Any, *unbounded: str) -> Span:
    """Bounds on it from below and above."""
    if value is None or str(value).strip().lower() in ("", *unbounded):
        return None, None
    try:
        return enclosed(value)
    except InputError as error:
        raise InputError(f"within: {error}") from None


def bracket_span(within: Any) -> tuple[Span, Span]:
    """A rational interval inside the given one, and one around it. They differ at ends such as pi.

    It reads "0:1", "[0, inf)" or (0, 1). An end that is infinite, empty or None is left open.
    """
    if isinstance(within, str):
        text = within.strip()
        ends = text[1:-1].split(",") if _PRINTED.fullmatch(text) else text.split(":")
    else:
        ends = list(in_order(within, "a pair for within")) if isinstance(within, Iterable) else []
    if len(ends) != 2:
        raise InputError(f"within: {quoted(within)} is not an interval such as 0:1")
    (below, lo), (hi, above) = _end(ends[0], "-inf"), _end(ends[1], "inf", "+inf")
    if lo is None and hi is None:
        raise InputError("within: give at least one finite end")
    if lo is not None and hi is not None and lo > hi:
        raise InputError(f"within: the interval {quoted(within)} is empty")
    return (lo, hi), (below, above)


def as_span(within: Any) -> Span:
    """The interval that a proof must show: the inner one."""
    return bracket_span(within)[0]
