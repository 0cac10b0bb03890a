"""The bit extractor."""

from exact_relu.build.digits import read_digit
from exact_relu.kernel.budget import DEFAULT_TIMEOUT
from exact_relu.kernel.numbers import Number, power
from exact_relu.kernel.symbolic.bits import binary_fraction, extraction
from exact_relu.network.combine import repeat, sequence
from exact_relu.network.core import Network
from exact_relu.network.expressions import inputs
from exact_relu.network.hints import Contract, between, conserved, integer, promising
from exact_relu.prove.bits import bit_counts, bits_query, prove_bits
from exact_relu.prove.check import Stored, answered
from exact_relu.result import Result


def bit_extractor(length: Number, take: Number | None = None) -> Network:
    """0.b1 b2 ... bn -> (0.b(m+1) ... bn, b1 ... bm as an integer), for n = length and m = take.

    Width 4 and depth m. Siegel (2023), Proposition 4.

    >>> print(*bit_extractor(4, take=3)(["11/16"]))
    1/2 5
    """
    length, take = bit_counts(length, take)
    [x] = inputs(1)
    network = Network.of([x], [x, 0])
    if take:
        shift = repeat(
            read_digit(2, power(2, -length)),
            take,
            invariant=lambda rest, leading: [
                *binary_fraction(rest, length),
                between(0, leading, None),
                integer(leading),
                conserved(rest + leading, factor=2),
            ],
        )
        network = sequence(network, shift)
    return promising(network, Contract(*extraction(length, take)))


def extract_bits(
    length: Number,
    take: Number | None = None,
    *,
    certificate: Stored | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Result:
    """Build the bit extractor, and prove it right on all 2^length inputs."""
    if certificate is not None:
        return answered(bits_query(None, *bit_counts(length, take)), certificate, timeout)
    return prove_bits(bit_extractor(length, take), length, take, timeout=timeout)
