"""One layer of a network, run on polynomials."""

from collections.abc import Callable, Sequence

from exact_relu.kernel.affine import Affine
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.polynomial import Polynomial, constant, relu


def applied(layer: Affine, wires: Sequence[Polynomial]) -> list[Polynomial]:
    """The affine map's outputs."""
    outputs = []
    for row, bias in zip(layer.rows, layer.bias, strict=True):
        checkpoint()
        terms = [wires[column] if weight == 1 else wires[column] * weight for column, weight in row]
        copied = len(terms) == 1 and not bias
        outputs.append(terms[0] if copied else Polynomial.total([constant(bias), *terms]))
    return outputs


def rectified(
    layer: Affine,
    outputs: Sequence[Polynomial],
    *,
    after_relu: bool,
    rectify: Callable[[Polynomial], Polynomial] = relu,
) -> list[Polynomial]:
    """The ReLU of the layer's outputs. After a ReLU, a row with no negative entry needs none."""
    return [
        wire if after_relu and bias >= 0 and all(w > 0 for _, w in row) else rectify(wire)
        for wire, row, bias in zip(outputs, layer.rows, layer.bias, strict=True)
    ]
