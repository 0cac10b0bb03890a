"""Flat layers as a graph of distinct neurons that computes the same function.

Variable 0 is the constant 1, the inputs follow, and then the neurons in order. Neurons that share
a hyperplane become one, so a network minus itself has no neurons and the output 0.
"""

from collections.abc import Sequence
from itertools import groupby

from exact_relu.kernel.affine import Affine, Row, substituted, within_weights
from exact_relu.kernel.graph.block import Graph
from exact_relu.kernel.graph.nodes import AnyNode, Dense, Relu
from exact_relu.kernel.graph.tensor import Tensor
from exact_relu.kernel.numbers import ONE, ZERO


class _Neurons:
    """The distinct neurons met so far."""

    def __init__(self, inputs: int) -> None:
        self.first = inputs + 1
        self.rows: list[Row] = []
        self.depths: list[int] = []
        self._alike: dict[tuple, int] = {}

    def relu(self, row: Row, depth: int) -> Row:
        """relu(row), in terms of a new neuron unless an old one has a multiple of the row."""
        if not row or not row[-1][0]:
            return row if row and row[0][1] > 0 else ()
        sources, weights = zip(*row, strict=True)
        last = weights[-1]
        index = self._alike.setdefault((sources, *[w / last for w in weights]), len(self.rows))
        if index == len(self.rows):
            self.rows.append(row)
            self.depths.append(depth)
            return ((self.first + index, ONE),)
        ratio = last / self.rows[index][-1][1]
        # relu(-z) = relu(z) - z
        return (*(row if ratio < 0 else ()), (self.first + index, abs(ratio)))

    def layer(self, layer: Affine, values: Sequence[Row], depth: int) -> list[Row]:
        outputs: list[Row] = []
        for row, bias in zip(layer.rows, layer.bias, strict=True):
            # After the first layer the values are outputs of a ReLU, and so not negative.
            if depth and bias <= ZERO and all(weight < ZERO for _, weight in row):
                outputs.append(())
            elif depth and bias >= ZERO and all(weight > ZERO for _, weight in row):
                outputs.append(substituted(row, bias, values))
            else:
                outputs.append(self.relu(substituted(row, bias, values), depth))
        return outputs

    def needed_by(self, outputs: Sequence[Row]) -> list[int]:
        used = {variable for row in outputs for variable, _ in row}
        for index in reversed(range(len(self.rows))):
            if self.first + index in used:
                used.update([variable for variable, _ in self.rows[index]])
        return [index for index in range(len(self.rows)) if self.first + index in used]


class NeuronGraph:
    """`groups` has, layer by layer, the argument of each neuron that some output depends on."""

    def __init__(self, layers: Sequence[Affine]) -> None:
        self.inputs = layers[0].inputs
        neurons = _Neurons(self.inputs)
        values: list[Row] = [((1 + index, ONE),) for index in range(self.inputs)]
        for depth, layer in enumerate(layers[:-1]):
            values = neurons.layer(layer, values, depth)
        last = zip(layers[-1].rows, layers[-1].bias, strict=True)
        self.outputs = [substituted(row, bias, values) for row, bias in last]
        self.groups = [
            {neurons.first + index: neurons.rows[index] for index in group}
            for _, group in groupby(neurons.needed_by(self.outputs), neurons.depths.__getitem__)
        ]

    def graph(self) -> Graph:
        """A dense node and a ReLU for each group, and a dense node for the outputs."""
        nodes: list[AnyNode] = []
        variables = {0: list(range(1, 1 + self.inputs))}  # Those in each value that has any.
        homes = dict.fromkeys(variables[0], 0)
        for group in self.groups:
            nodes.append(_dense(list(group.values()), variables, homes))
            nodes.append(Relu(sources=(len(nodes),), shape=(len(group),)))
            variables[len(nodes)] = list(group)
            homes |= dict.fromkeys(group, len(nodes))
        return Graph(self.inputs, [*nodes, _dense(self.outputs, variables, homes)])


def _dense(rows: list[Row], variables: dict[int, list[int]], homes: dict[int, int]) -> Dense:
    sources = sorted({homes[v] for v in {v for row in rows for v, _ in row} if v}) or [0]
    read = [variable for source in sources for variable in variables[source]]
    within_weights(len(rows) * len(read))
    terms = list(map(dict, rows))
    weights = tuple([row.get(variable, ZERO) for row in terms for variable in read])
    return Dense(
        sources=tuple(sources),
        shape=(len(rows),),
        weights=Tensor("rational", (len(rows), len(read)), weights),
        bias=Tensor("rational", (len(rows),), tuple(row.get(0, ZERO) for row in terms)),
    )
