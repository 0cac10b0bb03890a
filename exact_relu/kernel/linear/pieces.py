"""Exact functions of one variable, pushed through a network: on an interval, or on its integers.

A function is its value at the left end plus a sum of c * relu(x - k), held as the map {k: c}.

Theorem. Such functions are closed under linear combinations, which merge the maps, and under ReLU,
which keeps or drops each segment between two knots, or divides it where it changes sign. So the
cost follows the number of knots and not the length of the interval.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, islice
from operator import mul, sub
from typing import Any, NamedTuple, TypeAlias

from exact_relu.kernel.affine import Affine
from exact_relu.kernel.blocks import Block, Parallel, Semantics, run
from exact_relu.kernel.box import Interval
from exact_relu.kernel.budget import checkpoint, progress
from exact_relu.kernel.errors import OutOfBudget
from exact_relu.kernel.limits import MAX_KNOTS, MAX_LAYERS
from exact_relu.kernel.numbers import Point, Rational, within_size

Exact: TypeAlias = Any
"""A `Rational`, or an `int` where that is faster. Two of these are never divided with `/`."""


def _fast(value: Rational | int) -> Exact:
    return int(value) if value.denominator == 1 and value.numerator.bit_length() < 1024 else value


class Shape:
    """The sum of c * relu(x - k) over `kinks`, on [lo, hi]. No c is zero, and lo <= k < hi."""

    def __init__(self, kinks: dict[Exact, Exact], lo: Exact, hi: Exact) -> None:
        self.kinks, self.lo, self.hi = kinks, lo, hi

    @cached_property
    def graph(self) -> tuple[list[Exact], list[Exact], list[Exact]]:
        """The knots with both ends, the value at each, and the slope from each to the next."""
        knots = sorted(self.kinks)
        slopes = list(accumulate(map(self.kinks.__getitem__, knots)))
        if self.lo not in self.kinks and self.lo < self.hi:
            knots, slopes = [self.lo, *knots], [0, *slopes]
        knots.append(self.hi)
        lengths = map(sub, islice(knots, 1, None), knots)
        return knots, list(accumulate(map(mul, slopes, lengths), initial=0)), slopes

    @cached_property
    def extremes(self) -> tuple[Exact, Exact]:
        _, values, _ = self.graph
        return within_size(min(values)), within_size(max(values))


Terms: TypeAlias = tuple[tuple[Shape, Exact], ...]


class Function(NamedTuple):
    start: Exact
    shape: Shape


@dataclass(frozen=True)
class Line:
    """The functions on [lo, hi]. If `integers`, they are right only at its integers."""

    lo: Exact
    hi: Exact
    integers: bool = False
    limit: int = MAX_KNOTS

    @staticmethod
    def of_integers(lo: int, hi: int) -> "Line":
        return Line(int(lo), int(hi), integers=True)

    def function(self, start: Exact, kinks: Mapping[Exact, Exact]) -> Function:
        """Kinks at the right end, which change nothing, are dropped. None may lie outside."""
        kept = {knot: change for knot, change in kinks.items() if change}
        kept.pop(self.hi, None)
        return Function(start, Shape(kept, self.lo, self.hi))

    @property
    def variable(self) -> Function:
        return self.function(self.lo, {self.lo: 1})

    def table(self, entries: Mapping[Rational, Rational] | Mapping[int, int]) -> Function:
        """The function that has these values at these integers, and is zero at the others."""
        start, kinks = 0, dict[Exact, Exact]()
        for index, exact in entries.items():
            checkpoint()
            if index.denominator != 1 or not self.lo <= index <= self.hi:
                continue
            at, value = int(index), _fast(exact)
            hat = [(at - 1, value), (at, -2 * value), (at + 1, value)]
            if at == self.lo:
                start, hat = value, [(at, -value), (at + 1, value)]
            for knot, change in hat:
                if knot < self.hi:
                    kinks[knot] = kinks.get(knot, 0) + change
        return self.function(start, kinks)

    def combine(
        self, terms: Iterable[tuple[Function, Rational]], known: dict[Terms, Shape] | None = None
    ) -> Function:
        """The sum of function * weight. `known` holds the sums that other rows have made."""
        start = 0
        weights: dict[Shape, Exact] = {}
        for function, exact in terms:
            weight = _fast(exact)
            start += function.start * weight
            weights[function.shape] = weights.get(function.shape, 0) + weight
        # Terms with weights of one size often cancel, and often recur in the next row.
        alike: dict[Exact, list[Shape]] = {}
        for shape, weight in weights.items():
            if weight and shape.kinks:
                alike.setdefault(abs(weight), []).append(shape)
        known = {} if known is None else known
        parts = []
        for shapes in alike.values():
            weight = weights[shapes[0]]
            signed = tuple((shape, 1 if weights[shape] == weight else -1) for shape in shapes)
            parts.append((self._sum(signed, known), weight))
        return Function(start, self._sum(tuple(parts), known))

    def _sum(self, terms: Terms, known: dict[Terms, Shape]) -> Shape:
        if len(terms) == 1 and terms[0][1] == 1:
            return terms[0][0]
        if terms not in known:
            pending = sorted(terms, key=lambda term: len(term[0].kinks))
            kinks = pending.pop()[0].kinks.copy() if pending and pending[-1][1] == 1 else {}
            for shape, weight in pending:
                checkpoint()
                for knot, change in shape.kinks.items():
                    if total := kinks.get(knot, 0) + change * weight:
                        kinks[knot] = total
                    else:
                        del kinks[knot]
            known[terms] = Shape(kinks, self.lo, self.hi)
        return known[terms]

    def relu(self, function: Function) -> Function:
        start, shape = function
        # An affine function, as in a first layer, has one root.
        slope = len(shape.kinks) == 1 and not self.integers and shape.kinks.get(self.lo)
        if slope and self.lo < (root := self.lo - Rational(start) / slope) < self.hi:
            kinks = {self.lo: slope, root: -slope} if start > 0 else {root: slope}
            return Function(max(start, 0), Shape(kinks, self.lo, self.hi))
        least, greatest = shape.extremes
        if start + least >= 0:
            return function
        if start + greatest <= 0:
            return self.function(0, {})
        knots, values, slopes = shape.graph
        kinks = {}
        level, current = -start, 0
        segments = zip(knots, knots[1:], values, values[1:], slopes, strict=False)
        for knot, end, left, right, slope in segments:
            if left <= level and right <= level:
                slope = 0
            elif left < level or right < level:
                if self.integers and end - knot == 1:
                    slope = right - level if left < level else level - left
                else:
                    *earlier, (knot, slope) = self._crossing(knot, end, left - level, slope)
                    for point, onward in earlier:
                        if onward != current:
                            kinks[point], current = onward - current, onward
            if slope != current:
                kinks[knot], current = slope - current, slope
        return Function(max(start, 0), Shape(kinks, self.lo, self.hi))

    def _crossing(self, knot: Exact, end: Exact, value: Exact, slope: Exact) -> list[tuple]:
        """Where the ReLU of a segment that changes sign takes a new slope, and that slope."""
        before, after = (slope, 0) if value > 0 else (0, slope)
        if not self.integers:
            return [(knot, before), (knot - Rational(value) / slope, after)]
        steps = int(-value // slope)
        last = value + slope * steps
        across = max(last + slope, 0) - max(last, 0)
        onward = {knot: before, knot + steps: across, knot + steps + 1: after}
        return [(point, new) for point, new in onward.items() if point < end]

    def through(self, block: Block, values: Sequence[Function]) -> Sequence[Function]:
        """The block's outputs when its inputs are `values`."""
        if block.maps > MAX_LAYERS:
            raise OutOfBudget(f"the network unrolls to over {MAX_LAYERS:,} layers")
        return run(block, values, _Sweeping(self))


