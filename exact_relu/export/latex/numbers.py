"""Rationals as LaTeX. Only bounds and enclosures are rounded, and always outward."""

import re
from collections.abc import Iterable, Sequence

import gmpy2

from exact_relu.export.latex.terms import POWER, PRODUCT, SHORT, Term, commas, slashed, vector
from exact_relu.kernel.box import Box
from exact_relu.kernel.numbers import Rational, decimal_above, decimal_below, rational

BOUND, READABLE, WHOLE = 6, 16, 400
"""The most digits in a bound that is not rounded, in a value that is not also given roughly, and in
one that is not merely enclosed."""


def _digits(whole: int) -> Term:
    text = str(gmpy2.mpz(whole))
    return Term(r"\allowbreak ".join(re.findall(".{1,10}", text)) if len(text) > SHORT else text)


def _factored(whole: int) -> tuple[int, int, int]:
    """(rest, base, exponent), with as little left in the rest as a small base leaves."""
    forms = [(*gmpy2.remove(whole, base), base) for base in (10, 2, 3, 5, 6, 7)]
    rest, exponent, base = min(forms)
    return (rest, base, exponent) if whole >= rest * 2**16 else (whole, 1, 0)


def _whole(whole: int) -> Term:
    rest, base, exponent = _factored(whole)
    if exponent:
        power = Term(str(base)) ** exponent
        return power if rest == 1 else _digits(rest) * power
    if whole > 10**9 and _factored(whole + 1)[0] == 1:
        return _whole(whole + 1) - Term("1")
    if whole > 10**9 and _factored(whole - 1)[0] == 1:
        return _whole(whole - 1) + Term("1")
    return _digits(whole)


def _decimal(text: str) -> Term:
    if text.startswith("-"):
        return -_decimal(text[1:])
    digits, _, exponent = text.partition("e")
    if not exponent:
        return Term(digits)
    power = f"10^{{{int(exponent)}}}"
    return (
        Term(power, POWER) if digits == "1" else Term(rf"{digits} \cdot\nobreak {power}", PRODUCT)
    )


def number(value: Rational | int, as_decimal: bool = False) -> Term:
    """Exactly. A short decimal stays one if it needs a 5 in its denominator, or if asked."""
    value = Rational(value)
    top, bottom = value.numerator, value.denominator
    if top <= 0:
        return -number(-value, as_decimal) if top else Term("0")
    if bottom == 1:
        return _whole(top)
    if (as_decimal or bottom % 5 == 0) and decimal_below(value, 20) == decimal_above(value, 20):
        return _decimal(decimal_below(value, 20))
    rest, base, exponent = _factored(bottom)
    if top == rest == 1:
        return Term(str(base)) ** -exponent
    return _whole(top) / _whole(bottom)


def counted(count: int, noun: str) -> str:
    return f"${number(count)}$ {noun}{'s' * (count != 1)}"


def alike(values: Sequence[Rational]) -> list[Term]:
    """Exactly, and as decimals throughout if one of them is written so."""
    as_decimal = any("." in number(value).text for value in values)
    return [number(value, as_decimal) for value in values]


def _length(value: Rational) -> int:
    return sum(map(str.isdigit, number(value).text))


def below(value: Rational, over: Rational | None = None) -> Term:
    """A number that is at most the value, and is above `over` if the value is."""
    short = decimal_below(value)
    is_kept = _length(value) <= BOUND or (over is not None and rational(short) <= over)
    return number(value) if is_kept else _decimal(short)


def above(value: Rational, limit: Rational | None = None) -> Term:
    """A number that is at least the value, and is at most `limit` if the value is."""
    short = decimal_above(value)
    is_kept = _length(value) <= BOUND or (limit is not None and rational(short) > limit)
    return number(value) if is_kept else _decimal(short)


def bounded(
    lower: Rational | None, middle: object, upper: Rational | None, limit: Rational | None = None
) -> str:
    """lower <= middle <= upper <= limit, without the ends that are None."""
    last = "" if limit is None or limit == upper else rf" \le {number(limit)}"
    if lower is not None and lower == upper and _length(lower) <= WHOLE:
        is_hard = _length(lower) > READABLE and not last
        about = rf" \approx {_decimal(decimal_below(lower))}" if is_hard else ""
        return f"{middle} = {number(lower)}{about}{last}"
    if upper is None:
        return rf"{middle} \in \mathbb{{R}}" if lower is None else rf"{middle} \ge {below(lower)}"
    first = "" if lower is None else rf"{below(lower)} \le "
    return rf"{first}{middle} \le {above(upper, limit)}{last}"


def exceeding(middle: object, lower: Rational, bound: Rational, exactly: bool = False) -> str:
    """middle >= lower > bound. With `exactly`, the first is an equation."""
    if exactly and _length(lower) <= READABLE:
        return f"{middle} = {number(lower)} > {number(bound)}"
    return rf"{middle} \ge {below(lower, bound)} > {number(bound)}"


def enclosed(middle: object, enclosure: Box) -> str:
    """That a vector is in the box, which is an equation if that is one readable point."""
    if all(lo == hi and _length(lo) <= READABLE for lo, hi in enclosure):
        return f"{middle} = {point(lo for lo, _ in enclosure)}"
    sides = (f"[{commas([below(lo), above(hi)])}]" for lo, hi in enclosure)
    return rf"{middle} \in " + r" \times ".join(sides)


def between(lo: Rational | None, middle: object, hi: Rational | None) -> str:
    """As `bounded`, for a hypothesis or a question, whose ends must stay as they are."""
    if hi is None:
        return rf"{middle} \in \mathbb{{R}}" if lo is None else rf"{middle} \ge {number(lo)}"
    if lo == hi:
        return f"{middle} = {number(hi)}"
    if lo is None:
        return rf"{middle} \le {number(hi)}"
    return rf" \le {middle} \le ".join(map(str, alike([lo, hi])))


def interval(lo: Rational | None, hi: Rational | None) -> str:
    if lo == hi:
        return r"\mathbb{R}" if lo is None else rf"\{{{number(lo)}\}}"
    ends = list(map(slashed, alike([end for end in (lo, hi) if end is not None])))
    if lo is None or hi is None:
        return rf"(-\infty, {ends[0]}]" if lo is None else rf"[{ends[0]}, \infty)"
    return f"[{commas(ends)}]"


def point(coordinates: Iterable[Rational]) -> str:
    return vector(alike(list(coordinates)))
