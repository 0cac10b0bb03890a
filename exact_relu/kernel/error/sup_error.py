"""The greatest distance between a network and a formula, or another network, on a box."""

from exact_relu.kernel.box import Box, require_box
from exact_relu.kernel.document import Record
from exact_relu.kernel.error.conditions import Near
from exact_relu.kernel.error.error_claim import ErrorClaim
from exact_relu.kernel.errors import require
from exact_relu.kernel.judgement import Domain, Judgement, Proof
from exact_relu.kernel.linear.difference import difference, within
from exact_relu.kernel.numbers import Index, Point, Rational


class Section(Record):
    """One box of a union, with its own target."""

    target: str
    domain: Box


class SupErrorWitness(Record):
    proof: Proof
    point: Point | None = None
    """Where the error is at least `lower`. A `lower` of 0 needs none."""
    bits: Index = 64
    also: tuple[Proof, ...] = ()


class SupError(ErrorClaim, tag="sup_error", kw_only=True):
    """The greatest error of any output, on `domain` and the boxes of `also`, is within bounds."""

    also: tuple[Section, ...] = ()
    lower: Rational
    upper: Rational
    eps: Rational | None = None
    """The bound that was asked for. It is at least `upper`, and what is left may go to rounding."""

    Witness = SupErrorWitness

    def sections(self) -> list[tuple[str | None, Box]]:
        return [(self.target, self.domain), *((part.target, part.domain) for part in self.also)]

    def verify(self, witness: SupErrorWitness) -> None:
        self.require_well_formed()
        require(self.against is None or not self.also, "a union of boxes needs targets")
        require(len(witness.also) == len(self.also), "each box needs one proof")
        require(0 <= self.lower <= self.upper, "the bounds are negative or out of order")
        require(self.eps is None or self.upper <= self.eps, "`upper` is above `eps`")
        for part in self.also:
            require_box(part.domain, self.network.inputs)
        if self.lower or witness.point is not None:
            self._require_attained(witness.point or (), witness.bits)
        proofs = (witness.proof, *witness.also)
        for (text, box), proof in zip(self.sections(), proofs, strict=True):
            proof.establish(self._goal(text, box))

    def _require_attained(self, point: Point, bits: int) -> None:
        texts = [text for text, box in self.sections() if self.admits(box, point)]
        require(texts, "the point for the lower bound is not in the domain")
        error = max(self.error_at(point, bits, text) for text in texts)
        require(error >= self.lower, "the error at the given point is not shown to reach `lower`")

    def _goal(self, text: str | None, box: Box) -> Judgement:
        network, other = self.network, self.against
        if other is None and not self.relative:
            shows = (Near(k, formula, self.upper) for k, formula in enumerate(self.formulas(text)))
            return Judgement(network, Domain(box, self.where), tuple(shows))
        if other is not None and network.is_exact and other.is_exact and not self.relative:
            return within(difference(network, other), box, self.upper, self.where)
        from exact_relu.kernel.inexact.difference import Difference, graph_of_formulas

        other = other or graph_of_formulas(self.formulas(text), box)
        return within(Difference(network, other, self.relative), box, self.upper, self.where)


class PointWitness(Record):
    bits: Index = 64


class SupErrorExceeds(ErrorClaim, tag="sup_error_exceeds", kw_only=True):
    """At the counterexample, in the domain, an output's error is at least lower > bound."""

    bound: Rational
    lower: Rational
    counterexample: Point

    Witness = PointWitness
    verdict = "refuted"

    def verify(self, witness: PointWitness) -> None:
        self.require_well_formed()
        require(self.admits(self.domain, self.counterexample), "the point is not in the domain")
        require(self.lower > self.bound, "`lower` is not above the bound")
        error = self.error_at(self.counterexample, witness.bits)
        require(error >= self.lower, "the error at the given point is not shown to reach `lower`")
