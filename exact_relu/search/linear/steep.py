"""Steep places: segments that show the slope of a gradient exactly."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count, islice

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box, contains, free_inputs
from exact_relu.kernel.linear.lipschitz import squared_slope
from exact_relu.kernel.linear.steepness import Norm, Steep, squared_norm
from exact_relu.kernel.numbers import ONE, ZERO, Point, Rational, bit_size, floor, round_down

GUESS_TRIES = 6


def steepest(gradients: Iterable[Sequence[Rational]], point: Point, dual: Norm) -> Steep:
    return max(Steep(Rational(squared_norm(g, dual)), tuple(g), point) for g in gradients)


def _steepest_direction(gradient: Point, norm: Norm) -> Point:
    """A direction, with entries in [-1, 1], along which the slope is the gradient's dual norm."""
    largest = max(gradient, key=abs)
    if norm == "2":
        return tuple(entry / abs(largest) for entry in gradient)
    if norm == "1":
        return tuple(ONE * (axis == gradient.index(largest)) for axis in range(len(gradient)))
    return tuple(ONE * ((entry > 0) - (entry < 0)) for entry in gradient)


def _segments(steep: Steep, box: Box, norm: Norm) -> Iterator[tuple[Point, Point]]:
    """Ever shorter steep segments in the box, in short numbers, that close in on the point."""
    direction = _steepest_direction(steep.gradient, norm)
    scale = round_down(min(hi - lo for lo, hi in box), 1)
    for level in count():
        # The point may be on the boundary, so the segment moves inward by more than it spans.
        shrink = Rational(1, 4 ** (2**level))
        step = scale * shrink**2
        ends = zip(steep.point, box, strict=True)
        inner = (x + shrink * ((lo + hi) / 2 - x) for x, (lo, hi) in ends)
        first = tuple(floor(x / step) * step for x in inner)
        second = tuple(x + step * way for x, way in zip(first, direction, strict=True))
        if contains(box, first) and contains(box, second):
            yield first, second


class Steepest:
    """The steepest segment found so far, which may refute a `bound`."""

    def __init__(self, block: Block, box: Box, norm: Norm, bound: Rational | None) -> None:
        self.block, self.box, self.norm, self.bound = block, box, norm, bound
        corner = tuple(lo for lo, _ in box)
        self.square, self.points = ZERO, (corner, corner)

    @property
    def refutes(self) -> bool:
        return self.bound is not None and self.square > self.bound**2

    @property
    def target(self) -> Rational:
        """The square that no gradient should exceed."""
        return self.square if self.bound is None else self.bound**2

    def guess(self, steep: Steep) -> None:
        # A slope of 2^n is likely to last for about 2^-n, and each try squares the length.
        self.learn(steep, max(GUESS_TRIES, bit_size(Rational(floor(steep.square))).bit_length()))

    def learn(self, steep: Steep, tries: int | None = None) -> None:
        """Find a segment with this slope. One exists if the gradient is that of a cell."""
        if steep.square <= self.square:
            return
        free = free_inputs(self.box)
        for segment in islice(_segments(steep, tuple(self.box[i] for i in free), self.norm), tries):
            first, second = (
                tuple(given.get(i, lo) for i, (lo, _) in enumerate(self.box))
                for given in (dict(zip(free, end, strict=True)) for end in segment)
            )
            square = squared_slope(self.block, self.box, self.norm, first, second)
            if square > self.square:
                self.square, self.points = square, (first, second)
            if square >= steep.square:
                return
