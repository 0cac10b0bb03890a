"""Layers in floats, to guide searches."""

from contextlib import suppress
from operator import itemgetter

import numpy as np

from exact_relu.kernel.affine import Affine
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.numbers import Rational

LEAST_WEIGHT = 2.0**-1000
"""Smaller weights are rounded up to it, so that they keep their signs."""
_LARGEST = Rational(2**1023)


def as_float(value: Rational) -> float:
    """The nearest float, or about the largest."""
    return float(max(min(value, _LARGEST), -_LARGEST))


def _as_floats(values: list[Rational]) -> np.ndarray:
    with suppress(OverflowError):
        return np.fromiter(map(float, values), float, len(values))
    return np.array(list(map(as_float, values)))


def entries_of(layer: Affine) -> tuple[np.ndarray, np.ndarray, list[Rational]]:
    """The input, neuron and value of each weight that is not zero. Biases have one more input."""
    checkpoint()
    pairs = [pair for row in layer.rows for pair in row]
    pairs += [(layer.inputs, bias) for bias in layer.bias if bias]
    neurons = np.repeat(np.arange(layer.outputs), list(map(len, layer.rows)))
    neurons = np.append(neurons, np.flatnonzero(list(map(bool, layer.bias))))
    sources = np.fromiter(map(itemgetter(0), pairs), int, len(pairs))
    return sources, neurons, list(map(itemgetter(1), pairs))


def float_matrix(layer: Affine) -> np.ndarray:
    """A row of weights for each input, and then the biases."""
    sources, neurons, exact = entries_of(layer)
    values = _as_floats(exact)
    for index in np.flatnonzero(abs(values) < LEAST_WEIGHT):
        values[index] = LEAST_WEIGHT if exact[index] > 0 else -LEAST_WEIGHT
    matrix = np.zeros((layer.inputs + 1, layer.outputs))
    matrix[sources, neurons] = values
    return matrix
