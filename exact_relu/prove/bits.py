"""Proving that a network, ours or anyone's, extracts bits."""

from typing import Any

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.budget import DEFAULT_TIMEOUT, time_left, time_limit
from exact_relu.kernel.errors import InputError, OutOfBudget
from exact_relu.kernel.numbers import Number
from exact_relu.kernel.symbolic.bits import BitExtraction, extraction
from exact_relu.network.arguments import whole
from exact_relu.network.arithmetic import as_written, meant
from exact_relu.network.core import Network, NetworkLike, as_network
from exact_relu.network.hints import Contract
from exact_relu.network.parameters import parameter, varies
from exact_relu.prove.check import Stored, answered
from exact_relu.prove.dispatch import also_for_families
from exact_relu.prove.exactness import unrounded
from exact_relu.result import Result, undecided
from exact_relu.search.symbolic.contracts import prove_or_refute
from exact_relu.statements.query import Query

MAX_LENGTH = 10**6
MOST_SWEPT = 16
"""A sweep of an extractor has a knot for each string of the bits that it takes."""


def bit_counts(length: Any, take: Any) -> tuple[Any, Any]:
    """How many bits there are, and how many of them to extract. A letter is a parameter."""
    length, take = (
        parameter(v) if isinstance(v, str) and len(v) == 1 and v.isalpha() else v
        for v in (length, take)
    )
    if varies(length, take):
        counts = length, length if take is None else take
        length, take = (v if varies(v) else whole(v, "a number of bits", 0) for v in counts)
        return length, take
    bits = whole(length, "the number of bits", 0)
    if bits > MAX_LENGTH:
        raise InputError(f"the number of bits is above {MAX_LENGTH:,}, which is the limit")
    taken = bits if take is None else whole(take, "the number of bits to take", 0)
    if taken > bits:
        raise InputError(f"cannot take {take} bits of {bits}")
    return bits, taken


def bits_query(block: Block | None, length: int, take: int) -> Query:
    """With no network, the question is whether one exists, which no counterexample refutes."""
    given, shows = extraction(length, take)
    details = {"given": given, "shows": shows}
    if block is None:
        return Query(("bit_extraction",), details=details)
    return Query(("bit_extraction", "contract_broken"), block, details=details)


@also_for_families
def prove_bits(
    network: NetworkLike,
    length: Number,
    take: Number | None = None,
    *,
    arithmetic: str | None = None,
    certificate: Stored | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Result:
    """Prove that every binary fraction of `length` bits gives (remainder, first `take` bits)."""
    network = as_network(network)
    length, take = bit_counts(length, take)
    if (network.inputs, network.outputs) != (1, 2):
        raise InputError("a bit extractor has one input and two outputs")
    block = meant(network, arithmetic)
    if certificate is not None:
        return answered(bits_query(block, length, take), certificate, timeout)
    claim = BitExtraction(network.block, length, take)
    try:
        with time_limit(timeout):
            real = prove_or_refute(claim, network, Contract(*extraction(length, take)), time_left())
            return unrounded(real, block, length, take <= MOST_SWEPT)
    except OutOfBudget as error:
        return undecided("bit_extraction", str(error), network)


def for_runs(stored: Result, kind: str) -> Result:
    claim: Any = stored.certificate and stored.certificate.claim
    runs = as_written(Network.stated_as(claim.network), kind)
    return unrounded(stored, runs, claim.length, claim.take <= MOST_SWEPT)
