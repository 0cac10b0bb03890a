"""A network as a list of distinct neurons, each a function of earlier variables.

Variable 0 is the constant 1, the inputs follow, and then the neurons in order. Neurons that share
a hyperplane become one, so a network minus itself has no neurons and the output 0.
"""

from collections.abc import Sequence
from itertools import groupby

from exact_relu.kernel.affine import Affine, Row, substituted
from exact_relu.kernel.blocks import Block
from exact_relu.kernel.budget import memoized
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


class Circuit:
    """`layers` has each neuron's argument, which uses no neuron of its own layer."""

    def __init__(self, layers: Sequence[Affine]) -> None:
        self.inputs = layers[0].inputs
        neurons = _Neurons(self.inputs)
        values: list[Row] = [((1 + index, ONE),) for index in range(self.inputs)]
        for depth, layer in enumerate(layers[:-1]):
            values = neurons.layer(layer, values, depth)
        last = zip(layers[-1].rows, layers[-1].bias, strict=True)
        outputs = [substituted(row, bias, values) for row, bias in last]
        kept = neurons.needed_by(outputs)
        places = {neurons.first + old: neurons.first + new for new, old in enumerate(kept)}

        def renumbered(row: Row) -> Row:
            if len(kept) == len(neurons.rows):
                return row
            return tuple([(places.get(variable, variable), weight) for variable, weight in row])

        self.neurons = len(kept)
        self.outputs = list(map(renumbered, outputs))
        self.layers = [
            [renumbered(neurons.rows[index]) for index in group]
            for _, group in groupby(kept, neurons.depths.__getitem__)
        ]


@memoized(1)
def circuit_of(block: Block) -> Circuit:
    """A property may have thousands of boxes, and they share this."""
    return Circuit(block.layers)
