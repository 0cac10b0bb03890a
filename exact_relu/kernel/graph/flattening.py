"""A graph as flat layers that compute the same function, for the rules that need layers.

The *variables* are the inputs and the neurons. Every value is an affine function of them. ReLU
layer k has the neurons of level k, and then carries each older variable that is still needed:
a neuron h as relu(h), and an input x as relu(x) and relu(-x).
"""

from collections.abc import Sequence
from typing import cast

import numpy as np

from exact_relu.kernel.affine import Affine, Row, substituted, within_weights
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.graph.nodes import (
    AnyNode,
    Convolution,
    Dense,
    Gather,
    Linear,
    Relu,
    Scale,
    Sum,
)
from exact_relu.kernel.graph.sparse import Sparse
from exact_relu.kernel.graph.tensor import Array
from exact_relu.kernel.numbers import ONE, ZERO


def terms_of(node: Linear, weights: Array) -> list[Array]:
    """By entry of the value and term: the place that is read, or -1 for a zero; and its weight."""
    columns = cast(Array, np.arange(node.inputs))
    match node:
        case Dense():
            columns = columns.reshape(-1, 1, weights.shape[1])
        case Sparse():
            rows, read = node.places
            slots = np.arange(len(rows)) - rows.searchsorted(rows)
            within_weights(node.size * (longest := int(slots.max()) + 1))
            terms = np.full((node.size, longest), -1)
            terms[rows, slots] = np.arange(len(rows))
            columns, weights = np.append(read, -1)[terms], np.append(weights, 0)[terms]
        case Scale():
            columns, weights = columns.reshape(*node.shape, 1), weights[..., None]
        case Sum():
            columns = columns.reshape(-1, node.size).T
        case Gather():
            columns = node.indices.stored[:, None]
        case Convolution():
            columns = node.patches(columns + 1).mT[:, :, None] - 1
            weights = node.grouped(weights)[:, :, None]
    within_weights(np.broadcast(columns, weights).size)
    return [array.reshape(node.size, -1) for array in np.broadcast_arrays(columns, weights)]


def affine_of(node: Dense | Sparse | Scale | Sum | Gather | Convolution) -> Affine:
    """The node's map, with its weights written out."""
    # `numbers` counts the stored entries from 1, and is 0 where all their bits are.
    listed, rows = node.weights.stored != 0, []
    numbers = np.cumsum(listed).reshape(listed.shape) * listed
    values = [ZERO, *node.weights.at(listed)]
    for own, places in zip(*terms_of(node, numbers), strict=True):
        checkpoint()
        used = np.flatnonzero((places > 0) & (own >= 0))
        terms = zip(own[used].tolist(), map(values.__getitem__, places[used].tolist()), strict=True)
        rows.append(tuple([term for term in terms if term[1]]))
    return Affine(node.inputs, tuple(rows), tuple(node.offsets(exact=True)))


def flattened(nodes: Sequence[AnyNode], sizes: list[int], levels: list[int]) -> list[Affine]:
    # Variable 0 is the constant 1. `arguments[k]` maps each neuron of level k + 1 to its argument.
    count = 1 + sizes[0]
    values: list[list[Row]] = [[((variable, ONE),) for variable in range(1, count)]]
    arguments: list[dict[int, Row]] = [{} for _ in range(max(levels))]
    for node, level in zip(nodes, levels[1:], strict=True):
        read = [row for source in node.sources for row in values[source]]
        if isinstance(node, Relu):
            arguments[level - 1].update(enumerate(read, count))
            values.append([((count + i, ONE),) for i in range(node.size)])
            count += node.size
        else:
            own = affine_of(node)
            within_weights(sum(min(count, sum(len(read[c]) for c, _ in row)) for row in own.rows))
            values.append([substituted(*row, read) for row in zip(own.rows, own.bias, strict=True)])
    # From the outputs back, as what a layer must carry depends on the layer after it.
    layers, rows = [], values[-1]
    for neurons in reversed(arguments):
        before = list(neurons.values())
        places = {variable: [(column, 1)] for column, variable in enumerate(neurons)}
        for variable in sorted({v for row in rows for v, _ in row if v and v not in neurons}):
            signs = (1, -1) if variable <= sizes[0] else (1,)
            places[variable] = list(enumerate(signs, len(before)))
            before += [((variable, ONE * sign),) for sign in signs]
        layers.append(_layer(rows, places, len(before)))
        rows = before
    layers.append(_layer(rows, {1 + column: [(column, 1)] for column in range(sizes[0])}, sizes[0]))
    return layers[::-1]


def _layer(rows: list[Row], places: dict[int, list[tuple[int, int]]], inputs: int) -> Affine:
    """The rows over columns, where each variable is the sum of its (column, sign) pairs."""
    checkpoint()
    weights = (
        sorted([(c, w if sign > 0 else -w) for v, w in row if v for c, sign in places[v]])
        for row in rows
    )
    bias = (row[0][1] if row and not row[0][0] else ZERO for row in rows)
    return Affine(inputs, tuple(map(tuple, weights)), tuple(bias))
