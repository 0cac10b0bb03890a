"""The cells on which a polynomial is compared with a formula: boxes, and convex polytopes."""

from contextlib import suppress
from typing import NamedTuple

from exact_relu.kernel.box import Box, Interval
from exact_relu.kernel.budget import memoized
from exact_relu.kernel.errors import require
from exact_relu.kernel.formulas.balls import Unenclosed
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.hull import box_bounds, hull_bounds
from exact_relu.kernel.linear.polytope import Polytope, integer_form, point_of
from exact_relu.kernel.numbers import ONE, ZERO, Point, Rational
from exact_relu.kernel.polynomial import Atom, Monomial, Polynomial

_shared_point = memoized(1024)(point_of)


class Patch(NamedTuple):
    """A box, or a polytope with its vertices and the least box around it."""

    box: Box
    polytope: Polytope | None = None
    vertices: list[Point] | None = None

    def bounds(self, polynomial: Polynomial) -> Interval:
        """Exact bounds on a plain polynomial, which are attained if it is affine."""
        if self.vertices is None:
            return box_bounds(polynomial, self.box)
        return hull_bounds(polynomial, self.vertices)

    def cut(self, axis: int, at: Rational) -> tuple["Patch", "Patch"]:
        require(0 <= axis < len(self.box), "a cut is along an input that does not exist")
        lo, hi = self.box[axis]
        require(lo < at < hi, "a cut misses its cell")
        if self.polytope is not None:
            return self.slice((*(ONE if i == axis else ZERO for i in range(len(self.box))), -at))
        before, after = self.box[:axis], self.box[axis + 1 :]
        return Patch((*before, (lo, at), *after)), Patch((*before, (at, hi), *after))

    def slice(self, plane: Point) -> tuple["Patch", "Patch"]:
        """The closed parts where a.x + b is at most zero and at least zero, for (a, b) = plane."""
        require(len(plane) == len(self.box) + 1, "a plane has the wrong number of coefficients")
        axes = [axis for axis, coefficient in enumerate(plane[:-1]) if coefficient]
        if self.polytope is None and len(axes) == 1:
            first, second = self.cut(axes[0], -plane[-1] / plane[axes[0]])
            return (first, second) if plane[axes[0]] > 0 else (second, first)
        polytope = self.polytope or Polytope.of_box(self.box)
        heights = polytope.values(form := integer_form(plane[:-1], plane[-1]))
        if not min(heights) < 0 < max(heights):
            raise Unenclosed("a plane misses its cell")
        below, above = polytope.halves(form, heights)
        return as_patch(below), as_patch(above)

    def simplify(self, formula: Formula) -> Formula:
        """A formula that is equal on this patch, without the kinks that `bounds` puts outside it.

        Taking a branch can make an outer kink's switch a polynomial, so this goes inside out.
        """
        while formula.switches:
            signs = {}
            for index, switch in formula.switches.items():
                with suppress(Unenclosed):
                    lo, hi = self.bounds(switch)
                    if lo >= 0 or hi <= 0:
                        signs[index] = lo >= 0
            if not signs:
                break
            formula = formula.branch(signs)
        return formula


@memoized(16)
def _affine_monomials(inputs: int) -> list[Monomial]:
    return [*((Atom("x", axis),) for axis in range(inputs)), ()]


def plane_of(affine: Polynomial, inputs: int) -> Point:
    """(a1, ..., an, b) for the plain polynomial a.x + b."""
    return tuple(affine.terms.get(monomial, ZERO) for monomial in _affine_monomials(inputs))


def affine_of(plane: Point) -> Polynomial:
    return Polynomial(dict(zip(_affine_monomials(len(plane) - 1), plane, strict=True)))


def as_patch(cell: Box | Polytope) -> Patch:
    if not isinstance(cell, Polytope):
        require(all(lo <= hi for lo, hi in cell), "a range of a cell is empty")
        return Patch(cell)
    vertices = list(map(_shared_point, cell.vertices))
    box = tuple([(min(axis), max(axis)) for axis in zip(*vertices, strict=True)])
    return Patch(box, cell, vertices)
