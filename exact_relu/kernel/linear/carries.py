"""Neurons that only carry a value on, whose ReLUs can be left out.

Theorem. A *wire* is a neuron after the first layer with no negative weight or bias. Its argument is
never negative, so the identity may stand for its ReLU. Of a *pair* of other neurons, with arguments
z and -z, let the first give z and the second 0. That lowers both by relu(-z). If such a shift moves
only wires until it cancels, then it changes no output, and no argument of any other neuron.
"""

from collections.abc import Sequence
from typing import TypeAlias

from exact_relu.kernel.affine import Affine, Row
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.numbers import ONE, Rational

Gains: TypeAlias = list[dict[int, int]]
"""By layer, some neurons, each with the factor that stands for its ReLU: 1 or 0."""


def _cancels(
    layers: Sequence[Affine], wires: list[set[int]], depth: int, pair: tuple[int, int]
) -> bool:
    shift = dict.fromkeys(pair, ONE)
    while shift:
        checkpoint()
        depth += 1
        moves = (sum(w * shift[c] for c, w in row if c in shift) for row in layers[depth].rows)
        shift = {neuron: move for neuron, move in enumerate(moves) if move}
        if not shift.keys() <= wires[depth]:
            return False
    return True


def carries(layers: Sequence[Affine]) -> Gains:
    """The gains of the wires and the pairs. The last layer, of outputs, has none."""
    wires = [set[int]() for _ in layers]
    for own, layer in zip(wires[1:-1], layers[1:-1], strict=True):
        checkpoint()
        signed = (
            layer.bias[i] < 0 or any(w < 0 for _, w in row) for i, row in enumerate(layer.rows)
        )
        own.update(neuron for neuron, has_negative in enumerate(signed) if not has_negative)
    gains = [dict.fromkeys(own, 1) for own in wires]
    for depth, layer in enumerate(layers[:-1]):
        checkpoint()
        single: dict[tuple[Row, Rational], int] = {}
        for neuron, (row, bias) in enumerate(zip(layer.rows, layer.bias, strict=True)):
            if neuron in wires[depth]:
                continue
            first = single.pop((tuple((c, -w) for c, w in row), -bias), None)
            if first is not None and _cancels(layers, wires, depth, (first, neuron)):
                gains[depth] |= {first: 1, neuron: 0}
            else:
                single[row, bias] = neuron
    return gains
