"""Settling in exact arithmetic the boxes that floats leave open."""

from collections.abc import Sequence
from math import comb, inf
from typing import TYPE_CHECKING, Literal, NamedTuple

from exact_relu.kernel.box import Box
from exact_relu.kernel.errors import InvalidCertificate
from exact_relu.kernel.numbers import ONE, Point
from exact_relu.kernel.rules.split import Cases, Leaf, Parts
from exact_relu.kernel.star import Multipliers
from exact_relu.prove.branching.question import Question

if TYPE_CHECKING:
    from exact_relu.prove.branching.floats import FloatCircuit

MAX_CELL_INPUTS = 5
"""With more free inputs, linear programs cost less than vertices."""
FEW_CELLS = 24
TRIAL_CASES = 40


def has_few_cells(inputs: int, unsettled: int, stalls: int = 0) -> bool:
    """Whether a box that so many neurons may cross is better not halved again.

    Each halving in a row that settled no neuron has doubled the work, and doubles what is few.
    The first of them are forgiven, as a large box is crossed by every neuron.
    """
    cells = sum(comb(unsettled, i) >> i for i in range(min(inputs, unsettled, 9) + 1))
    return cells <= FEW_CELLS << max(0, stalls - min(2 * inputs, unsettled // 3))


class Job(NamedTuple):
    box: Box
    method: Literal["cells", "cases", "trial"]
    """A trial is a search for cases that gives up early."""
    guesses: Sequence[Multipliers] = ()


def _cases(
    question: Question, parts: Parts, floats: "FloatCircuit | None", job: Job
) -> Leaf | None:
    star, leaf = parts.star(job.box), list[Cases]()
    for way, failure in enumerate(question.failures()):
        single_rows = [((row, ONE),) for row in range(len(failure.strict))]
        guesses = (*job.guesses[way : way + 1], *single_rows)
        cases: Cases | None = next(((g,) for g in guesses if star.excludes(failure, g)), None)
        if cases is None:
            from exact_relu.prove.branching.cases import find_cases

            limit = TRIAL_CASES if job.method == "trial" else inf
            if (cases := find_cases(question, way, star, job.box, floats, limit)) is None:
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
        else:
            leaves.append(_cases(question, parts, floats, job))
    return leaves, question.findings()


def accepted(parts: Parts, part: tuple[Box, Leaf]) -> bool:
    try:
        parts.check([part])
    except InvalidCertificate:
        return False
    return True
