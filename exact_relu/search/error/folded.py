"""Ever tighter enclosures of the L_p distance of a folded network from formulas."""

from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from functools import cache
from itertools import islice, pairwise
from math import inf
from operator import itemgetter

from msgspec.structs import replace

from exact_relu.kernel.box import Interval
from exact_relu.kernel.error.folded_integral import FoldedIntegral
from exact_relu.kernel.error.jumps import without_jumps
from exact_relu.kernel.error.lp_error import LpClaim
from exact_relu.kernel.error.patches import Patch, plane_of
from exact_relu.kernel.error.singular import Singular
from exact_relu.kernel.errors import OutOfBudget
from exact_relu.kernel.formulas.balls import Unenclosed
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.limits import MAX_FOLDING_BITS
from exact_relu.kernel.linear.folding import Folding
from exact_relu.kernel.numbers import ONE, ZERO, Rational, round_down
from exact_relu.kernel.polynomial import constant
from exact_relu.search.error.demand import Demand
from exact_relu.search.error.dividing import flat_jump, middle
from exact_relu.search.error.singular import singular_leaf
from exact_relu.search.linear.folding import Folded, fold

ORDERS = 0, 6, 9, 12, 16, 20, 24, 32, 40
GRADED_ORDER = 12
MAX_ROUNDS = 6
MAX_KINKS, MAX_STRETCHES = 1000, 200
TRIAL_BITS, TRIAL_FACTOR = 2**22, 8
"""An exact integral may need these bits, and this many times those of the folding itself."""


def _trial(folding: Folding) -> Folding:
    trial = copy(folding)
    trial.room = min(folding.room, TRIAL_BITS + TRIAL_FACTOR * (MAX_FOLDING_BITS - folding.room))
    return trial


def _kinks(formula: Formula, interval: Interval) -> Iterator[Rational]:
    """Where a formula such as |x - 1/2| changes its branch, or one such as floor(3x) jumps."""
    patch = Patch((interval,))
    simpler = patch.simplify(without_jumps(formula, patch))
    planes = [plane_of(switch, 1) for switch in simpler.switches.values() if switch.degree == 1]
    if plane := planes[0] if planes else flat_jump(simpler, patch):
        yield (at := -plane[1] / plane[0])
        yield from _kinks(formula, (interval[0], at))
        yield from _kinks(formula, (at, interval[1]))


def _fitted(
    hint: FoldedIntegral, folded: Folded, claim: LpClaim, demand: Demand
) -> FoldedIntegral | None:
    """With the least order at which the formulas are near enough to polynomials, if any."""
    about = [(formula, own.interval) for formula in claim.formulas() for own in folded.foldings]
    for fitted in (replace(hint, order=order) for order in ORDERS):
        with suppress(Unenclosed):
            fits = [fitted.rest(*own) for own in about]
            size = max(abs(value) for rest, _ in fits for value in (ZERO, *rest.terms.values()))
            if max(remainder for _, remainder in fits) <= min(size, ONE) / 2**demand.bits:
                return fitted
    return None


def _enclosures(
    hint: FoldedIntegral, folded: Folded, claim: LpClaim, demand: Demand
) -> Iterator[tuple[Interval, FoldedIntegral]]:
    """Exactly; then without what is negligible; then on ever finer grids."""
    [(lo, hi)], formulas, p = claim.domain, claim.formulas(), claim.norm
    with suppress(OutOfBudget):
        yield hint.norm(map(_trial, folded.foldings), formulas, p), hint
        return
    size = hint.norm(map(copy, folded.foldings), formulas, 2 * ONE)[1] / min(hi - lo, ONE)
    hint = replace(hint, negligible=round_down(size ** int(p) * (hi - lo) / 2**demand.bits, 1))
    with suppress(OutOfBudget):
        yield hint.norm(map(_trial, folded.foldings), formulas, p), hint
        hint = replace(hint, negligible=hint.negligible / 2**demand.bits)
        yield hint.norm(map(copy, folded.foldings), formulas, p), hint
        return
    grid = size / 8
    for _ in range(MAX_ROUNDS):
        hint, foldings = replace(hint, grid=round_down(grid, 2)), list(map(copy, folded.foldings))
        lower, upper = hint.norm(foldings, formulas, p)
        yield (lower, upper), hint
        # The width follows the grid, and the work its inverse.
        spent = max(old.room - new.room for old, new in zip(folded.foldings, foldings, strict=True))
        wanted = demand.room(lower, upper)
        if spent * (upper - lower) >= wanted * MAX_FOLDING_BITS:
            return
        grid *= max(wanted / (upper - lower) * 3 / 4, ONE / 16)


def _graded_enclosures(
    claim: LpClaim, folded: Folded, demand: Demand
) -> Iterator[tuple[Interval, FoldedIntegral]]:
    """On stretches that shrink towards the places where the formulas are not smooth."""
    hint = FoldedIntegral((), 2 * demand.bits + 64, order=GRADED_ORDER)
    formulas, p = claim.formulas(), claim.norm

    @cache
    def best(interval: Interval) -> tuple[Rational | float, Singular | None]:
        """What the stand-ins change of the integral, and the leaf if that is the least."""
        found = (
            singular_leaf(constant(ZERO), f, p, Patch((interval,)), hint.bits) for f in formulas
        )
        ways: list[tuple[Rational | float, Singular | None]] = [(inf, None)]
        for leaf in None, *(own[0] for own in found if own):
            with suppress(Unenclosed):
                ways.append((sum(hint.stand_in(f, interval, p, leaf)[1] for f in formulas), leaf))
        return min(ways, key=itemgetter(0))

    ends = {end for own in folded.foldings for end in own.interval}
    tolerance: Rational | float = inf
    for _ in range(MAX_ROUNDS):
        while sum(best(own)[0] for own in pairwise(sorted(ends))) >= tolerance ** int(p):
            if len(ends) > MAX_STRETCHES:
                return
            ends.add(middle(*max(pairwise(sorted(ends)), key=lambda own: best(own)[0])))
        if (finer := fold(claim.block(), claim.domain, ends)) is None:
            return
        leaves = ((index, best(own.interval)[1]) for index, own in enumerate(finer.foldings))
        singular = tuple((index, leaf) for index, leaf in leaves if leaf)
        graded = replace(hint, stretches=finer.stretches, singular=singular)
        for (lower, upper), own in _enclosures(graded, finer, claim, demand):
            yield (lower, upper), own
            if upper - lower < 4 * tolerance:
                break
        else:
            return
        tolerance = max(demand.room(lower, upper) / 4, (upper - lower) / 2**10)


def folded_norms(claim: LpClaim, demand: Demand) -> Iterator[tuple[Interval, FoldedIntegral]]:
    """After the last, this raises `OutOfBudget`, unless listing the pieces may still succeed."""
    block, formulas, p = claim.block(), claim.formulas(), claim.norm
    if block.inputs > 1 or p.denominator > 1:
        return
    kinks = islice((at for f in formulas for at in _kinks(f, claim.domain[0])), MAX_KINKS)
    if (folded := fold(block, claim.domain, kinks)) is None:
        return
    hint = _fitted(FoldedIntegral(folded.stretches, 2 * demand.bits + 64), folded, claim, demand)
    if hint is not None:
        yield from _enclosures(hint, folded, claim, demand)
    elif not folded.is_listable:
        yield from _graded_enclosures(claim, folded, demand)
    if not folded.is_listable:
        raise OutOfBudget("the error differs on too many pieces for so fine a bound or rtol")
