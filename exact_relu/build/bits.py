"""The bit extractor."""

from typing import Any

from exact_relu.build.digits import read_digit
from exact_relu.kernel.budget import DEFAULT_TIMEOUT
from exact_relu.kernel.numbers import ONE
from exact_relu.kernel.symbolic.bits import binary_fraction, extraction, to_the
from exact_relu.network.arithmetic import as_arithmetic
from exact_relu.network.combine import repeat, sequence
from exact_relu.network.core import Network
from exact_relu.network.expressions import inputs, relu
from exact_relu.network.hints import Contract, between, conserved, integer, promising
from exact_relu.network.parameters import varies
from exact_relu.prove.bits import bit_counts, bits_query, prove_bits
from exact_relu.prove.check import Stored, answered
from exact_relu.prove.exactness import built_for
from exact_relu.result import Result

STABLE_LENGTHS = range(17, 53)
"""Fewer bits are proved exact in floats without the deeper network, and more are not with it."""


def _read_bit(length: int) -> Network:
    """(z, q) -> (2z - bit, 2q + bit), in two layers.

    A step in one layer is the difference of two steep ramps, and to add z to those takes twice the
    digits. Here the one steep sum has only whole terms.
    """
    z, q = inputs(2)
    bit = relu(1 - 2**length * relu(ONE / 2 - z))
    return Network.of([z, q], [2 * relu(relu(z)) - bit, 2 * relu(relu(q)) + bit])


def bit_extractor(length: Any, take: Any = None, *, stable: bool = False) -> Network:
    """0.b1 b2 ... bn -> (0.b(m+1) ... bn, b1 ... bm as an integer), for n = length and m = take.

    Width 4 and depth m. Siegel (2023), Proposition 4. If `stable`, width 3 and depth 2m, and
    its runs are exact in a type with n + 1 digits.

    >>> print(*bit_extractor(4, take=3)(["11/16"]))
    1/2 5
    """
    length, take = bit_counts(length, take)
    [x] = inputs(1)
    network = Network.of([x], [x, 0])
    if take:
        shift = repeat(
            _read_bit(length) if stable else read_digit(2, to_the(2, -length)),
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
    length: Any,
    take: Any = None,
    *,
    arithmetic: str | None = None,
    certificate: Stored | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Result:
    """Build the bit extractor, and prove it right on all 2^length inputs.

    In an `arithmetic` that rounds, the proof is of every run. If `length` is a parameter, or a
    letter such as "n", it is of every length.
    """
    length, take = bit_counts(length, take)
    if varies(length, take):
        family = bit_extractor(length, take)
        return prove_bits(
            family, length, take, arithmetic=arithmetic, certificate=certificate, timeout=timeout
        )
    if certificate is not None:
        return built_for(arithmetic, answered(bits_query(None, length, take), certificate, timeout))
    stable = length in STABLE_LENGTHS if arithmetic is None else as_arithmetic(arithmetic) != "real"
    network = bit_extractor(length, take, stable=stable)
    return prove_bits(network, length, take, arithmetic=arithmetic, timeout=timeout)
