"""Recorded traces, and the system that extends them to all inputs.

Let the distance between two pasts be d(x, x') = gain * max of w[l] |x[l] - x'[l]|. McShane's two
extensions of the samples (x_i, y_i) are the least y_i + d(x, x_i) and the greatest y_i - d(x, x_i).
Their mean has fading memory with those weights and that gain. It is within the tolerance of every
sample if no two samples differ by more than their distance and twice the tolerance.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain
from operator import add
from typing import NamedTuple

from exact_relu.kernel.budget import progress
from exact_relu.kernel.document import Record
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.formulas.balls import Ball, ball_around, precision
from exact_relu.kernel.limits import MAX_SAMPLES
from exact_relu.kernel.numbers import ONE, ZERO, Point, Rational, floor
from exact_relu.kernel.systems.fading import Memory
from exact_relu.kernel.systems.memory_weights import Weights
from exact_relu.kernel.systems.model import Input, require_names


class Traces(Record, tag_field="given_by", tag="traces"):
    """Runs of (input, output) pairs, each starting from rest, and the output at rest if known."""

    input: Input
    output: str
    runs: tuple[tuple[tuple[Rational, Rational], ...], ...]
    tolerance: Rational
    resting: Rational | None = None

    @property
    def inputs(self) -> tuple[Input]:
        return (self.input,)


class Sample(NamedTuple):
    """The output at one time of one run. The resting output has the run and the time -1."""

    output: Rational
    run: int
    time: int


class Samples:
    """The samples of some traces, and the weighted distances between their pasts."""

    def __init__(self, traces: Traces, weights: Weights) -> None:
        self.traces, self.signal = traces, traces.input
        require_names([self.signal.name, traces.output])
        self.signal.require_ordered()
        self.all = sorted(
            [Sample(y, r, t) for r, run in enumerate(traces.runs) for t, (_, y) in enumerate(run)]
            + ([] if traces.resting is None else [Sample(traces.resting, -1, -1)])
        )
        if not 0 < len(self.all) <= MAX_SAMPLES or traces.tolerance < 0:
            raise InputError(
                f"traces have 1 to {MAX_SAMPLES:,} rows, and a tolerance of at least 0"
            )
        self._inputs = [[u for u, _ in run] for run in traces.runs] + [[]]
        if not all(self.signal.lo <= u <= self.signal.hi for u in chain(*self._inputs)):
            raise InputError(f"a recorded input is outside the range of {self.signal}")
        self.weight = cache(weights.enclose)

    def input(self, sample: Sample, lag: int) -> Rational:
        return (
            self._inputs[sample.run][sample.time - lag] if lag <= sample.time else self.signal.rest
        )

    def distance(self, a: Sample, b: Sample, enough: Rational | None = None) -> Rational:
        """A lower bound on the weighted distance, which is tight unless it reaches `enough`."""
        best, width = ZERO, self.signal.hi - self.signal.lo
        for lag in range(max(a.time, b.time) + 1):
            weight = self.weight(lag)[0]
            if weight * width <= best or (enough is not None and best >= enough):
                break
            best = max(best, weight * abs(self.input(a, lag) - self.input(b, lag)))
        return best

    def conflicts(self, gain: Rational) -> Iterator[tuple[Sample, Sample]]:
        """The pairs that are not shown to fit one system with this positive gain."""
        # In units of distance, a pair fits if its outputs differ by at most what its inputs do.
        heights = [sample.output / gain for sample in self.all]
        latest = [self.weight(0)[0] * self.input(sample, 0) for sample in self.all]
        slack = 2 * self.traces.tolerance / gain
        rising = [(h - x, h + x) for h, x in zip(heights, latest, strict=True)]
        for index, low in enumerate(self.all):
            progress("comparing the recorded rows", index, len(self.all))
            top, (left, right) = heights[index] + slack, (end + slack for end in rising[index])
            start = bisect_right(heights, top)
            for other, (down, up) in enumerate(rising[start:], start):
                # Otherwise the latest inputs alone are far enough apart.
                if down > left and up > right:
                    needed = heights[other] - top
                    if self.distance(low, self.all[other], needed) < needed:
                        yield low, self.all[other]


class Extension:
    """The mean of the two McShane extensions, as a function of the past."""

    def __init__(self, samples: Samples, memory: Memory) -> None:
        self.samples, self.gain = samples, memory.gain

    def __call__(self, changes: Sequence[Rational], beyond: Rational) -> Rational:
        lags = enumerate([*changes, beyond])
        weighted = (self.samples.weight(lag)[1] * change for lag, change in lags if change)
        return self.gain * max(weighted, default=ZERO)

    def node_values(self, knots: Sequence[Point], bits: int) -> list[Ball]:
        """Computed in integers, in units of 2^-bits of the largest distance."""
        samples, signal = self.samples, self.samples.signal
        unit = (self.gain * (signal.hi - signal.lo) or ONE) / 2**bits
        lowest, spread = samples.all[0].output, ZERO

        def scaled(lag: int, value: Rational) -> int:
            nonlocal spread
            lo, hi = samples.weight(lag)
            spread = max(spread, hi - lo)
            return int(floor(self.gain * lo * (value - signal.rest) / unit))

        def older(sample: Sample) -> int:
            best = 0
            for lag in range(len(knots), sample.time + 1):
                if self.gain * samples.weight(lag)[1] * signal.reach <= (best + 1) * unit:
                    break
                best = max(best, abs(scaled(lag, samples.input(sample, lag))))
            return best

        axes = [[scaled(lag, knot) for knot in axis] for lag, axis in enumerate(knots)]
        pasts = [[scaled(k, samples.input(s, k)) for k in range(len(knots))] for s in samples.all]
        heights = [int(floor((sample.output - lowest) / unit)) for sample in samples.all]
        distances = list(map(older, samples.all))
        upper = _envelope(axes, list(zip(heights, distances, pasts, strict=True)))
        lower = _envelope(
            axes, [(-y, d, x) for y, d, x in zip(heights, distances, pasts, strict=True)]
        )
        # Each height is rounded by under one unit, and each distance by under two.
        slack = 3 * unit + self.gain * spread * (signal.hi - signal.lo)
        with precision(bits + 64):
            middles = (lowest + (a - b) * unit / 2 for a, b in zip(upper, lower, strict=True))
            return [ball_around((middle - slack, middle + slack)) for middle in middles]


Cone = tuple[int, int, list[int]]
"""A height, a distance so far, and a position along each axis."""


def _envelope(axes: list[list[int]], cones: list[Cone]) -> list[int]:
    """At each node, the least height + max(distance, distances along the axes) of the cones."""
    values: list[int] = []
    pending = [(0, cones)]
    while pending:
        progress("extending the traces", len(values))
        axis, cones = pending.pop()
        if axis == len(axes) - 1:
            heights, distances, pasts = zip(*cones, strict=True)
            for knot in axes[axis]:
                moved = map(max, distances, [abs(past[axis] - knot) for past in pasts])
                values.append(min(map(add, heights, moved)))
            continue
        ends = [(k, axes[k][0], axes[k][-1]) for k in range(axis + 1, len(axes))]
        furthest = [max(max(x[k] - a, b - x[k]) for k, a, b in ends) for _, _, x in cones]
        for knot in reversed(axes[axis]):
            moved_cones = [(y, max(d, abs(x[axis] - knot)), x) for y, d, x in cones]
            # A cone that starts above another's highest point is never the least.
            ceiling = min(
                y + max(d, far) for (y, d, _), far in zip(moved_cones, furthest, strict=True)
            )
            pending.append(
                (axis + 1, [cone for cone in moved_cones if cone[0] + cone[1] <= ceiling])
            )
    return values
