"""Looking for the nearest input of another class: attack a ball, shrink it, and attack again."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from exact_relu.kernel.box import Box, free_inputs
from exact_relu.kernel.errors import InvalidCertificate
from exact_relu.kernel.graph.tensor import Array, approximately
from exact_relu.kernel.judgement import Judgement
from exact_relu.kernel.linear.failures import failures
from exact_relu.kernel.numbers import ONE, Point, Rational, rational, round_up
from exact_relu.kernel.robustness.classifier import Classifier
from exact_relu.kernel.robustness.radii import ball, distance
from exact_relu.search.inexact.floats import InexactProblem, input_type, of_type
from exact_relu.search.linear.attack import attack
from exact_relu.search.linear.floats import FloatProblem
from exact_relu.search.linear.question import in_input_type
from exact_relu.search.linear.tree import SAMPLE_COST

STARTS, STEPS, HALVINGS = 48, 24, 24
MARGIN = ONE / 16
"""Of `rtol`: how far an input goes past the boundary, so that a runtime sees the change too."""


@dataclass(frozen=True)
class Balls:
    """The balls around a point, on which a class is to stay."""

    classifier: Classifier
    point: Point
    class_index: int
    clip: Box | None
    rtol: Rational

    def goal(self, radius: Rational) -> Judgement:
        leaving = self.classifier.leaving(self.class_index, ball(self.point, radius, self.clip))
        return leaving.avoided_by(self.classifier.block)

    def changes_at(self, point: Point) -> bool:
        with suppress(InvalidCertificate):  # Such as an overflow, which has no class.
            return self.class_index not in self.classifier.possible(point)
        return False

    def _problem(self, radius: Rational) -> FloatProblem:
        goal = self.goal(radius)
        kind = FloatProblem if goal.block.is_exact else InexactProblem
        return kind(goal.block, goal.domain.bounds(), failures(goal))

    def attacked(self, radius: Rational, seed: int) -> Point | None:
        """An input of another class in this ball, if gradient steps find one."""
        if not free_inputs(ball(self.point, radius, self.clip)):
            return None
        with suppress(OverflowError):
            problem = self._problem(radius)
            starts = min(STARTS, 2 + SAMPLE_COST // problem.cost)
            shares = np.random.default_rng(seed).random((starts, len(problem.free)))
            likeliest = np.argsort(-problem.scores(shares).max(axis=0), kind="stable")
            shares, scores = attack(problem, shares, np.resize(likeliest, starts), STEPS, 1.0)
            if scores.max() > 0:
                return self._drawn_in(problem, problem.inputs_at(shares[scores > 0]), radius)
        return None

    def nearer(self, point: Point) -> Point:
        """This input of another class, or a nearer one on the way to it."""
        radius, found = distance(self.point, point), None
        with suppress(OverflowError):
            found = self._drawn_in(self._problem(radius), approximately(point)[None], radius)
        return found or point

    @np.errstate(all="ignore")
    def _drawn_in(self, problem: FloatProblem, inputs: Array, radius: Rational) -> Point | None:
        """Clip the inputs to ever smaller balls, and take the last whose class really differs."""
        centre = approximately(self.point)
        near, far = np.zeros((len(inputs), 1)), np.full((len(inputs), 1), float(radius))
        for _ in range(HALVINGS):
            middle = (near + far) / 2
            rows = problem.rows_at(problem.values(inputs.clip(centre - middle, centre + middle)))
            changed = rows.max(axis=1, keepdims=True) > 0
            near, far = np.where(changed, near, middle), np.where(changed, middle, far)
        best, least = list(map(rational, inputs[far.argmin()].tolist())), rational(far.min())
        # Floats ignore a run's rounding, so the margin grows until the exact class agrees.
        margin, tried = self.rtol * MARGIN, 0 * radius
        while least > 0 and tried < radius:
            tried = min(radius, round_up(least * (1 + margin), 8 + int(1 / margin).bit_length()))
            box = ball(self.point, tried, self.clip)
            point = tuple(min(max(x, lo), hi) for x, (lo, hi) in zip(best, box, strict=True))
            if self.changes_at(point := self._typed(box, point)):
                return point
            margin *= 4
        return None

    def _typed(self, box: Box, point: Point) -> Point:
        block = self.classifier.block
        if block.is_exact or input_type(block) == "rational":
            return in_input_type(block, box, point)
        return tuple(of_type(np.array(point, object), box, input_type(block)))
