"""A cover of a box by plain bisection. It is quick for easy cells, of which there may be many."""

import heapq
import math
from contextlib import suppress
from functools import cache
from itertools import count
from typing import Any

from exact_relu.kernel.box import Box, apart
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.error.covers import (
    Bernstein,
    Chord,
    Cover,
    Halve,
    Leaf,
    Ranges,
    Taylor,
)
from exact_relu.kernel.error.patches import Patch
from exact_relu.kernel.formulas.balls import Unenclosed
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.hull import corners, value_at
from exact_relu.kernel.formulas.intervals import enclose_at
from exact_relu.kernel.limits import MAX_PRECISION, MAX_TAYLOR_ORDER
from exact_relu.kernel.numbers import ZERO, Point, Rational
from exact_relu.kernel.polynomial import Polynomial

MAX_CUTS = 5000
RTOL = Rational(1, 8)


def bits_for(error: Rational) -> int:
    """A precision at which rounding is usually far below this error."""
    scale = error.denominator.bit_length() - error.numerator.bit_length()
    return min(64 * (1 + max(0, scale + 40) // 64), MAX_PRECISION)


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


def bisect(
    polynomial: Polynomial, formula: Formula, box: Box, enough: Rational, bits: int
) -> tuple[Rational, Cover]:
    """An upper bound on |polynomial - formula| over the box, and the cover that shows it.

    The patch with the greatest bound is halved, along the axes in turn, until that bound is at most
    `enough`, or is within `RTOL` of a greater error that was seen.
    """
    whole, ticket = Patch(box), count()
    leaves = usual_leaves(polynomial, formula, whole, bits)
    bound, leaf = first_bound(leaves, polynomial, formula, whole)
    if leaf is not None and bound <= enough:
        return bound, (leaf,)
    axes = [axis for axis, (lo, hi) in enumerate(box) if lo < hi]
    # A node is named by its path in 0s and 1s, so sorting the names gives the preorder.
    tree: dict[str, Any] = {"": leaf}

    def entry(patch: Patch, path: str) -> tuple[Any, int, str, Patch]:
        bound, tree[path] = first_bound(leaves, polynomial, formula, patch)
        return -bound, next(ticket), path, patch

    @cache  # Halves share corners.
    def error_at(point: Point) -> Rational:
        return apart((value_at(polynomial, point),) * 2, enclose_at(formula, point, bits))

    pending, seen = [(-bound, next(ticket), "", whole)], ZERO
    for _ in range(MAX_CUTS if axes else 0):
        checkpoint()
        top, _, path, patch = pending[0]
        if -top <= enough:
            break
        centre = tuple((lo + hi) / 2 for lo, hi in patch.box)
        seen = max(seen, *map(error_at, [centre, *(corners(patch.box) if len(axes) <= 4 else ())]))
        if seen > enough and -top <= seen * (1 + RTOL):
            break
        heapq.heappop(pending)
        tree[path] = cut = Halve(axes[len(path) % len(axes)])
        for side, half in zip("01", cut.halves(patch), strict=True):
            heapq.heappush(pending, entry(half, path + side))
    if type(upper := -pending[0][0]) is not Rational:
        raise Unenclosed("the formula is not shown to be defined on a cell")
    return upper, tuple(tree[path] for path in sorted(tree))
