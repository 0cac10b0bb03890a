"""A layer from a matrix that is written out in full."""

from collections.abc import Iterable
from typing import Any

from exact_relu.kernel.affine import Affine
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.numbers import ZERO, rational


def dense_layer(weights: Iterable[Iterable[Any]], bias: Iterable[Any] | None = None) -> Affine:
    """The map with a row of `weights` for each output."""
    matrix = [[rational(weight) for weight in row] for row in weights]
    lengths = {len(row) for row in matrix}
    if len(lengths) != 1:
        raise InputError("a weight matrix needs at least one row, and rows of equal length")
    rows = tuple(tuple(pair for pair in enumerate(row) if pair[1]) for row in matrix)
    biases = (ZERO,) * len(rows) if bias is None else tuple(map(rational, bias))
    return Affine(lengths.pop(), rows, biases)
