"""What a search on an inexact graph is asked, and how far it has had to give way.

No bound can be below what the rounding model allows at a single point, though no run need reach
that. So a failure is closed at a level just above the most that is *allowed* at any point met.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from exact_relu.kernel.box import Box
from exact_relu.kernel.graph.tensor import Array
from exact_relu.kernel.judgement import Constraints
from exact_relu.kernel.linear.constraints import limits_of
from exact_relu.kernel.linear.failures import Failure
from exact_relu.kernel.numbers import ZERO, Point, Rational, round_up
from exact_relu.search.inexact.floats import InexactProblem
from exact_relu.search.linear.boxes import bound
from exact_relu.search.linear.floats import HUGE
from exact_relu.search.linear.limits import is_limit, limited, require_inhabited
from exact_relu.search.linear.question import Question, lowered, point_in, signed_outputs

NOISE_SHARE = 1 / 8
"""How far a level may be above what is allowed, as a share of what rounding adds to that."""
MOST_TRIALS, PROBE_STEPS = 64, 4


class Unbounded(Exception):
    """Nothing is proved even at one point, as a run may overflow or a formula be undefined."""


class Met(NamedTuple):
    """At `point`, the stated run makes a failure's least row at least `value`."""

    value: Rational
    point: Point


@dataclass(kw_only=True)
class Estimate(Question):
    """Exclude the failures if they are to be `decided`. Otherwise bound each group of them.

    A level may be `rtol` above what is allowed, as a share of that or else of the outputs' `span`.
    """

    problem: InexactProblem
    groups: Array
    decided: bool = False
    rtol: float = 0
    span: bool = False
    ideal: Array = field(init=False)
    """By failure: the greatest least row that the ideal has given. `points` says where."""
    points: Array = field(init=False)
    allowed: Array = field(init=False)
    conceded: Array = field(init=False)
    """By failure: the level that its open boxes have been closed at."""

    def __post_init__(self) -> None:
        self.ideal, self.allowed, self.conceded = np.full((3, len(self.ways)), -HUGE)
        self.points = np.full((len(self.ways), len(self.problem.free)), 0.5)

    @staticmethod
    def of(block: Any, box: Box, ways: Sequence[Failure], **fields: Any) -> "Estimate":
        fields["groups"] = np.array(fields.get("groups", range(len(ways))))
        return Estimate(block, ways, problem=InexactProblem(block, box, ways), **fields)

    @staticmethod
    def of_outputs(
        block: Any, box: Box, where: Constraints, level: Rational = ZERO, **fields: Any
    ) -> "Estimate":
        """On each signed output, less the level."""
        limits = limits_of(where, block)
        ways = lowered(signed_outputs(block), [level] * 2 * block.outputs, block.inputs)
        question = Estimate.of(block, box, limited(ways, limits), **fields)
        question.points[:] = question.problem.shares_of(require_inhabited(box, limits))
        return question

    def _by_group(self, values: Array) -> Array:
        return np.where(self.groups[:, None] == self.groups, values, -HUGE).max(axis=1)

    @property
    def gave_way(self) -> bool:
        """Whether the failures, as they were asked, are known to be beyond the search."""
        return bool(self.conceded.max() >= 0) or not self.decided

    def levels(self) -> list[Rational]:
        if not self.gave_way:
            return super().levels()
        levels = np.maximum(self._by_group(self.conceded), 0 if self.decided else -HUGE)
        return list(map(Rational, levels.tolist()))

    def concede(self, levels: Array) -> None:
        """Levels only rise, so a box that is closed stays so."""
        padded = levels + abs(levels) * 2.0**-40 + 2.0**-500
        short = [float(round_up(Rational(level), 44)) for level in padded.tolist()]
        self.conceded = np.maximum(self.conceded, short)

    def marks(self) -> list[Rational]:
        marks = self._by_group(self.ideal) if self.gave_way else 0 * self.ideal
        return list(map(Rational, marks.tolist()))

    def failures(self) -> list[Failure]:
        return lowered(self.ways, self.levels(), self.block.inputs)

    @np.errstate(all="ignore")
    def probe(self, points: Array) -> None:
        """Take note of these points of the unit cube."""
        allowed = scores = self.problem.scores(points := self.problem.projected(points))
        better = scores.max(axis=0) > self.ideal
        self.points[better] = points[scores.argmax(axis=0)][better]
        self.ideal = np.clip(scores.max(axis=0), self.ideal, HUGE)
        if self.problem.graph.roundings:
            levels, boxes = np.full(len(self.ways), -HUGE), np.stack([points, points], axis=1)
            allowed = bound(self.problem, levels, PROBE_STEPS, boxes).bounds
        if not (abs(allowed) < HUGE).all():
            self.points[0] = points[(~(abs(allowed) < HUGE)).any(axis=1).argmax()]
            raise Unbounded
        self.allowed = np.maximum(self.allowed, allowed.max(axis=0))
        if self.decided and (better & (self.ideal >= 0)).any():
            self.run_at(self.points[[np.where(better, self.ideal, -HUGE).argmax()]])
        if self.gave_way or self.allowed.max() >= 0:
            self.concede(self._wanted())

    def _wanted(self) -> Array:
        allowed, ideal = self._by_group(self.allowed), self._by_group(self.ideal)
        scale = np.unique(ideal).sum() + 2.0**-16 * abs(ideal) if self.span else abs(allowed)
        return allowed + np.maximum(self.rtol * abs(scale), NOISE_SHARE * (allowed - ideal))

    def offer_near(self, box: Box, shares: Any) -> bool:
        return self.offer(point_in(box, shares))

    def offer(self, point: Point) -> bool:
        before = self.levels()
        self.probe(self.problem.shares_of(point)[None])
        return self.counterexample is not None or self.levels() != before

    def findings(self) -> list[Point]:
        found = (point_in(self.problem.box, shares) for shares in self.points[self.ideal > -HUGE])
        return super().findings() or list(found)

    def fork(self) -> "Estimate":
        twin = replace(self)
        for name in ("ideal", "points", "allowed", "conceded"):
            setattr(twin, name, getattr(self, name).copy())
        return twin

    def try_runs(self, most: int = MOST_TRIALS) -> dict[int, Met]:
        """`run_at` each group's best point, and at up to so many near those."""
        order = np.argsort(-self.ideal, kind="stable")
        points = self.points[order[np.unique(self.groups[order], return_index=True)[1]]]
        return self.run_at(self.problem.around(points, most if self.problem.graph.roundings else 0))

    def run_at(self, points: Array) -> dict[int, Met]:
        """By group, the best that the stated run gives at these points.

        One that overflows, or has a failure that is to be decided, becomes the counterexample.
        """
        best = dict[int, Met]()
        for point, outputs in self.problem.stated(points):
            if outputs is None or (
                self.decided and any(w.happens(point, outputs) for w in self.ways)
            ):
                self.counterexample = point
                break
            for way, group in zip(self.ways, self.groups.tolist(), strict=True):
                rows = zip(way.least(point, outputs), is_limit(way, len(point)), strict=True)
                met = Met(min(value for value, limits in rows if not limits), point)
                best[group] = max(best.get(group, met), met, key=lambda own: own.value)
        return best
