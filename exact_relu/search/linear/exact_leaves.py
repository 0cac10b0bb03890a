"""Settling in exact arithmetic the boxes that floats leave open."""

from collections.abc import Mapping, Sequence
from math import comb, inf
from typing import TYPE_CHECKING, Literal, NamedTuple

from exact_relu.kernel.box import Box
from exact_relu.kernel.linear.failures import Multipliers
from exact_relu.kernel.linear.split import Settlement
from exact_relu.kernel.numbers import Point
from exact_relu.search.linear.question import Question

if TYPE_CHECKING:
    from exact_relu.search.linear.floats import FloatProblem

MAX_CELL_INPUTS = 3
"""With more free inputs, linear programs cost less than vertices."""
FEW_CELLS = 24
FEW_NEURONS = 16


def is_small(inputs: int, unsettled: int, stalls: int = 0) -> bool:
    """Whether a box that so many neurons may cross is better not halved again.

    Each halving in a row that settled no neuron has doubled the work, and raises what is small.
    The first of them are forgiven, as a large box is crossed by every neuron.
    """
    wasted = max(0, stalls - min(2 * inputs, unsettled // 3))
    if inputs > MAX_CELL_INPUTS:
        return unsettled <= max(inputs, min(2 * inputs, FEW_NEURONS)) + 4 * wasted
    return sum(comb(unsettled, i) >> i for i in range(inputs + 1)) <= FEW_CELLS << wasted


class Job(NamedTuple):
    box: Box
    method: Literal["cells", "pieces", "cases"]
    guesses: Mapping[int, Multipliers]
    """For cases: the failures to exclude, each with multipliers that may be enough."""
    limit: float = inf
    """How many cases a failure may take before the job is given up."""


def settle(
    question: Question, problem: "FloatProblem | None", jobs: Sequence[Job]
) -> tuple[list[Settlement | None], list[Point]]:
    """How each box is settled, once the points are offered to the question too.

    With no `problem`, cases are found for ranges in rationals.
    """
    question, settled = question.fork(), list[Settlement | None]()
    for job in jobs:
        if question.counterexample is not None:
            settled.append(None)
        elif job.method == "cases":
            from exact_relu.search.linear.case_trees import find_cases

            settled.append(find_cases(question, problem, job.box, job.guesses, job.limit))
        else:
            from exact_relu.kernel.linear.by_cells import cells_on, peaks

            if job.method == "cells":
                question.examine(cells_on(question.block, job.box))
            else:
                for point, _ in peaks(question.block, job.box, question.ways):
                    question.offer(point)
            settled.append(job.method)
    return settled, question.findings()
