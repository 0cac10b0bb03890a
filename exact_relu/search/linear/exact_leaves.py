"""Settling in exact arithmetic the boxes that floats leave open."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import comb, inf
from typing import TYPE_CHECKING, Literal, NamedTuple

from exact_relu.kernel.box import Box
from exact_relu.kernel.errors import InvalidCertificate
from exact_relu.kernel.linear.split import Cases, Leaf, Parts
from exact_relu.kernel.linear.star import Multipliers
from exact_relu.kernel.numbers import ONE, Point
from exact_relu.search.linear.question import Question

if TYPE_CHECKING:
    from exact_relu.search.linear.floats import FloatCircuit

MAX_CELL_INPUTS = 3
"""With more free inputs, linear programs cost less than vertices."""
FEW_CELLS = 24
NEURONS_BY_INPUT = 5


def is_small(inputs: int, unsettled: int, stalls: int = 0) -> bool:
    """Whether a box that so many neurons may cross is better not halved again.

    Each halving in a row that settled no neuron has doubled the work, and raises what is small.
    The first of them are forgiven, as a large box is crossed by every neuron.
    """
    wasted = max(0, stalls - min(2 * inputs, unsettled // 3))
    if inputs > MAX_CELL_INPUTS:
        return unsettled <= NEURONS_BY_INPUT * inputs + 4 * wasted
    return sum(comb(unsettled, i) >> i for i in range(inputs + 1)) <= FEW_CELLS << wasted


class Job(NamedTuple):
    box: Box
    method: Literal["cells", "pieces", "cases"]
    guesses: Mapping[int, Multipliers]
    """For cases: the failures to exclude, each with multipliers that may be enough."""
    limit: float = inf
    """How many cases a failure may take before the job is given up."""


def _cases(
    question: Question, parts: Parts, floats: "FloatCircuit | None", job: Job
) -> Leaf | None:
    star, failures, leaf = parts.star(job.box), question.failures(), list[Cases]()
    for way, guess in job.guesses.items():
        guesses = [guess, *(((row, ONE),) for row in range(len(failures[way].strict)))]
        cases: Cases | None = next(((g,) for g in guesses if star.excludes(failures[way], g)), None)
        if cases is None:
            from exact_relu.search.linear.cases import find_cases

            if (cases := find_cases(question, way, star, job.box, floats, job.limit)) is None:
                return None
        leaf.append(cases)
    return tuple(leaf)


def settle(
    question: Question, parts: Parts, floats: "FloatCircuit | None", jobs: Sequence[Job]
) -> tuple[list[Leaf | None], list[Point]]:
    """Each box's leaf, which holds once the points are offered to the question too."""
    question, leaves = question.fork(), list[Leaf | None]()
    for job in jobs:
        if question.counterexample is not None:
            leaves.append(None)
        elif job.method == "cells":
            question.examine(parts.cells(job.box))
            leaves.append("cells")
        elif job.method == "pieces":
            for point, _ in replace(parts, failures=question.ways).peaks(job.box):
                question.offer(point)
            leaves.append("pieces")
        else:
            leaves.append(_cases(question, parts, floats, job))
    return leaves, question.findings()


def accepted(parts: Parts, part: tuple[Box, Leaf]) -> bool:
    try:
        parts.check([part])
    except InvalidCertificate:
        return False
    return True
