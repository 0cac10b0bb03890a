"""Branch and bound on the inputs: floats halve and close boxes, the most promising first."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count

import numpy as np

from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import progress
from exact_relu.kernel.circuit import circuit_of
from exact_relu.kernel.numbers import Rational
from exact_relu.kernel.rules.split import Leaf, Parts, Split
from exact_relu.kernel.star import Multipliers
from exact_relu.kernel.tasks import in_chunks
from exact_relu.prove.branching.floats import Array, FloatCircuit
from exact_relu.prove.branching.question import Question, point_in
from exact_relu.prove.branching.settle import (
    MAX_CELL_INPUTS,
    Job,
    accepted,
    has_few_cells,
    settle,
)
from exact_relu.prove.branching.slopes import Bounded, bound

SAMPLES = 512
FEW_STEPS, MANY_STEPS = 6, 24
TASK_ENTRIES = 2**19
TASKS_IN_A_ROUND = 16
JOBS_IN_A_TASK, JOBS_IN_A_ROUND = 8, 64
MAX_HALVED_INPUTS = 8
"""With more free inputs, a box is halved only while one of them takes much of the blame."""
NARROWEST = 2.0**-40


@dataclass(slots=True, eq=False)
class Node:
    """A part of the unit cube, which is number `index` in the batch `bounded`."""

    lows: Array
    highs: Array
    bounded: Bounded
    index: int
    fewest: int
    stalls: int = 0
    """How many halvings ago an ancestor first had only `fewest` unsettled neurons."""
    tried: bool = False
    doubted: bool = False
    axis: int = 0
    children: tuple["Node", ...] = ()
    leaf: Leaf | None = None

    @property
    def bounds(self) -> Array:
        return self.bounded.bounds[self.index]

    def multipliers(self, way: int, rows: int) -> Multipliers:
        """Those that floats found for a failure with so many rows."""
        batch = self.bounded
        weights = enumerate(batch.weights[self.index, way].tolist())
        pairs = [(min(row, rows - 1), weight) for row, weight in weights]
        if (tuned := batch.tuned[self.index, way]) >= 0:
            facts = (batch.facts[tuned] + rows).tolist()
            pairs += zip(facts, batch.multipliers[tuned].tolist(), strict=True)
        return tuple([(fact, Rational(amount)) for fact, amount in pairs if 0 < amount < np.inf])


class Tree:
    """Raises OverflowError if the question's numbers are beyond floats."""

    def __init__(self, question: Question, box: Box) -> None:
        circuit = circuit_of(question.block)
        self.question, self.box = question, box
        self.floats = floats = FloatCircuit(circuit, box, question.ways)
        self.inputs = len(floats.free)
        samples = np.random.default_rng(0).random((SAMPLES, self.inputs))
        samples = np.round(np.clip(1.25 * samples - 0.125, 0, 1) * 1024) / 1024
        with np.errstate(all="ignore"):
            self.parts = Parts(question.block, (), floats.pair_twins(samples))
            scores = floats.scores(samples)
        if not np.isfinite(scores).all():
            raise OverflowError("the network's values are beyond floats")
        self._offer(samples[scores.argmax(axis=0)], scores.max(axis=0))
        width = max([circuit.inputs, *map(len, circuit.layers), *floats.rows.bias.shape])
        self.batch = max(2, TASK_ENTRIES // (width * (1 + self.inputs + circuit.neurons // 2)))
        easy = self.inputs <= MAX_HALVED_INPUTS and floats.members.shape[1] == 1
        self.steps = FEW_STEPS if easy else MANY_STEPS
        self.waiting: list[tuple[float, int, Node]] = []
        self.hard: list[Node] = []
        self.numbers, self.size = count(), 0
        self.history: list[Array] = []
        """Bounds on the failures that held on the whole box, each for a larger tree."""
        [self.root] = self._bound(np.zeros((1, self.inputs)), np.ones((1, self.inputs)))
        self._file([self.root])

    def _offer(self, points: Array, scores: Array) -> None:
        """Try exactly those points that floats say are of interest."""
        for way in np.argsort(-scores, kind="stable").tolist():
            if (
                self.question.counterexample is None
                and float(scores[way]) > self.question.marks()[way]
            ):
                self.question.offer(point_in(self.box, points[way].tolist()))
        self.levels = np.array([float(level) for level in self.question.levels()])

    def _bound(self, lows: Array, highs: Array) -> list[Node]:
        task = partial(bound, self.floats, self.levels, self.steps)
        batches = list(in_chunks(task, np.stack([lows, highs], axis=1), self.batch))
        scores = np.array([batch.scores for batch in batches])
        best = [batches[i].points[way] for way, i in enumerate(scores.argmax(axis=0))]
        self._offer(np.array(best), scores.max(axis=0))
        self.size += len(lows)
        return [
            Node(lows[start + index], highs[start + index], batch, index, fewest)
            for start, batch in zip(count(0, self.batch), batches)
            for index, fewest in enumerate(batch.unsettled.tolist())
        ]

    def _excess(self, node: Node) -> float:
        """Negative if floats close the box."""
        return np.inf if node.doubted else max((node.bounds - self.levels).tolist())

    def _is_hard(self, node: Node) -> bool:
        """Whether to stop halving. If not, the axis is chosen."""
        if node.doubted or has_few_cells(self.inputs, node.fewest, node.stalls):
            return True
        blame = node.bounded.blame[node.index]
        node.axis = axis = int(blame.argmax())
        narrow = node.highs[axis] - node.lows[axis] < NARROWEST
        return narrow or (self.inputs > MAX_HALVED_INPUTS and blame[axis] * 4 <= blame.sum())

    def _file(self, nodes: Sequence[Node]) -> None:
        for node in nodes:
            if (excess := self._excess(node)) >= 0:
                if self._is_hard(node) or (node.bounded.tied[node.index] and not node.tried):
                    self.hard.append(node)
                else:
                    heapq.heappush(self.waiting, (-excess, next(self.numbers), node))

    def _halve(self) -> None:
        wanted = min(len(self.waiting), self.batch * TASKS_IN_A_ROUND // 2, 1024)
        popped = [heapq.heappop(self.waiting)[2] for _ in range(wanted)]
        if not (parents := [node for node in popped if self._excess(node) >= 0]):
            return
        lows = np.repeat([node.lows for node in parents], 2, axis=0)
        highs = np.repeat([node.highs for node in parents], 2, axis=0)
        lower, axes = np.arange(0, len(lows), 2), [node.axis for node in parents]
        highs[lower, axes] = lows[lower + 1, axes] = (lows[lower, axes] + highs[lower, axes]) / 2
        children = self._bound(lows, highs)
        for parent, *pair in zip(parents, children[::2], children[1::2], strict=True):
            parent.children = tuple(pair)
            for child in pair:
                child.tried = parent.tried
                if child.fewest >= parent.fewest:
                    child.fewest, child.stalls = parent.fewest, parent.stalls + 1
        self._file(children)

    def _box(self, node: Node) -> Box:
        ends = point_in(self.box, node.lows.tolist()), point_in(self.box, node.highs.tolist())
        return tuple(zip(*ends, strict=True))

    def _multipliers(self, node: Node) -> list[Multipliers]:
        return [node.multipliers(i, len(way.strict)) for i, way in enumerate(self.question.ways)]

    def _job(self, node: Node) -> Job:
        box = self._box(node)
        if not self._is_hard(node):
            return Job(box, "trial", self._multipliers(node))
        if self.inputs <= MAX_CELL_INPUTS and self.floats.layers:
            return Job(box, "cells")
        return Job(box, "cases", self._multipliers(node))

    def _settle(self) -> None:
        """The most promising box goes first and alone, as what it holds may close the others."""
        self.hard.sort(key=self._excess, reverse=True)
        first, *others = self.hard[:JOBS_IN_A_ROUND]
        del self.hard[:JOBS_IN_A_ROUND]
        for group in ([first], others):
            nodes = [node for node in group if self._excess(node) >= 0]
            task = partial(settle, self.question.fork(), self.parts, self.floats)
            outcomes = list(in_chunks(task, list(map(self._job, nodes)), JOBS_IN_A_TASK))
            known = self.question.findings()
            for point in dict.fromkeys(point for _, points in outcomes for point in points):
                if point not in known and self.question.counterexample is None:
                    self.question.offer(point)
            if self.question.counterexample is not None:
                return
            self.levels = np.array([float(level) for level in self.question.levels()])
            leaves = [leaf for found, _ in outcomes for leaf in found]
            for node, leaf in zip(nodes, leaves, strict=True):
                node.leaf, node.tried = leaf, True
            self._file([node for node in nodes if node.leaf is None])

    def grow(self) -> None:
        """Go on until every box is closed or there is a counterexample."""
        while (self.waiting or self.hard) and self.question.counterexample is None:
            if self.size >= 2 ** len(self.history):
                still_open = [node for _, _, node in self.waiting] + self.hard
                self.history.append(np.max([node.bounds for node in still_open], axis=0))
            progress("bounding boxes", self.size)
            if not self.waiting or len(self.hard) >= JOBS_IN_A_ROUND:
                self._settle()
            else:
                self._halve()

    def _preorder(self) -> Iterator[tuple[Node, int | Leaf | None]]:
        """Each node that is needed, with what it stands for; None if floats closed it."""
        pending = [self.root]
        while pending:
            node = pending.pop()
            if self._excess(node) < 0:
                yield node, None
            elif node.children:
                yield node, self.floats.free[node.axis]
                pending += reversed(node.children)
            else:
                yield node, node.leaf

    def _float_leaf(self, node: Node) -> Leaf:
        return tuple((multipliers,) for multipliers in self._multipliers(node))

    def doubt(self) -> bool:
        """Check exactly the boxes that floats closed, and reopen those that fail, if any."""
        nodes = [node for node, entry in self._preorder() if entry is None]
        parts = Parts(self.question.block, self.question.failures(), self.parts.twins)
        leaves = [(self._box(node), self._float_leaf(node)) for node in nodes]
        failed = [n for n, part in zip(nodes, leaves, strict=True) if not accepted(parts, part)]
        for node in failed:
            node.doubted, node.children = True, ()
        self.hard += failed
        return bool(failed)

    def step(self, levels: Sequence[Rational] | None = None) -> Split:
        """The proof: for the question's own levels, or for others that the tree has reached."""
        if levels is not None:
            self.levels = np.array([float(level) for level in levels])
        tree = [self._float_leaf(n) if entry is None else entry for n, entry in self._preorder()]
        return Split(tuple(tree), tuple(self.parts.twins.items()))
