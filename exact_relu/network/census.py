"""The sizes of a graph's layers, as far as its arrays show them without flattening."""

import math
from typing import NamedTuple

import numpy as np

from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.graph.block import Graph, joined
from exact_relu.kernel.graph.nodes import Convolution, Dense, Gather, Linear, Relu, Scale
from exact_relu.kernel.graph.tensor import FLOAT_FIELDS, Array, Tensor
from exact_relu.kernel.numbers import ZERO, Rational, rational
from exact_relu.network.graphs import is_chain

_CHUNK = 2**16


class Census(NamedTuple):
    """What is known of a graph's layers. Anything else is absent or empty."""

    sizes: dict[str, int]
    widths: list[int]
    """How many outputs each layer has."""
    extremes: list[Rational]
    """Numbers whose greatest magnitude and denominators are those of the weights and biases."""


def flattening_cost(graph: Graph) -> int:
    """Roughly how many products of weights it takes to flatten the graph."""
    terms, variables, cost = [1], graph.inputs, 0
    for node in graph.nodes:
        read = max(terms[source] for source in node.sources)
        if isinstance(node, Dense | Convolution):
            rows, *row = node.weights.shape
            cost += node.size * math.prod(row) // 8  # A zero is quickly passed over.
            read *= -(-int(np.count_nonzero(node.weights.stored)) // rows)
        elif not isinstance(node, Gather):
            read *= node.inputs // node.size
        cost += node.size * read
        terms.append(1 if isinstance(node, Relu) else min(read, variables))
        variables += node.size * isinstance(node, Relu)
    return cost


def _needs_every_level(graph: Graph) -> bool:
    """Whether some neuron of each level is seen to depend on such a neuron of the level before.

    Only zero or cancelling weights can make the layers fewer than the levels. Each value gets a
    signal, which is a linear function of the neurons of its own level, and the sum of the
    magnitudes of its terms. A signal far above the rounding of that sum is not zero.
    """
    random, deepest = np.random.default_rng(0), 0
    signals = [random.uniform(1, 2, graph.inputs)]
    magnitudes = signals.copy()
    for node in graph.nodes:
        checkpoint()
        level = max(graph.levels[source] for source in node.sources)
        own = np.concatenate(
            [np.full(graph.sizes[s], graph.levels[s] == level) for s in node.sources]
        )
        signal, magnitude = joined(signals, node) * own, joined(magnitudes, node) * own
        if isinstance(node, Relu):
            seen = abs(signal) > 2**-20 * magnitude + 2**-100
            deepest = max(deepest, (level + 1) * bool(seen.any()))
            signal = magnitude = random.uniform(1, 2, node.size) * seen
        else:
            with np.errstate(all="ignore"):
                signal, magnitude = node.apply(signal), node.apply(magnitude, absolute=True)
        signals.append(signal)
        magnitudes.append(magnitude)
    return deepest == graph.depth


def census_of(graph: Graph) -> Census:
    """The weights are counted only in a chain with at most one product in each layer."""
    if not is_chain(graph):
        return Census({"depth": graph.depth} if _needs_every_level(graph) else {}, [], [])
    widths = [*(node.size for node in graph.nodes if isinstance(node, Relu)), graph.outputs]
    sizes = {"depth": graph.depth, "width": max(widths[:-1], default=0)}
    layers: list[list[Linear]] = [[] for _ in widths]
    for node, level in zip(graph.nodes, graph.levels[1:], strict=True):
        if not isinstance(node, Relu):
            layers[level].append(node)
    nonzeros, extremes = 0, [ZERO]
    for nodes, width in zip(layers, widths, strict=True):
        checkpoint()
        if (uses := _uses(nodes, width)) is None:
            return Census(sizes, widths, [])
        for tensor, counts in uses:
            nonzeros += _tally(tensor, counts, extremes)
    return Census(sizes | {"nonzeros": nonzeros}, widths, extremes)


def _uses(nodes: list[Linear], width: int) -> list[tuple[Tensor, Array]] | None:
    """The tensors of one layer, each with how often each of its entries is a weight or a bias."""
    products = [node for node in nodes if not isinstance(node, Gather)]
    copies = np.ones(width, int)  # How often each row of the product is a row of the layer.
    before = False
    for node in reversed(nodes):
        if not isinstance(node, Gather):
            before = True
            continue
        indices = node.indices.stored
        if node.bias is not None or len(node.sources) > 1 or indices.min() < 0:
            return None
        if not before:
            copies = np.bincount(indices, copies, node.length).astype(int)
        elif len(np.unique(indices)) < len(indices):  # The weights of an input would be added.
            return None
    if not products:
        return [(Gather.weights, np.array(width))]
    [node, *others] = products
    if others or not isinstance(node, Dense | Convolution | Scale):
        return None
    copies = copies.reshape(node.shape)
    if isinstance(node, Scale):
        uses = [(node.weights, _summed_to(copies, node.weights.shape))]
    elif len(node.sources) > 1:
        return None
    elif isinstance(node, Dense):
        uses = [(node.weights, copies.reshape(-1, node.shape[-1]).sum(axis=0)[:, None])]
    else:
        taps = math.prod(node.weights.shape[2:])
        inside = node.patches(np.ones(math.prod(node.image), bool))[0, 0, :taps]
        counts = copies.sum(axis=0).reshape(node.shape[1], -1) @ inside.T
        uses = [(node.weights, counts.reshape(-1, 1, *node.weights.shape[2:]))]
    return uses if node.bias is None else [*uses, (node.bias, _summed_to(copies, node.bias.shape))]


def _summed_to(counts: Array, shape: tuple[int, ...]) -> Array:
    """The counts, added along the axes over which a tensor of this shape is broadcast."""
    padded = (1,) * (counts.ndim - len(shape)) + shape
    return counts.sum(tuple(axis for axis, size in enumerate(padded) if size == 1)).reshape(shape)


def _tally(tensor: Tensor, counts: Array, extremes: list[Rational]) -> int:
    """How many uses are of entries other than zero. Adds the extremes among those entries."""
    stored, counts, total = tensor.stored.ravel(), np.broadcast_to(counts, tensor.shape), 0
    for start in range(0, len(stored), _CHUNK):
        checkpoint()
        values, uses = stored[start : start + _CHUNK], counts.flat[start : start + _CHUNK]
        if tensor.type in FLOAT_FIELDS:  # Without its sign, a float's bits grow with it.
            values = values & 2 ** sum(FLOAT_FIELDS[tensor.type]) - 1
        total += int(uses @ (values != 0))
        if not len(values := values[(uses > 0) & (values != 0)]):
            continue
        if tensor.type in FLOAT_FIELDS:
            values = values[[values.argmax(), _lowest_bits(values, tensor.type).argmin()]]
            values = Tensor(tensor.type, (2,), values.tobytes()).rationals
        extremes += map(rational, set(values.tolist()))
    return total


def _lowest_bits(magnitudes: Array, kind: str) -> Array:
    """The place of the lowest set bit of each float, up to a constant. None may be zero."""
    fraction_bits = FLOAT_FIELDS[kind][1]
    digits = magnitudes | 1 << fraction_bits
    zeros = np.bitwise_count(digits ^ digits - 1)
    return np.maximum(magnitudes >> fraction_bits, 1) + zeros
