"""The sparse node. No certificate names it, so only the checks that make one load it."""

from functools import cached_property

import numpy as np

from exact_relu.kernel.graph.nodes import Linear
from exact_relu.kernel.graph.tensor import Array, Tensor
from exact_relu.kernel.numbers import Index


class Sparse(Linear, tag="sparse", kw_only=True):
    """A matrix that reads `length` numbers, as its weights with their places, row by row.

    No file has one. It stands for a large layer that is mostly zeros.
    """

    weights: Tensor
    length: Index
    rows: tuple[Index, ...]
    columns: tuple[Index, ...]

    def _fits(self) -> bool:
        return self.weights.shape == (len(self.rows),) == (len(self.columns),)

    @property
    def inputs(self) -> int:
        return self.length

    @cached_property
    def places(self) -> Array:
        return np.array([self.rows, self.columns])

    def with_weights(self, x: Array, weights: Array) -> Array:
        return _totals(x[:, self.places[1]] * weights, self.places[0], self.size)

    def _transpose(self, m: Array, weights: Array) -> Array:
        rows, columns = self.places[:, order := self.places[1].argsort(kind="stable")]
        return _totals(m[:, rows] * weights[order], columns, self.length)


def _totals(terms: Array, places: Array, size: int) -> Array:
    """For each row of terms, their sum at each place. The places do not decrease."""
    starts = np.flatnonzero(np.diff(places, prepend=-1))
    totals = np.zeros((len(terms), size), terms.dtype)
    totals[:, places[starts]] = np.add.reduceat(terms, starts, axis=1)
    return totals
