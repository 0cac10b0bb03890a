"""Phrases that the claims of several theories share."""

from collections.abc import Iterable
from math import inf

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


def readable_domain(box: Box) -> str:
    """A box whose ends may be infinite."""

    def side(lo: Rational, hi: Rational) -> str:
        start = "(-inf" if lo == -inf else f"[{readable(lo)}"
        end = "inf)" if hi == inf else f"{readable(hi)}]"
        return "R" if (lo, hi) == (-inf, inf) else f"{start}, {end}"

    if len(box) > 1 and len(set(box)) == 1:
        return f"{side(*box[0])}^{len(box)}"
    return " x ".join(side(lo, hi) for lo, hi in box)


def readable_outputs(enclosure: Box) -> str:
    """An output that is only enclosed is marked as inexact, as a shortened one is."""
    words = (readable(lo) if lo == hi else f"~{decimal_below(lo)}" for lo, hi in enclosure)
    return "(" + ", ".join(words) + ")"


def readable_bounds(lower: Rational, upper: Rational) -> str:
    if lower == upper and not (exact := readable_power(lower)).startswith("~"):
        return f"exactly {exact}"
    if lower <= 0:
        return f"at most {decimal_above(upper)}"
    return f"between {decimal_below(lower)} and {decimal_above(upper)}"
