"""A quantity on a box, drawn along each input through the point where it is worst."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from typing import Any, NamedTuple, TypeAlias

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box, contains, free_inputs
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.judgement import Constraints
from exact_relu.kernel.linear.constraints import limits_of
from exact_relu.kernel.numbers import ONE, ZERO, Point, Rational
from exact_relu.network.core import graphs_in
from exact_relu.plots.canvas import MARK, Band, Picture, Unit, input_name

MOST_SAMPLES = 2000
MOST_WORK = 2 * 10**7
"""Weights times samples."""
MOST_PANELS = 9
COLOURS = (0, 1, 4, 5, 6, 8, 9)
"""Of the usual ten, those that are not the band's, the marks' or the samples'."""

Rows: TypeAlias = list[list[Rational]]
Height: TypeAlias = Callable[[Rational], Rational]


def sample_count(network: Block, most: int) -> int:
    graphs = graphs_in(network)
    work = sum(16 * graph.traffic for graph in graphs) if graphs else network.nonzeros
    return max(20, min(most, MOST_WORK // (1 + work)))


class Sample(NamedTuple):
    point: Point
    values: Sequence[Rational]
    """One for each output. There are none outside the domain, or where they are undefined."""


@dataclass(frozen=True)
class Slices:
    network: Block
    box: Box
    quantity: str
    values: Callable[[list[Point]], Rows]
    names: tuple[str, ...] = ()
    where: Constraints = ()
    band: Band | None = None
    marks: dict[str, Point] = field(default_factory=dict)
    """The points to cut through, by what they are."""
    sought: dict[str, Height] = field(default_factory=dict)
    """More such points, at which these functions of a value are to be about their greatest."""
    hints: tuple[Point, ...] = ()
    """Where to seek them from, besides the samples."""
    scale: str = "linear"

    def strands(self, axes: Sequence[int], count: int = 12) -> Picture:
        """Cuts along only these inputs, through sample points."""
        steps = max(20, sample_count(self.network, MOST_SAMPLES) // count)
        starts = self._cloud(10 * count)[: count if free_inputs(self.box)[1:] else 1]
        cuts = {i: [self._cut(own.point, i, steps) for own in starts] for i in axes[:MOST_PANELS]}
        caption = "Each curve goes through a sample point of the domain, and varies one input."
        return self._panels(cuts, [], {}, caption)

    def picture(self) -> Picture:
        free, count = free_inputs(self.box) or [0], sample_count(self.network, MOST_SAMPLES)
        cloud = self._cloud(count)
        marks = dict(zip(self.marks, self._sampled(list(self.marks.values())), strict=True))
        starts = self._sampled(list(self.hints)) + cloud
        marks |= {label: _highest(starts, height) for label, height in self.sought.items()}
        caption = f"The {self.quantity} at {len(cloud):,} sample points of the domain"
        if len(free) == 1:
            curve = sorted([*cloud, *marks.values()])
            return self._panels({free[0]: [curve]}, [], marks, f"{caption}.")
        steps = max(20, count // 10)
        if len(free) > MOST_PANELS:
            return self._from_centre(marks, steps)
        for (label, height), axis in product(self.sought.items(), free):
            marks[label] = _highest(self._cut(marks[label].point, axis, steps // 4), height)
        cuts = {i: [self._cut(own.point, i, steps) for own in marks.values()] for i in free}
        through = "Each cut (in colour) goes through a marked point, and varies one input."
        return self._panels(cuts, cloud, marks, f"{caption} (grey). {through}")

    def _cloud(self, count: int) -> list[Sample]:
        columns = (self._spread(axis, count) for axis in range(len(self.box)))
        return [own for own in self._sampled(list(zip(*columns, strict=True))) if own.values]

    def _spread(self, axis: int, count: int) -> Iterator[Rational]:
        """Seeded values of an input. Even spacing would alias."""
        chance, (lo, hi) = random.Random(axis), self.box[axis]
        # A deep network is exact on short dyadics, so the values are as long as it is deep.
        bits = 30 + min(self.network.depth, 4096)
        return (lo + (hi - lo) * Rational(chance.getrandbits(bits), 2**bits) for _ in range(count))

    def _sampled(self, points: list[Point]) -> list[Sample]:
        points, limits = self._typed(points), limits_of(self.where, self.network)
        inside = [p for p in points if contains(self.box, p) and limits.happens(p, ())]
        values = dict(zip(inside, self.values(inside) if inside else (), strict=True))
        return [Sample(point, values.get(point, ())) for point in points]

    def _typed(self, points: list[Point]) -> list[Point]:
        """A run takes only numbers of its input's type."""
        runs: Any = self.network
        if not (points and hasattr(runs, "arithmetic")):
            return points
        from exact_relu.kernel.inexact.points import as_inputs

        if "float" not in runs.type:
            points = [tuple(Rational(round(x)) for x in point) for point in points]
        return list(map(tuple, as_inputs(runs, points).tolist()))

    def _cut(self, through: Point, axis: int, count: int) -> list[Sample]:
        line = sorted([*self._spread(axis, count), *self.box[axis], through[axis]])
        return self._sampled([(*through[:axis], value, *through[axis + 1 :]) for value in line])

    def _from_centre(self, marks: dict[str, Sample], steps: int) -> Picture:
        """Among many inputs, one alone changes too little to be seen."""
        centre = [(lo + hi) / 2 for lo, hi in self.box]
        shares, curves = [Rational(step, steps) for step in range(steps + 1)], []
        for end, _ in marks.values():
            line = [
                tuple(a + (b - a) * t for a, b in zip(centre, end, strict=True)) for t in shares
            ]
            pairs = zip(shares, self._sampled(line), strict=True)
            curves.append([Sample((t,), own.values) for t, own in pairs])
        ends = {label: Sample((ONE,), own.values) for label, own in marks.items()}
        way = replace(self, box=((ZERO, ONE),), names=("share of the way from the centre",))
        caption = f"The {self.quantity} on the way from the centre of the box to a marked point."
        return way._panels({0: curves}, [], ends, caption)

    def _panels(
        self,
        cuts: dict[int, list[list[Sample]]],
        cloud: list[Sample],
        marks: dict[str, Sample],
        caption: str,
    ) -> Picture:
        drawn = [*cloud, *(own for curves in cuts.values() for curve in curves for own in curve)]
        unit = Unit.of(
            [
                *(self.band.ends if self.band else ()),
                *(value for own in drawn for value in own.values),
            ]
        )

        stroke = "-" if self.scale == "linear" else "."  # No line can reach a 0 on a log scale.

        def panel(axis: int, ax: Any) -> None:
            across = Unit.of(self.box[axis])

            def dots(samples: Sequence[Sample], **style: Any) -> None:
                pairs = [(across(point[axis]), unit(y)) for point, row in samples for y in row]
                ax.scatter([x for x, _ in pairs], [y for _, y in pairs], **style)

            ax.set_yscale(self.scale)
            ax.ticklabel_format(axis="both" if self.scale == "linear" else "x", useOffset=False)
            ax.locator_params(axis="x", nbins=4)
            dots(cloud, s=2, color="0.6", linewidths=0, zorder=1.5)
            for curve in cuts[axis]:
                xs = [across(own.point[axis]) for own in curve]
                for k in range(max((len(own.values) for own in curve), default=0)):
                    ys = [unit(own.values[k]) if own.values else float("nan") for own in curve]
                    ax.plot(xs, ys, f"C{COLOURS[k % len(COLOURS)]}{stroke}", lw=1, markersize=3)
            for (label, own), marker in zip(marks.items(), "os", strict=False):
                dots([own], label=label, marker=marker, **MARK)
            if self.band:
                self.band.shade(ax, unit)
            name = input_name(self.names, axis)
            ax.set(xlabel=across.label(name), ylabel=unit.label(self.quantity))

        return Picture([partial(panel, axis) for axis in cuts], caption)


def _highest(samples: list[Sample], height: Height) -> Sample:
    if not (known := [own for own in samples if own.values]):
        raise InputError("no sample is in the domain")
    return max(known, key=lambda own: max(map(height, own.values)))
