"""Counts and bounds as users give them."""

from typing import Any

from exact_relu.kernel.errors import InputError, quoted
from exact_relu.kernel.numbers import Rational, rational, readable

FINEST_EPS = Rational(1, 2**4000)


def whole(value: Any, name: str, least: int = 1) -> int:
    """An integer that is at least `least`. It may be written as 1e6 or 2^100."""
    try:
        number = rational(value)
    except InputError:
        number = None
    if number is None or number.denominator != 1 or number < least:
        given = quoted(value) if number is None else readable(number)
        raise InputError(f"{name} is a whole number from {readable(Rational(least))}, not {given}")
    return int(number)


def nonnegative(value: Any, name: str) -> Rational:
    """A bound or a tolerance. An error starts with its `name`."""
    try:
        number = rational(value)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    if number < 0:
        raise InputError(f"{name}: {readable(number)} is negative")
    return number


def as_eps(value: Any) -> Rational:
    """The error allowed to a builder."""
    eps = nonnegative(value, "eps")
    if 0 < eps < FINEST_EPS:
        raise InputError("eps: it is below 2^-4000, which is the limit")
    return eps


def sympy_text(expression: Any) -> str:
    """As a formula. A float is its exact binary value, and not the decimal that sympy prints."""
    import sympy

    return str(expression.xreplace({n: sympy.Rational(n) for n in expression.atoms(sympy.Float)}))
