"""A network extracts the leading bits of every binary fraction of a given length."""

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.claim import Claim
from exact_relu.kernel.errors import require
from exact_relu.kernel.judgement import Between, Judgement, ProofWitness, is_zero
from exact_relu.kernel.numbers import ZERO, Index, power
from exact_relu.kernel.polynomial import Polynomial, frac, variable, variables


def binary_fraction(x: Polynomial, length: int) -> tuple[Between, ...]:
    """x is 0.b1 b2 ... in binary, with at most `length` bits."""
    return Between(x, ZERO, 1 - power(2, -length)), is_zero(frac(x * power(2, length)))


def extraction(length: int, take: int) -> tuple[tuple[Between, ...], tuple[Between, ...]]:
    """2^take * x is an integer plus a remainder in [0, 1), which determines both."""
    x, (remainder, leading) = variable("x", 0), variables("y", 2)
    split = is_zero(remainder + leading - x * power(2, take))
    shows = (*binary_fraction(remainder, length), is_zero(frac(leading)), split)
    return binary_fraction(x, length), shows


class BitExtraction(Claim, tag="bit_extraction"):
    network: Block
    length: Index
    take: Index

    Witness = ProofWitness

    def verify(self, witness: ProofWitness) -> None:
        shape = self.network.inputs, self.network.outputs
        require(shape == (1, 2), "a bit extractor has one input and two outputs")
        require(0 <= self.take <= self.length, "more bits are taken than the inputs have")
        witness.proof.establish(Judgement.of(self.network, *extraction(self.length, self.take)))
