"""Norms as users give them."""

from typing import Any

from exact_relu.kernel.errors import InputError, quoted
from exact_relu.kernel.limits import MAX_NORM
from exact_relu.kernel.numbers import ZERO, Rational, rational


def as_norm(norm: Any) -> Rational | None:
    """The p of an L_p norm, or None for the sup norm."""
    text = str(norm).strip().lower().removeprefix("l").removeprefix("_")
    if text in ("inf", "infinity", "oo", "sup", "max", "\N{INFINITY}"):
        return None
    try:
        p = rational(text)
    except InputError:
        p = ZERO
    if not 1 <= p <= MAX_NORM:
        raise InputError(f"norm: {quoted(norm)} is not inf or a number from 1 to {MAX_NORM}")
    return p
