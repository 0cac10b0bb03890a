"""Polynomials fitted in floats to many cells of a grid at once.

A cell's polynomial is a row of coefficients of the monomials in its local coordinates, which run
from 0 to 1. Only the part of a cell that is in the box and outside the last gap counts.
"""

from collections.abc import Iterable, Iterator
from itertools import product
from math import comb, prod
from typing import Any, NamedTuple

import numpy as np

from exact_relu.build.approximants.job import TooLarge
from exact_relu.build.approximants.sampler import Sampler
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.constructions.grids import Grid
from exact_relu.kernel.constructions.multilevel import Term, index_of
from exact_relu.kernel.numbers import ONE, ZERO, Point, Rational, floor
from exact_relu.kernel.tables import Table

MAX_SIDE = 2**50
TOO_NARROW = "it needs cells that are narrower than 2^-50 of the box, the limit"
MAX_MONOMIALS = 120
MAX_SAMPLES = 3 * 10**7
CHUNK = 2**18


class Cells(NamedTuple):
    """Some cells of the grid with `side` cells along each axis, and a polynomial on each."""

    side: int
    positions: Any
    coefficients: Any

    def only(self, chosen: Any) -> "Cells":
        return Cells(self.side, self.positions[chosen], self.coefficients[chosen])


class Batch(NamedTuple):
    """The formula's `values` at the same local nodes of the cells in `rows`."""

    rows: Any
    values: Any
    basis: Any
    """Takes coefficients to values."""
    fit: Any
    """Takes values to the coefficients of a nearly best polynomial."""


