"""How far the Kuhn interpolant of a table is from a formula, on the lattice's box.

Theorem. If the table is within a of f at every node, and `cell_bound` is at most b on some spans
of cells that cover the lattice, then the interpolant is within a + b of f.

Proof. At a point x the interpolant is the mean of the table over random corners v of x's cell,
where the mean of v is x. So it is within a of the mean of f(v). Along an axis with spacing h,
v_l - x_l has mean magnitude at most h/2 and mean square at most h^2/4. Taylor's theorem about x
then bounds the mean of f(v) - f(x), to the order 0, 1 or 2.
"""

from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from math import prod
from typing import TypeAlias

from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import progress
from exact_relu.kernel.constructions.lattice import Lattice
from exact_relu.kernel.constructions.sheets import at_nodes, axis_sheets
from exact_relu.kernel.errors import require
from exact_relu.kernel.formulas.balls import Ball, Unenclosed, above, ball, ball_around, precision
from exact_relu.kernel.formulas.derivatives import slopes
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.intervals import enclose, enclose_at
from exact_relu.kernel.formulas.series import run
from exact_relu.kernel.formulas.taylor import derivative_bounds
from exact_relu.kernel.numbers import ZERO, Index, Rational
from exact_relu.kernel.trees import replay

Span: TypeAlias = tuple[tuple[int, int], ...]
"""Some cells of a lattice: the first and the last knot along each axis."""

SpanTree: TypeAlias = tuple[Index | None, ...]
"""In preorder, the axis along which each span is halved, or None. An empty tree is one leaf."""


def node_values(formula: Formula, lattice: Lattice, bits: int) -> list[Ball]:
    """An enclosure of the formula at each node."""
    formula.require_inputs(len(lattice.shape))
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
        # The first-order terms have mean 0, and the mean of |(v - x)^a| is at most h^a / 4.
        bounds = derivative_bounds(formula, box, 2, bits).items()
        terms = (max(-lo, hi) * prod(map(pow, steps, a)) for a, (lo, hi) in bounds if sum(a) == 2)
        return sum(terms, ZERO) / 4
    bound = None
    with suppress(Unenclosed):
        least, greatest = enclose(formula, box, bits)
        bound = greatest - least
        # A linear function is interpolated exactly, so only half of each slope's range counts.
        pairs = zip(slopes(formula, box, bits), steps, strict=True)
        bound = min(bound, sum(((hi - lo) * step / 4 for (lo, hi), step in pairs), ZERO))
    return bound


def whole_span(lattice: Lattice) -> Span:
    return tuple((0, count - 1) for count in lattice.shape)


def halves(axis: int | None, span: Span) -> list[Span] | None:
    """The two spans that meet at the middle knot of this axis. A leaf has no axis."""
    if axis is None:
        return None
    require(axis < len(span), f"the lattice has no axis {axis}")
    first, last = span[axis]
    require(last - first > 1, "a span is halved inside a cell")
    ends = first, (first + last) // 2, last
    return [(*span[:axis], half, *span[axis + 1 :]) for half in pairwise(ends)]


def span_bound(formula: Formula, lattice: Lattice, span: Span, bits: int) -> Rational | None:
    """One `cell_bound` for all the cells of a span."""
    box = tuple((axis[a], axis[b]) for axis, (a, b) in zip(lattice.knots, span, strict=True))
    steps = [max(gaps[a:b], default=ZERO) for gaps, (a, b) in zip(lattice.gaps, span, strict=True)]
    return cell_bound(formula, box, steps, bits)


def is_within(
    formula: Formula,
    lattice: Lattice,
    table: Sequence[Rational],
    bound: Rational,
    tree: SpanTree,
    bits: int,
) -> bool:
    """Whether the formula is shown to be defined, and within `bound` of the interpolant."""
    allowed = bound - node_error(node_values(formula, lattice, bits), table, bits)
    for done, (_, span) in enumerate(replay(tree or [None], whole_span(lattice), halves)):
        progress("bounding the interpolation error", done)
        between = span_bound(formula, lattice, span, bits)
        if between is None or between > allowed:
            return False
    return True
