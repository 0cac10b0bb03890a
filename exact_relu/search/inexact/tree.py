"""Branch and bound on an inexact graph. No box is settled exactly, so the levels may give way."""

from contextlib import suppress
from math import inf
from typing import NamedTuple

import numpy as np

from exact_relu.kernel.budget import time_left
from exact_relu.kernel.errors import OutOfBudget
from exact_relu.kernel.formulas.balls import Unenclosed
from exact_relu.kernel.graph.tensor import Array
from exact_relu.kernel.judgement import Judgement
from exact_relu.kernel.linear.failures import Exactly, failures
from exact_relu.kernel.linear.split import Split
from exact_relu.kernel.numbers import ONE, Point, Rational
from exact_relu.search.inexact.floats import input_type, typed_box
from exact_relu.search.inexact.question import Estimate, Met, Unbounded
from exact_relu.search.linear.exact_leaves import Job
from exact_relu.search.linear.floats import HUGE, bands_of
from exact_relu.search.linear.tree import FEW_INPUTS, Node, Tree

USUAL_WORK = 2**30
"""In products, after which a search that need only estimate takes the bounds that it has."""
BOX_COST = 2**13
"""What handling a box costs, however small the graph."""
SEARCH_SHARE = 0.55
"""Of the time left, after which it does so in any case. The rest is for the check."""
PROBES = 8
LAST_ATTACK_STEPS = 200
STALLED, MOST_STALLS = 0.9, 3
"""A half that keeps this share of its box's excess has stalled."""
NO_INPUT = "no input of the model's type was found that meets the constraints"
UNBOUNDED = "a run may overflow, or a formula may be undefined, so no bound was found"


class InexactTree(Tree):
    question: Estimate

    def __init__(self, question: Estimate, work: float) -> None:
        self.budget, self.reserve = (
            work / (question.problem.cost + BOX_COST),
            time_left() * (1 - SEARCH_SHARE),
        )
        question.probe(question.points[:1])
        super().__init__(question, question.problem.box, question.problem)
        self._close_by_ranges()
        if bands_of(self.floats.whole) and len(self.floats.free) <= FEW_INPUTS:  # type: ignore[arg-type]
            self.next_trial = 2**62  # Cases on neurons do nothing for a curve's band.

    def _is_spent(self) -> bool:
        return self.question.gave_way and (self.work >= self.budget or time_left() < self.reserve)

    def _is_hard(self, node: Node) -> bool:
        return node.cannot_be_halved()

    def _sample(self) -> None:
        scores = self.floats.scores(samples := self._shares(self.samples))
        self.question.probe(samples[np.unique(scores.argmax(axis=0))])
        self._aim(self.question.levels())

    def _note_stall(self, parent: Node, child: Node) -> None:
        """Blame can miss an input, as at a saddle or an overflow. Then the widest is halved."""
        if self._excess(child) > STALLED * self._excess(parent):
            child.stalls = parent.stalls + 1
        if child.stalls >= MOST_STALLS or not child.bounded.blame[child.index].max() > 0:
            child.bounded.blame[child.index] = child.highs - child.lows

    def _take_stock(self) -> None:
        super()._take_stock()
        if self.work >= PROBES:
            best = self._most_promising(PROBES)[:PROBES]
            self.question.probe(np.array([(node.lows + node.highs) / 2 for node in best]))
            self._aim(self.question.levels())
            self._close_by_ranges()

    def ceilings(self) -> dict[int, Rational]:
        """For each failure with only its first row strict: how high the ranges let that be."""
        whole: np.ndarray = self.floats.whole.ranges[0][:, 0]  # type: ignore[union-attr]
        if not np.isfinite(self.floats.whole.noise[-1]).all():  # type: ignore[union-attr]
            return {}
        sides = *self.box, *((Rational(lo), Rational(hi)) for lo, hi in whole.T.tolist())
        return {
            index: sum(
                (w * sides[column][w > 0] for column, w in way.rows.rows[0]), way.rows.bias[0]
            )
            for index, way in enumerate(self.question.ways)
            if way.strict[0] and not any(way.strict[1:])
        }

    def _close_by_ranges(self) -> None:
        levels = self.question.levels()
        for way, ceiling in self.ceilings().items():
            if ceiling <= levels[way]:
                self.whole[way] = (Exactly(((0, ONE),)),)
        self._aim(levels)

    def _give_way(self, bounds: Array) -> None:
        if bounds.max() >= HUGE:
            raise Unbounded
        # No proof is in reach, so a counterexample is the last hope.
        if not self.question.gave_way:
            self._attack([self.root], self.samples // 2, LAST_ATTACK_STEPS)
        self.question.concede(np.where(bounds >= self.levels, bounds, -HUGE))
        self._close_by_ranges()

    def _halve(self) -> None:
        if self._is_spent():
            self._give_way(self._open_bounds())
        super()._halve()

    def _settle(self) -> None:
        if self._excess(node := self.hard.pop()) < 0:
            return
        limit = max(0, self.budget - self.work) if self.question.gave_way else inf
        job = Job(self._box(node), "cases", self._guesses(node), limit)
        [leaf] = [None] if self._is_spent() or node.bounds.max() >= HUGE else self._run([job], 1)
        self.work += 1 + sum(map(len, leaf or ()))
        if isinstance(leaf, tuple):
            node.leaf = dict(zip(job.guesses, leaf, strict=True))
        elif self.question.counterexample is None:
            self._give_way(node.bounds)

    def bounds(self) -> dict[int, Rational]:
        """By group, the level that the grown tree proves."""
        ceilings, levels = self.ceilings(), self.question.levels()
        bounds: dict[int, Rational] = {}
        for way, group in enumerate(self.question.groups.tolist()):
            by_ranges = isinstance(self.whole.get(way, [None])[0], Exactly)
            own = ceilings[way] if by_ranges else levels[way]
            bounds[group] = max(bounds.get(group, own), own)
        return bounds


class Estimated(NamedTuple):
    """By group of failures: the best that was met, and the level that the step proves."""

    met: dict[int, Met]
    bounds: dict[int, Rational]
    step: Split


def estimate(question: Estimate, work: float = USUAL_WORK) -> Estimated | None:
    """None if the question has a counterexample. Raises `OutOfBudget` if there is no bound."""
    typed_box(question.problem.box, input_type(question.block))
    try:
        (tree := InexactTree(question, work)).grow()
    except (Unbounded, Unenclosed):
        with suppress(Unenclosed):
            question.try_runs()
        if question.counterexample is None:
            raise OutOfBudget(UNBOUNDED) from None
        return None
    met = question.try_runs() if question.gave_way and question.counterexample is None else {}
    if question.counterexample is not None:
        return None
    if question.gave_way and not met:
        raise OutOfBudget(NO_INPUT)
    return Estimated(met, tree.bounds(), tree.step(question.levels()))


def obstacle(question: Estimate) -> str:
    """Why a question that gave way was not decided."""
    if question.allowed.max() >= 0 and question.problem.graph.roundings:
        return "the rounding model allows a run that fails, though none that was tried does"
    return "the bounds could not be made tight enough"


def find_inexact_split(goal: Judgement) -> Split | Point:
    ways, box = failures(goal), goal.domain.bounds()
    if not all(way.strict for way in ways):  # A failure with no rows happens everywhere.
        return tuple(lo for lo, _ in typed_box(box, input_type(goal.block)))
    question = Estimate.of(goal.block, box, ways, decided=True)
    if (found := estimate(question, USUAL_WORK / 4)) is None:
        return question.findings()[0]
    if question.gave_way:
        raise OutOfBudget(obstacle(question))
    return found.step
