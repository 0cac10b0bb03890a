"""Exact rationals: reading them, rounding them outward and printing them."""

import math
import re
from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction
from typing import Annotated, Any, TypeAlias

import gmpy2
import msgspec
from gmpy2 import mpq, mpz

from exact_relu.kernel.errors import InputError, quoted
from exact_relu.kernel.limits import MAX_LAYER_BITS, MAX_NUMBER_BITS

Rational: TypeAlias = mpq
Number: TypeAlias = int | float | str | Fraction | Decimal | mpq
Point: TypeAlias = tuple[mpq, ...]
Index: TypeAlias = Annotated[int, msgspec.Meta(ge=0)]

ZERO, ONE = mpq(0), mpq(1)

RATIO = re.compile(r"-?[0-9]+(/0*[1-9][0-9]*)?")
_FACTOR = re.compile(
    r"\s*(?=\.?[0-9])([0-9]*)(?:\.([0-9]*))?(?:[eE]([+-]?[0-9]+))?"
    r"(?:\s*\^\s*(?:([+-]?[0-9]+)|\(([+-]?[0-9]+)\)))?\s*"
)


def bit_size(value: Rational) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())


def within_size(value: Rational) -> Rational:
    if bit_size(value) > MAX_NUMBER_BITS:
        raise InputError(f"a number has more than {MAX_NUMBER_BITS:,} bits, which is the limit")
    return value


def require_room(values: Iterable[Rational], count: int) -> None:
    """Refuse to make `count` numbers as long as the longest of these, if they might not fit."""
    longest = max(map(bit_size, values), default=0)
    if longest > MAX_NUMBER_BITS or longest * count > MAX_LAYER_BITS:
        raise InputError(
            f"the values pass the limit of {MAX_NUMBER_BITS:,} bits in a number, "
            f"or {MAX_LAYER_BITS:,} in a layer"
        )


def power(base: Rational | int, exponent: int) -> Rational:
    """base ** exponent, refused before any work if the result would be too long."""
    base = mpq(base)
    if not base and exponent < 0:
        raise InputError("division by zero")
    if bit_size(base) <= 1:
        return base ** (2 - exponent % 2) if exponent else ONE
    if (bit_size(base) - 1) * abs(exponent) > MAX_NUMBER_BITS:
        raise InputError(
            f"a power would have more than {MAX_NUMBER_BITS:,} bits, which is the limit"
        )
    return within_size(base**exponent)


def _parse(text: str) -> Rational:
    if RATIO.fullmatch(text):
        return within_size(mpq(text))
    body = text.strip().replace("\N{MINUS SIGN}", "-").replace("**", "^")
    value = -ONE if body.startswith("-") else ONE
    parts = re.split(r"([*/])", body[1:] if body.startswith(("+", "-")) else body)
    bits = 0
    for operator, factor in zip(["*", *parts[1::2]], parts[::2], strict=True):
        match = _FACTOR.fullmatch(factor)
        if match is None:
            raise InputError(f"{quoted(text)} is not a number such as 0.1, 1/3, 1e-6 or 2^-60")
        whole, decimals, tens, exponent, bracketed = match.groups("")
        base = mpz(whole + decimals) * power(10, mpz(tens or 0) - len(decimals))
        term = power(base, mpz(exponent or bracketed or 1))
        if operator == "/" and not term:
            raise InputError(f"{quoted(text)} divides by zero")
        if (bits := bits + bit_size(term)) > 2 * MAX_NUMBER_BITS:
            raise InputError(
                f"a number's factors have over {2 * MAX_NUMBER_BITS:,} bits, the limit"
            )
        value = within_size(value * term if operator == "*" else value / term)
    return value


def rational(value: Any) -> Rational:
    """The exact value of a number. Text is read as written; a float is its binary value.

    >>> print(rational("0.1"), rational("2^-3"), rational(0.1))
    1/10 1/8 3602879701896397/36028797018963968
    """
    if type(value) is mpq:
        return value
    if type(value) is int or (type(value) is float and math.isfinite(value)):
        return mpq(value)
    if isinstance(value, str | Decimal):
        return _parse(str(value))
    if not isinstance(value, bool):
        if hasattr(value, "denominator"):
            return mpq(int(value.numerator), int(value.denominator))
        if hasattr(value, "as_integer_ratio"):
            try:
                return mpq(*value.as_integer_ratio())
            except (OverflowError, ValueError):
                raise InputError(f"{value} is not a finite number") from None
    raise InputError(f"expected a number, got the {type(value).__name__} {quoted(value)}")


def floor(value: Rational) -> int:
    return value.numerator // value.denominator


def ceil(value: Rational) -> int:
    return -(-value.numerator // value.denominator)


def round_down(value: Rational, bits: int) -> Rational:
    """A dyadic at most `value` that agrees with it to about `bits` significant bits."""
    step = mpq(2) ** (value.numerator.bit_length() - value.denominator.bit_length() - bits)
    return floor(value / step) * step


def round_up(value: Rational, bits: int) -> Rational:
    return -round_down(-value, bits)


def _digits(value: Rational, rounding: int, digits: int) -> str:
    if value.denominator == 1 and abs(value) < 10**15:
        return str(value)
    tens = gmpy2.num_digits(value.numerator) - gmpy2.num_digits(value.denominator) + 2
    while abs(value) < mpq(10) ** tens:
        tens -= 1
    scaled = value / mpq(10) ** (tens - digits + 1)
    whole = floor(scaled) if rounding < 0 else ceil(scaled)
    significant = str(whole).rstrip("0")
    exponent = tens - digits + 1 + len(str(whole)) - len(significant)
    return format(Decimal(f"{significant}e{exponent}"), "f" if -5 < tens < digits else "e")


def decimal_below(value: Rational, digits: int = 8) -> str:
    """A short decimal that is at most `value`: how a lower bound is printed."""
    return _digits(value, -1, digits)


def decimal_above(value: Rational, digits: int = 8) -> str:
    """A short decimal that is at least `value`: how an upper bound is printed."""
    return _digits(value, 1, digits)


def readable(value: Rational) -> str:
    """A number for people: exact where that is short, and otherwise marked with `~`."""
    below = decimal_below(value, 12)
    if below == decimal_above(value, 12):
        return below
    if bit_size(value) <= 40:
        return str(value)
    if value.denominator.bit_count() == 1 and abs(value.numerator) < 1000:
        factor = {1: "", -1: "-"}.get(value.numerator, f"{value.numerator}*")
        return f"{factor}2^-{value.denominator.bit_length() - 1}"
    return "~" + decimal_below(value)
