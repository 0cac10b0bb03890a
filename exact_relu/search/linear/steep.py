"""Steep places: segments that show the slope of a gradient exactly."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count, islice
from math import log10

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box, free_inputs
from exact_relu.kernel.linear.constraints import is_inside
from exact_relu.kernel.linear.lipschitz import squared_slope
from exact_relu.kernel.linear.monotone import drops
from exact_relu.kernel.linear.steepness import DUAL, Fall, Length, Measure, Norm, Steep
from exact_relu.kernel.numbers import ONE, ZERO, Point, Rational, bit_size, floor
from exact_relu.network.domain import Domain
from exact_relu.search.linear.limits import interior_point

GUESS_TRIES = 6


def steepest(gradients: Iterable[Sequence[Rational]], point: Point, measure: Measure) -> Steep:
    return max(Steep(Rational(measure.of(g)), tuple(g), point) for g in gradients)


def _decimal_step(length: Rational) -> Rational:
    """A power of ten that is a little below the length."""
    return Rational(10) ** int((log10(int(length.numerator)) - log10(int(length.denominator))) // 1)


def _segments(point: Point, direction: Point, box: Box, inside: Point) -> Iterator[list[Point]]:
    """Ever shorter segments, in short numbers, that close in on the point from the inside."""
    for level in count():
        # The point may be on the boundary, so the segment moves inward by more than it spans.
        shrink = Rational(1, 4 ** (2**level))
        steps = [_decimal_step((hi - lo) * shrink**2) for lo, hi in box]
        inner = (x + shrink * (within - x) for x, within in zip(point, inside, strict=True))
        first = tuple(floor(x / step) * step for x, step in zip(inner, steps, strict=True))
        length = min(step for step, way in zip(steps, direction, strict=True) if way)
        yield [first, tuple(x + length * way for x, way in zip(first, direction, strict=True))]


class Record:
    """The segment found so far whose slope has the greatest measure. It may exceed a `limit`."""

    def __init__(self, block: Block, domain: Domain, measure: Measure, limit: Rational | None):
        self.block, self.box, self.where = block, domain.box, domain.where
        self.measure, self.limit, self.free = measure, limit, free_inputs(domain.box)
        self.inside = interior_point(block, self.box, self.where)
        self.size, self.points = ZERO, (self.inside, self.inside)

    def _direction(self, gradient: Point) -> Point:
        """With entries in [-1, 1]: one along which the slope has the gradient's measure."""
        raise NotImplementedError

    def _shown(self, first: Point, second: Point) -> Rational:
        raise NotImplementedError

    def _is_enough(self, steep: Steep) -> bool:
        return self.size >= steep.size

    @property
    def refutes(self) -> bool:
        return self.limit is not None and self.size > self.limit

    @property
    def target(self) -> Rational:
        """What no gradient's measure should exceed."""
        return self.size if self.limit is None else self.limit

    def offer(self, first: Point, second: Point) -> None:
        within = all(is_inside(self.block, self.box, self.where, x) for x in (first, second))
        if within and (size := self._shown(first, second)) > self.size:
            self.size, self.points = size, (first, second)

    def guess(self, steep: Steep) -> None:
        # A slope of 2^n is likely to last for about 2^-n, and each try squares the length.
        self.learn(steep, max(GUESS_TRIES, bit_size(Rational(floor(steep.size))).bit_length()))

    def learn(self, steep: Steep, tries: int | None = None) -> None:
        """Find a segment with this slope. One exists if the gradient is that of a cell."""
        if self._is_enough(steep):
            return
        box, inside = (
            tuple(self.box[i] for i in self.free),
            tuple(self.inside[i] for i in self.free),
        )
        segments = _segments(steep.point, self._direction(steep.gradient), box, inside)
        for segment in islice(segments, tries):
            first, second = (
                tuple(given.get(i, lo) for i, (lo, _) in enumerate(self.box))
                for given in (dict(zip(self.free, end, strict=True)) for end in segment)
            )
            self.offer(first, second)
            if self._is_enough(steep):
                return


class Steepest(Record):
    """For a Lipschitz constant, which may be above a `bound`. Sizes are squares."""

    def __init__(self, block: Block, domain: Domain, norm: Norm, bound: Rational | None) -> None:
        super().__init__(block, domain, Length(DUAL[norm]), None if bound is None else bound**2)
        self.norm = norm

    def _direction(self, gradient: Point) -> Point:
        largest = max(gradient, key=abs)
        if self.norm == "2":
            return tuple(entry / abs(largest) for entry in gradient)
        if self.norm == "1":
            return tuple(ONE * (axis == gradient.index(largest)) for axis in range(len(gradient)))
        return tuple(ONE * ((entry > 0) - (entry < 0)) for entry in gradient)

    def _shown(self, first: Point, second: Point) -> Rational:
        return squared_slope(self.block, self.norm, first, second)


class Falling(Record):
    """For the claim that no output, times the sign, falls along one input."""

    def __init__(self, block: Block, domain: Domain, axis: int, sign: int) -> None:
        super().__init__(block, domain, Fall(free_inputs(domain.box).index(axis), sign), ZERO)
        self.axis, self.sign = axis, sign

    def _direction(self, gradient: Point) -> Point:
        return tuple(ONE * (axis == self.axis) for axis in self.free)

    def _shown(self, first: Point, second: Point) -> Rational:
        length = second[self.axis] - first[self.axis]
        return max(drops(self.block, self.sign, first, second)) / length

    def _is_enough(self, steep: Steep) -> bool:
        return self.refutes or steep.size <= 0
