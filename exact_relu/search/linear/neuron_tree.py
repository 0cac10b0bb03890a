"""Branch and bound on the neurons of one box: many cases at a time, tuned by gradient steps."""

import numpy as np

from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import progress
from exact_relu.kernel.errors import OutOfBudget
from exact_relu.kernel.graph.tensor import Array
from exact_relu.kernel.linear.failures import Exactly, Multipliers
from exact_relu.kernel.linear.relaxation import Relaxation
from exact_relu.search.floats import as_float
from exact_relu.search.linear.dual_ascent import Ascent, Pass, Settings, plain_bounds
from exact_relu.search.linear.floats import HUGE, FloatProblem
from exact_relu.search.linear.question import Question

ROOT_STEPS, STEPS = 40, 12
BATCH_ENTRIES = 2**18
WAITING_ENTRIES, SMALL_BATCH = 2**23, 8
"""A batch waits at every depth. Past so many neurons in all its cases, further ones are small."""
MOST_MULTIPLIERS = 6 * 10**6
"""In one tree. They take about 128 bytes each."""
CANDIDATES = 3
FEW_OPEN = 12
"""With no more open neurons than this, a case is left to linear programs."""

CaseTree = dict[int, int | Multipliers | Exactly]
"""For each case, as the bits of its vanishing facts: the neuron that divides it, or a leaf."""


class NeuronTree:
    def __init__(
        self, question: Question, way: int, problem: FloatProblem, box: Box, relaxation: Relaxation
    ) -> None:
        self.question, self.way, self.problem, self.box = question, way, problem, box
        self.relaxation, self.rows = relaxation, len(question.ways[way].strict)
        self.plain, self.sizes = (array[:, way] for array in plain_bounds(problem, relaxation))
        self.tree: CaseTree = {}
        self.multipliers = 0
        self.hard: list[int] = []
        """The cases that gradient steps cannot close."""

    def _ascent(self, sides: Array) -> Ascent:
        members = np.tile(self.problem.members[self.way], (len(sides), 1))
        return Ascent(self.problem, self.relaxation, members, sides)

    def _level(self) -> float:
        return max(-HUGE, min(as_float(self.question.levels()[self.way]), HUGE))

    @np.errstate(all="ignore")
    def grow(self, limit: float) -> bool:
        """Close every case or call it hard, unless the failure happens or the tree is too large."""
        root = self._ascent(np.zeros((1, 1))).start(
            np.eye(self.plain.shape[1])[self.plain.argmin(axis=1)]
        )
        batch = max(16, BATCH_ENTRIES // self.problem.graph.traffic * 4)
        # Depth first, so that few cases wait and a counterexample is met early.
        waiting = [([0], root)]
        while waiting:
            progress("bounding cases", len(self.tree))
            if self.question.counterexample is not None or len(self.tree) > limit:
                return False
            cases, settings = self._bound(*waiting.pop())
            held = sum(own.sides.size for _, own in waiting)
            size = batch if held < WAITING_ENTRIES else SMALL_BATCH
            for start in range(0, len(cases), size):
                waiting.append((cases[start : start + size], settings[start : start + size]))
        return self.question.counterexample is None

    def _bound(self, cases: list[int], settings: Settings) -> tuple[list[int], Settings]:
        """Close what can be closed, and give the halves of the rest."""
        ascent = self._ascent(settings.sides)
        pace = (STEPS, 0.5) if self.tree else (ROOT_STEPS, 1)
        found = ascent.backward(settings := ascent.tune(settings, self.sizes, self._level(), *pace))
        self._try(found)
        sums, level = ascent.sums(settings, found), self._level()
        scores = self._scores(ascent, found)
        stuck = (ascent.open.sum(axis=1) <= FEW_OPEN) | ~(scores.max(axis=1, initial=0) > 0)
        for index in np.flatnonzero(sums.bounds < level).tolist():
            self.tree[cases[index]] = leaf = sums.multipliers(index, self.rows)
            self.multipliers += len(leaf)
        if self.multipliers > MOST_MULTIPLIERS:
            raise OutOfBudget(f"a proof would take over {MOST_MULTIPLIERS:,} multipliers")
        self.hard += [cases[i] for i in np.flatnonzero(stuck & (sums.bounds >= level)).tolist()]
        rest = np.flatnonzero(~stuck & (sums.bounds >= level))
        if not len(rest):
            return [], settings
        rest = rest[np.argsort(sums.bounds[rest], kind="stable")]
        neurons, halves = self._choose(settings[rest], scores[rest]), []
        for index, neuron in zip(rest.tolist(), neurons.tolist(), strict=True):
            self.tree[cases[index]] = neuron
            halves += [cases[index] | 1 << self.rows + 2 * neuron + side for side in (0, 1)]
        return halves, _halves(settings[rest], neurons)

    def _try(self, found: Pass) -> None:
        """Offer the best of the corners at which the bounds are reached, if it is of interest."""
        relaxation, corners = self.relaxation, np.sign(found.vectors[0])
        values = self.problem.values(relaxation.centre + corners * relaxation.radius)
        scores = self.problem.rows_at(values)[:, self.problem.members[self.way]].min(axis=1)
        if float(scores.max()) > self.question.marks()[self.way]:
            shares = (1 + corners[scores.argmax(), self.problem.free]) / 2
            self.question.offer_near(self.box, shares)

    @staticmethod
    def _scores(ascent: Ascent, found: Pass) -> Array:
        """What each open neuron's lines are thought to cost its bound."""
        c = found.on_neurons
        return np.maximum(c, -c / 4) * ascent.height

    def _choose(self, settings: Settings, scores: Array) -> Array:
        """Of the best-scoring neurons, the one whose halves have the best bounds untuned."""
        candidates = np.argsort(-scores, axis=1, kind="stable")[:, :CANDIDATES]
        bounds = []
        for halves in (_halves(settings, neurons) for neurons in candidates.T):
            bounds.append(self._ascent(halves.sides).backward(halves).bounds.reshape(-1, 2).sum(1))
        totals = np.where(
            np.take_along_axis(scores, candidates, 1) > 0, np.transpose(bounds), np.inf
        )
        return candidates[np.arange(len(scores)), np.argmin(totals, axis=1)]


def _halves(settings: Settings, neurons: Array) -> Settings:
    """Each row twice: with its neuron inactive, and then active."""
    halves = settings[np.repeat(np.arange(len(neurons)), 2)]
    places = np.arange(2 * len(neurons)), np.repeat(neurons, 2)
    halves.sides[places], halves.slopes[places] = [-1, 1] * len(neurons), [0, 1] * len(neurons)
    return halves
