"""What can be read off a network's weights. A large graph is never flattened for that."""

from typing import Any

from exact_relu.kernel.numbers import ZERO
from exact_relu.kernel.weights.bit_count import length_for
from exact_relu.kernel.weights.quantization import weight_set
from exact_relu.network.core import NetworkLike, as_network
from exact_relu.network.precision import precision_for


def describe(network: NetworkLike) -> dict[str, Any]:
    """The count of `neurons`, the greatest `magnitude` of a weight or bias, and any `state`.

    If every weight is a binary fraction, also the `bits` of the canonical bitstring, at the least
    `precision` that holds them. Of a large graph, only what its arrays show is given. A network
    that is not rational and piecewise linear has no layers, and lists its `curves` instead.

    >>> describe(xr.Network.from_arrays([([[1], [-3]], [0, 0]), ([["1/3", 1]], [0])]))
    {'neurons': 2, 'magnitude': mpq(3,1)}
    """
    network = as_network(network)
    if curves := getattr(network.block, "curves", None):
        return {"curves": curves} | ({} if network.state is None else {"state": network.state})
    _, widths, weights = network.census or ({}, [], [])
    if not weights and network.is_cheap_to_flatten:
        widths = [layer.outputs for layer in network.layers]
        weights = [ZERO, *weight_set(network.layers)]
    facts: dict[str, Any] = {"neurons": sum(widths[:-1])} if widths else {}
    if weights:
        facts["magnitude"] = max(map(abs, weights))
    if network.state is not None:
        facts["state"] = network.state
    if weights and (precision := precision_for(weights)) is not None:
        bits = length_for([network.inputs, *widths], network.nonzeros, precision)
        facts |= {"precision": precision, "bits": bits}
    return facts
