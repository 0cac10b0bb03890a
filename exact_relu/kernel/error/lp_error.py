"""The L_p distance between a network and a formula, or another network, on a box.

It is the worst output's, is not divided by the volume, and is over the inputs that are not pinned.
"""

from math import prod

from msgspec.structs import replace

from exact_relu.kernel.affine import Affine
from exact_relu.kernel.blocks import Block, Layers
from exact_relu.kernel.box import Interval
from exact_relu.kernel.document import Record
from exact_relu.kernel.error.conditions import Integral, Near
from exact_relu.kernel.error.error_claim import ErrorClaim
from exact_relu.kernel.error.folded_integral import FoldedIntegral
from exact_relu.kernel.error.quadrature import Quadrature, root
from exact_relu.kernel.errors import InvalidCertificate, require
from exact_relu.kernel.formulas.balls import precision
from exact_relu.kernel.judgement import Domain, Judgement, Proof
from exact_relu.kernel.limits import MAX_NORM
from exact_relu.kernel.linear.difference import difference
from exact_relu.kernel.linear.folding import foldings
from exact_relu.kernel.numbers import ONE, ZERO, Rational

PROOF_BITS = 128


class StandIn(Record):
    """A formula g that is easier than the target f, and a quadrature for the distance between them.

    The network is no further from f than its distance from g, plus that one.
    """

    target: str
    quadrature: Quadrature


class LpWitness(Record):
    """A quadrature or a folding, or a proof that the error is at most `level`, or its integral
    `integral`."""

    quadrature: Quadrature | None = None
    proof: Proof | None = None
    level: Rational | None = None
    integral: Rational | None = None
    folded: FoldedIntegral | None = None
    via: StandIn | None = None
    """If there is one, the other fields are about it, and not about the target."""


class LpClaim(ErrorClaim, kw_only=True):
    norm: Rational

    Witness = LpWitness

    def require_well_formed(self) -> None:
        super().require_well_formed()
        require(not self.where and not self.relative, "an integral is absolute, and over a box")
        require(1 <= self.norm <= MAX_NORM, f"the norm is not from 1 to {MAX_NORM}")

    def enclosure(self, witness: LpWitness) -> Interval:
        """The bounds on the distance that the witness establishes."""
        self.require_well_formed()
        if (via := witness.via) is not None:
            _, near = replace(self, target=via.target).enclosure(replace(witness, via=None))
            return ZERO, near + self.gap_to(via.target).enclosure(LpWitness(via.quadrature))[1]
        match witness:
            case LpWitness(None, None, None, None, FoldedIntegral() as folded):
                require(self.network.inputs == 1, "only a network of one input is folded")
                stretches = foldings(self.block(), self.domain, folded.stretches)
                return folded.norm(stretches, self.formulas(), self.norm)
            case LpWitness(Quadrature() as rule, None, None, None):
                return rule.norm(self.block(), self.formulas(), self.domain, self.norm)
            case LpWitness(None, Proof() as proof, level, None) if level is not None:
                shows = (Near(k, formula, level) for k, formula in enumerate(self.formulas()))
                proof.establish(Judgement(self.block(), Domain(self.domain), tuple(shows)))
                return ZERO, self.bound_from_level(level)
            case LpWitness(None, Proof() as proof, None, integral) if integral is not None:
                require(self.network.outputs == 1, "a proof of an integral needs one output")
                require(all(lo < hi for lo, hi in self.domain), "an integral needs a full box")
                require(integral >= 0, "the integral is negative")
                goal = Integral(self.formulas()[0], self.norm, integral)
                proof.establish(Judgement(self.block(), Domain(self.domain), (goal,)))
                return ZERO, self.bound_from_integral(integral)
        raise InvalidCertificate("the witness needs a quadrature, or a proof with its bound")

    def gap_to(self, text: str) -> "LpClaim":
        """The norm of this formula less the target, as the error of a network that is 0."""
        require(
            len(self.formulas()) == len(self.formulas(text)) == 1, "a stand-in needs one output"
        )
        require(self.target is not None, "a stand-in needs a target")
        zero = Layers([Affine(self.network.inputs, ((),), (ZERO,))])
        return replace(self, network=zero, target=f"({text}) - ({self.target})")

    def bound_from_level(self, level: Rational) -> Rational:
        volume = prod((hi - lo for lo, hi in self.domain if lo < hi), start=ONE)
        return level * self.bound_from_integral(volume)

    def bound_from_integral(self, integral: Rational) -> Rational:
        with precision(PROOF_BITS):
            return root((integral, integral), self.norm)[1]

    def block(self) -> Block:
        """What is compared with the formulas."""
        return self.network if self.against is None else difference(self.network, self.against)


class LpError(LpClaim, tag="lp_error", kw_only=True):
    lower: Rational
    upper: Rational
    eps: Rational | None = None
    """The bound that was asked for."""

    def verify(self, witness: LpWitness) -> None:
        require(self.lower >= 0, "the lower bound is negative")
        require(self.eps is None or self.upper <= self.eps, "`upper` is above `eps`")
        lo, hi = self.enclosure(witness)
        require(self.lower <= lo, "the distance is not shown to reach `lower`")
        require(hi <= self.upper, "the distance is not shown to be at most `upper`")


class LpErrorExceeds(LpClaim, tag="lp_error_exceeds", kw_only=True):
    bound: Rational
    lower: Rational

    verdict = "refuted"

    def verify(self, witness: LpWitness) -> None:
        require(self.lower > self.bound, "`lower` is not above the bound")
        lo, _ = self.enclosure(witness)
        require(self.lower <= lo, "the distance is not shown to reach `lower`")
