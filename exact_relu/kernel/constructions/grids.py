"""Grids whose cells end in gaps, where a network that reads the cell's index is uncontrolled."""

from exact_relu.kernel.box import Box, Interval
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.document import Record
from exact_relu.kernel.errors import require
from exact_relu.kernel.judgement import Between
from exact_relu.kernel.numbers import Index, Rational, ceil, floor
from exact_relu.kernel.polynomial import Polynomial, frac, variable


class Grid(Record):
    """The box `frame`, cut into `cells` equal parts along each axis.

    Along an axis, the last `gap` of each part, as a fraction of it, is an open interval: a gap.
    """

    frame: Box
    cells: Index
    gap: Rational

    def require_around(self, box: Box) -> None:
        require(len(self.frame) == len(box), "a grid has the wrong dimension")
        require(self.cells >= 1 and 0 < self.gap < 1, "a grid needs cells, and a gap in (0, 1)")
        for axis, ((start, end), (lo, hi)) in enumerate(zip(self.frame, box, strict=True)):
            require(start < end, "a grid's frame is flat")
            last = end - self.gap * self.step(axis)
            require(start <= lo and hi <= last, "a grid's cells do not cover the domain")

    def step(self, axis: int) -> Rational:
        return (self.frame[axis][1] - self.frame[axis][0]) / self.cells

    def coordinates(self) -> list[Polynomial]:
        """The inputs, scaled so that the frame is the unit cube."""
        return [(variable("x", j) - lo) / (hi - lo) for j, (lo, hi) in enumerate(self.frame)]

    def outside_gaps(self) -> tuple[Between, ...]:
        return tuple(Between(frac(t * self.cells), hi=1 - self.gap) for t in self.coordinates())


def floor_sum(count: int, slope: Rational, start: Rational) -> int:
    """The sum of floor(start + slope*k) for 0 <= k < count, in as many steps as Euclid takes."""
    total = 0
    while count > 0:
        checkpoint()
        total += floor(slope) * (count * (count - 1) // 2) + floor(start) * count
        slope, start = slope - floor(slope), start - floor(start)
        # What is left counts the lattice points under a line, and is counted by rows instead.
        top = start + slope * count
        if count := floor(top):
            slope, start = 1 / slope, (top - count) / slope
    return total


def gaps_overlap(one: Grid, other: Grid, axis: int, side: Interval) -> bool:
    """Whether, along this axis, a gap of `one` that meets `side` also meets a gap of `other`."""
    origin, step, unit = one.frame[axis][0], one.step(axis), other.step(axis)
    first = floor((side[0] - origin) / step) + 1
    count = ceil((side[1] - origin) / step + one.gap) - first
    # In the other's cells, a gap (e - w, e) meets the gap that ends at j when e - w < j < e + gap.
    end, slope = (origin + first * step - other.frame[axis][0]) / unit, step / unit
    below = floor_sum(count, slope, end - one.gap * slope)
    above = -floor_sum(count, -slope, -end - other.gap)
    return above - below > max(count, 0)
