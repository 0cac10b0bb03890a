"""A network extracts the leading bits of every binary fraction of a given length."""

from typing import Any, TypeAlias

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.claim import Claim
from exact_relu.kernel.errors import require
from exact_relu.kernel.judgement import Between, Judgement, ProofWitness, is_zero
from exact_relu.kernel.numbers import ZERO, Index, power
from exact_relu.kernel.polynomial import Polynomial, frac, variable, variables

Count: TypeAlias = int | Polynomial
"""A whole number, or a formula for one in the parameters of a family."""


def to_the(base: int, exponent: Count) -> Any:
    return base**exponent if isinstance(exponent, Polynomial) else power(base, exponent)


def binary_fraction(x: Polynomial, length: Count) -> tuple[Between, ...]:
    """x is 0.b1 b2 ... in binary, with at most `length` bits."""
    last, on_grid = 1 - to_the(2, -length), is_zero(frac(x * to_the(2, length)))
    if isinstance(last, Polynomial):
        return Between(x, ZERO), Between(last - x, ZERO), on_grid
    return Between(x, ZERO, last), on_grid


def extraction(length: Count, take: Count) -> tuple[tuple[Between, ...], tuple[Between, ...]]:
    """2^take * x is an integer plus a remainder in [0, 1), which determines both."""
    x, (remainder, leading) = variable("x", 0), variables("y", 2)
    split = is_zero(remainder + leading - x * to_the(2, take))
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
