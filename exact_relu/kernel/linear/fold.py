"""Rule `fold`: linear conditions on the outputs hold on an interval.

Theorem. A failure does not happen if its first row is nowhere large enough. The greatest value of
that row is exact on each stretch of the folded network (folding.py).
"""

from exact_relu.kernel.affine import Row
from exact_relu.kernel.errors import require
from exact_relu.kernel.judgement import Judgement, Premises, Step
from exact_relu.kernel.linear.failures import Failure, failures
from exact_relu.kernel.linear.folding import Stretch, foldings


def on_outputs(failure: Failure, inputs: int) -> Row | None:
    """The failure's first row, if it has one and that mentions no input."""
    if not failure.strict or any(column < inputs for column, _ in failure.rows.rows[0]):
        return None
    return tuple((column - inputs, weight) for column, weight in failure.rows.rows[0])


class Fold(Step, tag="fold"):
    stretches: tuple[Stretch, ...]

    def prove(self, goal: Judgement, premise: Premises) -> None:
        for folding in foldings(goal.block, goal.domain.bounds(), self.stretches):
            for failure in failures(goal):
                row = on_outputs(failure, goal.block.inputs)
                require(row is not None, "a condition is not about the outputs alone")
                peak = (
                    folding.greatest(len(folding.layers) - 1, row or ())[0] + failure.rows.bias[0]
                )
                require(peak <= 0 if failure.strict[0] else peak < 0, "a piece has a failure")
