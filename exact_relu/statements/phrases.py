"""Phrases that the claims of several theories share."""

import re
from collections.abc import Iterable, Sequence

from exact_relu.kernel.box import Box
from exact_relu.kernel.numbers import Rational, decimal_above, decimal_below, readable


def readable_point(point: Iterable[Rational]) -> str:
    return "(" + ", ".join(map(readable, point)) + ")"


def readable_outputs(enclosure: Box) -> str:
    """An output that is only enclosed is marked as inexact, as a shortened one is."""
    words = (readable(lo) if lo == hi else f"~{decimal_below(lo)}" for lo, hi in enclosure)
    return "(" + ", ".join(words) + ")"


def provided(where: Iterable[object], names: Sequence[str] = ()) -> str:
    """The clause for a domain's constraints, if it has any."""
    text = " and ".join(map(str, where))
    named = re.sub(r"\bx([0-9]+)\b", lambda found: names[int(found[1])], text) if names else text
    return text and f", among the inputs with {named}"


def readable_bounds(lower: Rational, upper: Rational) -> str:
    if lower == upper and not (exact := readable(lower)).startswith("~"):
        return f"exactly {exact}"
    if lower <= 0:
        return f"at most {decimal_above(upper)}"
    return f"between {decimal_below(lower)} and {decimal_above(upper)}"
