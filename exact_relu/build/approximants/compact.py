"""The `compact` method: Siegel's construction, with its constants chosen for the job.

There are 2d + 1 copies, on grids that are shifts of one another, so a gap can be a whole
1/(2d + 1) of the finest cell. A cell is divided only where the error is too large, and a table
holds only what the coarser levels left over.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from math import prod
from typing import NamedTuple

import numpy as np

from exact_relu.build.approximants.copies import Copy, median_of, term_error, width_of_copy
from exact_relu.build.approximants.fitting import MAX_SIDE, TOO_NARROW, Cells, Fitter
from exact_relu.build.approximants.job import Job, TooLarge
from exact_relu.build.approximants.sampler import Sampler
from exact_relu.kernel.constructions.grids import Grid
from exact_relu.kernel.constructions.multilevel import Level, Multilevel, Term
from exact_relu.kernel.numbers import ONE, Rational, ceil
from exact_relu.result import Result
from exact_relu.search.error.medians import median_error

MAX_PIECES = 3 * 10**6
"""In all the copies together. The checker visits each."""
PRODUCTS = Rational(1, 16)
FIT = 0.9
"""The shares of eps for the products and for the rounded fit. The rest eases the proof."""
DEGREES = (4, 3, 2, 1, 0)


@dataclass(frozen=True)
class CompactPlan:
    job: Job
    copies: list[Copy]

    @property
    def nonzeros(self) -> int:
        """The copies are alike, so the first, with what is carried past it, stands for all."""
        first, copies = self.copies[0].network, len(self.copies)
        return copies * (first.nonzeros + first.depth * (2 * first.inputs + copies - 1))

    def certify(self) -> Result:
        network, parts = median_of(self.copies)
        return median_error(network, parts, self.job, self.job.tolerance)


class _Stage(NamedTuple):
    """A level, the number of cells that are fine enough by then, and whether all are."""

    cells: Cells
    entries: np.ndarray
    pieces: int
    done: bool


class _Shape(NamedTuple):
    """A copy's depth with this many finest cells a side, if each level reads this many bits."""

    depth: int
    side: int
    bits: int


def _bases(side: int, bits: int) -> list[int]:
    """Bases whose product is `side`: what is left over, and then 2^bits again and again."""
    bases = []
    while side % 2**bits == 0 and side > 2**bits:
        side //= 2**bits
        bases.append(2**bits)
    return [side, *bases]


def _next_side(side: int) -> int:
    """2, 3, ..., 8, 10, 12, 14, 16, 20, ...: numbers of cells that take few digits to read."""
    return side + (1 << max(0, side.bit_length() - 3))


def _unit(fitter: Fitter) -> Rational:
    """What coefficients are rounded to, as a share of eps."""
    return ONE / (1 << len(fitter.powers).bit_length())


def _steps(term: Term, allowed: Rational) -> int:
    enough = (sum(term.powers).bit_length() + 1) // 2
    return next(steps for steps in count(max(enough, 1)) if term_error(term, steps) <= allowed)


