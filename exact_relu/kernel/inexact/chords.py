"""Parallel lines around any formula in x, from Arb, one interval at a time.

Theorem. On [l, u], let f''/2 lie in K. For any s, e(x) = f(x) - s x is its own chord less
k (x - l) (u - x), for some k in K. So e is between its values at the ends, give or take
|k| (u - l)^2 / 4 on the side that the sign of k allows. Where f is not smooth, s is 0.
"""

from contextlib import suppress
from functools import partial
from math import inf

import numpy as np
from flint import arb

from exact_relu.kernel.budget import memoized
from exact_relu.kernel.formulas import derivatives
from exact_relu.kernel.formulas.balls import Unenclosed, finite, precision
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.intervals import enclose
from exact_relu.kernel.formulas.series import expansion, value_of
from exact_relu.kernel.graph.tensor import Array, approximately
from exact_relu.kernel.inexact.bands import Band
from exact_relu.kernel.linear.relaxation import TINY
from exact_relu.kernel.numbers import Rational


def outward(lo: Array, hi: Array) -> tuple[Array, Array]:
    """A range that holds the true one, if each of these ends was rounded once."""
    return lo - abs(lo) * 2.0**-50 - TINY, hi + abs(hi) * 2.0**-50 + TINY


def _smooth(formula: Formula, lo: float, hi: float) -> tuple[float, ...]:
    a, b = arb(lo), arb(hi)
    values, rate, bend = expansion(lambda x: value_of(formula, x), a.union(b), 3)
    left, right = (finite(value_of(formula, x)) for x in (a, b))
    slope = float((right - left) / (b - a) if lo < hi else rate)
    ends = (left - slope * a).union(right - slope * b)
    offsets = finite(ends - bend.union(0) * (b - a) * (b - a) / 4)
    values = left.union(right) if rate > 0 or rate < 0 else values
    return slope, *(float(end) for x in (offsets, values) for end in (x.lower(), x.upper()))


@memoized(2**16)
def _line(formula: Formula, lo: float, hi: float) -> tuple[float, ...]:
    """The slope, the least and greatest offset, and the least and greatest value."""
    with precision(64):
        if lo <= hi and hi - lo < inf:
            for attempt in (_smooth, _level):
                try:
                    return attempt(formula, lo, hi)
                except Unenclosed:
                    continue
    return 0, -inf, inf, -inf, inf


def _level(formula: Formula, lo: float, hi: float) -> tuple[float, ...]:
    ends = approximately(enclose(formula, ((Rational(lo), Rational(hi)),)))
    return 0, *ends, *ends


@memoized(2**16)
def _slope(formula: Formula, lo: float, hi: float) -> Array:
    if lo <= hi and hi - lo < inf:
        with suppress(Unenclosed):
            return approximately(derivatives.slopes(formula, ((Rational(lo), Rational(hi)),))[0])
    return np.array([-inf, inf])


def slopes(formula: Formula, lo: Array, hi: Array) -> tuple[Array, Array]:
    """The range of the formula's slope on each interval, kinks included."""
    each = map(partial(_slope, formula), lo.ravel().tolist(), hi.ravel().tolist())
    return outward(*np.array(list(each)).T.reshape(2, *lo.shape))


def enclosed(formula: Formula, lo: Array, hi: Array) -> tuple[Band, Array, Array]:
    lines = [
        _line(formula, *ends) for ends in zip(lo.ravel().tolist(), hi.ravel().tolist(), strict=True)
    ]
    slope, floor, ceiling, least, most = np.array(lines, float).T.reshape(5, *lo.shape)
    return Band(slope, floor, slope, ceiling), *outward(least, most)
