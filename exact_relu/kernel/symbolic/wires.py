"""The layers of a network, run on polynomials."""

from collections.abc import Sequence
from itertools import chain
from typing import TypeAlias

from exact_relu.kernel.affine import Affine, Row
from exact_relu.kernel.blocks import Semantics
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.numbers import Rational
from exact_relu.kernel.polynomial import Polynomial, as_polynomial, relu

Wires: TypeAlias = Sequence[Polynomial]


def applied(layer: Affine, wires: Sequence[Polynomial]) -> list[Polynomial]:
    """The affine map's outputs."""
    outputs = []
    for row, bias in zip(layer.rows, layer.bias, strict=True):
        checkpoint()
        terms = [wires[column] if weight == 1 else wires[column] * weight for column, weight in row]
        copied = len(terms) == 1 and not bias
        outputs.append(terms[0] if copied else Polynomial.total([as_polynomial(bias), *terms]))
    return outputs


class OnPolynomials(Semantics[Polynomial]):
    def rectify(self, wire: Polynomial) -> Polynomial:
        return relu(wire)

    def affine(self, layer: Affine, values: Wires) -> Wires:
        return applied(layer, values)

    def activate(self, layer: Affine, values: Wires, after_relu: bool) -> Wires:
        """After a ReLU, a row with no negative entry needs none."""

        def keeps_sign(row: Row, bias: Rational) -> bool:
            entries = chain([bias], (weight for _, weight in row))
            return all(not isinstance(entry, Polynomial) and entry >= 0 for entry in entries)

        return [
            wire if after_relu and keeps_sign(row, bias) else self.rectify(wire)
            for wire, row, bias in zip(values, layer.rows, layer.bias, strict=True)
        ]
