"""The `paper` method: Propositions 6 and 7 and Theorem 1 of Siegel (2023), with its parameters.

The polynomials are fitted at Chebyshev nodes in place of projections. That is enough, because the
error is certified afterwards.
"""

import math
from dataclasses import dataclass
from itertools import count, islice

import gmpy2
import numpy as np

from exact_relu.build.approximants.copies import Copy, median_of, width_of_copy
from exact_relu.build.approximants.fitting import MAX_SAMPLES, Cells, Fitter
from exact_relu.build.approximants.job import Job, TooLarge
from exact_relu.build.approximants.sampler import Sampler
from exact_relu.build.lookups.paper_lookup import Parameters
from exact_relu.kernel.constructions.grids import Grid
from exact_relu.kernel.constructions.multilevel import Level, Multilevel, Term
from exact_relu.kernel.numbers import ONE, ZERO, Rational, ceil, floor, round_down
from exact_relu.network.arguments import FINEST_EPS
from exact_relu.result import Result
from exact_relu.search.error.medians import measured_median_error

DEFAULT_SMOOTHNESS = Rational(2)
NOISE = 1e-2
"""In the sampler's unit. A coefficient below this is taken for zero."""


def _reciprocal(exponent: Rational | None) -> Rational:
    return ZERO if exponent is None else 1 / exponent


@dataclass(frozen=True)
class Space:
    """Approximation in L_p of a function in W^s(L_q) on a cube. It holds 1/p and 1/q >= 1/p."""

    d: int
    s: Rational
    over_p: Rational
    over_q: Rational

    @staticmethod
    def of(job: Job) -> "Space":
        over_p = _reciprocal(job.p)
        over_q = max(_reciprocal(job.q), over_p)
        return Space(len(job.box), job.smoothness or DEFAULT_SMOOTHNESS, over_p, over_q)

    @property
    def margin(self) -> Rational:
        """The embedding condition (4.49) says that this is positive."""
        return self.s + self.d * (self.over_p - self.over_q)

    def last_level(self, l0: int) -> int:
        """(4.50)."""
        return int(floor(self.s / self.margin * l0))

    def delta(self, base: int, level: int, l0: int) -> float:
        """(4.64), with tau half as large as it may be."""
        rate = self.s + 1 if level <= l0 else self.margin / (1 - self.over_p / self.over_q) / 2
        return base ** float(rate * (level - l0) - self.d * l0 * self.over_q)

    def sawteeth(self, base: int, level: int, l0: int) -> int:
        """(4.65)."""
        half = math.log2(base) / 2
        per_l0, per_level = float(self.s) * half, float(self.d * self.over_q) * half
        return math.ceil(per_l0) * l0 + math.ceil(per_level) * level

    def primes(self) -> list[int]:
        """As many as the least power of two that is at least 2d + 2."""
        primes = (k for k in count(2) if gmpy2.is_prime(k))
        return list(islice(primes, 1 << (2 * self.d + 1).bit_length()))


def _logarithm(n: int, base: int) -> int:
    return next(exponent for exponent in count() if base ** (exponent + 1) > n)


def _rounded(space: Space, details: np.ndarray, delta: float) -> tuple[np.ndarray, list[Rational]]:
    """(4.26): each column in whole multiples of delta times its l_q norm, rounded toward zero."""
    details = np.where(abs(details) < NOISE, 0, details)
    largest = np.maximum(abs(details).max(axis=0), NOISE)
    order = float(1 / space.over_q) if space.over_q else np.inf
    norms = largest * np.linalg.norm(details / largest, order, axis=0)
    units = [round_down(Rational(max(delta * norm, NOISE)), 16) for norm in norms]
    return np.trunc(details / np.array(units, float)), units


def _term_nonzeros(term: Term, cells: int, steps: int) -> tuple[int, int]:
    """About the depth and the non-zero weights of a term's lookup and products."""
    sizes = list(map(abs, term.table.entries.values()))
    parameters = Parameters.of(cells, int(sum(sizes)))
    big = sum(size >= parameters.threshold or parameters.spacing == 1 for size in sizes)
    lookup = min(3 * big, cells)
    if big < len(sizes):
        lookup += parameters.decoder_depth + 4 * parameters.spacing
    products = sum(term.powers) * (steps + 2)
    return lookup + products, 17 * (lookup + products)


@dataclass(frozen=True)
class _Fitted:
    copy: Copy
    error: Rational
    """Roughly this copy's error in the job's norm, with its share of the median's."""


