"""How far the Kuhn interpolant of a table is from a formula, on the lattice's box.

At a point x the interpolant is the mean of the table over random corners v of x's cell, where the
mean of v is x. Along an axis with spacing h, v_l - x_l has mean magnitude at most h/2 and mean
square at most h^2/4. Taylor's theorem about x then gives a bound of order 0, 1 or 2.
"""

from collections.abc import Sequence
from contextlib import suppress
from heapq import heappop, heappush
from itertools import pairwise
from math import prod
from typing import TypeAlias

from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import progress
from exact_relu.kernel.constructions.lattice import Lattice
from exact_relu.kernel.constructions.sheets import at_nodes, axis_sheets
from exact_relu.kernel.formulas.balls import Ball, Unenclosed, above, ball, ball_around, precision
from exact_relu.kernel.formulas.derivatives import slopes
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.intervals import enclose, enclose_at
from exact_relu.kernel.formulas.series import run
from exact_relu.kernel.formulas.taylor import derivative_bounds
from exact_relu.kernel.numbers import ZERO, Rational

Span: TypeAlias = tuple[tuple[int, int], ...]
"""Some cells of a lattice: the first and the last knot along each axis."""


def node_values(formula: Formula, lattice: Lattice, bits: int) -> list[Ball]:
    """An enclosure of the formula at each node."""
    with precision(bits):
        lattice.require_room(bits)
        try:
            return at_nodes(run(formula, axis_sheets(lattice.knots)), lattice.shape)
        except Unenclosed:  # Rounding has left the domain, as in sqrt(0.1 - x) at 0.1.
            return [ball_around(enclose_at(formula, node, bits)) for node in lattice.nodes()]


def node_error(values: Sequence[Ball], table: Sequence[Rational], bits: int) -> Rational:
    """A bound on the distance between finite enclosures and the table, at every node."""
    with precision(bits):
        gaps = (value - ball(entry) for value, entry in zip(values, table, strict=True))
        # These upper ends are finite and exact, so they are totally ordered.
        return above(max(gap.abs_upper() for gap in gaps))


def cell_bound(formula: Formula, box: Box, steps: Sequence[Rational], bits: int) -> Rational | None:
    """A bound on the error of interpolating exact values, in cells of the box with these sides.

    None if the formula is not shown to be defined on the box.
    """
    with suppress(Unenclosed):
        return sum(
            max(-lo, hi) * prod(map(pow, steps, powers)) / 4
            for powers, (lo, hi) in derivative_bounds(formula, box, 2, bits).items()
            if sum(powers) == 2
        )
    bound = None
    with suppress(Unenclosed):
        least, greatest = enclose(formula, box, bits)
        bound = greatest - least
        # A linear function is interpolated exactly, so only half of each slope's range counts.
        pairs = zip(slopes(formula, box, bits), steps, strict=True)
        bound = min(bound, sum((hi - lo) * step / 4 for (lo, hi), step in pairs))
    return bound


def interpolation_error(
    formula: Formula, lattice: Lattice, enough: Rational, bits: int
) -> Rational | None:
    """A bound for the whole lattice, refined until it is at most `enough` or rests on one cell."""
    gaps = [[b - a for a, b in pairwise(axis)] for axis in lattice.knots]
    pending: list[tuple[bool, Rational, Span]] = []

    def consider(span: Span) -> None:
        box = tuple((axis[a], axis[b]) for axis, (a, b) in zip(lattice.knots, span, strict=True))
        steps = [max(axis[a:b], default=ZERO) for axis, (a, b) in zip(gaps, span, strict=True)]
        bound = cell_bound(formula, box, steps, bits)
        heappush(pending, (bound is not None, -(bound or ZERO), span))

    consider(tuple((0, count - 1) for count in lattice.shape))
    while True:
        progress("bounding the interpolation error", len(pending))
        enclosed, negated, span = heappop(pending)
        longest = max(b - a for a, b in span)
        if longest <= 1 or (enclosed and -negated <= enough):
            return -negated if enclosed else None
        axis = [b - a for a, b in span].index(longest)
        first, last = span[axis]
        for half in pairwise((first, (first + last) // 2, last)):
            consider((*span[:axis], half, *span[axis + 1 :]))


def is_within(
    formula: Formula, lattice: Lattice, table: Sequence[Rational], bound: Rational, bits: int
) -> bool:
    """Whether the formula is shown to be defined, and within `bound` of the interpolant."""
    formula.require_inputs(len(lattice.shape))
    allowed = bound - node_error(node_values(formula, lattice, bits), table, bits)
    between = interpolation_error(formula, lattice, allowed, bits) if allowed >= 0 else None
    return between is not None and between <= allowed
