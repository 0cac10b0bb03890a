"""Integrals over a patch, in the coordinates that vary: of Taylor models, and of |affine|^p."""

from collections import Counter
from collections.abc import Iterator
from functools import reduce
from itertools import combinations_with_replacement
from math import comb, factorial, prod
from typing import Any, TypeAlias

from flint import arb, fmpq_mat

from exact_relu.kernel.box import Interval
from exact_relu.kernel.budget import checkpoint, memoized
from exact_relu.kernel.error.patches import Patch, affine_of
from exact_relu.kernel.errors import OutOfBudget
from exact_relu.kernel.formulas.balls import Ball, ball, ends
from exact_relu.kernel.formulas.hull import as_fmpq, from_fmpq, value_at
from exact_relu.kernel.formulas.operations import add
from exact_relu.kernel.formulas.taylor import Model
from exact_relu.kernel.limits import MAX_MOMENTS
from exact_relu.kernel.linear.faces import triangulation
from exact_relu.kernel.linear.polytope import Polytope
from exact_relu.kernel.numbers import ONE, ZERO, Point, Rational, power


def simplices(patch: Patch) -> Iterator[tuple[list[Point], Rational]]:
    """A triangulation: the vertices of each simplex, and d! times its volume."""
    axes = [axis for axis, (lo, hi) in enumerate(patch.box) if lo < hi]
    if len(axes) <= 1:
        vertices = list(dict.fromkeys(zip(*patch.box, strict=True)))
        yield vertices, prod((patch.box[i][1] - patch.box[i][0] for i in axes), start=ONE)
        return
    polytope = patch.polytope or Polytope.of_box(patch.box)
    points = patch.vertices or polytope.points()
    for indices in triangulation(polytope):
        vertices = [points[index] for index in indices]
        edges = [[as_fmpq(v[i] - vertices[0][i]) for i in axes] for v in vertices[1:]]
        size = fmpq_mat(edges).det()
        yield vertices, abs(from_fmpq(size))


def volume(patch: Patch) -> Rational:
    sides = [hi - lo for lo, hi in patch.box if lo < hi]
    if patch.polytope is None:
        return prod(sides, start=ONE)
    return sum((size for _, size in simplices(patch)), ZERO) / factorial(len(sides))


Axis: TypeAlias = tuple[int, int]
"""An input's number, and the monomial that stands for it in a Taylor model."""


@memoized(16)
def _monomials(free: tuple[Axis, ...], order: int) -> dict[int, tuple[list[Axis], int, int]]:
    """For each t^a in d inputs, lowest degree first: the inputs in it, a!, and (|a| + d)!."""
    if comb(len(free) + order, order) > MAX_MOMENTS:
        raise OutOfBudget(f"a quadrature needs more than {MAX_MOMENTS:,} moments, the limit")
    return {
        sum(unit for _, unit in factors): (
            sorted(set(factors)),
            prod(map(factorial, Counter(factors).values())),
            factorial(degree + len(free)),
        )
        for degree in range(order + 1)
        for factors in combinations_with_replacement(free, degree)
    }


def model_integral(model: Model, patch: Patch) -> Interval:
    """The integral over a patch of a model on its box.

    Over a simplex, t^a integrates to d! volume a!/(|a| + d)! times the coefficient of z^a in the
    product, over the vertices v, of 1/(1 - v.z).
    """
    box = model.frame.box
    free = tuple([(i, unit) for i, unit in enumerate(model.frame.units) if box[i][0] < box[i][1]])
    monomials = _monomials(free, model.frame.order)
    moments = dict.fromkeys(monomials, arb(0))
    for vertices, size in simplices(patch):
        series = dict.fromkeys(monomials, arb(0)) | {0: ball(size)}
        for vertex in vertices:
            checkpoint()
            t = {i: _unit_coordinate(vertex[i], box[i]) for i, _ in free}
            for monomial, (factors, _, _) in monomials.items():
                for axis, unit in factors:
                    series[monomial] += t[axis] * series[monomial - unit]
        moments = {monomial: moments[monomial] + series[monomial] for monomial in moments}
    # A coefficient may vary within its ball, so only its midpoint multiplies the moment.
    total = radius = arb(0)
    for monomial, value in model.terms.items():
        _, numerator, denominator = monomials[monomial]
        total += value.mid() * moments[monomial] * (arb(numerator) / denominator)
        radius += value.rad()
    return ends(total + arb(0, radius) * moments[0] / factorial(len(free)))


def _unit_coordinate(value: Rational, side: Interval) -> Ball:
    return ball((2 * value - side[0] - side[1]) / (side[1] - side[0]))


def affine_integral(plane: Point, p: Rational, patch: Patch) -> Interval:
    """The integral of |a.x + b|^p, for (a, b) = plane. It is exact if p is an integer."""
    affine = affine_of(plane)
    lo, hi = patch.bounds(affine)
    parts = [
        _simplex_integral(sorted(abs(value_at(affine, vertex)) for vertex in vertices), p, size)
        for side in (patch.slice(plane) if lo < 0 < hi else [patch])
        for vertices, size in simplices(side)
    ]
    return reduce(add, parts)


def _simplex_integral(values: list[Rational], p: Rational, size: Rational) -> Interval:
    """`size` times the divided difference of v^p's d-th antiderivative (Hermite and Genocchi)."""
    exact, last = p.denominator == 1, len(values) - 1
    number: Any = Rational if exact else ball

    def taylor_coefficient(value: Rational, order: int) -> Any:
        exponent = p + last - order
        scale = prod((p + i for i in range(1, last - order + 1)), start=ONE) * factorial(order)
        raised = power(value, int(exponent)) if exact else ball(value) ** ball(exponent)
        return raised / number(scale) if value else number(ZERO)

    row = [taylor_coefficient(value, 0) for value in values]
    for order in range(1, last + 1):
        checkpoint()
        row = [
            (row[i + 1] - row[i]) / number(gap) if gap else taylor_coefficient(values[i], order)
            for i in range(len(row) - 1)
            for gap in [values[i + order] - values[i]]
        ]
    total = row[0] * number(size)
    return (total, total) if exact else ends(total)
