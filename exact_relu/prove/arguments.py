"""Parts of questions as users give them."""

from collections.abc import Iterable
from typing import Any

from exact_relu.kernel.errors import InputError, quoted
from exact_relu.kernel.numbers import Rational, rational
from exact_relu.network.points import in_order
from exact_relu.statements.query import Span


def _end(value: Any, *unbounded: str) -> Rational | None:
    if value is None or str(value).strip().lower() in ("", *unbounded):
        return None
    try:
        return rational(value)
    except InputError as error:
        raise InputError(f"within: {error}") from None


def as_span(within: Any) -> Span:
    """Read "0:1", "[0, 1]" or (0, 1). An end that is infinite, empty or None is left open."""
    if isinstance(within, str):
        text = within.strip()
        ends = text[1:-1].split(",") if text[:1] + text[-1:] == "[]" else text.split(":")
    else:
        ends = list(in_order(within, "a pair for within")) if isinstance(within, Iterable) else []
    if len(ends) != 2:
        raise InputError(f"within: {quoted(within)} is not an interval such as 0:1")
    lo, hi = _end(ends[0], "-inf"), _end(ends[1], "inf", "+inf")
    if lo is None and hi is None:
        raise InputError("within: give at least one finite end")
    if lo is not None and hi is not None and lo > hi:
        raise InputError(f"within: the interval {quoted(within)} is empty")
    return lo, hi
