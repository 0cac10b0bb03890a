"""The layers of a network, run on polynomials."""

from collections.abc import Sequence
from typing import TypeAlias

from exact_relu.kernel.affine import Affine
from exact_relu.kernel.blocks import Semantics
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.polynomial import Polynomial, constant, relu

Wires: TypeAlias = Sequence[Polynomial]


def applied(layer: Affine, wires: Sequence[Polynomial]) -> list[Polynomial]:
    """The affine map's outputs."""
    outputs = []
    for row, bias in zip(layer.rows, layer.bias, strict=True):
        checkpoint()
        terms = [wires[column] if weight == 1 else wires[column] * weight for column, weight in row]
        copied = len(terms) == 1 and not bias
        outputs.append(terms[0] if copied else Polynomial.total([constant(bias), *terms]))
    return outputs


class OnPolynomials(Semantics[Polynomial]):
    def rectify(self, wire: Polynomial) -> Polynomial:
        return relu(wire)

    def affine(self, layer: Affine, values: Wires) -> Wires:
        return applied(layer, values)

    def activate(self, layer: Affine, values: Wires, after_relu: bool) -> Wires:
        """After a ReLU, a row with no negative entry needs none."""
        return [
            wire if after_relu and bias >= 0 and all(w > 0 for _, w in row) else self.rectify(wire)
            for wire, row, bias in zip(values, layer.rows, layer.bias, strict=True)
        ]
