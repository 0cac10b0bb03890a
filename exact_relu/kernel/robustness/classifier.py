"""The class that a network gives an input.

It is the index of the greatest output, and of several that tie, the first. A single output y
stands for the two outputs (threshold, y), so its class is 1 just where y > threshold.
"""

from dataclasses import dataclass
from functools import cached_property

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box
from exact_relu.kernel.linear.failures import Inequality
from exact_relu.kernel.linear.property import Unsafe
from exact_relu.kernel.numbers import Point, Rational
from exact_relu.kernel.polynomial import Polynomial, variables


@dataclass(frozen=True)
class Classifier:
    network: Block
    threshold: Rational

    @cached_property
    def scores(self) -> Block:
        return self.network

    @property
    def classes(self) -> range:
        return range(max(2, self.scores.outputs))

    def scores_at(self, point: Point) -> Box:
        """An interval for each class."""
        outputs = self.scores.enclosure(point)
        return outputs if outputs[1:] else ((self.threshold, self.threshold), *outputs)

    def possible(self, point: Point) -> list[int]:
        """The classes that the intervals leave open at the point. If they are exact, it is one."""
        scores = self.scores_at(point)
        best = max((lo, -index) for index, (lo, _) in enumerate(scores))
        return [index for index, (_, hi) in enumerate(scores) if (hi, -index) >= best]

    def leaving(self, own: int, box: Box) -> Unsafe:
        """The inputs of the box at which another class beats this one."""
        y = list(variables("y", self.scores.outputs))
        y = y if y[1:] else [Polynomial({(): self.threshold}), *y]
        rivals = (rival for rival in self.classes if rival != own)
        return Unsafe(box, tuple((Inequality(y[k] - y[own], strict=k > own),) for k in rivals))
