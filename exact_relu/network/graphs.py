"""The layers of a graph, by which its sizes, its regions and its equality are defined.

They are the layers that `Network.of` makes of the graph written out as expressions. The kernel has
a plainer flattening of the same function, which differs in how values are carried past a layer.
"""

from collections.abc import Sequence
from typing import Any, get_args

import numpy as np

from exact_relu.kernel.affine import Affine
from exact_relu.kernel.blocks import Block, Layers
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.graph.block import Graph, joined
from exact_relu.kernel.graph.flattening import affine_of
from exact_relu.kernel.graph.nodes import (
    AnyNode,
    Convolution,
    Dense,
    Gather,
    Node,
    Relu,
    Scale,
    Sum,
)
from exact_relu.kernel.graph.tensor import Array, Tensor, Type
from exact_relu.kernel.numbers import ZERO
from exact_relu.network.expressions import Expression, inputs, linear, network_of, neuron

_BITS = {"float16": 16, "bfloat16": 16, "float32": 32, "float64": 64}


def graph_of_nodes(inputs: int, nodes: Sequence[Any], kind: Type) -> Graph:
    """The theory of inexact graphs is slow to import, so that waits for a node that needs it."""
    if all(type(node) in get_args(AnyNode) for node in nodes):
        return Graph(inputs, nodes, kind)
    from exact_relu.kernel.inexact.block import Inexact

    return Inexact(inputs, nodes, kind)


def usual_arithmetic(graph: Graph) -> str:
    """A model means its runs if it computes in 16 bits or in integers, or narrows a value."""
    bits = [_BITS.get(graph.type, 0)]
    for node in graph.nodes:
        read = max(bits[source] for source in node.sources)
        passes = node.type == "rational" or isinstance(node, Relu | Gather)
        bits.append(read if passes else _BITS.get(node.type, 0))
        if getattr(node, "saturation", None) or (not passes and bits[-1] < max(read, 32)):
            return "file"
    return "real"


def with_outputs(graph: Graph, chosen: Sequence[int]) -> Graph:
    """The graph with only these outputs. For one, its layers are the graph's own but for rows."""
    indices = Tensor("int64", (len(chosen),), np.array(chosen, "<i8").tobytes())
    shape = indices.shape if chosen[1:] else ()
    pick = Gather(sources=(len(graph.nodes),), shape=shape, length=graph.outputs, indices=indices)
    return graph_of_nodes(graph.inputs, [*graph.nodes, pick], graph.type)


def _picked_output(graph: Graph) -> int | None:
    """The index, if the graph ends as those of `with_outputs` do for one output."""
    match graph.nodes[-1:]:
        case [Gather(shape=(), bias=None) as last] if last.sources == (len(graph.nodes) - 1,):
            return index if (index := last.indices.stored.item()) >= 0 else None
    return None


def computed_entries(node: Node, read: Array) -> Array:
    """Which entries are computed from the input, even by zero weights, given those it reads."""
    match node:
        case Dense():
            return read.reshape(-1, node.weights.shape[1]).any(axis=1).repeat(node.shape[-1])
        case Convolution():
            groups = node.patches(read).any(axis=2)
            return groups.repeat(node.shape[1] // groups.shape[1], axis=1).ravel()
        case Gather():
            return np.append(read, False)[node.indices.stored]
    if classes := getattr(node, "classes", 0):
        return read.reshape(-1, classes).any(axis=1).repeat(node.size * classes // node.inputs)
    return read.reshape(-1, node.size).max(axis=0)


def _computed(graph: Graph) -> list[Array]:
    masks = [np.ones(graph.inputs, bool)]
    for node in graph.nodes:
        checkpoint()
        masks.append(computed_entries(node, joined(masks, node)))
    return masks


def is_chain(graph: Graph) -> bool:
    """Whether each node reads only the one before it, and no ReLU is applied to a constant."""
    return all(set(node.sources) == {index} for index, node in enumerate(graph.nodes)) and all(
        mask.all()
        for node, mask in zip(graph.nodes, _computed(graph)[1:], strict=True)
        if isinstance(node, Relu)
    )


def flat_graph(graph: Graph) -> Block:
    """A block whose `layers` are the graph's layers. A chain carries nothing, so it is its own."""
    if not graph.is_exact or is_chain(graph):
        return graph
    if (index := _picked_output(graph)) is not None:
        *first, last = flat_graph(Graph(graph.inputs, graph.nodes[:-1])).layers
        return Layers([*first, Affine.select(last.outputs, [index]).after(last)])
    values, neurons, depth = [inputs(graph.inputs)], [], 0
    for node, computed in zip(graph.nodes, _computed(graph)[1:], strict=True):
        read = [entry for source in node.sources for entry in values[source]]
        if not isinstance(node, Relu):
            values.append(_sums(node, read))
            continue
        # An entry whose weights are all zero gets its neuron beside those of the other entries.
        if computed.any():
            depth = 1 + max((entry.depth for entry in read if entry.node), default=depth)
        values.append([])
        for entry, is_neuron in zip(read, computed, strict=True):
            checkpoint()
            if is_neuron:
                neurons.append(neuron(entry, 1 if entry.node else depth))
            values[-1].append(neurons[-1] if is_neuron else linear([], max(entry.constant, ZERO)))
    return network_of(values[0], values[-1], keep=neurons).block


def _sums(
    node: Dense | Scale | Sum | Gather | Convolution, read: Sequence[Expression]
) -> list[Expression]:
    """A linear node's entries. The order in which they are made decides that of carried values."""
    layer, order = affine_of(node), np.arange(node.size)
    if isinstance(node, Convolution):  # By position, then by image and channel.
        order = order.reshape(node.shape[0] * node.shape[1], -1).T.ravel()
    sums = {}
    for row in order.tolist():
        checkpoint()
        sums[row] = linear([(read[c], weight) for c, weight in layer.rows[row]], layer.bias[row])
    return [sums[row] for row in range(node.size)]
