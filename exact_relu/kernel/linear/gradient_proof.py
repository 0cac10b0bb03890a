"""The rule that a measure of the gradients stays below a level, almost everywhere in a domain."""

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box
from exact_relu.kernel.document import Record
from exact_relu.kernel.errors import require
from exact_relu.kernel.judgement import Constraints
from exact_relu.kernel.linear.constraints import NO_INTERIOR, has_room
from exact_relu.kernel.linear.folded_slopes import extreme_slopes
from exact_relu.kernel.linear.folding import Stretch, foldings
from exact_relu.kernel.linear.steepness import Hint, Measure, steeper
from exact_relu.kernel.numbers import Point, Rational


class GradientProof(Record, kw_only=True):
    """Without `cases` or `stretches`, the kernel walks the cells."""

    cases: tuple[Hint, ...] | None = None
    """A tree in preorder: an input or a neuron, and then its two cases; or a leaf."""
    flat: bool = False
    exact: bool = False
    """These two say how the ranges of the neurons are found, as in `Bounding`."""
    inside: Point = ()
    """For cases under constraints, a point which shows that they leave an interior."""
    stretches: tuple[Stretch, ...] = ()
    """For a network of one input that folds. A measure is greatest at an extreme slope."""

    def establish(
        self, block: Block, box: Box, where: Constraints, measure: Measure, level: Rational
    ) -> None:
        if self.stretches:
            slopes = extreme_slopes(foldings(block, box, self.stretches))
            require(all(measure.of([s]) <= level for s, _, _ in slopes), "a piece is too steep")
            return
        if self.cases is None:
            too_steep = steeper(block, box, where, measure, level)
            require(next(too_steep, None) is None, "a cell's gradient is beyond the claim")
            return
        from exact_relu.kernel.linear.dual import graph_of
        from exact_relu.kernel.linear.gradient_cases import Gradients

        require(not where or has_room(block, box, where, self.inside), NO_INTERIOR)
        gradients = Gradients(graph_of(block, self.flat), box, where, measure, self.exact)
        gradients.check(self.cases, level)
