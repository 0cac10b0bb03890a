"""Branch and bound for the steepest gradient: the cases with the greatest bounds go first."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count

import numpy as np

from exact_relu.kernel.budget import in_chunks, progress
from exact_relu.kernel.errors import OutOfBudget
from exact_relu.kernel.graph.tensor import approximately
from exact_relu.kernel.limits import MAX_HALVINGS
from exact_relu.kernel.linear.dual import centres_and_radii
from exact_relu.kernel.linear.gradient_cases import Case, Gradients
from exact_relu.kernel.linear.steepness import Hint
from exact_relu.kernel.numbers import Rational
from exact_relu.search.linear.gradient_bounds import Finding, examine, sizes_at, steep_near
from exact_relu.search.linear.steep import Record
from exact_relu.search.samples import generic_shares

ROUNDS, SAMPLES, SURVIVORS = 12, 512, 32
SAMPLE_ENTRIES = 2**20
FEW_INPUTS = 8
"""With more free inputs, halving one of them settles too few neurons."""
OPEN_FOR_EACH_INPUT = 3
"""With no more open neurons than this, taking their sides beats halving."""
FLOAT_HALVINGS = 64
"""After so many, floats cannot tell the ends of a range apart."""
CASES_IN_A_TASK, TASKS_IN_A_ROUND = 256, 8


@dataclass(slots=True, eq=False)
class Node:
    finding: Finding
    fewest: int
    stalls: int = 0
    """How many halvings ago an ancestor first had only `fewest` open neurons."""
    hint: int = 0
    children: tuple["Node", ...] = ()


class GradientTree:
    def __init__(self, engine: Gradients, record: Record) -> None:
        self.engine, self.record = engine, record
        self.waiting: list[tuple[float | Rational, int, Node, Case]] = []
        self.numbers, self.size = count(), 0
        self.history: list[float | Rational] = []
        """Bounds on the gradients' measure on the whole box, each for a larger tree."""

    def _sample(self) -> None:
        """Guess at the steepest place, from samples that close in on the best."""
        engine, random = self.engine, np.random.default_rng(0)
        centre, radius = map(approximately, centres_and_radii([engine.whole.box]))
        copies = max(1, min(SAMPLES, SAMPLE_ENTRIES // engine.graph.traffic) // SURVIVORS)
        best = np.zeros((SURVIVORS, len(engine.free)))
        outputs = np.arange(SURVIVORS) * engine.graph.outputs // SURVIVORS
        for level in range(ROUNDS):
            moved = np.repeat(best, copies, axis=0)
            moved += random.uniform(-1, 1, moved.shape) * 1.5 * 0.7**level
            places = np.concatenate([best, moved.clip(-1, 1)])
            outputs = np.concatenate([outputs, np.repeat(outputs, copies)])
            points = np.tile(centre, (len(places), 1))
            points[:, engine.free] += places * (1 - 2**-20) * radius[:, engine.free]
            slopes = sizes_at(engine, points, outputs)
            # One survivor for each slope keeps them from all crowding into one cell.
            distinct = len(slopes) - 1 - np.unique(slopes[::-1], return_index=True)[1][::-1]
            chosen = np.resize(distinct, SURVIVORS)
            best, outputs = places[chosen], outputs[chosen]
        place = (best[0] * (1 - 2**-20)).tolist()
        self.record.guess(steep_near(engine, engine.whole, place, outputs[0]))

    def _examined(self, cases: list[Case]) -> list[Node]:
        record, nodes = self.record, []
        task = partial(examine, self.engine, record.target, record.size)
        size = min(CASES_IN_A_TASK, self.engine.batch)
        for findings, guess, cells in list(in_chunks(task, cases, size)):
            if guess is not None:
                record.guess(guess)
            if cells:
                record.learn(max(cells))
            nodes += [Node(finding, finding.unsettled) for finding in findings]
        for node, case in zip(nodes, cases, strict=True):
            if not node.finding.empty and node.finding.bound > record.target:
                heapq.heappush(self.waiting, (-node.finding.bound, next(self.numbers), node, case))
        self.size += len(cases)
        return nodes

    def _hint(self, node: Node, case: Case) -> int:
        """An input while that settles neurons, and then a neuron."""
        inputs = len(self.engine.free)
        # As in `is_small`, each halving in a row that settled nothing raises what is few.
        wasted = max(0, node.stalls - min(2 * inputs, node.fewest // 3))
        few = node.fewest <= OPEN_FOR_EACH_INPUT * inputs + 4 * wasted
        by_sides = few or case.sides != self.engine.whole.sides or inputs > FEW_INPUTS
        if node.finding.neuron >= 0 and (by_sides or self.engine.exact):
            return self.engine.graph.inputs + node.finding.neuron
        if case.halvings >= min(MAX_HALVINGS, FLOAT_HALVINGS * inputs):
            raise OutOfBudget("floats cannot bound the slope near some point")
        return node.finding.axis

    def _is_open(self) -> bool:
        return bool(self.waiting) and -self.waiting[0][0] > self.record.target

    def _divide(self) -> None:
        most = min(CASES_IN_A_TASK, self.engine.batch) * TASKS_IN_A_ROUND
        parents, cases = list[Node](), list[Case]()
        while self._is_open() and len(cases) < min(most, 64 + self.size // 4):
            _, _, node, case = heapq.heappop(self.waiting)
            node.hint = self._hint(node, case)
            parents.append(node)
            cases += self.engine.branch(node.hint, case) or []
        children = self._examined(cases)
        for parent, *pair in zip(parents, children[::2], children[1::2], strict=True):
            parent.children = tuple(pair)
            for child in pair:
                if child.fewest >= parent.fewest:
                    child.fewest, child.stalls = parent.fewest, parent.stalls + 1

    def grow(self) -> Iterator[int]:
        """Close every case or refute the record's bound. Gives the size each time it doubles."""
        if self.engine.exact:
            place = [2 * share - 1 for share in generic_shares(len(self.engine.free))]
            self.record.guess(steep_near(self.engine, self.engine.whole, place, 0))
        else:
            self._sample()
        if self.record.refutes:
            return
        [self.root] = self._examined([self.engine.whole])
        doubled = 0
        while self._is_open() and not self.record.refutes:
            if self.size >= 2 * doubled:
                self.history.append(-self.waiting[0][0])
                yield (doubled := self.size)
            progress("bounding cases", self.size)
            self._divide()

    def hints(self, level: Rational | float) -> Iterator[Hint]:
        """The proof of a bound that the tree has reached."""
        pending = [self.root]
        while pending:
            node = pending.pop()
            if node.finding.bound <= level:
                yield "bound"
            else:
                yield node.finding.empty or node.hint
                pending += reversed(node.children)
