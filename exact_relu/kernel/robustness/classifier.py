"""The class that a network gives an input.

It is the index of the greatest score, and of several that tie, the first. The scores are the
outputs, and a single output y stands for the two scores (threshold, y).

Where the outputs hold a head's label, or are all its probabilities, the logits are the scores:
inexact/logits.py shows that the head keeps their order. A run keeps it only between logits that are
more than a margin apart. So a rival within the margin may win, and one that leads by more does.
"""

from dataclasses import dataclass

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box
from exact_relu.kernel.inexact.logits import LABEL, classifier_of, head_of
from exact_relu.kernel.inexact.nodes import Function
from exact_relu.kernel.linear.failures import Inequality
from exact_relu.kernel.linear.property import Unsafe
from exact_relu.kernel.numbers import ZERO, Point, Rational
from exact_relu.kernel.polynomial import constant, variables


@dataclass(frozen=True)
class Classifier:
    """The scores are the outputs of `block`, after the score `first` if there is only one."""

    block: Block
    labels: tuple[int, ...]
    """What the model calls each class."""
    first: Rational = ZERO
    margin: Rational | None = None
    gives_label: bool = False

    @staticmethod
    def of(network: Block, threshold: Rational) -> "Classifier":
        indices = tuple(range(max(2, network.outputs)))
        if head := classifier_of(network):
            roles, count = head.roles[network.inputs :], head.logits.outputs
            if head.label and LABEL in roles and count > 1:
                labels = tuple(head.label.labels.stored.tolist())
                return Classifier(head.logits, labels, ZERO, head.margin, True)
            curve, *_ = head_of(network).values()
            at_zero = isinstance(curve, Function) and threshold == Rational(curve.stretch[1])
            if roles == list(range(1, count + 1)) and (count > 1 or at_zero):
                return Classifier(head.logits, indices, ZERO, head.margin)
        return Classifier(network, indices, threshold)

    def scores_at(self, point: Point) -> Box:
        """An interval for each class."""
        outputs = self.block.enclosure(point)
        return outputs if outputs[1:] else ((self.first, self.first), *outputs)

    def possible(self, point: Point) -> list[int]:
        """The classes that the intervals leave open at the point. If they are exact, it is one."""
        scores = self.scores_at(point)
        best = max((lo, -index) for index, (lo, _) in enumerate(scores))
        if self.margin is not None:
            return [index for index, (_, hi) in enumerate(scores) if hi + self.margin >= best[0]]
        return [index for index, (_, hi) in enumerate(scores) if (hi, -index) >= best]

    def leaving(self, own: int, box: Box) -> Unsafe:
        """The inputs of the box at which another class may beat this one."""
        y = list(variables("y", self.block.outputs))
        y = y if y[1:] else [constant(self.first), *y]
        ways = (
            Inequality(rival - y[own] + (self.margin or ZERO), self.margin is None and index > own)
            for index, rival in enumerate(y)
            if index != own
        )
        return Unsafe(box, tuple((way,) for way in ways))
