"""Lattices, and the two ways to write a Kuhn interpolant on one.

Along an axis with knots t_0 < t_1 < ..., the ramp r_j rises from 0 at t_(j-1) to 1 at t_j and is
constant on either side, and r_0 is 1. The *orthant* of a node n is O_n = min over l of r(l, n_l).
The interpolant of a table is the sum of c_n O_n, where c is the table differenced along each axis.
Outside the lattice it has its value at the nearest point of the lattice's box.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from math import prod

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
        self.gaps = [[b - a for a, b in pairwise(axis)] for axis in self.knots]
        if any(gap <= 0 for gaps in self.gaps for gap in gaps):
            raise InputError("the knots of a lattice must increase")
        self.size = prod(self.shape)
        self.strides = tuple(prod(self.shape[axis + 1 :]) for axis in range(len(self.shape)))

    @property
    def box(self) -> Box:
        return tuple((axis[0], axis[-1]) for axis in self.knots)

    def require_room(self, bits: int) -> None:
        """For a value of this precision at each node."""
        if self.size * bits > MAX_TABLE_BITS:
            raise OutOfBudget("the values at a lattice's nodes take over 128 MB, the limit")

    def nodes(self) -> Iterator[Point]:
        return product(*self.knots)

    def table(self, coefficients: Sequence[Rational]) -> list[Rational]:
        """The values at the nodes of a weighted sum of orthants: running sums along each axis."""
        values = list(coefficients)
        for count, stride in zip(self.shape, self.strides, strict=True):
            checkpoint()
            for first in range(0, self.size if count > 1 else 0, count * stride):
                for node in range(first + stride, first + count * stride):
                    values[node] += values[node - stride]
        return values

    @staticmethod
    def from_json(value: object, reader: Reader) -> "Lattice":
        return Lattice(reader.read(value, list[list[Rational]]))
