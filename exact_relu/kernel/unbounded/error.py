"""The distance between a network and a formula, or another network, on an unbounded domain."""

from dataclasses import replace

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box
from exact_relu.kernel.claim import NoWitness
from exact_relu.kernel.error.error_claim import ErrorClaim
from exact_relu.kernel.error.subtract import linear_targets, network_for
from exact_relu.kernel.error.sup_error import SupError
from exact_relu.kernel.errors import InvalidCertificate, require
from exact_relu.kernel.judgement import Judgement
from exact_relu.kernel.linear.difference import difference
from exact_relu.kernel.unbounded.cone import require_exact
from exact_relu.kernel.unbounded.domains import Ranges, Ray, domain_of


def _require_absolute(claim: ErrorClaim) -> None:
    require(not claim.relative, "a relative error needs a bounded domain")
    require_exact(claim.network)
    require_exact(claim.against or claim.network)


def error_of(claim: ErrorClaim) -> Block:
    """The claim's network less what is wanted of it, as a network."""
    _require_absolute(claim)
    if claim.against is not None:
        return difference(claim.network, claim.against)
    if (targets := linear_targets(claim.formulas())) is None:
        raise InvalidCertificate(
            "on an unbounded domain, the target must be piecewise linear, with rational weights"
        )
    return difference(claim.network, network_for(targets, claim.network.inputs))


class UnboundedError(SupError, tag="unbounded_error", kw_only=True):
    domain: Ranges

    def _goal(self, text: str | None, box: Box) -> Judgement:
        _require_absolute(self)
        return replace(super()._goal(text, box), domain=domain_of(box, self.where))


class InfiniteError(ErrorClaim, tag="infinite_error", kw_only=True):
    """An output's error tends to infinity along the ray, which is in the domain."""

    domain: Ranges
    ray: Ray

    def verify(self, witness: NoWitness) -> None:
        self.require_well_formed()
        slopes = self.ray.slopes(error_of(self), domain_of(self.domain, self.where))
        require(any(slopes), "the error is bounded along the ray")
