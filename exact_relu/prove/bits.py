"""Proving that a network, ours or anyone's, extracts bits."""

from exact_relu.kernel.budget import DEFAULT_TIMEOUT
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.numbers import Number
from exact_relu.kernel.symbolic.bits import BitExtraction, extraction
from exact_relu.network.arguments import whole
from exact_relu.network.core import Network, NetworkLike, as_network
from exact_relu.network.hints import Contract
from exact_relu.prove.check import Stored, answered
from exact_relu.result import Result
from exact_relu.search.symbolic.contracts import prove_or_refute
from exact_relu.statements.query import Query

MAX_LENGTH = 10**6


def bit_counts(length: Number, take: Number | None) -> tuple[int, int]:
    """How many bits there are, and how many of them to extract."""
    bits = whole(length, "the number of bits", 0)
    if bits > MAX_LENGTH:
        raise InputError(f"the number of bits is above {MAX_LENGTH:,}, which is the limit")
    taken = bits if take is None else whole(take, "the number of bits to take", 0)
    if taken > bits:
        raise InputError(f"cannot take {take} bits of {bits}")
    return bits, taken


def bits_query(network: Network | None, length: int, take: int) -> Query:
    """With no network, the question is whether one exists, which no counterexample refutes."""
    given, shows = extraction(length, take)
    details = {"given": given, "shows": shows}
    if network is None:
        return Query(("bit_extraction",), details=details)
    return Query(("bit_extraction", "contract_broken"), network.block, details=details)


def prove_bits(
    network: NetworkLike,
    length: Number,
    take: Number | None = None,
    *,
    certificate: Stored | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Result:
    """Prove that every binary fraction of `length` bits gives (remainder, first `take` bits)."""
    network = as_network(network)
    length, take = bit_counts(length, take)
    if (network.inputs, network.outputs) != (1, 2):
        raise InputError("a bit extractor has one input and two outputs")
    if certificate is not None:
        return answered(bits_query(network, length, take), certificate, timeout)
    claim = BitExtraction(network.block, length, take)
    return prove_or_refute(claim, network, Contract(*extraction(length, take)), timeout)
