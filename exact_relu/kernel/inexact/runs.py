"""The runs of a model: every evaluation that docs/spec/runs.md allows, in a given arithmetic."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from exact_relu.kernel.affine import Affine, within_weights
from exact_relu.kernel.blocks import Block
from exact_relu.kernel.errors import InputError, require
from exact_relu.kernel.graph.block import Graph
from exact_relu.kernel.graph.nodes import Convolution, Dense, Gather, Node, Relu, Scale
from exact_relu.kernel.graph.sparse import Sparse
from exact_relu.kernel.graph.tensor import FLOAT_FIELDS, Array, Tensor, Type, approximately
from exact_relu.kernel.inexact.block import Inexact
from exact_relu.kernel.inexact.rounding import Floats, Rounding
from exact_relu.kernel.numbers import ZERO

SPARSE = 64
"""A large layer is kept sparse if fewer than one in so many of its weights are not zero."""


def _matrix(layer: Affine, source: int) -> Dense | Sparse:
    terms = [(index, *term) for index, row in enumerate(layer.rows) for term in row]
    shape, entries = (layer.outputs,), layer.outputs * layer.inputs
    bias = Tensor("rational", shape, layer.bias)
    fields: dict[str, Any] = {"sources": (source,), "shape": shape, "type": "float64", "bias": bias}
    if terms and entries > SPARSE * max(len(terms), 2**8):
        rows, columns, listed = zip(*terms, strict=True)
        tensor = Tensor("rational", (len(terms),), listed)
        return Sparse(weights=tensor, length=layer.inputs, rows=rows, columns=columns, **fields)
    weights = [ZERO] * within_weights(entries)
    for row, column, weight in terms:
        weights[row * layer.inputs + column] = weight
    return Dense(weights=Tensor("rational", (*shape, layer.inputs), tuple(weights)), **fields)


def as_graph(block: Block) -> Graph:
    """A graph itself. Any other block is its layers, as a chain of matrices."""
    if isinstance(step := getattr(block, "step", block), Graph):
        return step
    nodes: list[Node] = []
    for layer in block.layers:
        nodes += [Relu(sources=(len(nodes),), shape=(layer.inputs,))] if nodes else []
        nodes.append(_matrix(layer, len(nodes)))
    return Graph(block.inputs, nodes)


class Runs(Inexact):
    """With the arithmetic "file", each node has its own type. Any other replaces every float type.

    An input of a run is a number of the type `self.type`.
    """

    is_runs = True

    def __init__(self, model: Block, arithmetic: str, saturation: bool = True) -> None:
        self.model, self.arithmetic, self.saturation = model, arithmetic, saturation
        self.state = model.state
        graph, own = as_graph(model), arithmetic == "file"
        nodes, named = list(graph.nodes), cast(Type, arithmetic)
        if getattr(model, "roundings", None):
            raise InputError("runs have no runs of their own")
        if own and graph.type == "rational":
            raise InputError("this network's file names no type to compute in: name an arithmetic")
        kinds = [graph.type if own or graph.type not in (*FLOAT_FIELDS, "rational") else named]
        roundings: dict[int, Rounding] = {}

        def add(node: Node) -> None:
            read = {kinds[source] for source in node.sources}
            kind = named if not own and node.type in FLOAT_FIELDS else node.type
            if isinstance(node, Relu) or (isinstance(node, Gather) and node.bias is None):
                kind = read.pop() if len(read) == 1 else "rational"  # It only passes numbers on.
            elif kind != "rational" or isinstance(node, Dense | Convolution):
                roundings[len(kinds)] = _rounding(node, kind, read, roundings, saturation)
            kinds.append(kind)

        for node in nodes:
            add(node)
        if not nodes or not (own or kinds[-1] == named):
            # The constants of an exact node, such as a clip's ends, are rounded to the new type.
            last, one = graph.type if own else named, Tensor("int8", (), b"\1")
            nodes.append(
                Scale(sources=(len(nodes),), shape=(graph.outputs,), type=last, weights=one)
            )
            add(nodes[-1])
        super().__init__(graph.inputs, nodes, kinds[0], roundings)

    @property
    def ideal(self) -> Block:
        return self.model

    def enclosures(self, points: Array, highs: Array | None = None) -> tuple[Array, Array]:
        require(is_of_type(points, self.type), f"an input is not a number of the type {self.type}")
        return super().enclosures(points, highs)


def _rounding(
    node: Node, kind: Type, read: set[Type], earlier: dict[int, Rounding], saturation: bool
) -> Rounding:
    if kind not in FLOAT_FIELDS and type(node) is not Scale:
        raise InputError(
            "runs are not defined for a product with no type to run in, such as one of floats by "
            "quantized weights: give --arithmetic real"
        )
    lost = getattr(node, "saturation", None)
    if lost and not (isinstance(node, Dense | Convolution) and lost[1].shape == node.weights.shape):
        raise InputError("a node's saturation does not fit its weights")
    source = earlier.get(node.sources[0]) if len(node.sources) == 1 else None
    scaled = source is not None and isinstance(source.node, Scale)
    # A 16-bit value may be kept wide for one reader and rounded for another. A factor before a
    # matrix may be moved behind it, which also costs each term one rounding.
    narrows = read != {kind} or kind in ("float16", "bfloat16") or scaled
    return Rounding(node, kind, narrows, saturation)


def is_of_type(points: Array | Sequence, kind: Type) -> bool:
    points = np.array(points, object)
    if kind in FLOAT_FIELDS:
        return bool((Floats(kind).nearest(approximately(points)) == points).all())
    limits = np.iinfo(kind)
    return all(x.denominator == 1 and limits.min <= x <= limits.max for x in points.flat)
