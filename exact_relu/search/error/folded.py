"""Ever tighter enclosures of the L_p distance of a folded network from polynomials."""

from collections.abc import Iterator
from contextlib import suppress
from copy import copy

from exact_relu.kernel.box import Interval
from exact_relu.kernel.error.folded_integral import FoldedIntegral
from exact_relu.kernel.error.lp_error import LpClaim
from exact_relu.kernel.errors import OutOfBudget
from exact_relu.kernel.formulas.balls import Unenclosed
from exact_relu.kernel.limits import MAX_FOLDING_BITS
from exact_relu.kernel.linear.folding import Folding
from exact_relu.kernel.numbers import ONE, round_down
from exact_relu.search.error.demand import Demand
from exact_relu.search.linear.folding import fold

TRIAL_BITS, TRIAL_FACTOR = 2**22, 8
"""An exact integral may need these bits, and this many times those of the folding itself."""


def _trial(folding: Folding) -> Folding:
    trial = copy(folding)
    trial.room = min(folding.room, TRIAL_BITS + TRIAL_FACTOR * (MAX_FOLDING_BITS - folding.room))
    return trial


def folded_norms(claim: LpClaim, demand: Demand) -> Iterator[tuple[Interval, FoldedIntegral]]:
    """Nothing, if the network does not fold. Otherwise this ends by raising `OutOfBudget`."""
    block, formulas, p = claim.block(), claim.formulas(), claim.norm
    if block.inputs > 1 or p.denominator > 1 or not (folded := fold(block, claim.domain)):
        return
    hint = FoldedIntegral(folded.stretches, bits=2 * demand.bits + 64, halvings=2 * demand.bits)
    try:
        with suppress(OutOfBudget):
            yield hint.norm(map(_trial, folded.foldings), formulas, p), hint
    except Unenclosed:
        return
    [(lo, hi)] = claim.domain
    size = hint.norm(map(copy, folded.foldings), formulas, 2 * ONE)[1] / min(hi - lo, ONE)
    grid = round_down(size / 8, 1)
    while True:
        hint = FoldedIntegral(folded.stretches, hint.bits, hint.halvings, grid)
        foldings = list(map(copy, folded.foldings))
        lower, upper = hint.norm(foldings, formulas, p)
        yield (lower, upper), hint
        # The width follows the grid, and the work its inverse.
        spent = max(old.room - new.room for old, new in zip(folded.foldings, foldings, strict=True))
        middle = (lower + upper) / 2
        wanted = middle * demand.rtol if demand.bound is None else abs(demand.bound - middle)
        if spent * (upper - lower) >= wanted * MAX_FOLDING_BITS:
            raise OutOfBudget("the error differs on too many pieces for so fine a bound or rtol")
        grid = round_down(grid * max(wanted / (upper - lower) * 3 / 4, ONE / 16), 2)
