"""Lipschitz constants on a box.

Theorem. A continuous function that is affine on finitely many cells of a convex set has as its
Lipschitz constant the greatest dual norm of its gradients on the cells with interior. For a segment
is a union of segments that each lie in one closed cell, and there Hölder's inequality applies.
"""

from typing import ClassVar, Literal

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box, contains, require_box
from exact_relu.kernel.claim import Claim, NoWitness
from exact_relu.kernel.document import Record
from exact_relu.kernel.errors import require
from exact_relu.kernel.linear.steepness import DUAL, Hint, Norm, squared_norm, steeper
from exact_relu.kernel.numbers import ZERO, Point, Rational


def squared_slope(network: Block, box: Box, norm: Norm, first: Point, second: Point) -> Rational:
    """The square of the greatest change of an output over the distance. Zero for one point."""
    require(contains(box, first) and contains(box, second), "a point is outside the domain")
    distance = squared_norm([a - b for a, b in zip(first, second, strict=True)], norm)
    changes = [a - b for a, b in zip(network(first), network(second), strict=True)]
    return squared_norm(changes, "inf") / distance if distance else ZERO


class LipschitzWitness(Record):
    """Two points that show `lower`. Without `cases`, the kernel walks the cells for `upper`."""

    points: tuple[Point, Point]
    cases: tuple[Hint, ...] | None = None
    """A tree in preorder: an input or a neuron, and then its two cases; or a leaf."""
    flat: bool = False
    exact: bool = False
    """These two say how the ranges of the neurons are found, as in `Bounding`."""


class Lipschitz(Claim, tag="lipschitz"):
    """lower <= L <= upper, for the least L with |f(x) - f(y)| <= L |x - y| for each output f."""

    Witness: ClassVar[type[Record]] = LipschitzWitness

    network: Block
    domain: Box
    norm: Norm
    lower: Rational
    upper: Rational

    def verify(self, witness: LipschitzWitness) -> None:
        require_box(self.domain, self.network.inputs)
        require(0 <= self.lower <= self.upper, "the bounds are not 0 <= lower <= upper")
        shown = squared_slope(self.network, self.domain, self.norm, *witness.points)
        require(self.lower**2 <= shown, "the slope between the two points is below `lower`")
        if witness.cases is None:
            too_steep = steeper(self.network, self.domain, DUAL[self.norm], self.upper**2)
            require(next(too_steep, None) is None, "a cell is steeper than `upper`")
        else:
            from exact_relu.kernel.linear.dual import graph_of
            from exact_relu.kernel.linear.gradient_cases import Gradients

            graph = graph_of(self.network, witness.flat)
            gradients = Gradients(graph, self.domain, DUAL[self.norm], witness.exact)
            gradients.check(witness.cases, self.upper**2)


class LipschitzExceeded(Claim, tag="lipschitz_exceeded"):
    """Between these two points, some output changes by more than `bound` times their distance."""

    verdict: ClassVar[Literal["proved", "refuted"]] = "refuted"

    network: Block
    domain: Box
    norm: Norm
    bound: Rational
    counterexample: Point
    second_point: Point

    def square(self) -> Rational:
        points = self.counterexample, self.second_point
        return squared_slope(self.network, self.domain, self.norm, *points)

    def verify(self, witness: NoWitness) -> None:
        require_box(self.domain, self.network.inputs)
        require(self.bound >= 0, "the bound is negative")
        require(self.square() > self.bound**2, "the slope between the points is within the bound")
