"""A search for constructed networks, which tend to have few cells and bounds that are attained.

An identity between two of them holds on every cell with nothing to spare. Cases on neurons may then
take thousands of times as long as a walk over the cells, though elsewhere the walk is the slower.
"""

from collections.abc import Iterator
from contextlib import suppress
from time import process_time

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box, free_inputs
from exact_relu.kernel.budget import checkpoint, time_limit
from exact_relu.kernel.errors import OutOfBudget
from exact_relu.kernel.linear.by_cells import cells_on
from exact_relu.kernel.linear.cells import Cell
from exact_relu.kernel.linear.split import Split
from exact_relu.kernel.numbers import bit_size
from exact_relu.search.linear.exact_leaves import MAX_CELL_INPUTS
from exact_relu.search.linear.split import Search

MAX_WALKED_INPUTS = 9
SHORT_WEIGHT = 16
"""In bits. A trained weight is longer."""
FIRST_TURN = 0.4
"""In seconds. The walk's turns are longer, as it keeps what it has done."""
WALK_SHARE = 3


def suits_a_walk(block: Block, box: Box) -> bool:
    """Whether a walk may pay, and the usual search would not make one."""
    if not MAX_CELL_INPUTS < len(free_inputs(box)) <= MAX_WALKED_INPUTS:
        return False
    weights = [weight for layer in block.layers for row in layer.rows for _, weight in row]
    return 2 * sum(bit_size(weight) <= SHORT_WEIGHT for weight in weights) > len(weights)


class Walking(Search):
    """The usual search, in ever longer turns with a walk if that suits the network."""

    def run(self, careful: bool) -> Split | None:
        question, seconds = self.question, FIRST_TURN
        if suits_a_walk(question.block, self.box):
            question.begin(self.box)
            with suppress(OutOfBudget):  # A cell may have too many vertices.
                cells = cells_on(question.block, self.box)
                while not self._walk(cells, WALK_SHARE * seconds):
                    with suppress(OutOfBudget), time_limit(seconds):
                        return super().run(careful)
                    seconds *= 4
                return None if question.counterexample else Split(("cells",))
            checkpoint()
        return super().run(careful)

    def _walk(self, cells: Iterator[Cell], seconds: float) -> bool:
        """Go on for so long, and say whether that settled the question."""
        end = process_time() + seconds
        while self.question.counterexample is None and (cell := next(cells, None)):
            self.question.examine([cell])
            if process_time() > end:
                return False
        return True
