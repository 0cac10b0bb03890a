"""Graphs that are not rational and piecewise linear, and so have no layers and no exact outputs.

A judgement about such a block says that for each input in the domain every way in which the block
may answer is defined and finite, and satisfies the conditions. A rule that asks for layers or for
exact outputs is refused, so only `enclosure` and the dual bound see inside.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NoReturn, TypeAlias

import numpy as np

from exact_relu.kernel.blocks import within_step
from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.document import Reader
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.graph.block import Graph, joined, relu
from exact_relu.kernel.graph.nodes import AnyNode, Dense, Gather, Linear, Node, Relu, Scale
from exact_relu.kernel.graph.tensor import Array, Tensor, Type
from exact_relu.kernel.inexact.bands import Banded
from exact_relu.kernel.inexact.heads import ArgMax, Softmax
from exact_relu.kernel.inexact.nodes import BITS, Curve, Function, Normalize, Product
from exact_relu.kernel.inexact.rounding import Rounding
from exact_relu.kernel.linear.dual import rationals
from exact_relu.kernel.numbers import Rational, round_down, round_up

CurvedNode: TypeAlias = AnyNode | Function | Product | Normalize | Softmax | ArgMax
_NAMES = {"Normalize": "BatchNorm", "Product": "a product of two values"}


class Inexact(Graph):
    """A graph with curves, or with `roundings` of some values, or both."""

    is_exact = False
    Relaxation = Banded

    def __init__(
        self, inputs: int, nodes: Iterable[Node], type: Type, roundings: Mapping[int, Rounding] = {}
    ) -> None:
        super().__init__(inputs, nodes, type)
        self.roundings = roundings
        if not self.nodes:
            raise InputError("an inexact graph needs a node")

    @property
    def CaseRelaxation(self) -> type:
        from exact_relu.kernel.inexact.gradient_cases import BandedCases

        return BandedCases

    def unsquashed(self) -> Graph:
        """With the identity for each tanh and sigmoid that only such nodes and scales follow.

        One strictly rising function stands for another, so each output rises and falls exactly
        where it did. The slope of a saturated sigmoid would be lost in rounding. A softmax of two
        classes is such a function of each logit's lead.
        """
        nodes, one = list(self.nodes), Tensor("int8", (), b"\1")
        for index, node in reversed(list(enumerate(nodes))):
            if isinstance(node, Function) and node.is_s_shaped:
                nodes[index] = Scale(sources=node.sources, shape=node.shape, weights=one)
            elif not isinstance(node, Scale | Gather):
                if isinstance(node, Softmax) and node.classes == 2:
                    lead = Tensor("int8", (2, 2), np.array([1, -1, -1, 1], np.int8).tobytes())
                    nodes[index] = Dense(sources=node.sources, shape=node.shape, weights=lead)
                break
        return graph_with(self.inputs, nodes, self.type)

    def recurrent(self, state: int) -> "Inexact":
        """As `blocks.Recurrent`, which cannot hold an inexact part."""
        looped: Any = Inexact(self.inputs, self.nodes, self.type)
        looped.step, looped.state = self, within_step(self, state)
        return looped

    @property
    def curves(self) -> list[str]:
        """The name of each kind of node in it that is not rational and piecewise linear."""
        kinds = (getattr(n, "formula", type(n).__name__) for n in filter(is_curved, self.nodes))
        return list(dict.fromkeys(_NAMES.get(str(kind), str(kind)) for kind in kinds))

    def shortcut(self, point: Sequence[Rational]) -> NoReturn:
        self._flatten()

    def _flatten(self) -> NoReturn:
        fault = f"this one has {self.curves[0]}" if self.curves else "not its rounded runs"
        raise InputError(f"this job needs a rational piecewise-linear network, and {fault}")

    def enclosure(self, point: Sequence[Rational]) -> Box:
        """Of the stated run, if anything is rounded."""
        [lo], [hi] = self.enclosures(np.array([point], object))
        return tuple(zip(lo.tolist(), hi.tolist(), strict=True))

    def enclosures(self, points: Array, highs: Array | None = None) -> tuple[Array, Array]:
        """By point and output, in rationals. With `highs`, each point is a box's lowest corner."""
        if points.shape[1] != self.inputs:
            raise InputError(f"the network has {self.inputs} inputs, but got {points.shape[1]}")
        los, his = [points], [points if highs is None else highs]
        for value, node in enumerate(self.nodes, 1):
            checkpoint()
            lo, hi = joined(los, node), joined(his, node)
            if value in self.roundings:
                if (lo != hi).any():
                    raise InputError("a rounded node reads a value that is not rational")
                lo = hi = self.roundings[value].stated(lo)  # In floats, until one will not do.
            elif is_curved(node):
                lo, hi = _outward(*node.intervals(rationals(lo), rationals(hi)))
            elif isinstance(node, Relu):
                lo, hi = relu(node, lo), relu(node, hi)
            else:
                lo, hi = _linear_range(node, rationals(lo), rationals(hi))
            los.append(lo)
            his.append(hi)
        return rationals(los[-1]), rationals(his[-1])


def is_curved(node: object) -> bool:
    return isinstance(node, Curve | Normalize)


@partial(np.frompyfunc, nin=2, nout=2)
def _outward(lo: Rational, hi: Rational) -> tuple[Rational, Rational]:
    """To binary fractions, as a sum of ends with unlike denominators would be very long."""
    return (lo, hi) if lo == hi else (round_down(lo, 2 * BITS), round_up(hi, 2 * BITS))


def _linear_range(node: Linear, lo: Array, hi: Array) -> tuple[Array, Array]:
    centre = node.apply((lo + hi) / 2) + node.offsets(True)
    reach = node.apply((hi - lo) / 2, True) if (lo != hi).any() else 0
    return centre - reach, centre + reach


def graph_with(inputs: int, nodes: Sequence[Node], type: Type) -> Graph:
    """The graph of these nodes, which is exact if they all are."""
    return (Inexact if any(map(is_curved, nodes)) else Graph)(inputs, nodes, type)


def read_curved(inputs: int, nodes: object, type: object, reader: Reader) -> Graph:
    return graph_with(inputs, *reader.read((nodes, type), tuple[list[CurvedNode], Type]))
