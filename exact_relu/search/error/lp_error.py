"""A network's distance from a formula, or from another network, in an L_p norm."""

from collections.abc import Callable
from functools import partial

from exact_relu.kernel.error.error_claim import ErrorClaim
from exact_relu.kernel.error.lp_error import LpClaim, LpError, LpErrorExceeds, LpWitness
from exact_relu.kernel.errors import InputError, OutOfBudget
from exact_relu.kernel.formulas.balls import Unenclosed
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.judgement import Proof
from exact_relu.kernel.limits import MAX_PRECISION, MAX_QUADRATURE_ORDER
from exact_relu.kernel.numbers import ONE, ZERO, Rational, rational, round_down, round_up
from exact_relu.network.core import Network
from exact_relu.network.domain import Domain
from exact_relu.result import Result, verified
from exact_relu.search.error.demand import Demand
from exact_relu.search.error.error_results import fields_of, question_about, unsettled
from exact_relu.search.error.folded import folded_norms
from exact_relu.search.error.quadrature import Mesh, Refinement

MAX_ROUNDS = 48
SHRINKING_AT_ZERO = 2**20
"""How far to shrink an enclosure, where no distance was seen and none is allowed."""


def _first_round(claim: LpClaim, demand: Demand) -> Refinement:
    free = sum(lo < hi for lo, hi in claim.domain)
    order = min(demand.bits // 4 - 4, MAX_QUADRATURE_ORDER) if free <= 1 else 4 if free <= 4 else 2
    return Refinement(min(2 * demand.bits + 64, MAX_PRECISION), order, singular=True)


def _next_round(claim: LpClaim, mesh: Mesh, last: Refinement, ratio: Rational) -> Refinement:
    """Aim to shrink the enclosure by `ratio`. No work is lost by falling short."""
    # In several inputs the cost grows quickly, so a step is kept small enough to finish.
    inputs, even, order = claim.network.inputs, claim.norm % 2 == 0, last.order
    least = Rational(1, 2**24 if inputs == 1 else 2**12 if even else 2**8)
    # Rounding is suspected only once halving has fallen short.
    bits = min(last.bits + 32 * (last.tolerance is not None), MAX_PRECISION)
    if last.tolerance is None:
        # Few cells are large ones, on which a higher order saves more than it costs.
        order += 2 * (len(mesh.cells) < 200)
        if even and inputs in (2, 3):
            order += 4 if inputs == 2 else 2
    tolerance = mesh.tolerance_for(min(max(ratio, least), ONE) * Rational(7, 8))
    return Refinement(bits, min(order, MAX_QUADRATURE_ORDER), tolerance, singular=True)


def _widened(lo: Rational, hi: Rational, demand: Demand) -> tuple[Rational, Rational]:
    """Shorter bounds, with slack for another machine's rounding."""
    if lo == hi:
        return lo, hi
    slack = (hi - lo) / 4
    lower, upper = (
        round_down(max(lo - slack, lo / 2), demand.bits),
        round_up(hi + slack, demand.bits),
    )
    if demand.bound is not None and hi <= demand.bound:
        return lower, min(upper, demand.bound)
    return (lower if demand.refuted_by(lower) == demand.refuted_by(lo) else lo), upper


def prove_lp_error(
    network: Network, questions: list[ErrorClaim], p: Rational, demand: Demand
) -> Result:
    if len(questions) > 1:
        raise InputError("norm: a union of boxes is measured only in the sup norm")
    fields = {**fields_of(questions[0]), "norm": p}
    claim = LpClaim(**fields)
    refinement, lower, upper = _first_round(claim, demand), ZERO, None
    first, cause = ZERO, "the enclosures could not be made tight enough"

    def verdict(witness: Callable[[], LpWitness]) -> Result | None:
        if demand.bound is not None and demand.refuted_by(lower):
            exceeds = LpErrorExceeds(**fields, bound=demand.bound, lower=lower)
            return verified(exceeds, witness(), network)
        if upper is not None and demand.reached_by(lower, upper):
            enclosed = LpError(**fields, lower=lower, upper=upper, eps=demand.eps)
            return verified(enclosed, witness(), network)
        return None

    try:
        for ends, hint in folded_norms(claim, demand):
            lower, upper = _widened(*ends, demand)
            if (result := verdict(partial(LpWitness, folded=hint))) is not None:
                return result
        mesh = Mesh(claim, refinement)
        for _ in range(MAX_ROUNDS):
            lower, upper = _widened(*mesh.norm(), demand)
            if (result := verdict(lambda: LpWitness(mesh.quadrature()))) is not None:
                return result
            first = first or upper
            if upper * SHRINKING_AT_ZERO < first and not demand.level(lower):
                break
            ratio = demand.room(lower, upper) / (upper - lower)
            refinement = _next_round(claim, mesh, refinement, ratio)
            mesh.refine(refinement)
    except (OutOfBudget, Unenclosed) as error:
        cause = str(error)
    return unsettled("lp_error", network, cause, lower, upper)


def lp_result(
    network: Network,
    formula: Formula,
    domain: Domain,
    p: Rational,
    proof: Proof,
    *,
    level: Rational | None = None,
    integral: Rational | None = None,
    bound: Rational | None = None,
) -> Result:
    """Verify an L_p bound, from a proof of `Near` with this `level` or of this `Integral`.

    The upper bound is rounded up, but not past `bound`.
    """
    fields = {**fields_of(question_about(network, formula, domain)), "norm": p}
    claim = LpClaim(**fields)
    if level is None:
        upper = claim.bound_from_integral(rational(integral))
    else:
        upper = claim.bound_from_level(level)
    witness = LpWitness(proof=proof, level=level, integral=integral)
    upper = Demand(bound).rounded(ZERO, upper)
    eps = bound if bound is not None and upper <= bound else None
    return verified(LpError(**fields, lower=ZERO, upper=upper, eps=eps), witness, network)
