"""A polynomial is within a bound of a formula on a cell.

Theorem. Cut the cell into closed parts. If on each part the formula is defined and the polynomial
minus the formula is enclosed in [-bound, bound], the same holds on the cell.

A cover lists the cuts and the leaves in preorder. Each leaf names a way to enclose.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import TypeAlias, TypeVar, cast

from flint import arb

from exact_relu.kernel.box import Box, Interval, readable_box
from exact_relu.kernel.document import Record
from exact_relu.kernel.error.patches import Patch, as_patch, plane_of
from exact_relu.kernel.error.vertices import Vertices
from exact_relu.kernel.errors import InvalidCertificate, require
from exact_relu.kernel.formulas.balls import Unenclosed, above, ball, below, finite, precision
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.hull import is_nonnegative, is_plain
from exact_relu.kernel.formulas.intervals import enclose
from exact_relu.kernel.formulas.series import expansion, value_of
from exact_relu.kernel.formulas.taylor import Frame, Model, polynomial_model, taylor_model
from exact_relu.kernel.linear.polytope import Polytope
from exact_relu.kernel.numbers import ZERO, Index, Point, Rational, readable
from exact_relu.kernel.polynomial import Polynomial
from exact_relu.kernel.trees import replay

T = TypeVar("T")


class Cut(Record, array_like=True, tag="cut"):
    axis: Index
    at: Rational

    def halves(self, patch: Patch) -> tuple[Patch, Patch]:
        return patch.cut(self.axis, self.at)


class Halve(Record, array_like=True, tag="halve"):
    """A cut that names no place, so that one cover can serve many cells."""

    axis: Index

    def halves(self, patch: Patch) -> tuple[Patch, Patch]:
        require(self.axis < len(patch.box), "a cut is along an input that does not exist")
        lo, hi = patch.box[self.axis]
        return patch.cut(self.axis, (lo + hi) / 2)


class Slice(Record, array_like=True, tag="slice"):
    plane: Point

    def halves(self, patch: Patch) -> tuple[Patch, Patch]:
        return patch.slice(self.plane)


class Ranges(Record, array_like=True, tag="ranges"):
    """The two are bounded apart, which needs no smoothness."""

    bits: Index

    def bounds(self, polynomial: Polynomial, formula: Formula, patch: Patch) -> Interval:
        own, other = patch.bounds(polynomial), enclose(formula, patch.box, self.bits)
        return own[0] - other[1], own[1] - other[0]


class Taylor(Record, array_like=True, tag="taylor"):
    """A Taylor model of the difference, on the box around the patch."""

    bits: Index
    order: Index

    def bounds(self, polynomial: Polynomial, formula: Formula, patch: Patch) -> Interval:
        with precision(self.bits):
            return difference_model(polynomial, formula, patch, self.order).bounds(patch.vertices)


class Chord(Record, array_like=True, tag="chord"):
    """For a line p and a smooth f on [a, b], with e = p - f and f''/2 in K.

    e is its chord plus K (x - a)(b - x), and it is between its ends if it is monotone. If K has one
    sign, e(x) = e(c) + e'(c)(x - c) - K (x - c)^2 does not pass e(c) + e'(c)^2 / 4K.
    """

    bits: Index
    at: Rational | None = None

    def bounds(self, polynomial: Polynomial, formula: Formula, patch: Patch) -> Interval:
        require(len(patch.box) == 1 and polynomial.degree <= 1, "a chord needs a line")
        [(lo, hi)] = patch.box
        smooth = partial(value_of, patch.simplify(formula))
        with precision(self.bits):
            slope, level = map(ball, plane_of(polynomial, 1))
            a, b = ball(lo), ball(hi)
            _, rate, bend = expansion(smooth, a.union(b), 3)
            left, right = (finite(slope * x + level - smooth(x)) for x in (a, b))
            least, most = min(left.lower(), right.lower()), max(left.upper(), right.upper())
            if slope > rate or slope < rate:
                return below(least), above(most)
            reach = ball((hi - lo) ** 2 / 4)
            floor = below(least + reach * min(bend.lower(), arb(0)))
            ceiling = above(most + reach * max(bend.upper(), arb(0)))
            if self.at is None or bend.contains(0):
                return floor, ceiling
            require(lo <= self.at <= hi, "a chord's point is outside its cell")
            c = ball(self.at)
            value, rate = expansion(smooth, c, 2)
            apex = slope * c + level - value + (slope - rate) * (slope - rate) / (4 * bend)
            if bend > 0:
                return floor, min(ceiling, above(apex))
            return max(floor, below(apex)), ceiling


class Bernstein(Record, array_like=True, tag="bernstein"):
    """The formula is a polynomial here, and the difference has exact bounds."""

    def bounds(self, polynomial: Polynomial, formula: Formula, patch: Patch) -> Interval:
        return patch.bounds(exact_difference(polynomial, formula, patch))


class Sturm(Record, array_like=True, tag="sturm"):
    """The difference is a polynomial in one variable, which may touch the level but not pass it."""

    level: Rational

    def bounds(self, polynomial: Polynomial, formula: Formula, patch: Patch) -> Interval:
        require(len(patch.box) == 1, "Sturm's theorem needs one variable")
        difference = exact_difference(polynomial, formula, patch)
        if not all(is_nonnegative(s * difference + self.level, patch.box[0]) for s in (1, -1)):
            raise Unenclosed(f"the error passes {readable(self.level)}")
        return -self.level, self.level


Division: TypeAlias = Cut | Halve | Slice
Leaf: TypeAlias = Ranges | Taylor | Chord | Bernstein | Sturm | Vertices
Cover: TypeAlias = tuple[Division | Leaf, ...]


def difference_model(polynomial: Polynomial, formula: Formula, patch: Patch, order: int) -> Model:
    """A model on the patch's box that is right on the patch.

    A branch may be undefined in the part of the box outside the patch, as sqrt(x - y) is for
    sqrt(abs(x - y)). Then the formula is modelled as it stands.
    """
    frame, simpler = Frame(patch.box, order), patch.simplify(formula)
    try:
        model = taylor_model(simpler, frame)
    except Unenclosed:
        model = taylor_model(formula, frame)
    return polynomial_model(polynomial, frame) + model * -1


def exact_difference(polynomial: Polynomial, formula: Formula, patch: Patch) -> Polynomial:
    target = patch.simplify(formula).polynomial
    if target is None or not is_plain(target, len(patch.box)):
        raise Unenclosed("the formula is not seen to be one polynomial on the cell")
    return polynomial - target


def leaves(tree: Iterable[Division | T], whole: Patch) -> Iterator[tuple[T, Patch]]:
    """Each leaf of a tree of cuts, with its patch. The patches tile the whole."""

    def branch(node: Division | T, patch: Patch) -> tuple[Patch, Patch] | None:
        return node.halves(patch) if isinstance(node, Cut | Halve | Slice) else None

    return cast(Iterator[tuple[T, Patch]], replay(tree, whole, branch))


def distance(
    polynomial: Polynomial, formula: Formula, cell: Box | Polytope, cover: Cover
) -> Rational:
    """The cover's upper bound on |polynomial - formula| over the cell."""
    whole, greatest = as_patch(cell), ZERO
    inputs = len(whole.box)
    require(is_plain(polynomial, inputs), "a polynomial has terms other than the cell's inputs")
    require(all(i < inputs for i in formula.variables), "the formula has too many variables")
    leaf: Leaf
    for leaf, patch in leaves(cover, whole):
        lo, hi = leaf.bounds(polynomial, formula, patch)
        greatest = max(greatest, -lo, hi)
    return greatest


def require_within(
    polynomial: Polynomial, formula: Formula, cell: Box | Polytope, bound: Rational, cover: Cover
) -> None:
    """Raise `InvalidCertificate` unless |polynomial - formula| <= bound on the whole cell."""
    if distance(polynomial, formula, cell, cover) > bound:
        place = readable_box(as_patch(cell).box)
        raise InvalidCertificate(
            f"the error is not shown to be within {readable(bound)} on {place}"
        )
