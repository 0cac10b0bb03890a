"""Whether any input reaches an unsafe set of inputs and outputs."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import ClassVar

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box, contains, require_box, require_names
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


class PropertyViolated(Claim, tag="property_violated", dict=True):
    """The counterexample is unsafe."""

    verdict: ClassVar = "refuted"
    network: Block
    unsafe: tuple[Unsafe, ...]
    counterexample: Point
    names: tuple[str, ...] = ()

    @cached_property
    def outputs(self) -> Box:
        """Kept, as one exact run of a large network is most of this check."""
        return self.network.enclosure(self.counterexample)

    def reaches(self, part: Unsafe) -> bool:
        require_box(part.box, self.network.inputs)
        ways = [Failure.of(all_of, self.network) for all_of in part.any_of]
        point = self.counterexample
        return contains(part.box, point) and any(way.happens(point, self.outputs) for way in ways)

    def verify(self, witness: NoWitness) -> None:
        require_names(self.names, self.network.inputs)
        require(any(map(self.reaches, self.unsafe)), "the counterexample is not in the unsafe set")