class _Search:
    """The copies with polynomials of one degree."""

    def __init__(self, job: Job, sampler: Sampler, degree: int) -> None:
        self.job, self.sampler, self.degree = job, sampler, degree
        self.copies = 2 * len(job.box) + 1
        self.aim = FIT if degree else FIT + float(PRODUCTS)
        self.aim *= 0.85 ** (len(job.misses) + sampler.has_kinks)

    def _grid(self, side: int, copy: int) -> Grid:
        """The box takes side - 1 cells, and starts copy/copies of a cell into the frame."""
        steps = [(hi - lo) / (side - 1) or ONE for lo, hi in self.job.box]
        starts = [
            lo - h * copy / self.copies for (lo, _), h in zip(self.job.box, steps, strict=True)
        ]
        frame = tuple((start, start + h * side) for start, h in zip(starts, steps, strict=True))
        return Grid(frame, side, ONE / self.copies)

    def _corrections(self, fitter: Fitter, cells: Cells, unit: float) -> tuple[np.ndarray, ...]:
        """The entries that each cell adds to its polynomial, and the error that remains."""
        entries, errors = np.zeros_like(cells.coefficients), np.zeros(len(cells.positions))
        for rows, values, basis, fit in fitter.batches(cells):
            residual = values - cells.coefficients[rows] @ basis
            own = np.rint(residual @ fit / unit)
            rest = residual - own[:, 1:] @ basis[1:] * unit
            own[:, 0] = np.rint((rest.max(axis=1) + rest.min(axis=1)) / (2 * unit))
            own[abs(residual).max(axis=1) <= self.aim] = 0
            entries[rows], errors[rows] = own, abs(residual - own @ basis * unit).max(axis=1)
        cells.coefficients[:] += entries * unit
        fitter.count_misses(cells, errors, self.job.misses)
        return entries, errors

    def _refine(self, fitter: Fitter, bases: list[int]) -> Iterator[_Stage]:
        cells, pieces = fitter.whole(), 0
        dimension = sum(lo < hi for lo, hi in self.job.box)
        most = min(MAX_PIECES, self.job.rival * 4)
        for base in bases:
            if (pieces + len(cells.positions) * base**dimension) * self.copies > most:
                raise TooLarge(f"it needs over {most:,} cells")
            cells = fitter.children(cells, base)
            entries, errors = self._corrections(fitter, cells, float(_unit(fitter)))
            rough = ~(errors <= self.aim)
            pieces += int((~rough).sum())
            yield _Stage(cells, entries, pieces, not rough.any())
            cells = cells.only(rough)

    def _copy(self, bases: list[int], number: int) -> tuple[Copy, int] | None:
        """A copy and its number of pieces, unless the finest level is too coarse."""
        grid = self._grid(prod(bases), number)
        fitter = Fitter(self.sampler, grid, self.degree, self.job.rival)
        stages = list(self._refine(fitter, bases))
        if not stages[-1].done:
            return None
        units = [_unit(fitter)] * len(fitter.powers)
        levels = tuple(
            Level(base, fitter.terms(stage.cells, stage.entries, units))
            for base, stage in zip(bases, stages, strict=True)
        )
        terms = [term for level in levels for term in level.terms]
        allowed = self.sampler.unit * PRODUCTS / max(1, sum(any(term.powers) for term in terms))
        steps = {term: _steps(term, allowed) for term in terms}
        width = width_of_copy(self.job.width_limit, len(self.job.box), self.copies)
        function = Multilevel(grid, self.sampler.offset, levels)
        return Copy(function, self.job.box, steps, width), stages[-1].pieces

    def _binary(self) -> _Stage:
        """The last level, if each halves the cells: about the finest side and the fewest pieces."""
        fitter = Fitter(self.sampler, self._grid(MAX_SIDE, 0), self.degree, self.job.rival)
        for stage in self._refine(fitter, [2] * (MAX_SIDE.bit_length() - 1)):
            if stage.done:
                return stage
        raise TooLarge(TOO_NARROW)

    def _fine_enough(self, side: int, bits: int, copies: int) -> list[tuple[Copy, int]]:
        found: list[tuple[Copy, int]] = []
        while len(found) < copies:
            if fitted := self._copy(_bases(side, bits), len(found)):
                found.append(fitted)
            else:
                found, side = [], _next_side(side)
        return found

    def best(self) -> _Shape:
        """The shallowest shape, among those that do not give the checker needless pieces."""
        binary = self._binary()
        [(first, fewest)] = self._fine_enough(max(2, binary.cells.side // 4), 1, 1)
        side = first.function.grid.cells
        shapes = [_Shape(first.predicted_depth(), side, 1)]
        # One level has the optimal rate only if the derivatives are as integrable as the error.
        nonlinear = self.job.q is not None and (self.job.p is None or self.job.q < self.job.p)
        for bases, bits in {tuple(_bases(side, b)): b for b in (2, 3, 4, 6, 8, 64)}.items():
            try:
                [(copy, pieces)] = self._fine_enough(side, bits, 1)
            except TooLarge:
                break
            if pieces > max(3 * fewest, 1000) or (nonlinear and len(bases) == 1):
                break
            shapes.append(_Shape(copy.predicted_depth(), copy.function.grid.cells, bits))
        return min(shapes)

    def plan(self, shape: _Shape) -> CompactPlan:
        copies = [copy for copy, _ in self._fine_enough(shape.side, shape.bits, self.copies)]
        return CompactPlan(self.job, copies)


def plan_compact(job: Job) -> CompactPlan:
    """Polynomials of degree ceil(smoothness) - 1, or else of the degree that is shallowest."""
    sampler = Sampler(job.formula, job.box, job.tolerance)
    options: list[tuple[_Shape, _Search]] = []
    for degree in DEGREES if job.smoothness is None else [int(ceil(job.smoothness)) - 1]:
        search = _Search(job, sampler, degree)
        try:
            options.append((search.best(), search))
        except TooLarge as error:
            obstacle = error
            if options:
                break
        if options[1:] and options[-1][0] > options[-2][0]:
            break
    if not options:
        raise obstacle
    shape, search = min(options, key=lambda option: option[0])
    return search.plan(shape)
