"""The least and the greatest output on a box."""

from typing import ClassVar

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box, contains, require_box
from exact_relu.kernel.claim import Claim
from exact_relu.kernel.errors import require
from exact_relu.kernel.judgement import ProofWitness
from exact_relu.kernel.linear.difference import outputs_between
from exact_relu.kernel.numbers import Point, Rational


class Range(Claim, tag="range"):
    """Every output is in [lower, upper] on the domain, and each end is attained at its point."""

    Witness: ClassVar = ProofWitness
    network: Block
    domain: Box
    lower: Rational
    upper: Rational
    least_at: Point
    greatest_at: Point

    def verify(self, witness: ProofWitness) -> None:
        require_box(self.domain, self.network.inputs)
        for point, value in ((self.least_at, self.lower), (self.greatest_at, self.upper)):
            require(contains(self.domain, point), "a point is outside the domain")
            require(value in self.network(point), "an end of the range is not taken at its point")
        witness.proof.establish(outputs_between(self.network, self.domain, self.lower, self.upper))
