"""The distance from a polynomial to a formula on a box, by bisection and without hints.

This is for rules that have very many easy cells. `within` takes hints, and proves tighter bounds.
"""

import heapq
import math
from contextlib import suppress
from itertools import count
from typing import Any

from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.error.covers import (
    Bernstein,
    Chord,
    Leaf,
    Ranges,
    Taylor,
    require_comparable,
)
from exact_relu.kernel.error.patches import Patch, as_patch
from exact_relu.kernel.formulas.balls import Unenclosed
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.hull import corners, value_at
from exact_relu.kernel.formulas.intervals import enclose_at
from exact_relu.kernel.limits import MAX_PRECISION, MAX_TAYLOR_ORDER
from exact_relu.kernel.numbers import ZERO, Point, Rational
from exact_relu.kernel.polynomial import Polynomial


def bits_for(error: Rational) -> int:
    """A precision at which rounding is usually far below this error."""
    scale = error.denominator.bit_length() - error.numerator.bit_length()
    return min(64 * (1 + max(0, scale + 40) // 64), MAX_PRECISION)


def least_size(value: Rational, enclosure: tuple[Rational, Rational]) -> Rational:
    """A lower bound on the distance from `value` to whatever is enclosed."""
    return max(enclosure[0] - value, value - enclosure[1], ZERO)


def usual_leaves(polynomial: Polynomial, formula: Formula, patch: Patch, bits: int) -> list[Leaf]:
    """The ways to enclose that suit this problem, the quickest first."""
    leaves: list[Leaf] = [Taylor(bits, min(polynomial.degree + 2, MAX_TAYLOR_ORDER)), Ranges(bits)]
    if polynomial.degree > 1:
        return leaves
    leaves[0] = Taylor(bits, 2)
    if formula.polynomial is not None and formula.polynomial.degree <= 1:
        return [Bernstein(), *leaves]
    return [Chord(bits), *leaves] if len(patch.box) == 1 else leaves


def first_bound(
    leaves: list[Leaf], polynomial: Polynomial, formula: Formula, patch: Patch
) -> tuple[Any, Leaf | None]:
    """The bound on the error by the first leaf that gives one, or else infinity."""
    for leaf in leaves:
        with suppress(Unenclosed):
            lo, hi = leaf.bounds(polynomial, formula, patch)
            return max(-lo, hi), leaf
    return math.inf, None


def distance(
    polynomial: Polynomial,
    formula: Formula,
    box: Box,
    *,
    goal: Rational = ZERO,
    rtol: Rational = Rational(1, 8),  # noqa: B008
    cuts: int = 500,
    bits: int | None = None,
) -> Rational:
    """An upper bound on |polynomial - formula| over the box.

    Bisection stops when the bound is at most `goal`, or is within `rtol` of an error above `goal`
    that was seen, or after `cuts` cuts.
    """
    whole, ticket = as_patch(box), count()
    bits = bits or (bits_for(goal) if goal else 128)
    require_comparable(polynomial, formula, whole)
    leaves = usual_leaves(polynomial, formula, whole, bits)
    axes = [axis for axis, (lo, hi) in enumerate(box) if lo < hi]

    def entry(patch: Patch, depth: int) -> tuple:
        return -first_bound(leaves, polynomial, formula, patch)[0], next(ticket), depth, patch

    def error_at(point: Point) -> Rational:
        return least_size(value_at(polynomial, point), enclose_at(formula, point, bits))

    pending, seen = [entry(whole, 0)], ZERO
    for _ in range(cuts if axes else 0):
        checkpoint()
        top, _, depth, patch = pending[0]
        if -top <= goal:
            break
        centre = tuple((lo + hi) / 2 for lo, hi in patch.box)
        seen = max(seen, *map(error_at, [centre, *(corners(patch.box) if len(axes) <= 4 else ())]))
        if seen > goal and -top <= seen * (1 + rtol):
            break
        heapq.heappop(pending)
        axis = axes[depth % len(axes)]
        for half in patch.cut(axis, centre[axis]):
            heapq.heappush(pending, entry(half, depth + 1))
    if type(upper := -pending[0][0]) is not Rational:
        raise Unenclosed("the formula is not shown to be defined on a cell")
    return upper
