"""The least and the greatest output on a domain that may be unbounded."""

from typing import ClassVar

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import require_box, require_names
from exact_relu.kernel.claim import Claim
from exact_relu.kernel.errors import require
from exact_relu.kernel.judgement import Between, Constraints, Judgement, ProofWitness
from exact_relu.kernel.linear.constraints import is_inside
from exact_relu.kernel.numbers import Point, Rational
from exact_relu.kernel.polynomial import variables
from exact_relu.kernel.unbounded.cone import require_exact
from exact_relu.kernel.unbounded.domains import Ranges, Ray, domain_of


class UnboundedRange(Claim, tag="unbounded_range"):
    """Every output is in [lower, upper] on the domain, and each end is attained at its point.

    An end that is None is infinite. It has a ray for its point, along which an output tends to it.
    """

    Witness: ClassVar = ProofWitness
    network: Block
    domain: Ranges
    lower: Rational | None
    upper: Rational | None
    least_at: Point | Ray
    greatest_at: Point | Ray
    where: Constraints = ()
    names: tuple[str, ...] = ()

    def verify(self, witness: ProofWitness) -> None:
        network, domain = self.network, domain_of(self.domain, self.where)
        require_exact(network)
        require_box(self.domain, network.inputs)
        require_names(self.names, network.inputs)
        for sign, end, place in (-1, self.lower, self.least_at), (1, self.upper, self.greatest_at):
            if isinstance(place, Ray):
                grows = any(sign * slope > 0 for slope in place.slopes(network, domain))
                require(end is None and grows, "no output tends to an end along its ray")
            else:
                inside = is_inside(network, self.domain, self.where, place)
                require(inside, "a point is outside the domain")
                require(end in network(place), "an end of the range is not taken at its point")
        if (self.lower, self.upper) != (None, None):
            shows = (Between(y, self.lower, self.upper) for y in variables("y", network.outputs))
            witness.proof.establish(Judgement(network, domain, tuple(shows)))