class _Sweeping(Semantics[Function]):
    def __init__(self, line: Line) -> None:
        self.line, self.layers = line, 0

    def summary(self, block: Block, values: Sequence[Function]) -> list[Function] | None:
        """Parts side by side share the limit on knots, which is checked as each one ends."""
        if not isinstance(block, Parallel):
            return None
        return self._limited(f for part, own in block.share(values) for f in run(part, own, self))

    def affine(self, layer: Affine, values: Sequence[Function]) -> list[Function]:
        self.layers += 1
        if not self.layers % 8:
            progress("layers swept", self.layers)
        known: dict[Terms, Shape] = {}
        sums = (self.line.combine(((values[c], w) for c, w in row), known) for row in layer.rows)
        return self._limited(
            Function(within_size(start + _fast(bias)), shape)
            for (start, shape), bias in zip(sums, layer.bias, strict=True)
        )

    def activate(
        self, layer: Affine, values: Sequence[Function], after_relu: bool
    ) -> list[Function]:
        return self._limited(map(self.line.relu, values))

    def _limited(self, functions: Iterable[Function]) -> list[Function]:
        """Functions often share a shape, whose knots are then counted once."""
        taken, shapes, knots = [], set[Shape](), 0
        for function in functions:
            checkpoint()
            knots += 0 if function.shape in shapes else len(function.shape.kinks)
            if knots > self.line.limit:
                raise OutOfBudget(f"a layer has more than {self.line.limit:,} knots")
            shapes.add(function.shape)
            taken.append(function)
        return taken


class Pieces(NamedTuple):
    """A function that is affine from each knot to the next, and bends at every inner knot."""

    knots: Point
    values: Point


def exact_pieces(block: Block, interval: Interval, limit: int = MAX_KNOTS) -> list[Pieces]:
    """Each output of a one-input block on [lo, hi]. The knots include lo and hi, once if equal.

    Raises `OutOfBudget` if a layer needs more than `limit` knots.
    """
    line = Line(*interval, limit=limit)
    pieces = []
    for start, shape in line.through(block, [line.variable]):
        knots, values, _ = shape.graph
        pieces.append(Pieces(tuple(knots), tuple(Rational(start + value) for value in values)))
    return pieces
