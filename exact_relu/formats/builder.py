"""Collecting the nodes of a graph, as a reader meets the operations of a model."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from exact_relu.formats.arrays import as_tensor
from exact_relu.formats.tensors import ENTRY, Tensor, entries, unbroadcast
from exact_relu.kernel.affine import within_weights, within_width
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.graph.block import Graph
from exact_relu.kernel.graph.nodes import Gather, Linear, Node, Relu, Scale
from exact_relu.kernel.graph.tensor import Type
from exact_relu.network.graphs import computed_entries, graph_of_nodes

UNIT = as_tensor(np.int8(1))
"""The weight of a Scale node that only adds a bias, or only changes the type."""
_MAX_SOURCES = 16


class Builder:
    """Value 0 is the input and node i gives value i + 1. Their entries are numbered in a row."""

    def __init__(self, inputs: int) -> None:
        self._nodes: list[Node] = []
        self._starts = [1, 1 + inputs]
        """The first place of each value, and the first free place."""
        self._computed = bytearray([False] + [True] * inputs)
        self._gathered: dict[bytes, int] = {}

    def value(self, index: int) -> Tensor:
        """The value's entries, in a row."""
        places = np.arange(*self._starts[index : index + 2])
        tensor = np.zeros(len(places), ENTRY)
        tensor["place"] = places
        return tensor

    def add(self, kind: type[Node], read: Tensor, shape: Sequence[int], **fields: Any) -> Tensor:
        """The result of a new node, which reads the entries of `read` row by row."""
        within_width(math.prod(shape))
        joins = issubclass(kind, Linear) or kind.__struct_config__.tag == "product"
        sources = self._sources(read, _MAX_SOURCES if joins else 1)
        return self.value(self._append(kind, sources, shape, **fields)).reshape(shape)

    def maker(self, tensor: Tensor) -> Any:
        """The node whose whole value the tensor is, if there is one."""
        [index] = self._whole_values(entries(tensor)["place"].ravel(), 1) or [0]
        return self._nodes[index - 1] if index else None

    def computed(self, tensor: Tensor) -> np.ndarray:
        """Which entries are computed from the input, and not just from padding and the like."""
        return np.frombuffer(self._computed, bool)[entries(tensor)["place"]]

    def gathered(self, tensor: Tensor) -> Tensor:
        """The same entries, where several nodes can read them without moving them again."""
        parts = list(map(self.value, self._sources(tensor, _MAX_SOURCES)))
        return np.concatenate(parts).reshape(tensor.shape)

    def graph(self, output: Tensor, kind: Type) -> Graph:
        """The graph with this output, and with an input of this type."""
        if self._whole_values(output["place"].ravel(), 1) != (len(self._nodes),):
            self._gather(output)
        return graph_of_nodes(self._size(0), _fused(self._nodes), kind)

    def _size(self, index: int) -> int:
        return self._starts[index + 1] - self._starts[index]

    def _append(
        self, kind: type[Node], sources: Sequence[int], shape: Sequence[int], **fields: Any
    ) -> int:
        checkpoint()
        self._starts.append(within_weights(self._starts[-1] + math.prod(shape)))
        self._nodes.append(node := kind(sources=tuple(sources), shape=tuple(shape), **fields))
        read = b"".join(self._computed[self._starts[s] : self._starts[s + 1]] for s in sources)
        self._computed += computed_entries(node, np.frombuffer(read, bool)).tobytes()
        return len(self._nodes)

    def _sources(self, tensor: Tensor, most: int) -> tuple[int, ...]:
        """At most so many values, which joined are the tensor."""
        within_width(tensor.size)
        places = tensor["place"].ravel()
        if whole := self._whole_values(places, most):
            return whole
        if not places.all():  # The places alone do not tell its constants apart.
            return (self._gather(tensor),)
        if (key := places.tobytes()) not in self._gathered:
            self._gathered[key] = self._gather(tensor)
        return (self._gathered[key],)

    def _whole_values(self, places: np.ndarray, most: int) -> tuple[int, ...]:
        """The values that fill these places, each whole and in order. Empty if there are none."""
        found: list[int] = []
        while len(places) and places[0] and len(found) < most:
            found.append(index := bisect_right(self._starts, places[0]) - 1)
            own, places = places[: self._size(index)], places[self._size(index) :]
            if not np.array_equal(own, np.arange(*self._starts[index : index + 2])):
                return ()
        return () if len(places) else tuple(found)

    def _gather(self, tensor: Tensor) -> int:
        flat, starts = tensor.ravel(), np.array(self._starts)
        variable = flat["place"] > 0
        owners = np.searchsorted(starts, places := flat["place"][variable], "right") - 1
        sources = np.unique(owners) if variable.any() else np.array([0])
        ends = np.cumsum(np.diff(starts)[sources])
        indices = np.full(flat.size, -1, np.min_scalar_type(-ends[-1]))
        indices[variable] = places - starts[owners + 1] + ends[np.searchsorted(sources, owners)]
        bias = as_tensor(flat["constant"]) if flat["constant"][~variable].any() else None
        fields = {"length": int(ends[-1]), "indices": as_tensor(indices), "bias": bias}
        return self._append(Gather, sources.tolist(), [flat.size], **fields)


def _fused(nodes: Sequence[Node]) -> list[Node]:
    """The nodes, with each added bias moved into the product before it if nothing else reads that.

    Linear nodes that nothing reads are dropped. Every ReLU stays, since sizes count them all.
    """
    readers = Counter([len(nodes)])
    for index, node in reversed(list(enumerate(nodes, 1))):
        if readers[index] or isinstance(node, Relu):
            readers.update(node.sources)
    kept: list[Node] = []
    numbers = {0: 0}
    for index, node in enumerate(nodes, 1):
        if not readers[index] and not isinstance(node, Relu):
            continue
        sources = tuple(numbers[source] for source in node.sources)
        alone = sources == (len(kept),) and readers[node.sources[0]] == 1
        if kept and alone and (biased := _with_bias(kept[-1], node)):
            kept[-1] = biased
        else:
            kept.append(replace(node, sources=sources))
        numbers[index] = len(kept)
    return kept


def _with_bias(product: Any, shift: Node) -> Node | None:
    """One node for both, if the second only adds a bias and the first only multiplies."""
    if not isinstance(shift, Scale) or shift.weights is not UNIT or shift.bias is None:
        return None
    if getattr(product, "weights", UNIT) is UNIT or product.bias is not None:
        return None
    if product.type != shift.type:
        return None
    bias = unbroadcast(np.broadcast_to(shift.bias.stored, shift.shape).reshape(product.shape))
    data = tuple(bias.flat) if bias.dtype == object else bias.tobytes()
    return replace(product, bias=replace(shift.bias, shape=bias.shape, data=data))
