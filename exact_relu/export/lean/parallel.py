"""Networks as the prelude's checker sees them, in the form that the search works on.

The checker puts each neuron between two parallel lines, and has no interval arithmetic. That is
weaker than the kernel's bound, and much shorter to prove, so its witness is searched for afresh.
"""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from exact_relu.kernel.affine import Row, substituted
from exact_relu.kernel.blocks import Block
from exact_relu.kernel.graph.block import Graph
from exact_relu.kernel.graph.nodes import Node
from exact_relu.kernel.graph.tensor import Array
from exact_relu.kernel.linear.neuron_graph import NeuronGraph
from exact_relu.kernel.linear.relaxation import Lines, Relaxation
from exact_relu.kernel.numbers import ONE, ZERO, Rational
from exact_relu.search.linear.floats import FloatProblem


class ParallelLines(Relaxation):
    """With these slopes, the checker's exact heights are no greater than the ones found here."""

    def _narrow(self, value: int, node: Node, lo: Array, hi: Array, wanted: Array) -> None:
        [z], (boxes, size) = node.sources, lo.shape
        units = np.broadcast_to(np.eye(size, dtype=lo.dtype), (boxes, size, size))
        lo[:], hi[:] = -self.upper([(z, -units)]), self.upper([(z, units)])

    def _lines(self, value: int, z: int, lo: Array, hi: Array) -> Lines:
        lines = super()._lines(value, z, lo, hi)
        return lines._replace(lower=lines.upper)


class ParallelGraph(Graph):
    Relaxation = ParallelLines


class ParallelProblem(FloatProblem):
    plain = ParallelLines

    def relaxed(self, lows: Array, highs: Array, budget: int | None = None) -> Relaxation:
        """No node is left to interval arithmetic, whatever its cost."""
        return super().relaxed(lows, highs)


def pair_number(count: int, neuron: int, kind: int) -> int:
    """Once `count` neurons have run: that of (z, h), (-z, h - z) or (h, h), for kinds 0 to 2."""
    return 3 * (count - 1 - neuron) + kind


def _scaled(row: Row, factor: Rational) -> Row:
    return tuple((variable, weight * factor) for variable, weight in row)


class Neurons(NeuronGraph):
    """Some networks with the same inputs, as one graph that has all their outputs.

    The neurons are numbered as the checker runs them. One whose argument is a positive multiple of
    an earlier pair's is in `repeats`, with that pair's number and the ratio, and not in the graph.
    """

    def __init__(self, networks: Sequence[Block]) -> None:
        self.inputs, self.count, self.outputs = networks[0].inputs, 0, []
        self.repeats: dict[int, tuple[int, Rational]] = {}
        self._first = 1 + self.inputs
        self._arguments: dict[int, Row] = {}
        self._pairs: dict[Row, tuple[int, int, Rational, Row]] = {}
        for network in networks:
            values: list[Row] = [((1 + index, ONE),) for index in range(self.inputs)]
            for depth, layer in enumerate(network.layers):
                values = list(map(self._relu, values)) if depth else values
                values = [
                    substituted(*own, values) for own in zip(layer.rows, layer.bias, strict=True)
                ]
            self.outputs += values
        self.groups = self._by_level()
        self.numbers = [variable - self._first for group in self.groups for variable in group]
        """The checker's number for each neuron of the graph."""

    def _relu(self, z: Row) -> Row:
        neuron, self.count = self.count, self.count + 1
        if not z or not z[-1][0]:
            return z if z and z[0][1] > 0 else ()
        if known := self._pairs.get(_scaled(z, 1 / abs(z[-1][1]))):
            earlier, kind, size, value = known
            ratio = abs(z[-1][1]) / size
            self.repeats[neuron], h = (
                (pair_number(neuron, earlier, kind), ratio),
                _scaled(value, ratio),
            )
        else:
            self._arguments[self._first + neuron], h = z, ((self._first + neuron, ONE),)
        gap = substituted(((0, ONE), (1, -ONE)), ZERO, [h, z])
        for kind, (argument, value) in enumerate([(z, h), (_scaled(z, -ONE), gap), (h, h)]):
            if argument:
                size = abs(argument[-1][1])
                self._pairs.setdefault(_scaled(argument, 1 / size), (neuron, kind, size, value))
        return h

    def _by_level(self) -> list[dict[int, Row]]:
        """The arguments of the neurons that some output depends on."""
        needed, levels = {variable for row in self.outputs for variable, _ in row}, {0: 0}
        for variable, z in reversed(self._arguments.items()):
            needed.update(source for source, _ in z if variable in needed)
        for variable, z in self._arguments.items():
            levels[variable] = 1 + max(levels.get(source, 0) for source, _ in z)
        kept = sorted(filter(needed.__contains__, self._arguments), key=levels.__getitem__)
        return [{v: self._arguments[v] for v in own} for _, own in groupby(kept, levels.get)]

    def graph(self) -> Graph:
        return ParallelGraph(self.inputs, super().graph().nodes)
