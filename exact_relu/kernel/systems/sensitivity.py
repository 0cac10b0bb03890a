"""Bounds on a formula less a linear function of its first variables: its range and its slopes."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise, product
from operator import ge

from gmpy2 import iroot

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
from exact_relu.kernel.numbers import ZERO, Point, Rational, bit_size, round_up


def shortened(bound: Rational) -> Rational:
    """An upper bound, rounded up if it has grown long."""
    return bound if bit_size(bound) <= 512 else round_up(bound, 96)


def is_affine(formula: Formula) -> bool:
    polynomial = formula.polynomial
    plain = polynomial is not None and all(atom.is_variable for atom in polynomial.atoms)
    return plain and polynomial is not None and polynomial.degree <= 1


def _pieces(formula: Formula, box: Box, most: int) -> Iterator[Box]:
    """The box in at most so many pieces, cut evenly along the variables whose slope varies."""
    require(
        1 <= most <= MAX_SENSITIVITY_PIECES,
        f"a box is cut into 1 to {MAX_SENSITIVITY_PIECES:,} pieces",
    )
    axes = [axis for axis in formula.variables if most > 1 and box[axis][0] < box[axis][1]]
    with suppress(Unenclosed):
        along = slopes_less(formula, box, (), len(box)) if axes else []
        axes = [axis for axis in axes if along[axis][0] < along[axis][1]]
    sides, (count, _) = [[side] for side in box], iroot(most, len(axes) or 1)
    for axis in axes:
        lo, hi = box[axis]
        sides[axis] = list(pairwise(lo + (hi - lo) * j / count for j in range(count + 1)))
    return product(*sides)


def slopes_less(formula: Formula, box: Box, linear: Point, moving: int) -> list[Interval]:
    """The slopes along the first `moving` variables, less `linear`."""
    if is_affine(formula) and (polynomial := formula.polynomial) is not None:
        known = {atom.argument: polynomial.terms[atom,] for atom in polynomial.atoms}
        found = [(known.get(axis, ZERO),) * 2 for axis in range(moving)]
    else:
        found = slopes(formula, box, axes=range(moving))[:moving]
    return [add(slope, (-a, -a)) for slope, a in zip(found, linear, strict=False)] + found[
        len(linear) :
    ]


def remainder_range(formula: Formula, box: Box, linear: Point, pieces: int) -> Interval:
    """Bounds on formula - linear . x, where `linear` has an entry for each state."""
    ranges = []
    for piece in _pieces(formula, box, pieces):
        along = slopes_less(formula, piece, linear, len(linear))
        ends = []
        for side in (0, 1):
            # Go to the extreme end where the slope has one sign, and else start from the middle.
            point = [
                sides[side] if lo >= 0 else sides[1 - side] if hi <= 0 else sum(sides) / 2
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

    def __init__(self, formula: Formula, box: Box, linear: Point, pieces: int, moving: int) -> None:
        found = {
            tuple(map(shortened, row))
            for piece in _pieces(formula, box, pieces)
            for row in _magnitudes(formula, piece, linear, moving)
        }
        largest: list[Point] = []
        for row in sorted(found, reverse=True):
            checkpoint()
            if not any(all(map(ge, kept, row)) for kept in largest):
                largest.append(row)
        self.rows: list[Row] = [
            tuple(pair for pair in enumerate(row) if pair[1]) for row in largest
        ]

    def steepest(self, changes: Sequence[Rational]) -> Row:
        return max(self.rows, key=lambda row: dot(row, changes))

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
