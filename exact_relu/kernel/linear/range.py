"""The least and the greatest output on a box."""

from typing import ClassVar

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box, Interval, require_box, require_names
from exact_relu.kernel.claim import Claim
from exact_relu.kernel.errors import require
from exact_relu.kernel.judgement import Constraints, ProofWitness
from exact_relu.kernel.linear.constraints import is_inside
from exact_relu.kernel.linear.difference import outputs_between
from exact_relu.kernel.numbers import Point, Rational


class Range(Claim, tag="range"):
    """Every output is in [lower, upper] on the domain, and each end is attained at its point.

    With `reached`, some output is only at most its first at `least_at`, and at least its second at
    `greatest_at`.
    """

    Witness: ClassVar = ProofWitness
    network: Block
    domain: Box
    lower: Rational
    upper: Rational
    least_at: Point
    greatest_at: Point
    reached: Interval | None = None
    where: Constraints = ()
    names: tuple[str, ...] = ()

    def verify(self, witness: ProofWitness) -> None:
        require_box(self.domain, self.network.inputs)
        require_names(self.names, self.network.inputs)
        points, ends = (self.least_at, self.greatest_at), self.reached or (self.lower, self.upper)
        inside = (is_inside(self.network, self.domain, self.where, point) for point in points)
        require(all(inside), "a point is outside the domain")
        least, greatest = map(self.network.enclosure, points)
        taken = min(hi for _, hi in least) <= ends[0] and max(lo for lo, _ in greatest) >= ends[1]
        require(taken, "an end of the range is not taken at its point")
        goal = outputs_between(self.network, self.domain, self.lower, self.upper, self.where)
        witness.proof.establish(goal)
