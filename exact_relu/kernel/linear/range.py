"""The least and the greatest output on a box."""

from typing import Any, ClassVar

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box, contains, readable_box, require_box
from exact_relu.kernel.claim import Claim
from exact_relu.kernel.errors import require
from exact_relu.kernel.judgement import ProofWitness
from exact_relu.kernel.linear.difference import outputs_between
from exact_relu.kernel.numbers import (
    Point,
    Rational,
    decimal_above,
    decimal_below,
    readable_point,
)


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

    def statement(self) -> str:
        count = self.network.outputs
        subject = "the output stays" if count == 1 else f"all {count} outputs stay"
        return (
            f"on {readable_box(self.domain)}, {subject} in "
            f"[{decimal_below(self.lower)}, {decimal_above(self.upper)}], with the least value at "
            f"{readable_point(self.least_at)} and the greatest at "
            f"{readable_point(self.greatest_at)}"
        )

    def facts(self) -> dict[str, Any]:
        return {**super().facts(), "least_at": self.least_at, "greatest_at": self.greatest_at}
