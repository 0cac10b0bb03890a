"""The `compact` method: Siegel's construction, with its constants chosen for the job.

There are 2d + 1 copies, on grids that are shifts of one another, so a gap can be a whole
1/(2d + 1) of the finest cell. A cell is divided only where the error is too large, and a table
holds only what the coarser levels left over.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from math import prod

import numpy as np

from exact_relu.build.approximants.copies import Copy, median_of, term_error, width_of_copy
from exact_relu.build.approximants.fitting import MAX_SIDE, Cells, Fitter
from exact_relu.build.approximants.job import Job, TooLarge
from exact_relu.build.approximants.sampler import FLOAT_RANGE, Sampler
from exact_relu.kernel.grids import Grid
from exact_relu.kernel.multilevel import Level, Multilevel, Term
from exact_relu.kernel.numbers import ONE, Rational, ceil
from exact_relu.prove.medians import median_error
from exact_relu.result import Result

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
    nonzeros: int

    def certify(self) -> Result:
        network, parts = median_of(self.copies, self.job.box)
        return median_error(network, parts, self.job, self.job.tolerance)


def _shape(side: int, bits: int) -> list[int]:
    """Bases whose product is `side`: what is left over, and then 2^bits again and again."""
    bases = []
    while side % 2**bits == 0 and side > 2**bits:
        side //= 2**bits
        bases.append(2**bits)
    return [side, *bases]


def _sides(least: int) -> Iterator[int]:
    """Numbers of cells that take few digits to read, each at most a quarter above the last."""
    ladder = (k << shift for shift in count() for k in (range(4, 8) if shift else range(2, 8)))
    return (side for side in ladder if side >= least)


def _steps(term: Term, allowed: Rational) -> int:
    enough = (sum(term.powers).bit_length() + 1) // 2
    return next(steps for steps in count(max(enough, 1)) if term_error(term, steps) <= allowed)


class _Search:
    """The copies with polynomials of one degree."""

    def __init__(self, job: Job, sampler: Sampler, degree: int) -> None:
        self.job, self.sampler, self.degree = job, sampler, degree
        self.copies = 2 * len(job.box) + 1
        self.aim = (FIT if degree else FIT + float(PRODUCTS)) * 0.9 ** len(job.misses)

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
        for point in filter(None, self.job.misses):
            rows, missed = fitter.errors_at(cells, point)
            errors[rows] = np.maximum(errors[rows], missed)
        return entries, errors

    def _refine(self, fitter: Fitter, bases: list[int]) -> Iterator[tuple[Cells, np.ndarray, bool]]:
        """Each level's cells and entries, and whether every error is now small enough."""
        cells, pieces = fitter.whole(), 0
        most = min(MAX_PIECES, self.job.rival * 4) // self.copies
        for base in bases:
            if (
                pieces + len(cells.positions) * base ** sum(lo < hi for lo, hi in self.job.box)
                > most
            ):
                raise TooLarge(f"it needs over {most * self.copies:,} cells")
            cells = fitter.children(cells, base)
            entries, errors = self._corrections(fitter, cells, float(self._unit(fitter)))
            rough = ~(errors <= self.aim)
            yield cells, entries, not rough.any()
            cells, pieces = cells.only(rough), pieces + (~rough).sum()

    def _unit(self, fitter: Fitter) -> Rational:
        return ONE / (1 << len(fitter.powers).bit_length())

    def _copy(self, bases: list[int], number: int) -> Copy | None:
        grid = self._grid(prod(bases), number)
        fitter = Fitter(self.sampler, grid, self.degree)
        fitted = list(self._refine(fitter, bases))
        if not fitted[-1][2]:
            return None
        units = [self._unit(fitter)] * len(fitter.powers)
        levels = tuple(
            Level(base, fitter.terms(cells, entries, units))
            for base, (cells, entries, _) in zip(bases, fitted, strict=True)
        )
        terms = [term for level in levels for term in level.terms]
        allowed = self.sampler.unit * PRODUCTS / max(1, sum(any(term.powers) for term in terms))
        steps = {term: _steps(term, allowed) for term in terms}
        width = width_of_copy(self.job.width_limit, len(self.job.box), self.copies)
        return Copy(Multilevel(grid, self.sampler.offset, levels), steps, width)

    def _finest(self) -> int:
        """About how many cells a side the worst place needs."""
        fitter = Fitter(self.sampler, self._grid(MAX_SIDE, 0), self.degree)
        for cells, _, done in self._refine(fitter, [2] * (MAX_SIDE.bit_length() - 1)):
            if done:
                return cells.side
        raise TooLarge("it needs cells that are narrower than 2^-50 of the box, the limit")

    def _fine_enough(self, least: int, bits: int, copies: int) -> list[Copy]:
        for side in _sides(least):
            found = []
            while copy := self._copy(_shape(side, bits), len(found)):
                found.append(copy)
                if len(found) == copies:
                    return found
        raise AssertionError("the sides never end")

    def best(self) -> tuple[int, int, int]:
        """The least depth of a copy, with the finest side and the bits a level that give it."""
        [first] = self._fine_enough(self._finest() // 4, 1 if self.copies > 5 else 2, 1)
        side, options = first.function.grid.cells, []
        # One level has the optimal rate only if the derivatives are as integrable as the error.
        nonlinear = self.job.q is not None and (self.job.p is None or self.job.q < self.job.p)
        shapes = {tuple(_shape(side, bits)): bits for bits in (1, 2, 3, 4, 6, 8, 64)}
        for shape, bits in shapes.items():
            if len(shape) > 1 or not nonlinear or not options:
                with suppress(TooLarge):
                    [copy] = self._fine_enough(side, bits, 1)
                    options.append((copy.predict()[0], copy.function.grid.cells, bits))
        return min(options)

    def plan(self, side: int, bits: int) -> CompactPlan:
        copies = self._fine_enough(side, bits, self.copies)
        depth, nonzeros = copies[0].predict()
        carried = depth * (2 * len(self.job.box) + self.copies - 1)
        return CompactPlan(self.job, copies, (nonzeros + carried) * self.copies)


def plan_compact(job: Job) -> CompactPlan:
    """Polynomials of degree ceil(smoothness) - 1, or else of the degree that is shallowest."""
    sampler = Sampler(job.formula, job.box, job.tolerance)
    if sampler.spread > FLOAT_RANGE * sampler.unit:
        raise TooLarge("it cannot resolve under 2^-40 of the formula's range")
    options: list[tuple[tuple[int, int, int], _Search]] = []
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
    (_, side, bits), search = min(options, key=lambda option: option[0])
    return search.plan(side, bits)
