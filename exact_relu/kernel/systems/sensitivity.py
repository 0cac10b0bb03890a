"""Bounds on a formula less a linear function of its first variables: its range and its slopes.

Theorem. Let a grid cut a box into pieces. The range on the box is within the hull of the ranges on
the pieces. A segment in the box passes through the pieces in turn, so a bound on the change that
holds on every piece, and is proportional to the distance moved, holds on the box.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, pairwise, product, repeat
from math import prod
from operator import ge
from typing import TypeAlias

from exact_relu.kernel.affine import Row
from exact_relu.kernel.box import Box, Interval
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.errors import require
from exact_relu.kernel.formulas.balls import Unenclosed
from exact_relu.kernel.formulas.derivatives import slopes
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.intervals import enclose
from exact_relu.kernel.formulas.operations import absolute, add, hull, multiply
from exact_relu.kernel.limits import MAX_BRANCHES, MAX_SENSITIVITY_PIECES
from exact_relu.kernel.numbers import ZERO, Index, Point, Rational, bit_size, round_up

Grid: TypeAlias = dict[str, Index]
"""Into how many equal parts the range of each named variable is cut."""
Grids: TypeAlias = tuple[Grid, ...]
"""A grid for each formula in turn. The formulas past the last grid are not cut."""


def padded(grids: Grids) -> Iterator[Grid]:
    return chain(grids, repeat({}))


def shortened(bound: Rational) -> Rational:
    """An upper bound, rounded up if it has grown long."""
    return bound if bit_size(bound) <= 512 else round_up(bound, 96)


def is_affine(formula: Formula) -> bool:
    polynomial = formula.polynomial
    plain = polynomial is not None and all(atom.is_variable for atom in polynomial.atoms)
    return plain and polynomial is not None and polynomial.degree <= 1


def _pieces(formula: Formula, box: Box, grid: Grid) -> Iterator[Box]:
    names = formula.names or ()
    require(set(grid) <= set(names), "a grid names something that is not a variable")
    few = 1 <= prod(grid.values()) <= MAX_SENSITIVITY_PIECES
    require(few, f"a box is cut into 1 to {MAX_SENSITIVITY_PIECES:,} pieces")
    sides = [[side] for side in box]
    for name, count in grid.items():
        lo, hi = box[axis := names.index(name)]
        sides[axis] = list(pairwise(lo + (hi - lo) * j / count for j in range(count + 1)))
    return product(*sides)


def slopes_less(formula: Formula, box: Box, linear: Point, moving: int) -> list[Interval]:
    """The slopes along the first `moving` variables, less `linear`."""
    if is_affine(formula) and (polynomial := formula.polynomial) is not None:
        known = {atom.argument: polynomial.terms[atom,] for atom in polynomial.atoms}
        found = [(known.get(axis, ZERO),) * 2 for axis in range(moving)]
    else:
        found = slopes(formula, box, axes=range(moving))[:moving]
    found[: len(linear)] = [add(slope, (-a, -a)) for slope, a in zip(found, linear, strict=False)]
    return found


def remainder_range(formula: Formula, box: Box, linear: Point, grid: Grid) -> Interval:
    """Bounds on formula - linear . x, where `linear` has an entry for each state.

    On each piece it is the better of the plain enclosure and the mean value form in the states.
    """
    ranges = []
    for piece in _pieces(formula, box, grid):
        along = slopes_less(formula, piece, linear, len(linear))
        ends = []
        for side in (0, 1):
            # Go to the extreme end where the slope has one sign, and else start from the middle.
            point = [
                sides[side] if lo >= 0 else sides[1 - side] if hi <= 0 else sum(sides, ZERO) / 2
                for (lo, hi), sides in zip(along, piece, strict=False)
            ]
            end = enclose(formula, (*zip(point, point, strict=True), *piece[len(point) :]))[side]
            for slope, (lo, hi), at, a in zip(along, piece, point, linear, strict=False):
                end += multiply(slope, (lo - at, hi - at))[side] - a * at
            ends.append(end)
        lo, hi = enclose(formula, piece)
        for a, sides in zip(linear, piece, strict=False):
            lo, hi = add((lo, hi), multiply((-a, -a), sides))
        ranges.append((max(lo, ends[0]), min(hi, ends[1])))
    return hull(*ranges)


class Sensitivity:
    """On the box, formula - linear . x changes by at most the largest of row . |change in x|.

    Almost everywhere on a segment the formula follows one branch of each min and max, and has that
    branch's slope. So max(a, b) stretches by the larger of what a and b do, and not by their sum.
    Only the first `moving` variables may change.
    """

    def __init__(self, formula: Formula, box: Box, linear: Point, grid: Grid, moving: int) -> None:
        found = {
            tuple(map(shortened, row))
            for piece in _pieces(formula, box, grid)
            for row in _magnitudes(formula, piece, linear, moving)
        }
        # A row that is nowhere above another never gives the largest sum.
        largest: list[Point] = []
        for row in sorted(found, reverse=True):
            checkpoint()
            if not any(all(map(ge, kept, row)) for kept in largest):
                largest.append(row)
        self.rows: list[Row] = [
            tuple(pair for pair in enumerate(row) if pair[1]) for row in largest
        ]

    def __call__(self, changes: Sequence[Rational]) -> Rational:
        return shortened(max(dot(row, changes) for row in self.rows))


def dot(row: Row, values: Sequence[Rational]) -> Rational:
    return sum((weight * values[column] for column, weight in row), ZERO)


def _magnitudes(formula: Formula, box: Box, linear: Point, moving: int) -> list[list[Rational]]:
    def of(part: Formula) -> list[Rational]:
        return [absolute(slope)[1] for slope in slopes_less(part, box, linear, moving)]

    overall = of(formula)
    kinks = [index for index, node in enumerate(formula.program) if node.op in ("min", "max")]
    if 0 < len(kinks) <= MAX_BRANCHES:
        with suppress(Unenclosed):  # A branch need not be defined where it is not taken.
            choices = product((True, False), repeat=len(kinks))
            branches = (formula.branch(dict(zip(kinks, signs, strict=True))) for signs in choices)
            return [list(map(min, overall, of(branch))) for branch in branches]
    return [overall]
