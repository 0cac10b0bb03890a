"""Lipschitz constants on a box, or on what constraints leave of it.

Theorem. A continuous function that is affine on finitely many cells of a convex set has as its
Lipschitz constant the greatest dual norm of its gradients on the cells with interior. For a segment
is a union of segments that each lie in one closed cell, and there Hölder's inequality applies.
"""

from typing import ClassVar, Literal

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box, require_box, require_names
from exact_relu.kernel.claim import Claim, NoWitness
from exact_relu.kernel.document import Record
from exact_relu.kernel.errors import require
from exact_relu.kernel.judgement import Constraints
from exact_relu.kernel.linear.constraints import is_inside
from exact_relu.kernel.linear.gradient_proof import GradientProof
from exact_relu.kernel.linear.steepness import DUAL, Length, Norm, squared_norm
from exact_relu.kernel.numbers import ZERO, Point, Rational


def squared_slope(network: Block, norm: Norm, first: Point, second: Point) -> Rational:
    """The square of the greatest change of an output over the distance. Zero for one point."""
    distance = squared_norm([a - b for a, b in zip(first, second, strict=True)], norm)
    changes = [a - b for a, b in zip(network(first), network(second), strict=True)]
    return squared_norm(changes, "inf") / distance if distance else ZERO


def _shown(claim: "Lipschitz | LipschitzExceeded", *points: Point) -> Rational:
    """The squared slope of two points, which must be in the claim's domain."""
    network = claim.network
    require(network.is_exact, "a Lipschitz constant is not proved of curves or of runs")
    require_box(claim.domain, network.inputs)
    require_names(claim.names, network.inputs)
    inside = (is_inside(network, claim.domain, claim.where, point) for point in points)
    require(all(inside), "a point is outside the domain")
    return squared_slope(network, claim.norm, *points)


class LipschitzWitness(GradientProof):
    """Two points that show `lower`, and a proof of `upper`."""

    points: tuple[Point, Point]


class Lipschitz(Claim, tag="lipschitz"):
    """lower <= L <= upper, for the least L with |f(x) - f(y)| <= L |x - y| for each output f."""

    Witness: ClassVar[type[Record]] = LipschitzWitness

    network: Block
    domain: Box
    norm: Norm
    lower: Rational
    upper: Rational
    where: Constraints = ()
    names: tuple[str, ...] = ()

    def verify(self, witness: LipschitzWitness) -> None:
        require(0 <= self.lower <= self.upper, "the bounds are not 0 <= lower <= upper")
        shown = _shown(self, *witness.points)
        require(self.lower**2 <= shown, "the slope between the two points is below `lower`")
        measure = Length(DUAL[self.norm])
        witness.establish(self.network, self.domain, self.where, measure, self.upper**2)


class LipschitzExceeded(Claim, tag="lipschitz_exceeded"):
    """Between these two points, some output changes by more than `bound` times their distance."""

    verdict: ClassVar[Literal["proved", "refuted"]] = "refuted"

    network: Block
    domain: Box
    norm: Norm
    bound: Rational
    counterexample: Point
    second_point: Point
    where: Constraints = ()
    names: tuple[str, ...] = ()

    def square(self) -> Rational:
        return _shown(self, self.counterexample, self.second_point)

    def verify(self, witness: NoWitness) -> None:
        require(self.bound >= 0, "the bound is negative")
        require(self.square() > self.bound**2, "the slope between the points is within the bound")
