"""Arb's balls, at an explicit precision, and the way between them and rationals.

We rely on Arb for one theorem: the result of an operation on balls holds its value at every choice
of numbers from them, and is not finite if the operation is undefined at one. Rationals go in as
balls around them, and come out as a ball's exact ends, so nothing is lost on the way.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock
from typing import TypeAlias

from flint import arb, ctx

from exact_relu.kernel.box import Interval
from exact_relu.kernel.errors import InvalidCertificate, require
from exact_relu.kernel.limits import MAX_MAGNITUDE, MAX_PRECISION, MAX_TAYLOR_ORDER
from exact_relu.kernel.numbers import ZERO, Rational

Ball: TypeAlias = arb


class Unenclosed(InvalidCertificate):
    """No finite enclosure was found: the formula is undefined here, or the box is too large."""


class Overflow(Unenclosed):
    """A value is too large to be enclosed."""


# Arb's settings are shared by all threads, so they take turns. A fork waits for its turn too, or
# the child could inherit a lock that no thread of its own will release.
_LOCK = RLock()
if hasattr(os, "register_at_fork"):
    _release = _LOCK.release
    os.register_at_fork(before=_LOCK.acquire, after_in_parent=_release, after_in_child=_release)


@contextmanager
def precision(bits: int) -> Iterator[None]:
    """Set Arb's precision and series length, and restore them afterwards.

    Balls are computed only in here. Do not yield or wait for other threads in here.
    """
    require(16 <= bits <= MAX_PRECISION, "a precision is not from 16 to 16,384 bits")
    with _LOCK:
        saved = ctx.prec, ctx.cap
        try:
            ctx.prec, ctx.cap = bits, MAX_TAYLOR_ORDER + 2
            yield
        finally:
            ctx.prec, ctx.cap = saved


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
    if magnitude < -MAX_MAGNITUDE:  # Too small to write out, so round away from the ball.
        outward = (mantissa > 0) == upward
        return Rational(1 if upward else -1, 1 << MAX_MAGNITUDE) if outward else ZERO
    return Rational(mantissa, 1 << -exponent) if exponent < 0 else Rational(mantissa << exponent)


def below(value: Ball) -> Rational:
    return _exact(finite(value).lower(), upward=False)


def above(value: Ball) -> Rational:
    return _exact(finite(value).upper(), upward=True)


def ends(value: Ball) -> Interval:
    return below(value), above(value)
