"""The `split` rule of format 1, whose multipliers were for forward bounds.

The old boxes are kept, and each leaf that had cases is solved again.
"""

from collections.abc import Sequence
from functools import partial
from typing import Literal, TypeAlias

from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import in_chunks
from exact_relu.kernel.errors import InvalidCertificate, require
from exact_relu.kernel.judgement import Judgement
from exact_relu.kernel.linear.failures import Bounding, Cases, failures
from exact_relu.kernel.linear.split import Split, parts_of
from exact_relu.kernel.numbers import Index, Rational
from exact_relu.search.linear.case_trees import find_cases
from exact_relu.search.linear.floats import FloatProblem
from exact_relu.search.linear.question import Question
from exact_relu.search.linear.split import Search
from exact_relu.upgrade.proofs import OldStep

OldCases: TypeAlias = tuple[Index | tuple[tuple[Index, Rational], ...], ...]
BOXES_IN_A_TASK = 32


class OldSplit(OldStep, tag="split"):
    tree: tuple[Index | Literal["cells", "pieces"] | tuple[OldCases, ...], ...]
    twins: tuple[tuple[Index, Index], ...] = ()
    whole: tuple[tuple[Index, OldCases], ...] = ()

    def upgraded(self, goal: Judgement) -> Split:
        box, question = goal.domain.bounds(), Question(goal.block, failures(goal))
        whole = [way for way, _ in self.whole]
        require(all(way < len(question.ways) for way in whole), "there is no such failure")
        others = [way for way in range(len(question.ways)) if way not in whole]
        boxes = [part for part, hint in parts_of(self.tree, box) if isinstance(hint, tuple)]
        if not boxes and not whole:
            return Split(tuple(hint for hint in self.tree if not isinstance(hint, tuple)))
        tree = Search(question, box).plant()
        problem = None if tree is None else tree.floats
        [on_whole] = _solved(question, problem, whole, [box])
        task = partial(_solved, question, problem, others)
        chunks = in_chunks(task, boxes, BOXES_IN_A_TASK, "upgrading boxes")
        solved = iter([cases for chunk in chunks for cases in chunk])
        return Split(
            tuple(next(solved) if isinstance(hint, tuple) else hint for hint in self.tree),
            Bounding(exact=True) if problem is None else problem.bounding,
            tuple(zip(whole, on_whole, strict=True)),
        )


def _solved(
    question: Question, problem: FloatProblem | None, ways: list[int], boxes: Sequence[Box]
) -> list[tuple[Cases, ...]]:
    solved = []
    for box in boxes:
        cases = find_cases(question, problem, box, dict.fromkeys(ways, ()))
        if cases is None:
            raise InvalidCertificate("a condition fails at a point of the box")
        solved.append(cases)
    return solved