def _fit(job: Job, sampler: Sampler, grid: Grid, base: int, l0: int) -> _Fitted:
    """Proposition 7."""
    space = Space.of(job)
    fitter = Fitter(sampler, grid, int(ceil(space.s)) - 1, job.rival)
    exact = kept = fitter.whole()
    levels, steps = [], dict[Term, int]()
    for level in range(space.last_level(l0) + 1):
        cut = base if level else 1
        coarser, kept = fitter.children(exact, cut), fitter.children(kept, cut)
        exact = Cells(coarser.side, coarser.positions, np.zeros_like(coarser.coefficients))
        for rows, values, _, fit in fitter.batches(exact):
            exact.coefficients[rows] = values @ fit
        details = exact.coefficients - coarser.coefficients
        entries, units = _rounded(space, details, space.delta(base, level, l0))
        kept.coefficients[:] += entries * np.array(units, float)
        levels.append(Level(cut, fitter.terms(kept, entries, units)))
        least = int(space.s).bit_length()
        steps |= dict.fromkeys(levels[-1].terms, max(least, space.sawteeth(base, level, l0), 1))
    width = width_of_copy(job.width_limit, space.d, len(space.primes()))
    function = Multilevel(grid, sampler.offset, tuple(levels))
    copy = Copy(function, job.box, steps, width, printed=True)
    return _Fitted(copy, _sampled_error(job, fitter, kept) + copy.error)


def _sampled_error(job: Job, fitter: Fitter, cells: Cells) -> Rational:
    errors = np.zeros(len(cells.positions))
    for rows, values, basis, _ in fitter.batches(cells):
        errors[rows] = abs(values - cells.coefficients[rows] @ basis).max(axis=1)
    fitter.count_misses(cells, errors, job.misses)
    error = errors.max()
    if job.p is not None and error:
        mean = np.mean((errors / error) ** float(job.p)) * len(Space.of(job).primes())
        error *= min(1, mean ** float(1 / job.p))
    return Rational(error) * fitter.sampler.unit


def _grids(job: Job, n: int) -> dict[int, Grid]:
    """(4.73) and (4.74). Stretching the frame by a gap makes the box end where a cell does."""
    space = Space.of(job)
    levels = {base: space.last_level(_logarithm(n, base)) for base in space.primes()}
    if any(
        math.log(b) * level * space.d > math.log(MAX_SAMPLES / 3) for b, level in levels.items()
    ):
        raise TooLarge(f"at n = {n:,} a grid has over {MAX_SAMPLES // 3:,} cells, the limit")
    sides = {base: base**level for base, level in levels.items()}
    gap = ONE / (2 * math.prod(sorted(sides.values())[-2:]))
    frame = tuple((lo, lo + ((hi - lo) / (1 - gap) or ONE)) for lo, hi in job.box)
    return {base: Grid(frame, side, gap * side) for base, side in sides.items()}


@dataclass(frozen=True)
class PaperPlan:
    job: Job
    n: int
    unit: Rational
    """The least error that the fit can resolve."""
    fitted: list[_Fitted]

    @property
    def nonzeros(self) -> int:
        copies = [fitted.copy for fitted in self.fitted]
        sizes = [_term_nonzeros(t, cells, c.steps[t]) for c in copies for cells, t in c.terms()]
        carried = 6 * len(self.job.box) + len(Space.of(self.job).primes())
        median = 8 * len(copies)
        return median + sum(nonzeros + depth * carried for depth, nonzeros in sizes)

    def certify(self) -> Result:
        expected = max(self.unit, *(fitted.error for fitted in self.fitted))
        network, parts = median_of([fitted.copy for fitted in self.fitted])
        return measured_median_error(network, parts, self.job, round_down(expected / 16, 4)).noting(
            f"n = {self.n}"
        )


def _sampler(job: Job) -> Sampler:
    if job.eps is not None:
        return Sampler(job.formula, job.box, job.tolerance / 16)
    spread = Sampler(job.formula, job.box, FINEST_EPS).spread or ONE
    return Sampler(job.formula, job.box, round_down(spread / 2**30, 1))


def plan_paper(job: Job) -> PaperPlan:
    """Theorem 1 at the job's n, or else at the least n that seems to reach eps."""
    sampler, n = _sampler(job), job.n or 1
    aim = job.tolerance * Rational(5, 6) ** (1 + len(job.misses))
    while True:
        plan = PaperPlan(job, n, sampler.unit, [])
        for base, grid in reversed(_grids(job, n).items()):
            l0 = _logarithm(n, base)
            plan.fitted.append(_fit(job, sampler, grid, base, l0))
            job.require_size(plan.nonzeros)
            if job.n is None and plan.fitted[-1].error > aim:
                n = base ** (l0 + 1)
                break
        else:
            return plan
