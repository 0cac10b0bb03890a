"""Integrals over a patch, in the coordinates that vary: of Taylor models, and of |affine|^p."""

from collections.abc import Iterator
from functools import reduce
from itertools import combinations_with_replacement
from math import comb, factorial, prod
from typing import Any

from flint import arb, arb_poly, fmpq_mat

from exact_relu.kernel.box import Interval
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.error.patches import Patch, affine_of
from exact_relu.kernel.errors import OutOfBudget
from exact_relu.kernel.formulas.balls import Ball, ball, ends
from exact_relu.kernel.formulas.hull import as_fmpq, value_at
from exact_relu.kernel.formulas.operations import add
from exact_relu.kernel.formulas.taylor import Model
from exact_relu.kernel.limits import MAX_MOMENTS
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
    for indices in polytope.simplices():
        vertices = [points[index] for index in indices]
        edges = [[as_fmpq(v[i] - vertices[0][i]) for i in axes] for v in vertices[1:]]
        size = fmpq_mat(edges).det()
        yield vertices, Rational(abs(int(size.p)), int(size.q))


def volume(patch: Patch) -> Rational:
    if patch.polytope is not None:
        return patch.polytope.volume()
    return prod((hi - lo for lo, hi in patch.box if lo < hi), start=ONE)


def model_integral(model: Model, patch: Patch) -> Interval:
    """The integral over a patch of a model on its box.

    Over a simplex, t^a integrates to d! volume a!/(|a| + d)! times the coefficient of z^a in the
    product, over the vertices v, of 1/(1 - v.z).
    """
    frame = model.frame
    if len(frame.box) == 1 and frame.box[0][0] < frame.box[0][1]:
        return _by_antiderivative(model, patch.box[0])
    free = [(i, unit) for i, unit in enumerate(frame.units) if frame.box[i][0] < frame.box[i][1]]
    if comb(len(free) + frame.order, frame.order) > MAX_MOMENTS:
        raise OutOfBudget(f"a quadrature needs more than {MAX_MOMENTS:,} moments, the limit")
    monomials = [
        (sum(unit for _, unit in factors), sorted(set(factors)))
        for degree in range(frame.order + 1)
        for factors in combinations_with_replacement(free, degree)
    ]
    moments = {monomial: arb(0) for monomial, _ in monomials}
    for vertices, size in simplices(patch):
        series = {monomial: arb(0) for monomial in moments} | {0: ball(size)}
        for vertex in vertices:
            checkpoint()
            t = {i: _unit_coordinate(vertex[i], frame.box[i]) for i, _ in free}
            for monomial, factors in monomials:
                for axis, unit in factors:
                    series[monomial] += t[axis] * series[monomial - unit]
        moments = {monomial: moments[monomial] + series[monomial] for monomial in moments}
    total = radius = arb(0)
    for monomial, value in model.terms.items():
        powers = [frame.exponent(monomial, axis) for axis, _ in free]
        weight = arb(prod(map(factorial, powers))) / factorial(sum(powers) + len(free))
        total, radius = total + value.mid() * moments[monomial] * weight, radius + value.rad()
    return ends(total + arb(0, radius) * moments[0] / factorial(len(free)))


def _by_antiderivative(model: Model, side: Interval) -> Interval:
    """With one input. A coefficient may vary within its ball, so only midpoints are integrated."""
    frame, [(lo, hi)] = model.frame, model.frame.box
    terms = [model.terms.get(n * frame.units[0], arb(0)) for n in range(frame.order + 1)]
    antiderivative = arb_poly([term.mid() for term in terms]).integral()
    start, stop = (antiderivative(_unit_coordinate(end, (lo, hi))) for end in side)
    radius = arb(0, sum(term.rad() for term in terms))
    return ends((stop - start) * ball((hi - lo) / 2) + radius * ball(side[1] - side[0]))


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
