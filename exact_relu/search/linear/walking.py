"""A search for constructed networks, which tend to have few cells and bounds that are attained.

An identity between two of them holds on every cell with nothing to spare. Cases on neurons may then
take thousands of times as long as a walk over the cells, though elsewhere the walk is the slower.
"""

from collections.abc import Iterator
from contextlib import suppress
from time import process_time

from exact_relu.kernel.box import free_inputs
from exact_relu.kernel.budget import checkpoint, time_limit
from exact_relu.kernel.errors import OutOfBudget
from exact_relu.kernel.linear.by_cells import cells_on
from exact_relu.kernel.linear.cells import Cell
from exact_relu.kernel.linear.split import Split
from exact_relu.kernel.numbers import bit_size
from exact_relu.search.linear.exact_leaves import MAX_CELL_INPUTS
from exact_relu.search.linear.split import Search

MAX_WALKED_INPUTS, MAX_WALKED_NEURONS = 10, 100
SHORT_WEIGHT = 16
"""In bits. A trained weight is longer."""
FIRST_WALK, FIRST_TURN = 1.0, 0.3
"""In seconds."""


class Walking(Search):
    """The usual search, in ever longer turns with a walk if that suits the network."""

    def is_constructed(self) -> bool:
        rows = (row for layer in self.question.block.layers for row in layer.rows)
        short = [bit_size(weight) <= SHORT_WEIGHT for row in rows for _, weight in row]
        return 2 * sum(short) > len(short)

    def suits_a_walk(self) -> bool:
        """With few inputs, the usual search comes to the cells by itself."""
        inputs = MAX_CELL_INPUTS < len(free_inputs(self.box)) <= MAX_WALKED_INPUTS
        return inputs and self.neurons <= MAX_WALKED_NEURONS and self.is_constructed()

    def run(self, careful: bool) -> Split | None:
        question, seconds = self.question, FIRST_TURN
        if self.suits_a_walk():
            question.begin(self.box)
            with suppress(OutOfBudget):  # A cell may have too many vertices.
                cells, walk = cells_on(question.block, self.box), FIRST_WALK * self.is_constructed()
                while not self._walk(cells, walk):
                    with suppress(OutOfBudget), time_limit(seconds):
                        return super().run(careful)
                    walk = seconds = 3 * seconds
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
