"""Whether any input reaches an unsafe set of inputs and outputs."""

from collections.abc import Sequence
from functools import partial
from typing import ClassVar

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box, contains, require_box
from exact_relu.kernel.budget import in_chunks
from exact_relu.kernel.claim import Claim, NoWitness
from exact_relu.kernel.document import Record
from exact_relu.kernel.errors import require
from exact_relu.kernel.judgement import Domain, Judgement, Proof
from exact_relu.kernel.linear.failures import Failure, Inequality, Never
from exact_relu.kernel.numbers import Point

BOXES_IN_A_TASK = 32


class Unsafe(Record):
    """The inputs in `box` at which all the inequalities of some member of `any_of` hold."""

    box: Box
    any_of: tuple[tuple[Inequality, ...], ...]

    def avoided_by(self, block: Block) -> Judgement:
        require_box(self.box, block.inputs)
        return Judgement(block, Domain(self.box), tuple(map(Never, self.any_of)))

    def reached_by(self, block: Block, point: Point) -> bool:
        require_box(self.box, block.inputs)
        ways = [Failure.of(all_of, block) for all_of in self.any_of]
        if not contains(self.box, point):
            return False
        outputs = block(point)
        return any(way.happens(point, outputs) for way in ways)


def _establish(block: Block, pairs: Sequence[tuple[Unsafe, Proof]]) -> None:
    for part, proof in pairs:
        proof.establish(part.avoided_by(block))


class PropertyWitness(Record):
    proofs: tuple[Proof, ...]


class Property(Claim, tag="property"):
    """No input is unsafe."""

    Witness: ClassVar = PropertyWitness
    network: Block
    unsafe: tuple[Unsafe, ...]

    def verify(self, witness: PropertyWitness) -> None:
        require(len(witness.proofs) == len(self.unsafe), "each unsafe box needs one proof")
        pairs = list(zip(self.unsafe, witness.proofs, strict=True))
        list(in_chunks(partial(_establish, self.network), pairs, BOXES_IN_A_TASK, "checking boxes"))


class PropertyViolated(Claim, tag="property_violated"):
    """The counterexample is unsafe."""

    verdict: ClassVar = "refuted"
    network: Block
    unsafe: tuple[Unsafe, ...]
    counterexample: Point

    def verify(self, witness: NoWitness) -> None:
        reached = any(part.reached_by(self.network, self.counterexample) for part in self.unsafe)
        require(reached, "the counterexample is not in the unsafe set")
