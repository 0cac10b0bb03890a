"""Branch and bound on the inputs: floats halve and close boxes, the most promising first."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count

import numpy as np

from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import in_chunks, progress
from exact_relu.kernel.errors import InvalidCertificate
from exact_relu.kernel.graph.tensor import Array
from exact_relu.kernel.linear.failures import Cases, Multipliers
from exact_relu.kernel.linear.split import Settlement, Split
from exact_relu.kernel.numbers import Rational
from exact_relu.search.floats import as_float
from exact_relu.search.linear.attack import attack
from exact_relu.search.linear.boxes import MAX_BLAMED_INPUTS, Bounded, bound
from exact_relu.search.linear.exact_leaves import MAX_CELL_INPUTS, Job, is_small, settle
from exact_relu.search.linear.floats import HUGE, FloatProblem
from exact_relu.search.linear.question import Question, point_in

SAMPLES, TWIN_SAMPLES = 256, 64
SAMPLE_COST = 2**26
"""Of the first samples, or of one step of an attack."""
RANGE_BUDGETS = 2**28, 2**37
"""What the ranges of one ReLU node may cost: at first, and if that leaves a failure open."""
ATTACK_STEPS = 20
FEW_STEPS, MANY_STEPS = 6, 24
TASK_ENTRIES, SMALL_TASK = 2**18, 48
TASKS_IN_A_ROUND, BOXES_IN_A_ROUND = 16, 2048
JOBS_IN_A_TASK, JOBS_IN_A_ROUND = 8, 64
JOB_COST = 32
"""Settling a box exactly counts as bounding so many in floats."""
FIRST_TRIAL, FEWEST_TRIAL_CASES = 1024, 8
FEW_INPUTS = 8
"""With more free inputs, cases on the whole box get as much work as halving does."""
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
    doubted: bool = False
    children: tuple["Node", ...] = ()
    leaf: dict[int, Cases] | None = None
    """Once it is settled exactly: the cases of each failure, unless its cells were walked."""

    @property
    def bounds(self) -> Array:
        return self.bounded.bounds[self.index]

    @property
    def axis(self) -> int:
        return int(self.bounded.blame[self.index].argmax())

    def cannot_be_halved(self) -> bool:
        return (
            self.doubted
            or not 0 < len(self.lows) <= MAX_BLAMED_INPUTS
            or self.highs[self.axis] - self.lows[self.axis] < NARROWEST
        )

    def multipliers(self, way: int, rows: int) -> Multipliers:
        """Those that floats found for a failure with so many rows."""
        batch = self.bounded
        if batch.sums is not None and (tuned := batch.tuned[self.index, way]) >= 0:
            return batch.sums.multipliers(tuned, rows)
        return ((int(batch.rows[self.index, way]), 1),)


class Tree:
    """Raises OverflowError if the question is beyond floats."""

    def __init__(self, question: Question, box: Box, floats: FloatProblem | None = None) -> None:
        self.question, self.box = question, box
        self.floats = floats = floats or FloatProblem(question.block, box, question.ways)
        self.whole: dict[int, Cases] = {}
        self.random = np.random.default_rng(0)
        self.samples = min(SAMPLES, 1 + SAMPLE_COST // floats.cost)
        self.batch = max(2, TASK_ENTRIES // floats.graph.traffic)
        easy = len(floats.free) <= FEW_INPUTS and floats.members.shape[1] == 1
        self.steps = FEW_STEPS if easy else MANY_STEPS
        self.waiting: list[tuple[float, int, Node]] = []
        self.hard: list[Node] = []
        self.numbers, self.bounded, self.work, self.next_trial = count(), 0, 0, FIRST_TRIAL
        self.history: list[Array] = []
        """Bounds on the failures that held on the whole box, each for a larger tree."""
        self._aim(question.levels())
        # Many questions are settled by the cheapest bound, so each further means waits its turn.
        self.root = self._rooted(RANGE_BUDGETS[0])
        if self._is_open():
            self._sample()
            self._attack([self.root], self.samples // 2)
        if self._is_open() and (self.samples >= TWIN_SAMPLES or question.block.parts):
            floats.pair_twins(self.random.random((TWIN_SAMPLES, len(floats.free))))
        if self._is_open() and (floats.bounding.loose or floats.twins):
            self.root = self._rooted(RANGE_BUDGETS[1])
        self._file([self.root])

    def _is_open(self) -> bool:
        return self.question.counterexample is None and self._excess(self.root) >= 0

    def _sample(self) -> None:
        scores = self.floats.scores(samples := self._shares(self.samples))
        if not (abs(scores) < HUGE).all():
            raise OverflowError("the network's values are beyond floats")
        self._offer(samples[scores.argmax(axis=0)], scores.max(axis=0))

    def _rooted(self, budget: int) -> Node:
        lows, highs = cube = np.arange(2.0)[:, None] + np.zeros(len(self.floats.free))
        whole = self.floats.whole = self.floats.relaxed(lows[None], highs[None], budget)
        batch = bound(self.floats, self.levels, self.steps, cube[None], whole)
        self._offer(batch.points, batch.scores)
        return Node(lows, highs, batch, 0, int(batch.unsettled[0]))

    def _shares(self, count: int) -> Array:
        """Random points of the unit cube, many on its faces, where extremes often lie."""
        shares = self.random.random((count, len(self.floats.free)))
        return self.floats.projected(np.round(np.clip(2 * shares - 0.5, 0, 1) * 1024) / 1024)

    def _attack(self, nodes: Sequence[Node], count: int, steps: int = ATTACK_STEPS) -> None:
        """Climb from random points of these boxes, each towards a failure that is open there."""
        bounds = np.array([node.bounds for node in nodes]) - self.levels
        box, way = np.nonzero(bounds >= 0)
        if not len(box) or self.question.counterexample is not None:
            return
        chosen = np.resize(np.argsort(-bounds[box, way], kind="stable"), max(count, 2))
        lows, highs = (
            np.array([(n.lows, n.highs)[end] for n in nodes])[box[chosen]] for end in (0, 1)
        )
        starts = lows + (highs - lows) * self._shares(len(lows))
        points, scores = attack(self.floats, starts, way[chosen], steps, highs - lows)
        own = np.where(way[chosen] == np.arange(len(self.levels))[:, None], scores, -np.inf)
        self._offer(points[own.argmax(axis=1)], own.max(axis=1))

    def _aim(self, levels: Sequence[Rational]) -> None:
        self.levels = np.array([max(-HUGE, min(as_float(level), HUGE)) for level in levels])
        self.levels[list(self.whole)] = np.inf

    def _offer(self, points: Array, scores: Array) -> None:
        """Try exactly those points that floats say are of interest."""
        question = self.question
        for way in np.argsort(-scores, kind="stable").tolist():
            if question.counterexample is None and float(scores[way]) > question.marks()[way]:
                question.offer_near(self.box, points[way])
        self._aim(question.levels())

    def _bound(self, lows: Array, highs: Array) -> list[Node]:
        task = partial(bound, self.floats, self.levels, self.steps)
        # Equal tasks, and an even number of them unless they would be small, keep workers busy.
        tasks = 2 * -(-len(lows) // (2 * self.batch))
        size = max(-(-len(lows) // tasks), min(self.batch, SMALL_TASK))
        batches = list(in_chunks(task, np.stack([lows, highs], axis=1), size))
        scores = np.array([batch.scores for batch in batches])
        best = [batches[i].points[way] for way, i in enumerate(scores.argmax(axis=0))]
        self._offer(np.array(best), scores.max(axis=0))
        self.bounded += len(lows)
        self.work += len(lows)
        return [
            Node(lows[start + index], highs[start + index], batch, index, fewest)
            for start, batch in zip(count(0, size), batches)
            for index, fewest in enumerate(batch.unsettled.tolist())
        ]

    def _excess(self, node: Node) -> float:
        """Negative if floats close the box."""
        return np.inf if node.doubted else max((node.bounds - self.levels).tolist())

    def _is_hard(self, node: Node) -> bool:
        """Whether halving it again is unlikely to pay."""
        return node.cannot_be_halved() or is_small(len(node.lows), node.fewest, node.stalls)

    def _file(self, nodes: Sequence[Node]) -> None:
        for node in nodes:
            if (excess := self._excess(node)) < 0:
                continue
            if self._is_hard(node):
                self.hard.append(node)
            else:
                heapq.heappush(self.waiting, (-excess, next(self.numbers), node))

    def _halve(self) -> None:
        wanted = min(self.batch * TASKS_IN_A_ROUND, BOXES_IN_A_ROUND) // 2
        popped = [heapq.heappop(self.waiting)[2] for _ in range(min(len(self.waiting), wanted))]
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
                self._note_stall(parent, child)
        self._file(children)

    def _note_stall(self, parent: Node, child: Node) -> None:
        if child.fewest >= parent.fewest:
            child.fewest, child.stalls = parent.fewest, parent.stalls + 1

    def _box(self, node: Node) -> Box:
        ends = point_in(self.box, node.lows.tolist()), point_in(self.box, node.highs.tolist())
        return tuple(zip(*ends, strict=True))

    def _ways(self) -> list[int]:
        """The failures that are left to the tree."""
        return [way for way in range(len(self.question.ways)) if way not in self.whole]

    def _guesses(self, node: Node) -> dict[int, Multipliers]:
        ways = self.question.ways
        return {way: node.multipliers(way, len(ways[way].strict)) for way in self._ways()}

    def _run(self, jobs: list[Job], size: int) -> list[Settlement | None]:
        task = partial(settle, self.question.fork(), self.floats)
        outcomes, known = list(in_chunks(task, jobs, size)), self.question.findings()
        for point in dict.fromkeys(point for _, points in outcomes for point in points):
            if point not in known and self.question.counterexample is None:
                self.question.offer(point)
        self._aim(self.question.levels())
        return [leaf for leaves, _ in outcomes for leaf in leaves]

    def _settle(self) -> None:
        """The most promising box goes first and alone, as what it holds may close the others."""
        self.hard.sort(key=self._excess, reverse=True)
        groups = self.hard[:1], self.hard[1:JOBS_IN_A_ROUND]
        del self.hard[:JOBS_IN_A_ROUND]
        by_cells = len(self.floats.free) <= MAX_CELL_INPUTS
        for group in groups:
            nodes = [node for node in group if self._excess(node) >= 0]
            jobs = [
                Job(self._box(node), "cells" if by_cells else "cases", self._guesses(node))
                for node in nodes
            ]
            self.work += JOB_COST * len(jobs)
            for node, job, leaf in zip(nodes, jobs, self._run(jobs, JOBS_IN_A_TASK), strict=True):
                if isinstance(leaf, tuple):
                    node.leaf = dict(zip(job.guesses, leaf, strict=True))

    def _try_whole(self, bounds: Array) -> None:
        """Spend a share of the work so far on cases for the whole box.

        Halving never closes a bound that is attained on a large set, as by a saturated output.
        """
        guesses = {w: g for w, g in self._guesses(self.root).items() if bounds[w] >= self.levels[w]}
        dearer = 1 if len(self.floats.free) > FEW_INPUTS else self.root.fewest
        limit = 2 * self.work // max(1, dearer * len(guesses))
        self.next_trial = 3 * self.work
        if limit >= FEWEST_TRIAL_CASES:
            jobs = [Job(self.box, "cases", dict([pair]), limit) for pair in guesses.items()]
            for way, leaf in zip(guesses, self._run(jobs, 1), strict=True):
                if isinstance(leaf, tuple):
                    [self.whole[way]] = leaf
            self._aim(self.question.levels())

    def _open_bounds(self) -> Array:
        still_open = [node for _, _, node in self.waiting] + self.hard
        return np.max([node.bounds for node in still_open], axis=0)

    def _most_promising(self, count: int) -> list[Node]:
        return [node for _, _, node in heapq.nsmallest(count, self.waiting)] or self.hard

    def _take_stock(self) -> None:
        """What is done at the start, and each time that the work has doubled."""
        self.history.append(self._open_bounds())
        if self.work >= SAMPLES:
            self._attack(self._most_promising(SAMPLES), self.samples)
            self._attack([self.root], self.samples)

    def grow(self) -> None:
        """Go on until every box is closed or there is a counterexample."""
        while (self.waiting or self.hard) and self.question.counterexample is None:
            if self.work + 1 >= 2 ** len(self.history):
                self._take_stock()
                continue
            progress("bounding boxes", self.bounded)
            if self.work >= self.next_trial:
                self._try_whole(self._open_bounds())
            elif not self.waiting or len(self.hard) >= JOBS_IN_A_ROUND:
                self._settle()
            else:
                self._halve()

    def _preorder(self) -> Iterator[tuple[Node, int | Settlement]]:
        """Each node that the proof needs, with its entry there."""
        pending = [self.root]
        while pending:
            node = pending.pop()
            if self._excess(node) < 0:
                yield node, tuple((guess,) for guess in self._guesses(node).values())
            elif node.children:
                yield node, self.floats.free[node.axis]
                pending += reversed(node.children)
            else:
                yield (
                    node,
                    tuple(map(node.leaf.__getitem__, self._ways())) if node.leaf else "cells",
                )

    def doubt(self) -> bool:
        """Check exactly the boxes that floats closed, and reopen those that fail, if any."""
        failures = self.question.failures()
        ways, self.hard = [failures[way] for way in self._ways()], []
        step = Split((), self.floats.bounding)
        for node, entry in self._preorder():
            if isinstance(entry, tuple) and self._excess(node) < 0:
                try:
                    step.settle(self.question.block, ways, [(self._box(node), entry)])
                except InvalidCertificate:
                    self.hard.append(node)
        for node in self.hard:
            node.doubted, node.children = True, ()
        return bool(self.hard)

    def step(self, levels: Sequence[Rational]) -> Split:
        """The proof for these levels, which the tree must have reached."""
        self._aim(levels)
        tree = tuple(entry for _, entry in self._preorder())
        return Split(tree, self.floats.bounding, tuple(self.whole.items()))
