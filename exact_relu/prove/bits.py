"""Proving that a network, ours or anyone's, extracts bits."""

from exact_relu.kernel.budget import DEFAULT_TIMEOUT
from exact_relu.kernel.claims.bits import BitExtraction, extraction
from exact_relu.kernel.errors import InputError
from exact_relu.network.core import Network
from exact_relu.network.hints import Contract
from exact_relu.prove.contracts import prove_or_refute
from exact_relu.result import Result


def prove_bits(
    network: Network, length: int, take: int | None = None, *, timeout: float = DEFAULT_TIMEOUT
) -> Result:
    """Prove that every binary fraction of `length` bits gives (remainder, first `take` bits)."""
    take = length if take is None else take
    if (network.inputs, network.outputs) != (1, 2) or not 0 <= take <= length:
        raise InputError("a bit extractor has one input, two outputs, and 0 <= take <= length")
    claim = BitExtraction(network.block, length, take)
    return prove_or_refute(claim, network, Contract(*extraction(length, take)), timeout)
