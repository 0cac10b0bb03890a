"""Exact functions of one variable, pushed through a network: on an interval, or on its integers.

A function is its value at the left end plus a sum of c * relu(x - k), held as the map {k: c}.
An affine layer merges maps, and a ReLU sweeps the sorted keys, so the cost follows the number of
knots and not the length of the interval.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, islice
from operator import mul, sub
from typing import Any, NamedTuple, TypeAlias

from exact_relu.kernel.affine import Affine, Row
from exact_relu.kernel.blocks import MAX_LAYERS, Block, Layers, Parallel, Repeat
from exact_relu.kernel.box import Interval
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.errors import OutOfBudget
from exact_relu.kernel.numbers import Point, Rational, within_size

MAX_KNOTS = 4 * 10**6
"""The most knots that the values of one layer may have together."""

Exact: TypeAlias = Any
"""A `Rational`, or an `int` where that is faster. Two of these are never divided with `/`."""


def _fast(value: Rational) -> Exact:
    return int(value) if value.denominator == 1 and abs(value) < 2**1024 else value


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

    def table(self, entries: Mapping[Rational, Rational]) -> Function:
        """The function that has these values at these integers, and is zero at the others."""
        start, kinks = 0, dict[Exact, Exact]()
        for index, exact in entries.items():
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

    def combine(self, terms: Iterable[tuple[Function, Rational]]) -> Function:
        """The sum of function * weight."""
        start = 0
        # Neurons that differ only in their bias often share a shape, which then cancels at once.
        weights: dict[Shape, Exact] = {}
        for function, exact in terms:
            weight = _fast(exact)
            start += function.start * weight
            weights[function.shape] = weights.get(function.shape, 0) + weight
        shapes = [shape for shape, weight in weights.items() if weight and shape.kinks]
        shapes.sort(key=lambda shape: len(shape.kinks))
        kinks: dict[Exact, Exact] = {}
        if shapes and weights[shapes[-1]] == 1:
            if len(shapes) == 1:
                return Function(start, shapes[0])
            kinks = shapes.pop().kinks.copy()
        for shape in shapes:
            weight, known = weights[shape], kinks.get
            for knot, change in shape.kinks.items():
                if total := known(knot, 0) + change * weight:
                    kinks[knot] = total
                else:
                    del kinks[knot]
        return Function(start, Shape(kinks, self.lo, self.hi))

    def relu(self, function: Function) -> Function:
        start, shape = function
        least, greatest = shape.extremes
        if start + least >= 0:
            return function
        if start + greatest <= 0:
            return self.function(0, {})
        level = -start
        knots, values, slopes = shape.graph
        # The slope from each point on. A later entry for the same point replaces an earlier one.
        onward: dict[Exact, Exact] = {}
        for knot, left, right, slope in zip(knots, values, values[1:], slopes, strict=False):
            if left <= level and right <= level:
                onward[knot] = 0
            elif left >= level and right >= level:
                onward[knot] = slope
            else:
                onward[knot], after = (slope, 0) if left > level else (0, slope)
                if self.integers:
                    steps = int((level - left) // slope)
                    before = left - level + slope * steps
                    onward[knot + steps] = max(before + slope, 0) - max(before, 0)
                    onward[knot + steps + 1] = after
                else:
                    onward[knot + Rational(level - left) / slope] = after
        changes = map(sub, onward.values(), [0, *onward.values()])
        return self.function(max(start, 0), dict(zip(onward, changes, strict=True)))

    def through(self, block: Block, values: Sequence[Function]) -> Sequence[Function]:
        """The block's outputs when its inputs are `values`."""
        if block.maps > MAX_LAYERS:
            raise OutOfBudget(f"the network unrolls to over {MAX_LAYERS:,} layers")
        if isinstance(block, Layers):
            for layer in block.layers[:-1]:
                values = self._layer(layer, values, rectified=True)
            return self._layer(block.layers[-1], values, rectified=False)
        if isinstance(block, Parallel):
            outputs: list[Function] = []
            knots = 0
            for part, own in block.share(values):
                outputs += (results := self.through(part, own))
                knots = self._within_limit(knots + sum(len(f.shape.kinks) for f in results))
            return outputs
        for part in block.parts * (block.times if isinstance(block, Repeat) else 1):
            values = self.through(part, values)
        return values

    def _layer(self, layer: Affine, values: Sequence[Function], rectified: bool) -> list[Function]:
        sums: dict[Row, Function] = {}
        outputs = []
        knots = 0
        for row, bias in zip(layer.rows, layer.bias, strict=True):
            checkpoint()
            if (total := sums.get(row)) is None:
                total = sums[row] = self.combine((values[c], weight) for c, weight in row)
                knots += len(total.shape.kinks)
            output = Function(within_size(total.start + _fast(bias)), total.shape)
            if rectified:
                output = self.relu(output)
            if output.shape is not total.shape:
                knots += len(output.shape.kinks)
            self._within_limit(knots)
            outputs.append(output)
        return outputs

    def _within_limit(self, knots: int) -> int:
        if knots > self.limit:
            raise OutOfBudget(f"a layer has more than {self.limit:,} knots")
        return knots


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
