"""Ever tighter enclosures of the L_p distance of a folded network from formulas."""

from collections.abc import Iterator
from contextlib import suppress
from copy import copy

from msgspec.structs import replace

from exact_relu.kernel.box import Interval
from exact_relu.kernel.error.folded_integral import FoldedIntegral
from exact_relu.kernel.error.lp_error import LpClaim
from exact_relu.kernel.error.patches import Patch
from exact_relu.kernel.errors import OutOfBudget
from exact_relu.kernel.formulas.balls import Unenclosed
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.limits import MAX_FOLDING_BITS
from exact_relu.kernel.linear.folding import Folding
from exact_relu.kernel.numbers import ONE, ZERO, Rational, round_down
from exact_relu.search.error.demand import Demand
from exact_relu.search.linear.folding import Folded, fold

ORDERS = 0, 6, 9, 12, 16, 20, 24, 32, 40
MAX_ROUNDS = 6
TRIAL_BITS, TRIAL_FACTOR = 2**22, 8
"""An exact integral may need these bits, and this many times those of the folding itself."""


def _trial(folding: Folding) -> Folding:
    trial = copy(folding)
    trial.room = min(folding.room, TRIAL_BITS + TRIAL_FACTOR * (MAX_FOLDING_BITS - folding.room))
    return trial


def _kinks(formula: Formula, interval: Interval) -> Iterator[Rational]:
    """Where a formula such as |x - 1/2| changes its branch."""
    patch = Patch((interval,))
    for switch in patch.simplify(formula).switches.values():
        if switch.degree == 1:
            yield (at := -switch.constant_term / switch.leading)
            yield from _kinks(formula, (interval[0], at))
            yield from _kinks(formula, (at, interval[1]))
            return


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
        middle = (lower + upper) / 2
        wanted = middle * demand.rtol if demand.bound is None else abs(demand.bound - middle)
        if spent * (upper - lower) >= wanted * MAX_FOLDING_BITS:
            return
        grid *= max(wanted / (upper - lower) * 3 / 4, ONE / 16)


def folded_norms(claim: LpClaim, demand: Demand) -> Iterator[tuple[Interval, FoldedIntegral]]:
    """After the last, this raises `OutOfBudget`, unless listing the pieces may still succeed."""
    block, formulas, p = claim.block(), claim.formulas(), claim.norm
    if block.inputs > 1 or p.denominator > 1:
        return
    kinks = (at for formula in formulas for at in _kinks(formula, claim.domain[0]))
    if (folded := fold(block, claim.domain, kinks)) is None:
        return
    hint = _fitted(FoldedIntegral(folded.stretches, 2 * demand.bits + 64), folded, claim, demand)
    if hint is not None:
        yield from _enclosures(hint, folded, claim, demand)
    if not folded.is_listable:
        cause = (
            "the error differs on too many pieces" if hint else "the target is not smooth enough"
        )
        raise OutOfBudget(f"{cause} for so fine a bound or rtol")
