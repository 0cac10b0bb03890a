"""A layer in integers, applied to many columns of values at once."""

from collections.abc import Sequence

from flint import fmpz_mat

from exact_relu.kernel.affine import Affine
from exact_relu.kernel.linear.lanes import IntegerLayer
from exact_relu.kernel.numbers import ONE, Rational


class MatrixLayer(IntegerLayer):
    def __init__(self, layer: Affine, input_scales: Sequence[Rational]) -> None:
        super().__init__(layer, input_scales)
        # The biases are far longer than the weights, and would slow a product that held both.
        self._bias = fmpz_mat(layer.outputs, 1, [int(row[self.inputs]) for row in self.rows])
        self._terms = [[(k, int(w)) for k, w in r.items() if k < self.inputs] for r in self.rows]
        is_dense = 0 < layer.outputs * layer.inputs <= 32 * layer.nonzeros
        self._dense = fmpz_mat([form[:-1] for form in self.forms()]) if is_dense else None

    def forms(self) -> list[list[int]]:
        """For each neuron, all its weights and then its bias."""
        return [[int(row.get(source, 0)) for source in range(self.inputs + 1)] for row in self.rows]

    def after(self, values: Sequence[Sequence[int]], one: Sequence[int]) -> list[list[int]]:
        """A row for each neuron, from a row for each input and the row that stands for 1."""
        biases = self._bias * fmpz_mat([one])
        if self._dense is not None:
            return (self._dense * fmpz_mat(values) + biases).tolist()
        return [
            [sum([w * values[source][k] for source, w in terms], b) for k, b in enumerate(row)]
            for terms, row in zip(self._terms, biases.tolist(), strict=True)
        ]


def matrix_layers(layers: Sequence[Affine]) -> list[MatrixLayer]:
    """Each layer takes the scaled values of the one before it."""
    scaled: list[MatrixLayer] = []
    for layer in layers:
        scaled.append(MatrixLayer(layer, scaled[-1].scales if scaled else [ONE] * layer.inputs))
    return scaled
