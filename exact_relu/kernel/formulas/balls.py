"""Arb's balls, at an explicit precision, and the way between them and rationals."""

from typing import TypeAlias

from flint import arb, ctx
from gmpy2 import mpq, mpz

from exact_relu.kernel.box import Interval
from exact_relu.kernel.errors import InvalidCertificate, require
from exact_relu.kernel.limits import MAX_MAGNITUDE, MAX_PRECISION, MAX_TAYLOR_ORDER
from exact_relu.kernel.numbers import ZERO, Rational

Ball: TypeAlias = arb


class Unenclosed(InvalidCertificate):
    """No finite enclosure was found: the formula is undefined here, or the box is too large."""


class Overflow(Unenclosed):
    """A value is too large to be enclosed."""


class precision:
    """Sets Arb's precision and series length, which are global, and restores them afterwards."""

    def __init__(self, bits: int) -> None:
        require(16 <= bits <= MAX_PRECISION, "a precision is not from 16 to 16,384 bits")
        self._bits = bits

    def __enter__(self) -> None:
        self._saved = ctx.prec, ctx.cap
        ctx.prec, ctx.cap = self._bits, MAX_TAYLOR_ORDER + 2

    def __exit__(self, *_: object) -> None:
        ctx.prec, ctx.cap = self._saved


def ball(value: Rational) -> Ball:
    return arb(int(value.numerator)) / int(value.denominator)


def ball_around(interval: Interval) -> Ball:
    return ball(interval[0]).union(ball(interval[1]))


def finite(value: Ball) -> Ball:
    """Every comparison with NaN is false, so nothing is compared before it has passed this."""
    if not value.is_finite():
        raise Overflow("a value is not finite")
    return value


def _exact(value: Ball, upward: bool) -> Rational:
    mantissa, exponent = map(int, value.man_exp())
    magnitude = mantissa.bit_length() + exponent
    if magnitude > MAX_MAGNITUDE:
        raise Overflow(f"a value passes the limit of 2^{MAX_MAGNITUDE}")
    if magnitude < -MAX_MAGNITUDE:
        outward = (mantissa > 0) == upward
        return mpq(1 if upward else -1, mpz(1) << MAX_MAGNITUDE) if outward else ZERO
    return mpq(mantissa, 1 << -exponent) if exponent < 0 else mpq(mantissa << exponent)


def below(value: Ball) -> Rational:
    return _exact(finite(value).lower(), upward=False)


def above(value: Ball) -> Rational:
    return _exact(finite(value).upper(), upward=True)


def ends(value: Ball) -> Interval:
    return below(value), above(value)
