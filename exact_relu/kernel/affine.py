"""Sparse affine maps over the rationals."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.limits import MAX_WEIGHTS, MAX_WIDTH
from exact_relu.kernel.numbers import ONE, ZERO, Point, Rational, within_size

Row: TypeAlias = tuple[tuple[int, Rational], ...]
"""(column, weight) pairs, with the columns increasing and no weight zero."""


def sparse_row(weights: Mapping[int, Rational]) -> Row:
    return tuple(sorted([pair for pair in weights.items() if pair[1]]))


def substituted(row: Row, bias: Rational, values: Sequence[Row]) -> Row:
    """row . values + bias, where the values are rows whose column 0 is the constant 1."""
    checkpoint()
    total = {0: bias}
    for column, weight in row:
        for variable, factor in values[column]:
            term = weight if factor is ONE else within_size(weight * factor)
            total[variable] = total[variable] + term if variable in total else term
    return sparse_row(total)


def within_width(width: int) -> int:
    if width > MAX_WIDTH:
        raise InputError(f"a layer has more than {MAX_WIDTH:,} values, which is the limit")
    return width


def within_weights(count: int) -> int:
    if count > MAX_WEIGHTS:
        raise InputError(f"the network needs more than {MAX_WEIGHTS:,} weights, which is the limit")
    return count


@dataclass(frozen=True)
class Affine:
    """x -> W x + b, with one sparse row of W and one entry of b for each output."""

    inputs: int
    rows: tuple[Row, ...]
    bias: Point

    def __post_init__(self) -> None:
        within_width(self.inputs)
        if len(self.rows) != len(self.bias):
            raise InputError(f"a layer has {len(self.rows)} rows but {len(self.bias)} biases")
        if any(row and not 0 <= row[0][0] <= row[-1][0] < self.inputs for row in self.rows):
            raise InputError(f"a weight's column is outside its layer's {self.inputs} inputs")

    @staticmethod
    def select(inputs: int, columns: Iterable[int]) -> "Affine":
        """The map that copies the given inputs, in the given order."""
        rows = tuple(((column, ONE),) for column in columns)
        return Affine(inputs, rows, (ZERO,) * len(rows))

    @staticmethod
    def identity(size: int) -> "Affine":
        return Affine.select(within_width(size), range(size))

    @staticmethod
    def side_by_side(maps: Iterable["Affine"]) -> "Affine":
        """The direct sum: each map acts on its own inputs."""
        rows: list[Row] = []
        bias: list[Rational] = []
        shift = 0
        for part in maps:
            if shift:
                rows += [tuple([(c + shift, w) for c, w in row]) for row in part.rows]
            else:
                rows += part.rows
            bias += part.bias
            shift += part.inputs
        return Affine(shift, tuple(rows), tuple(bias))

    @property
    def outputs(self) -> int:
        return len(self.rows)

    @cached_property
    def nonzeros(self) -> int:
        return sum(map(len, self.rows)) + sum(map(bool, self.bias))

    def __call__(self, values: Sequence[Any]) -> list[Any]:
        """The outputs at `values`: rationals, or anything that adds and scales like them."""
        outputs = []
        for row, total in zip(self.rows, self.bias, strict=True):
            for column, weight in row:
                total = values[column] * weight + total
            outputs.append(total)
        return outputs

    def after(self, first: "Affine") -> "Affine":
        """The composition x -> self(first(x))."""
        sizes = list(map(len, first.rows))
        within_weights(sum(min(first.inputs, sum([sizes[c] for c, _ in row])) for row in self.rows))
        rows = tuple(map(first._combination, self.rows))
        return Affine(first.inputs, rows, tuple(map(within_size, self(first.bias))))

    def _combination(self, weights: Row) -> Row:
        """The sum of the rows of W, each times its weight."""
        if len(weights) == 1 and weights[0][1] == ONE:
            return self.rows[weights[0][0]]
        merged: dict[int, Rational] = {}
        for middle, outer in weights:
            for column, inner in self.rows[middle]:
                merged[column] = merged.get(column, ZERO) + outer * inner
        return sparse_row({c: within_size(w) for c, w in merged.items()})