class Fitter:
    def __init__(self, sampler: Sampler, grid: Grid, degree: int, rival: int) -> None:
        """Little work is spent when there is a `rival` network with few weights."""
        self._most_samples = min(MAX_SAMPLES, 40 * rival)
        self._slow_samples = 2 * rival
        self.sampler, self.grid, self.dimension = sampler, grid, len(sampler.box)
        if comb(degree + len(sampler.axes), degree) > MAX_MONOMIALS:
            raise TooLarge(f"a cell's polynomial has over {MAX_MONOMIALS} terms, the limit")
        if grid.cells > MAX_SIDE:
            raise TooLarge(TOO_NARROW)
        self.powers: list[tuple[int, ...]] = [()]
        for axis in range(self.dimension):
            top = degree * (axis in sampler.axes)
            self.powers = [(*p, n) for p in self.powers for n in range(top + 1 - min(sum(p), top))]
        self._intervals = (degree + 1) * (2 if len(sampler.axes) <= 2 else 1)
        self._intervals *= 2 if sampler.has_kinks else 1
        self.nodes = (self._intervals + 1) ** len(sampler.axes)
        self._ends = [
            [(end - start) / (stop - start) for end in side]
            for side, (start, stop) in zip(sampler.box, grid.frame, strict=True)
        ]

    def whole(self) -> Cells:
        return Cells(1, np.zeros((1, self.dimension), int), np.zeros((1, len(self.powers))))

    def _span(self, axis: int, side: int, place: int) -> tuple[Rational, Rational]:
        lo, hi = (end * side - place for end in self._ends[axis])
        return max(lo, ZERO), min(hi, ONE - self.grid.gap * side / self.grid.cells)

    def _range(self, axis: int, side: int) -> tuple[int, int]:
        """The first and the last cell that count."""
        first, last = (int(floor(end * side)) for end in self._ends[axis])
        lo, hi = self._span(axis, side, first)
        return first + (lo > hi), last

    def children(self, cells: Cells, base: int) -> Cells:
        """Each cell cut into `base` parts along each axis, with the same function on them."""
        count = len(cells.positions) * base**self.dimension
        designs = min(count, 3**self.dimension) * len(self.powers)
        if (count + designs) * self.nodes > self._most_samples:
            raise TooLarge(f"fitting one level takes over {self._most_samples:,} samples")
        slow = 0 if self.sampler.floats_suffice else count * self.nodes
        if self.sampler.exact_samples + slow > self._slow_samples:
            raise TooLarge(f"fitting takes over {self._slow_samples:,} samples at a high precision")
        side, shape = cells.side * base, (base,) * self.dimension
        digits = np.indices(shape).reshape(self.dimension, -1).T
        positions = (cells.positions[:, None] * base + digits).reshape(-1, self.dimension)
        first, last = np.array([self._range(axis, side) for axis in range(self.dimension)]).T
        coefficients = np.zeros((len(cells.positions), len(digits), len(self.powers)))
        for (i, high), (k, low) in product(enumerate(self.powers), repeat=2):
            if ways := prod(map(comb, high, low)):
                checkpoint()
                shift = np.prod((digits / base) ** np.subtract(high, low), axis=1)
                weight = shift * ways / float(base) ** sum(low)
                coefficients[:, :, k] += np.outer(cells.coefficients[:, i], weight)
        children = Cells(side, positions, coefficients.reshape(-1, len(self.powers)))
        return children.only(((first <= positions) & (positions <= last)).all(axis=1))

    def _basis(self, local: Any) -> Any:
        return np.prod(local[:, None] ** np.array(self.powers), axis=2).T

    def _design(self, side: int, position: Any) -> tuple[Any, Any, Any]:
        """Nodes in a cell, the basis there, and the truncated Chebyshev interpolation."""
        nodes, weights, flat = [], [], []
        for axis, place in enumerate(position.tolist()):
            lo, hi = map(float, self._span(axis, side, place))
            steps = self._intervals * (axis in self.sampler.axes)
            nodes.append(lo + (hi - lo) * np.sin(np.linspace(0, np.pi / 2, steps + 1)) ** 2)
            weights.append(np.where(np.arange(steps + 1) % max(steps, 1), 1, 0.5**0.5))
            flat.append(lo == hi)
        local, weight = np.array(list(product(*nodes))), np.prod(list(product(*weights)), axis=1)
        basis = self._basis(local)
        free = np.array(self.powers)[:, flat].sum(axis=1) == 0
        return local, basis, weight[:, None] * np.linalg.pinv(basis * weight * free[:, None])

    def batches(self, cells: Cells) -> Iterator[Batch]:
        first, last = np.array([self._range(axis, cells.side) for axis in range(self.dimension)]).T
        edges = (cells.positions == first) + 2 * (cells.positions == last)
        kinds = edges @ 4 ** np.arange(self.dimension)
        start = np.array([float(lo) for lo, _ in self._ends])
        length = np.array([float(hi - lo) or 1 for lo, hi in self._ends])
        for kind in np.unique(kinds):
            alike = np.flatnonzero(kinds == kind)
            local, basis, fit = self._design(cells.side, cells.positions[alike[0]])
            for rows in np.array_split(alike, 1 + len(alike) * self.nodes // CHUNK):
                checkpoint()
                places = (cells.positions[rows, None] + local) / cells.side
                yield Batch(rows, self.sampler((places - start) / length), basis, fit)

    def count_misses(self, cells: Cells, errors: Any, points: Iterable[Point | None]) -> None:
        """Raise the cells' sampled `errors` to their errors at these points."""
        for point in filter(None, points):
            rows, missed = self._errors_at(cells, point)
            errors[rows] = np.maximum(errors[rows], missed)

    def _errors_at(self, cells: Cells, point: Point) -> tuple[Any, Any]:
        """The rows of the cells, one or none, that hold the point, and their errors there."""
        pairs = zip(point, self.grid.frame, strict=True)
        scaled = [(x - lo) / (hi - lo) * cells.side for x, (lo, hi) in pairs]
        local = np.array([[float(t - floor(t)) for t in scaled]])
        rows = np.flatnonzero((cells.positions == [int(floor(t)) for t in scaled]).all(axis=1))
        if (local > 1 - float(self.grid.gap * cells.side / self.grid.cells)).any():
            rows = rows[:0]
        values = cells.coefficients[rows] @ self._basis(local)[:, 0]
        return rows, abs(values - float(self.sampler.at(point)))

    def terms(self, cells: Cells, entries: Any, units: list[Rational]) -> tuple[Term, ...]:
        """The tables of integer `entries`, a column for each monomial, in the sampler's unit."""
        terms = []
        for powers, column, unit in zip(self.powers, entries.T, units, strict=True):
            if len(rows := np.flatnonzero(column)):
                indices = index_of(cells.positions[rows].astype(object).T, cells.side)
                table = Table(dict(zip(indices, map(int, column[rows]), strict=True)))
                terms.append(Term(powers, unit * self.sampler.unit, table))
        return tuple(terms)
