"""Whether any input reaches an unsafe set of inputs and outputs."""

from collections.abc import Sequence
from functools import partial
from typing import ClassVar

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box, require_box, require_names
from exact_relu.kernel.budget import in_chunks
from exact_relu.kernel.claim import Claim
from exact_relu.kernel.document import Record
from exact_relu.kernel.errors import require
from exact_relu.kernel.judgement import Domain, Judgement, Proof
from exact_relu.kernel.linear.failures import Inequality, Never

BOXES_IN_A_TASK = 32


class Unsafe(Record):
    """The inputs in `box` at which all the inequalities of some member of `any_of` hold."""

    box: Box
    any_of: tuple[tuple[Inequality, ...], ...]

    def avoided_by(self, block: Block) -> Judgement:
        require_box(self.box, block.inputs)
        return Judgement(block, Domain(self.box), tuple(map(Never, self.any_of)))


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
    names: tuple[str, ...] = ()

    def verify(self, witness: PropertyWitness) -> None:
        require_names(self.names, self.network.inputs)
        require(len(witness.proofs) == len(self.unsafe), "each unsafe box needs one proof")
        pairs = list(zip(self.unsafe, witness.proofs, strict=True))
        list(in_chunks(partial(_establish, self.network), pairs, BOXES_IN_A_TASK, "checking boxes"))
