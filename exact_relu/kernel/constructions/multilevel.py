"""Sums of piecewise polynomials on nested grids, with their coefficients in sparse tables."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from math import prod
from operator import mul
from typing import Any, TypeAlias

from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.constructions.grids import Grid
from exact_relu.kernel.document import Record
from exact_relu.kernel.errors import require
from exact_relu.kernel.limits import MAX_DEGREE, MAX_LEVELS, MAX_MULTILEVEL_INPUTS
from exact_relu.kernel.numbers import Index, Rational, floor
from exact_relu.kernel.polynomial import Polynomial, constant, frac
from exact_relu.kernel.tables import Table

Position: TypeAlias = tuple[int, ...]


class Term(Record):
    """unit * table[the cell's index] * the product of the local coordinates to these powers."""

    powers: tuple[Index, ...]
    unit: Rational
    table: Table

    def times(self, coefficient: Polynomial, local: Sequence[Polynomial]) -> Polynomial:
        factors = (z**n for z, n in zip(local, self.powers, strict=True) if n)
        return prod(factors, start=coefficient * self.unit)


class Level(Record):
    """Cuts each cell of the level before into `base` parts along each axis."""

    base: Index
    terms: tuple[Term, ...]


def index_of(position: Sequence[Any], side: int) -> Any:
    """Cells count from 1, the first coordinate fastest."""
    return sum((place * side**axis for axis, place in enumerate(position)), 1)


class Multilevel(Record):
    """`offset` plus all the terms of all the levels. The last level's cells are the grid's."""

    grid: Grid
    offset: Rational
    levels: tuple[Level, ...]

    def sides(self) -> list[int]:
        """How many cells each level has along an axis."""
        return list(accumulate((level.base for level in self.levels), mul))

    def require_around(self, box: Box) -> None:
        self.grid.require_around(box)
        require(
            len(box) <= MAX_MULTILEVEL_INPUTS, f"there are more than {MAX_MULTILEVEL_INPUTS} inputs"
        )
        require(1 <= len(self.levels) <= MAX_LEVELS, f"there must be 1 to {MAX_LEVELS} levels")
        require(all(level.base >= 1 for level in self.levels), "a base is not positive")
        require(self.sides()[-1] == self.grid.cells, "the last level is not the grid")
        for term in (term for level in self.levels for term in level.terms):
            fits = len(term.powers) == len(box) and all(0 <= n <= MAX_DEGREE for n in term.powers)
            require(fits, "a term needs one power for each input")

    def polynomial(self) -> Polynomial:
        """The function, written with tables and fractional parts."""
        parts = [constant(self.offset)]
        for level, side in zip(self.levels, self.sides(), strict=True):
            scaled = [t * side for t in self.grid.coordinates()]
            local = list(map(frac, scaled))
            index = index_of([t - z for t, z in zip(scaled, local, strict=True)], side)
            parts += [term.times(term.table.at(index), local) for term in level.terms]
        return Polynomial.total(parts)

    def pieces(self, box: Box) -> Iterator[tuple[Polynomial, Box]]:
        """Boxes that cover `box` outside the gaps, each with the function's polynomial there.

        A cell is divided only if a finer table has an entry in it.
        """
        return _Walk(self, box).below(0, (0,) * len(box), constant(self.offset))


class _Walk:
    def __init__(self, function: Multilevel, box: Box) -> None:
        self._levels, self._box = function.levels, box
        self._sides, grid = function.sides(), function.grid
        self._frame = grid.frame
        self._gaps = [grid.gap * grid.step(axis) for axis in range(len(box))]
        self._scaled = [[t * side for t in grid.coordinates()] for side in self._sides]
        self._divided = self._cells_to_divide()

    def _cells_to_divide(self) -> list[set[Position]]:
        """Entry l holds the cells of level l - 1 in which level l or a finer one has an entry."""
        divided: list[set[Position]] = [set()]
        for level, side in zip(self._levels[::-1], self._sides[::-1], strict=True):
            checkpoint()
            strides = [side**axis for axis in range(len(self._box))]
            indices = {floor(key) - 1 for term in level.terms for key in term.table.entries}
            used = divided[-1] | {tuple(i // stride % side for stride in strides) for i in indices}
            divided.append({tuple(place // level.base for place in cell) for cell in used})
        return divided[::-1]

    def _children(self, depth: int, parent: Position, axis: int) -> Iterator[tuple[Position, Box]]:
        """The children's first `axis` coordinates, if they meet the box outside their last gap."""
        if not axis:
            yield (), ()
            return
        axis -= 1
        base, (start, end), (lo, hi) = self._levels[depth].base, self._frame[axis], self._box[axis]
        step, gap = (end - start) / self._sides[depth], self._gaps[axis]
        for place in range(parent[axis] * base, (parent[axis] + 1) * base):
            checkpoint()
            left = start + place * step
            side = max(lo, left), min(hi, left + step - gap)
            if side[0] <= side[1]:
                for position, cell in self._children(depth, parent, axis):
                    yield (*position, place), (*cell, side)

    def below(
        self, depth: int, parent: Position, inherited: Polynomial
    ) -> Iterator[tuple[Polynomial, Box]]:
        if not depth and not self._divided[0]:
            yield inherited, self._box
            return
        terms, side, scaled = self._levels[depth].terms, self._sides[depth], self._scaled[depth]
        curved = any(any(term.powers) for term in terms)
        for position, cell in self._children(depth, parent, len(parent)):
            index = index_of(position, side)
            local = [t - at for t, at in zip(scaled, position, strict=True)] if curved else scaled
            own = [
                term.times(constant(entry), local)
                for term in terms
                if (entry := term.table.entries.get(index))
            ]
            polynomial = Polynomial.total([inherited, *own]) if own else inherited
            if position in self._divided[depth + 1]:
                yield from self.below(depth + 1, position, polynomial)
            else:
                yield polynomial, cell
