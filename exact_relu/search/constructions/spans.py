"""Cutting a lattice into spans of cells on which a formula is interpolated well enough."""

from collections.abc import Sequence
from functools import cache
from heapq import heappop, heappush

from exact_relu.kernel.budget import progress
from exact_relu.kernel.constructions.interpolation import (
    Span,
    SpanTree,
    halves,
    node_error,
    node_values,
    span_bound,
    whole_span,
)
from exact_relu.kernel.constructions.lattice import Lattice
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.numbers import ZERO, Rational


def _longest_axis(span: Span) -> int | None:
    """The first axis with the most cells, or None if the span is one cell."""
    lengths = [last - first for first, last in span]
    return lengths.index(max(lengths)) if max(lengths) > 1 else None


class SpanSearch:
    """The error of interpolating a formula's exact values. Each span is bounded only once."""

    def __init__(self, formula: Formula, lattice: Lattice, bits: int) -> None:
        self.whole = whole_span(lattice)
        self.bound = cache(lambda span: span_bound(formula, lattice, span, bits))

    def error(self, enough: Rational) -> Rational | None:
        """A bound for the lattice, refined until it is at most `enough` or rests on one cell."""
        # The spans with no bound come first, and then those with the largest.
        pending: list[tuple[bool, Rational, Span]] = []
        spans: list[Span] | None = [self.whole]
        while spans:
            progress("bounding the interpolation error", len(pending))
            for span in spans:
                bound = self.bound(span)
                heappush(pending, (bound is not None, -(bound or ZERO), span))
            *_, worst = heappop(pending)
            spans = None if self._fits(worst, enough) else halves(_longest_axis(worst), worst)
        return self.bound(worst)

    def tree(self, allowed: Rational) -> SpanTree:
        """Halve each span whose bound is above `allowed`. If a single cell's is, cut nothing."""
        tree: list[int | None] = []
        pending = [self.whole]
        while pending:
            progress("bounding the interpolation error", len(tree))
            span, axis = pending.pop(), None
            if not self._fits(span, allowed) and (axis := _longest_axis(span)) is None:
                return ()
            tree.append(axis)
            pending += reversed(halves(axis, span) or [])
        return tuple(tree) if tree[1:] else ()

    def _fits(self, span: Span, allowed: Rational) -> bool:
        return (bound := self.bound(span)) is not None and bound <= allowed


def tree_for_table(
    formula: Formula, lattice: Lattice, table: Sequence[Rational], bound: Rational, bits: int
) -> SpanTree:
    """A tree that shows the table's interpolant to be within `bound`, if halving finds one."""
    allowed = bound - node_error(node_values(formula, lattice, bits), table, bits)
    return SpanSearch(formula, lattice, bits).tree(allowed)
