"""Interval arithmetic on a polynomial whose atoms vary independently.

A bound is a rational or an infinity. Only the sign of an infinity is ever used, so no finite
value is rounded.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import TypeAlias, TypeGuard

from exact_relu.kernel.limits import MAX_LEAST
from exact_relu.kernel.numbers import ONE, ZERO, Rational, ceil, power, rational
from exact_relu.kernel.polynomial import Atom, Monomial, Polynomial

Bound: TypeAlias = Rational | float
Range: TypeAlias = tuple[Bound, Bound]
Ranges: TypeAlias = Callable[[Atom], Range]

INFINITY = math.inf
REALS: Range = -INFINITY, INFINITY


def is_finite(bound: Bound) -> TypeGuard[Rational]:
    return type(bound) is Rational


def at_most(a: Bound, b: Bound) -> bool:
    """Comparing long fractions multiplies them. Subtracting binary ones does not."""
    return a - b <= 0 if is_finite(a) and is_finite(b) else a <= b


def common(one: Sequence[Bound], other: Sequence[Bound]) -> Range:
    """The intersection. If it is empty, its lower end is above its upper."""
    (a, b), (c, d) = one, other
    return c if at_most(a, c) else a, b if at_most(b, d) else d


def _times(a: Bound, b: Bound) -> Bound:
    if is_finite(a) and is_finite(b):
        return a * b
    if not a or not b:
        return ZERO
    return INFINITY if (a > 0) == (b > 0) else -INFINITY


def power_range(base: Rational, exponent: Range) -> Range:
    """The exponent's ends go outward to whole numbers. One that is far out is taken as infinite."""

    def at(end: Bound, side: int) -> Bound:
        if end * side > MAX_LEAST:
            return INFINITY if (base > 1) == (side > 0) else ZERO
        return power(base, side * ceil(rational(max(end * side, -MAX_LEAST))))

    ends = at(exponent[0], -1), at(exponent[1], 1)
    return ends if base > 1 else (ends[1], ends[0])


def monomial_range(monomial: Monomial, ranges: Ranges) -> Range:
    if len(monomial) < 2:
        return ranges(monomial[0]) if monomial else (ONE, ONE)
    total: Range = ONE, ONE
    for atom, exponent in Counter(monomial).items():
        lo, hi = ranges(atom)
        ends = [power(end, exponent) if is_finite(end) else end**exponent for end in (lo, hi)]
        if exponent % 2 == 0 and lo < 0 < hi:
            ends.append(ZERO)
        corners = [_times(a, b) for a in total for b in ends]
        total = min(corners), max(corners)
    return total


def termwise_range(p: Polynomial, ranges: Ranges) -> Range:
    """The sums of the least, and of the greatest, values of the terms."""
    lo: Bound = ZERO
    hi: Bound = ZERO
    for monomial, value in p.terms.items():
        a, b = monomial_range(monomial, ranges)[:: 1 if value > ZERO else -1]
        lo = lo + value * a if type(lo) is Rational is type(a) else -INFINITY
        hi = hi + value * b if type(hi) is Rational is type(b) else INFINITY
    return lo, hi
