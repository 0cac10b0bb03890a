"""Rule `split`: linear conditions hold on a box.

Theorem. A linear condition fails where some linear inequalities all hold. Halve the box again and
again. If every such failure is excluded on every part, the conditions hold. A part is settled by
its cells or its pieces (by_cells.py), or by cases and multipliers (dual.py).
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, Literal, TypeAlias

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import in_chunks
from exact_relu.kernel.errors import require
from exact_relu.kernel.judgement import Judgement, Premises, Step
from exact_relu.kernel.limits import MAX_HALVINGS
from exact_relu.kernel.linear.failures import Bounding, Cases, Failure, failures
from exact_relu.kernel.numbers import Index
from exact_relu.kernel.trees import replay

Settlement: TypeAlias = Literal["cells", "pieces"] | tuple[Cases, ...]
"""A part is settled by its cells, by its pieces, or by a tree of cases for each failure."""

PARTS_IN_A_TASK = 128


def halves(box: Box, axis: int) -> tuple[Box, Box]:
    (lo, hi), before, after = box[axis], box[:axis], box[axis + 1 :]
    middle = (lo + hi) / 2
    return (*before, (lo, middle), *after), (*before, (middle, hi), *after)


def _halved(hint: object, part: tuple[Box, int]) -> list[tuple[Box, int]] | None:
    if not isinstance(hint, int):
        return None
    box, depth = part
    require(0 <= hint < len(box), f"there is no input {hint} to halve")
    require(depth < MAX_HALVINGS, f"a box is halved over {MAX_HALVINGS} times")
    return [(half, depth + 1) for half in halves(box, hint)]


def parts_of(tree: Sequence[object], box: Box) -> list[tuple[Box, Any]]:
    """Each leaf's box, with its settlement."""
    return [(part, hint) for hint, (part, _) in replay(tree, (box, 0), _halved)]


class Split(Step, tag="split"):
    tree: tuple[Index | Settlement, ...]
    """In preorder: an input, then the lower and the upper half of its range; or a leaf."""
    bounding: Bounding = Bounding()
    whole: tuple[tuple[Index, Cases], ...] = ()
    """Failures that are excluded on the whole box, and that the tree leaves out."""

    def prove(self, goal: Judgement, premise: Premises) -> None:
        self.exclude(goal.block, goal.domain.bounds(), failures(goal))

    def exclude(self, block: Block, box: Box, ways: Sequence[Failure]) -> None:
        """Raise `InvalidCertificate` unless none of the failures happens in the box."""
        whole = dict(self.whole)
        require(len(whole) == len(self.whole), "a failure is excluded twice")
        require(all(0 <= index < len(ways) for index in whole), "there is no such failure")
        if whole:
            self.settle(block, [ways[index] for index in whole], [(box, tuple(whole.values()))])
        others = [way for index, way in enumerate(ways) if index not in whole]
        task = partial(Split((), self.bounding).settle, block, others)
        list(in_chunks(task, parts_of(self.tree, box), PARTS_IN_A_TASK, "checking boxes"))

    def settle(self, block: Block, ways: Sequence[Failure], parts: Sequence[tuple]) -> None:
        """Exclude the failures on each box by its settlement. Only what is used is loaded."""
        by_cases = []
        for box, hint in parts:
            if isinstance(hint, str):
                from exact_relu.kernel.linear.by_cells import exclude_on_cells, exclude_on_pieces

                (exclude_on_cells if hint == "cells" else exclude_on_pieces)(block, box, ways)
            else:
                require(len(hint) == len(ways), "a part needs cases for each failure")
                by_cases.append((box, list(zip(ways, hint, strict=True))))
        if by_cases and ways:
            from exact_relu.kernel.linear.dual import exclude

            exclude(block, self.bounding, by_cases)
