"""L_p witnesses. In format 1 a quadrature had a tolerance, down to which its checker halved."""

from exact_relu.kernel.document import Record
from exact_relu.kernel.error.lp_error import LpClaim, LpWitness
from exact_relu.kernel.errors import require
from exact_relu.kernel.judgement import Proof
from exact_relu.kernel.numbers import Index, Rational
from exact_relu.search.error.quadrature import Mesh, Refinement


class OldQuadrature(Record):
    bits: Index
    order: Index
    tolerance: Rational | None = None


class OldWitness(Record):
    quadrature: OldQuadrature | None = None
    proof: Proof | None = None
    level: Rational | None = None
    integral: Rational | None = None

    def upgraded(self, claim: LpClaim) -> LpWitness:
        quadrature = None
        if (old := self.quadrature) is not None:
            claim.require_well_formed()
            require(old.tolerance is None or old.tolerance > 0, "a tolerance is not positive")
            quadrature = Mesh(claim, Refinement(old.bits, old.order, old.tolerance)).quadrature()
        return LpWitness(quadrature, self.proof, self.level, self.integral)
