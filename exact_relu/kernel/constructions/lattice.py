"""Lattices, and the two ways to write a Kuhn interpolant on one.

Along an axis with knots t_0 < t_1 < ..., the ramp r_j rises from 0 at t_(j-1) to 1 at t_j and is
constant on either side, and r_0 is 1. The *orthant* of a node n is O_n = min over l of r(l, n_l).
The interpolant of a table is the sum of c_n O_n, where c is the table differenced along each axis.
Outside the lattice it has its value at the nearest point of the lattice's box.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise, product
from math import prod
from operator import add, sub

from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.document import Reader
from exact_relu.kernel.errors import InputError, OutOfBudget
from exact_relu.kernel.limits import MAX_LATTICE_AXES, MAX_LATTICE_NODES, MAX_TABLE_BITS
from exact_relu.kernel.numbers import Point, Rational


class Lattice:
    """A product of lists of knots. Nodes are numbered with the last axis running fastest."""

    def __init__(self, knots: Sequence[Sequence[Rational]]) -> None:
        self.knots = tuple(map(tuple, knots))
        self.shape = tuple(map(len, self.knots))
        if (
            not 0 < len(self.shape) <= MAX_LATTICE_AXES
            or not 0 < prod(self.shape) <= MAX_LATTICE_NODES
        ):
            raise InputError(
                f"a lattice has 1 to {MAX_LATTICE_AXES:,} axes and 1 to {MAX_LATTICE_NODES:,} nodes"
            )
        if any(a >= b for axis in self.knots for a, b in pairwise(axis)):
            raise InputError("the knots of a lattice must increase")
        self.size = prod(self.shape)
        self.strides = tuple(prod(self.shape[axis + 1 :]) for axis in range(len(self.shape)))

    @staticmethod
    def spanning(box: Box, cells: Sequence[int]) -> "Lattice":
        """Equal cells from each end of the box to the other. A range that is a point has none."""
        return Lattice(
            [
                [lo + (hi - lo) * j / count for j in range(count + 1)] if lo < hi else [lo]
                for (lo, hi), count in zip(box, cells, strict=True)
            ]
        )

    @property
    def box(self) -> Box:
        return tuple((axis[0], axis[-1]) for axis in self.knots)

    def require_room(self, bits: int) -> None:
        """For a value of this precision at each node."""
        if self.size * bits > MAX_TABLE_BITS:
            raise OutOfBudget("the values at a lattice's nodes take over 128 MB, the limit")

    def nodes(self) -> Iterator[Point]:
        return product(*self.knots)

    def coefficients(self, table: Sequence[Rational]) -> list[Rational]:
        """The weight of each orthant in the interpolant of `table`."""
        return self._along_axes(table, sub, reversed)

    def table(self, coefficients: Sequence[Rational]) -> list[Rational]:
        """The values at the nodes of a weighted sum of orthants."""
        return self._along_axes(coefficients, add, iter)

    def _along_axes(
        self, values: Sequence[Rational], combine: Callable, order: Callable
    ) -> list[Rational]:
        values = list(values)
        for count, stride in zip(self.shape, self.strides, strict=True):
            checkpoint()
            for first in range(0, self.size if count > 1 else 0, count * stride):
                for n in order(range(first + stride, first + count * stride)):
                    values[n] = combine(values[n], values[n - stride])
        return values

    @staticmethod
    def from_json(value: object, reader: Reader) -> "Lattice":
        return Lattice(reader.read(value, list[list[Rational]]))

    def to_json(self) -> object:
        return self.knots
