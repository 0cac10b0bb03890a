"""Phrases that the claims of several theories share."""

import re
from collections.abc import Iterable, Sequence

from gmpy2 import remove

from exact_relu.kernel.box import Box
from exact_relu.kernel.numbers import Rational, decimal_above, decimal_below, readable


def readable_power(value: Rational) -> str:
    """`readable`, but exact for a long number that is a short one times a power, as 2^-81/3 is."""
    if (text := readable(value)).startswith("~") and value > 0:
        for base in 2, 3, 5, 7:
            (top, up), (bottom, down) = (remove(n, base) for n in value.as_integer_ratio())
            if max(top, bottom) < 1000:
                return f"{top}*" * (top > 1) + f"{base}^{up - down}" + f"/{bottom}" * (bottom > 1)
    return text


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
    if lower == upper and not (exact := readable_power(lower)).startswith("~"):
        return f"exactly {exact}"
    if lower <= 0:
        return f"at most {decimal_above(upper)}"
    return f"between {decimal_below(lower)} and {decimal_above(upper)}"
