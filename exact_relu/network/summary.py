"""What can be read off a network's weights."""

from typing import Any

from exact_relu.kernel.numbers import ZERO
from exact_relu.kernel.weights.bit_count import bit_count, least_precision
from exact_relu.kernel.weights.quantization import weight_set
from exact_relu.network.core import NetworkLike, as_network


def describe(network: NetworkLike) -> dict[str, Any]:
    """The count of `neurons`, the greatest `magnitude` of a weight or bias, and any `state`.

    If every weight is a binary fraction, also the `bits` of the canonical bitstring, at the least
    `precision` that holds them.

    >>> describe(xr.Network.from_arrays([([[1], [-3]], [0, 0]), ([["1/3", 1]], [0])]))
    {'neurons': 2, 'magnitude': mpq(3,1)}
    """
    network = as_network(network)
    facts: dict[str, Any] = {
        "neurons": sum(layer.outputs for layer in network.layers[:-1]),
        "magnitude": max(map(abs, weight_set(network.layers)), default=ZERO),
    }
    if network.state is not None:
        facts["state"] = network.state
    if (precision := least_precision(network.block)) is not None:
        facts |= {"precision": precision, "bits": bit_count(network.block, precision)}
    return facts
