"""A network takes a table's values at the integers 1 to N. Nothing is said between them."""

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.claim import Claim, NoWitness
from exact_relu.kernel.errors import require
from exact_relu.kernel.judgement import Judgement, ProofWitness
from exact_relu.kernel.limits import MAX_LOOKUP_BITS
from exact_relu.kernel.linear.sweep import integers, looked_up
from exact_relu.kernel.numbers import ZERO, Point, Rational
from exact_relu.kernel.tables import Table


def _require_table(network: Block, length: Rational, table: Table) -> None:
    require(network.inputs == network.outputs == 1, "the network must have one input and output")
    require(length.denominator == 1, "the length is not an integer")
    require(1 <= length <= 2**MAX_LOOKUP_BITS, f"the length is not from 1 to 2^{MAX_LOOKUP_BITS}")
    inside = all(index.denominator == 1 and 1 <= index <= length for index in table.entries)
    require(inside, "an index of the table is not an integer from 1 to the length")


class Lookup(Claim, tag="lookup"):
    network: Block
    length: Rational
    table: Table

    Witness = ProofWitness

    def goal(self) -> Judgement:
        return Judgement.of(self.network, integers(1, self.length), looked_up([self.table]))

    def verify(self, witness: ProofWitness) -> None:
        _require_table(self.network, self.length, self.table)
        witness.proof.establish(self.goal())


class LookupBroken(Claim, tag="lookup_broken"):
    network: Block
    length: Rational
    table: Table
    counterexample: Point

    verdict = "refuted"

    def verify(self, witness: NoWitness) -> None:
        _require_table(self.network, self.length, self.table)
        require(len(self.counterexample) == 1, "the counterexample has the wrong length")
        [index] = self.counterexample
        inside = index.denominator == 1 and 1 <= index <= self.length
        require(inside, "the counterexample is not an index of the table")
        require(self.miss(), "the network is right at the counterexample")

    def entry(self) -> Rational:
        return self.table.entries.get(self.counterexample[0], ZERO)

    def miss(self) -> Rational:
        return self.network(self.counterexample)[0] - self.entry()
