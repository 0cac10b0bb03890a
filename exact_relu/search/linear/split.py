"""Finding `split` steps: for a judgement, or for the greatest values of a network's outputs."""

import contextlib
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from exact_relu.kernel.blocks import Block, Layers
from exact_relu.kernel.box import Box, free_inputs
from exact_relu.kernel.budget import time_left, time_limit
from exact_relu.kernel.errors import InvalidCertificate, OutOfBudget
from exact_relu.kernel.judgement import Judgement
from exact_relu.kernel.linear.failures import Bounding, failures
from exact_relu.kernel.linear.split import Split
from exact_relu.kernel.numbers import Point, Rational, rational, round_up
from exact_relu.search.linear.exact_leaves import MAX_CELL_INPUTS, Job, is_small, settle
from exact_relu.search.linear.question import Climb, Question, in_input_type, lowered

if TYPE_CHECKING:
    from exact_relu.search.linear.tree import Tree

T = TypeVar("T")

MAX_FLOAT_DEPTH = 200
FEW_NEURONS = 8
SPARSE = 8
"""Weights for each neuron, up to which sweeping a line beats walking its cells."""
SEARCH_SHARE = 0.9
"""Of the time left. The rest is for proving what bounds can be had if the search fails."""


def _neurons(block: Block) -> int:
    """How many there are once equal ones are merged, or at most if that is not worth finding."""
    if isinstance(block, Layers) or block.parts:
        count = sum(layer.outputs for layer in block.layers[:-1])
        # A search on one line, or with few neurons, need not wait for NumPy.
        if count <= FEW_NEURONS or (block.inputs == 1 and not block.parts):
            return count
    from exact_relu.kernel.linear.dual import graph_of, neurons_of

    return sum(map(len, neurons_of(graph_of(block, False)).values()))


class Search:
    """The search for the answer to one question on one box."""

    def __init__(self, question: Question, box: Box) -> None:
        self.question, self.box = question, box
        self.tree: Tree | None = None
        self.neurons = _neurons(question.block)

    def run(self, careful: bool) -> Split | None:
        """The step, or None if the question has a counterexample.

        Unless it is `careful`, the search trusts floats, and the kernel may refuse the step.
        """
        question = self.question
        question.begin(self.box)
        if question.counterexample is not None:
            return None
        self.tree = tree = self.plant()
        if tree is None:
            job = self._whole()
            [leaf], points = settle(question, None, [job])
            for point in points:
                question.offer(point)
            return (
                None
                if leaf is None or question.counterexample
                else Split((leaf,), Bounding(exact=job.method == "cases"))
            )
        tree.grow()
        while careful and question.counterexample is None and tree.doubt():
            tree.grow()
        return None if question.counterexample else tree.step(question.levels())

    def _whole(self) -> Job:
        """How to settle the box if it is not to be halved."""
        block, ways = self.question.block, self.question.ways
        if not (ways and self.neurons) or len(free_inputs(self.box)) > MAX_CELL_INPUTS:
            return Job(self.box, "cases", dict.fromkeys(range(len(ways)), ()))
        on_a_line = block.inputs == 1 and all(len(way.strict) == 1 for way in ways)
        sparse = block.nonzeros <= SPARSE * sum(layer.outputs for layer in block.layers)
        return Job(self.box, "pieces" if on_a_line and sparse else "cells", {})

    def plant(self) -> "Tree | None":
        """A tree, unless floats would not help."""
        block, inputs = self.question.block, len(free_inputs(self.box))
        if (
            not self.question.ways
            or is_small(min(inputs, MAX_CELL_INPUTS), self.neurons)
            or block.depth > MAX_FLOAT_DEPTH
            or (self.question.wants_extremes() and self._whole().method == "pieces")
        ):
            return None
        from exact_relu.search.linear.tree import Tree

        try:
            return Tree(self.question, self.box)
        except OverflowError:
            return None


def confidently(attempt: Callable[[bool], T]) -> T:
    """`attempt(careful)`: trusting floats, and once more with care if the kernel objects."""
    try:
        return attempt(False)
    except InvalidCertificate:
        return attempt(True)


def find_split(goal: Judgement, careful: bool = True) -> Split | Point:
    """A step that proves a judgement of linear conditions, or an input at which it is false."""
    if not goal.block.is_exact:
        from exact_relu.search.inexact.tree import find_inexact_split

        return find_inexact_split(goal)
    question = Question(goal.block, failures(goal))
    if step := Search(question, box := goal.domain.bounds()).run(careful):
        return step
    [point] = question.findings()
    if (typed := in_input_type(goal.block, box, point)) != point:
        question.offer(typed)
    return question.findings()[0]


def climb(
    question: Climb,
    box: Box,
    conclude: Callable[[Split | None], T],
    give_up: Callable[[dict[int, Rational]], T],
    search: type[Search] = Search,
) -> T:
    """Search, and conclude from the step, or from None if the bound is beaten.

    If the time runs out, give up with the best bounds on the groups that the kernel accepts.
    """
    searches = []

    def attempt(careful: bool) -> T:
        searches.append(search(question, box))
        return conclude(searches[-1].run(careful))

    try:
        with time_limit(time_left() * SEARCH_SHARE):
            return confidently(attempt)
    except OutOfBudget:
        tree = searches[-1].tree
        return give_up({} if tree is None else _ceilings(question, box, tree))


def _ceilings(question: Climb, box: Box, tree: "Tree") -> dict[int, Rational]:
    """Prove the bounds of ever larger trees, for as long as there is time."""
    proved: dict[int, Rational] = {}
    with contextlib.suppress(OutOfBudget, InvalidCertificate):
        for bounds in tree.history:
            levels = {group: question.level(group) for group in question.groups}
            for group, value in zip(question.groups, map(rational, bounds.tolist()), strict=True):
                levels[group] = max(levels[group], round_up(value + abs(value) / 2**20, 20))
            each = [levels[group] for group in question.groups]
            tree.step(each).exclude(
                question.block, box, lowered(question.ways, each, question.block.inputs)
            )
            proved = levels
    return proved
