"""The exponents of Siegel (2023), Theorems 1 and 2, beside that of the metric entropy."""

from dataclasses import dataclass
from math import inf

from exact_relu.entropy.weights import positive
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.numbers import ZERO, Number, Rational, rational, readable
from exact_relu.network.arguments import whole


@dataclass(frozen=True)
class Rates:
    """Each error is a power of a size, times a constant that the paper does not specify."""

    upper: Rational
    """Theorem 1: at a fixed width, depth L reaches an error of order L^-upper."""
    lower: Rational
    """Theorem 2: width W and depth L leave min(W^2 L^2 log(W L), W^3 L^2)^-lower."""
    entropy: Rational
    """(1.19): no code of n bits does better than n^-entropy."""
    width: int
    """The width that Theorem 1 states."""

    def __str__(self) -> str:
        return (
            f"up to unspecified constants: depth L at width {self.width} reaches "
            f"L^-({self.upper}); no fixed width beats L^-({2 * self.lower}); "
            f"no code of n bits beats n^-({self.entropy})"
        )


def _reciprocal(name: str, exponent: Number) -> Rational:
    if exponent in ("inf", inf):
        return ZERO
    if (value := rational(exponent)) < 1:
        raise InputError(f"{name} must be at least 1, or inf, not {readable(value)}")
    return 1 / value


def sobolev_rates(
    smoothness: Number, dimension: int, *, norm: Number = "inf", integrability: Number = "inf"
) -> Rates:
    """The rates for the unit ball of W^s(L_q) on the unit cube, with the error in L_p.

    >>> rates = sobolev_rates(3, 2)
    >>> print(rates.upper, rates.entropy)
    3 3/2
    """
    d = whole(dimension, "the dimension")
    rate = positive("the smoothness", smoothness) / d
    gap = _reciprocal("the integrability", integrability) - _reciprocal("the norm", norm)
    if gap >= rate:
        raise InputError(f"1/q - 1/p = {gap} must be below s/d = {rate} for a rate to be known")
    return Rates(2 * rate, rate, rate, 25 * d + 31)
