"""The graph block. Value 0 is the input, node i gives value i + 1, and the last is the output."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from exact_relu.kernel.affine import Affine, within_width
from exact_relu.kernel.blocks import Block
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.errors import InputError, require
from exact_relu.kernel.graph.nodes import Linear, Node, Relu
from exact_relu.kernel.graph.tensor import Array, Type
from exact_relu.kernel.limits import MAX_GRAPH_VALUES
from exact_relu.kernel.numbers import ZERO, Rational


def joined(values: Sequence[Array], node: Node) -> Array:
    """What the node reads."""
    parts = [values[source] for source in node.sources]
    return np.concatenate(parts, axis=-1) if parts[1:] else parts[0]


def relu(node: Node, x: Array) -> Array:
    require(isinstance(node, Relu), "a node is not piecewise linear")
    return np.maximum(x, np.array(ZERO) if x.dtype == object else 0.0)


class Graph(Block):
    """`type` is that of the input. A value's level is the most ReLUs on a path to it."""

    def __init__(self, inputs: int, nodes: Iterable[Any], type: Type = "rational") -> None:
        self.nodes, self.type = tuple(nodes), type
        self.sizes, self.levels = [inputs], [0]
        for index, node in enumerate(self.nodes):
            if max(node.sources) > index:
                raise InputError(f"node {index} reads a value that is not earlier")
            if (given := sum(self.sizes[source] for source in node.sources)) != node.inputs:
                raise InputError(f"node {index} takes {node.inputs} numbers, but is given {given}")
            self.sizes.append(within_width(node.size))
            self.levels.append(max(self.levels[s] for s in node.sources) + isinstance(node, Relu))
        self.traffic = inputs + sum(node.inputs + node.size for node in self.nodes)
        """How many numbers all the nodes read and give."""
        if self.traffic > MAX_GRAPH_VALUES:
            raise InputError(f"a graph passes on over {MAX_GRAPH_VALUES:,} numbers, the limit")
        super().__init__(inputs, self.sizes[-1], max(self.levels), max(self.levels) + 1)

    def values(self, points: Array, bend: Callable[[Any, Array], Array] = relu) -> list[Array]:
        """Every value, with a row for each point: exactly if the points are exact.

        `bend` gives the value of each node that is not linear.
        """
        values, exact = [points], points.dtype == object
        for node in self.nodes:
            checkpoint()
            x = joined(values, node)
            if isinstance(node, Linear):
                values.append(node.apply(x) + node.offsets(exact))
            else:
                values.append(bend(node, x))
        return values

    def shortcut(self, point: Sequence[Rational]) -> Sequence[Rational]:
        return self.values(np.array(point, dtype=object))[-1].tolist()

    def _flatten(self) -> Iterable[Affine]:
        from exact_relu.kernel.graph.flattening import flattened

        return flattened(self.nodes, self.sizes, self.levels)
