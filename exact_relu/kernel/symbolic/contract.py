"""A judgement as a claim: conditions on the inputs, and what they imply of the outputs."""

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.claim import Claim, NoWitness
from exact_relu.kernel.errors import require
from exact_relu.kernel.judgement import Between, Judgement, ProofWitness
from exact_relu.kernel.numbers import Point
from exact_relu.kernel.symbolic.conditions import first_failing, require_fixed, require_scope


class Contract(Claim, tag="contract"):
    network: Block
    given: tuple[Between, ...]
    shows: tuple[Between, ...]

    Witness = ProofWitness

    def verify(self, witness: ProofWitness) -> None:
        require_scope(self.network, self.given, self.shows)
        require_fixed(self.given + self.shows)
        require(self.shows, "the contract shows nothing")
        witness.proof.establish(Judgement.of(self.network, self.given, self.shows))


class ContractBroken(Claim, tag="contract_broken"):
    network: Block
    given: tuple[Between, ...]
    condition: Between
    counterexample: Point

    verdict = "refuted"

    def verify(self, witness: NoWitness) -> None:
        x = self.counterexample
        require_scope(self.network, self.given, [self.condition])
        require_fixed((*self.given, self.condition))
        require(len(x) == self.network.inputs, "the counterexample has the wrong length")
        require(not first_failing(self.given, x), "the counterexample is not an admissible input")
        failing = first_failing((self.condition,), x, self.network(x))
        require(failing, "the condition holds at the counterexample")
