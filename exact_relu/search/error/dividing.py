"""Where to cut a cell, and where in it to look for the worst error. None of this is trusted."""

from collections.abc import Iterable
from functools import lru_cache, partial
from itertools import combinations
from operator import mul

from flint import arb

from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.error.covers import Cut, Slice
from exact_relu.kernel.error.jumps import as_polynomial, jump_between
from exact_relu.kernel.error.patches import Patch, plane_of
from exact_relu.kernel.error.vertices import vertex_errors
from exact_relu.kernel.formulas.balls import Unenclosed, ball, below, precision
from exact_relu.kernel.formulas.derivatives import slopes
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.hull import corners, value_at
from exact_relu.kernel.formulas.operations import JUMPS
from exact_relu.kernel.formulas.series import expansion, value_of
from exact_relu.kernel.linear.polytope import Polytope, point_of
from exact_relu.kernel.numbers import ZERO, Point, Rational, bit_size, ceil, floor
from exact_relu.kernel.polynomial import Atom, Polynomial

MAX_VERTICES = 32
MAX_VERTEX_BITS = 2000


def simplest(lo: Rational, hi: Rational) -> Rational:
    """The rational of least denominator in [lo, hi], from its continued fraction."""
    if lo == hi or lo <= 0 <= hi:
        return lo if lo == hi else ZERO
    wholes = []
    while ceil(lo) > hi:
        checkpoint()
        wholes.append(floor(lo))
        lo, hi = 1 / (hi - wholes[-1]), 1 / (lo - wholes[-1])
    value = Rational(ceil(lo))
    for whole in reversed(wholes):
        value = whole + 1 / value
    return value


def middle(lo: Rational, hi: Rational) -> Rational:
    """A simple number near the midpoint. Cutting here again and again reaches every rational."""
    margin = (hi - lo) * Rational(3, 8)
    return simplest(lo + margin, hi - margin)


def flat_kink(formula: Formula, patch: Patch) -> Point | None:
    """The plane of a flat kink of the formula that crosses this patch, if there is one."""
    switches = patch.simplify(formula).switches.values()
    return next((plane_of(s, len(patch.box)) for s in switches if s.degree == 1), None)


def flat_jump(formula: Formula, patch: Patch) -> Point | None:
    """The plane of a flat jump that crosses this patch, in a formula that is `without_jumps`."""
    for op, args, _ in formula.program:
        argument = as_polynomial(formula.part(args[0]), patch) if op in JUMPS else None
        if argument is None or argument.degree != 1:
            continue
        if (level := jump_between(op, *patch.bounds(argument))) is not None:
            return plane_of(argument - level, len(patch.box))
    return None


def widest_axis(box: Box, extent: Box, axes: Iterable[int]) -> int | None:
    """The one of `axes` that has the largest share of its extent, unless all are pinned."""
    shares = {i: (box[i][1] - box[i][0]) / (extent[i][1] - extent[i][0] or 1) for i in axes}
    return max(filter(shares.__getitem__, shares), key=shares.__getitem__, default=None)


def widest_cut(box: Box, extent: Box, axes: Iterable[int]) -> Cut | None:
    axis = widest_axis(box, extent, axes)
    return None if axis is None else Cut(axis, middle(*box[axis]))


@lru_cache(maxsize=64)
def curved_axes(formula: Formula, box: Box) -> list[int]:
    """The variables in which the slope varies. Cuts across the others leave a plane's fit alone."""

    def is_curved(axis: int) -> bool:
        try:
            lo, hi = slopes(formula, box, axes=[axis])[axis]
        except Unenclosed:
            return True
        return hi - lo > abs(hi) / 2**56

    return list(filter(is_curved, formula.variables)) or list(formula.variables)


def _derivative(polynomial: Polynomial, axis: int) -> Polynomial:
    atom = Atom("x", axis)
    return Polynomial(
        {
            monomial[:place] + monomial[place + 1 :]: value * monomial.count(atom)
            for monomial, value in polynomial.terms.items()
            if atom in monomial
            for place in [monomial.index(atom)]
        }
    )


def ridge_cut(error: Polynomial, patch: Patch) -> Slice | None:
    """Where the error is stationary along the chord of the patch on which it bulges most.

    These cuts make a quadratic's extreme point a vertex, where Bernstein's bound is attained.
    """
    vertices, axes = patch.vertices or corners(patch.box), range(len(patch.box))
    if len(vertices) > MAX_VERTICES or max(map(bit_size, sum(vertices, ()))) > MAX_VERTEX_BITS:
        return None
    heights = {vertex: value_at(error, vertex) for vertex in vertices}
    top = max(vertices, key=lambda vertex: abs(heights[vertex]))
    partials = [_derivative(error, i) for i in axes]
    hessian = [[value_at(_derivative(first, j), top) for j in axes] for first in partials]

    def bulge(pair: tuple[Point, Point]) -> tuple[Rational, list, list]:
        chord = [a - b for a, b in zip(*pair, strict=True)]
        normal = [sum(map(mul, row, chord)) for row in hessian]
        height = (heights[pair[0]] + heights[pair[1]]) / 2 - sum(map(mul, normal, chord), ZERO) / 4
        return abs(height), chord, normal

    _, chord, normal = max(map(bulge, combinations(vertices, 2)), default=(0, [], []))
    rate = sum(value_at(first, top) * step for first, step in zip(partials, chord, strict=False))
    offset = rate - sum(map(mul, normal, top), ZERO)
    sides = [sum(map(mul, normal, vertex)) + offset for vertex in vertices]
    return Slice((*normal, offset)) if min(sides) < 0 < max(sides) else None


def worst_vertex(affine: Polynomial, formula: Formula, patch: Patch, bits: int) -> Point:
    cell = patch.polytope or Polytope.of_box(patch.box)
    errors = vertex_errors(affine, patch.simplify(formula), cell, bits)
    return point_of(max(zip(map(arb.abs_upper, errors), cell.vertices, strict=True))[1])


def stationary_point(
    line: Polynomial, formula: Formula, patch: Patch, bits: int
) -> Rational | None:
    """Where the formula has the line's slope, to half of `bits`, by Newton's method."""
    [(lo, hi)] = patch.box
    smooth = partial(value_of, patch.simplify(formula))
    with precision(bits):
        slope, a, b = (ball(value).mid() for value in (plane_of(line, 1)[0], lo, hi))
        x, enough = (a + b) / 2, (b - a) * arb((1, -bits // 4))
        for _ in range(12):
            try:
                _, rate, bend = expansion(smooth, x, 3)
            except Unenclosed:
                return None
            step = (slope - rate) / (2 * bend)
            x = (x + step).mid()
            if not (step.is_finite() and a <= x <= b):
                return None
            if abs(step) < enough:
                break
        return min(max(below(x), lo), hi)
