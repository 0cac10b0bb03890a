"""Choosing how to bound a network's greatest error, and concluding."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from math import comb

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import free_inputs
from exact_relu.kernel.budget import checkpoint, time_left, time_limit
from exact_relu.kernel.error.error_claim import ErrorClaim
from exact_relu.kernel.error.subtract import Subtract, linear_targets, network_for
from exact_relu.kernel.errors import InputError, OutOfBudget
from exact_relu.kernel.judgement import Proof, Step
from exact_relu.kernel.linear.difference import difference
from exact_relu.kernel.numbers import ZERO, Rational
from exact_relu.network.core import Network
from exact_relu.result import Result
from exact_relu.search.error.demand import Demand
from exact_relu.search.error.enclosing import Outcome, enclose_error, sampled_start
from exact_relu.search.error.error_results import Attained, attained, proved, refuted, unsettled
from exact_relu.search.linear.folding import fold
from exact_relu.search.symbolic.guesses import MANY_DOUBLINGS, doublings

MAX_WALKED_INPUTS = 7
FEW_CELLS, MANY_CELLS = 5000, 10**6
"""As `_can_walk` counts them. The many are walked only if floats cannot bound the error."""
SPARSE = 32
FINEST_FLOAT_RTOL = Rational(1, 2**24)
VERY_FEW_CELLS = 500
"""Walking these is quicker than any search in floats."""
SEARCH_SHARE = 0.85
"""Of the time left. If the search needs more, the rest goes to finding coarse bounds."""
COARSE_RTOLS = 2**20, 2**8, 2**6, 2**4, 8, 4, 2, 1, 1 / 2, 1 / 4, 1 / 16
_OUT_OF_TIME = "the time limit ran out"


def prove_sup_error(
    network: Network, questions: Sequence[ErrorClaim], demand: Demand, exact: bool
) -> Result:
    """If `exact`, a piecewise-linear error is found exactly and not within `demand.rtol`."""
    question = questions[0]
    linear_demand = demand._replace(rtol=ZERO) if exact else demand
    targets = None if question.against else linear_targets(question.formulas())
    if question.relative or (question.where and not question.against and not targets):
        from exact_relu.search.error.inexact import prove_inexact_error

        return prove_inexact_error(network, questions, demand)
    if question.against is not None and (network.inputs > 1 or _folds(question, question.against)):
        return _by_difference(network, question, question.against, linear_demand, ())
    if question.against is not None:
        return _by_search(network, questions, demand._replace(rtol=ZERO))

    other = network_for(targets, network.inputs) if targets and len(questions) == 1 else None

    def by_subtracting(other: Block) -> Result:
        return _by_difference(network, question, other, linear_demand, (Subtract(0),))

    def by_pieces() -> Result:
        if other and (question.where or not _can_walk(question, VERY_FEW_CELLS)):
            return by_subtracting(other)
        return _by_search(network, questions, demand)

    if other and network.inputs == 1 and not question.where and _folds(question, other):
        return by_subtracting(other)
    if (
        len(questions) == 1
        and not question.where
        and (network.hints or doublings(network) >= MANY_DOUBLINGS)
    ):
        from exact_relu.search.error.deep import deep_error

        if (deep := deep_error(network, question, demand)) is not None:
            return _or_else(deep, by_pieces)
    return by_pieces()


def _folds(question: ErrorClaim, other: Block) -> bool:
    return fold(difference(question.network, other), question.domain) is not None


def _or_else(first: Result, attempt: Callable[[], Result]) -> Result:
    """If neither has a verdict, the first result says more about why."""
    try:
        second = attempt() if first.verdict == "undecided" else first
    except (OutOfBudget, InputError):
        return first
    return first if second.verdict == "undecided" else second


def _can_walk(question: ErrorClaim, most: int) -> bool:
    """Whether there are few cells, judged by those of as many hyperplanes as there are neurons."""
    if question.network.inputs == 1:
        return True
    free = len(free_inputs(question.domain))
    neurons = sum(layer.outputs for layer in question.network.layers[:-1])
    return free <= MAX_WALKED_INPUTS and comb(max(neurons, free), free) <= most


def _suits_boxes(question: ErrorClaim, demand: Demand) -> bool:
    """Whether halving in floats can finish: it needs few inputs, and room above the error.

    A network that is mostly zeros was constructed, and has far fewer cells than it could have.
    """
    network = question.network
    entries = sum(layer.inputs * layer.outputs for layer in network.layers)
    if len(free_inputs(question.domain)) > MAX_WALKED_INPUTS or entries > SPARSE * network.nonzeros:
        return False
    return demand.bound is not None or demand.rtol >= FINEST_FLOAT_RTOL


def _search(question: ErrorClaim, demand: Demand) -> Outcome:
    start = Outcome() if _can_walk(question, VERY_FEW_CELLS) else sampled_start(question)
    if demand.refuted_by(start.lower):
        return start
    if not _can_walk(question, FEW_CELLS) and _suits_boxes(question, demand):
        from exact_relu.search.error.inexact import by_boxes

        with suppress(OutOfBudget):
            return by_boxes(question, demand)
        checkpoint()
    if _can_walk(question, MANY_CELLS):
        return enclose_error(question, demand, start)
    from exact_relu.search.error.sandwich import sandwich_error

    return sandwich_error(question, demand, start)


def _coarse(question: ErrorClaim, demand: Demand, best: Outcome) -> Outcome:
    """Ever tighter bounds, by planes on boxes, for as long as there is time."""
    from exact_relu.search.error.sandwich import sandwich_error

    with suppress(OutOfBudget, InputError):
        start = max(best, sampled_start(question), key=lambda outcome: outcome.lower)
        best = best._replace(lower=start.lower, point=start.point)
        for rtol in COARSE_RTOLS:
            if demand.refuted_by(best.lower):
                break  # The time that is left goes to checking the counterexample.
            found = sandwich_error(question, Demand(None, Rational(rtol)), best)
            if found.upper is None:
                return best._replace(lower=found.lower, point=found.point)
            best = found._replace(obstacle=best.obstacle)
    return best


def _search_or_estimate(question: ErrorClaim, demand: Demand) -> Outcome:
    if question.against is not None:
        error = difference(question.network, question.against)
        question = ErrorClaim(network=error, target="0", domain=question.domain)
    with time_limit(time_left() * SEARCH_SHARE):
        try:
            outcome = _search(question, demand)
        except OutOfBudget as error:
            outcome = Outcome(obstacle=str(error))
        if time_left() or demand.refuted_by(outcome.lower):
            return outcome
    outcome = outcome._replace(obstacle=_OUT_OF_TIME)
    return _coarse(question, demand, outcome) if outcome.upper is None else outcome


def _upper(outcomes: Sequence[Outcome], boxes: int) -> Rational | None:
    uppers = [outcome.upper for outcome in outcomes if outcome.upper is not None]
    return max(uppers) if len(uppers) == boxes else None


def _by_search(network: Network, questions: Sequence[ErrorClaim], demand: Demand) -> Result:
    found = (_search_or_estimate(question, demand) for question in questions)
    return conclude(network, questions, demand, found)


def conclude(
    network: Network, questions: Sequence[ErrorClaim], demand: Demand, found: Iterable[Outcome]
) -> Result:
    """The verdict from an outcome for each box. A refutation leaves the later ones unasked."""
    outcomes, least, cause = list[Outcome](), Attained(), ""
    try:
        for question, outcome in zip(questions, found, strict=False):
            outcomes.append(outcome)
            own = attained(question, outcome.point, demand)
            if demand.bound is not None and own.lower > demand.bound:
                return refuted(network, question, demand.bound, own)
            least = max(least, own, key=lambda candidate: candidate.lower)
            cause = cause or outcome.obstacle
        upper = _upper(outcomes, len(questions))
        if upper is not None and (demand.takes_any or demand.reached_by(least.lower, upper)):
            proofs = [outcome.proof for outcome in outcomes if outcome.proof is not None]
            return proved(network, questions, proofs, least, upper, demand.eps)
    except OutOfBudget as error:
        cause = str(error)
    cause = cause or (
        "the enclosures could not be made tight enough" if time_left() else _OUT_OF_TIME
    )
    lower = max((outcome.lower for outcome in outcomes), default=ZERO)
    return unsettled("sup_error", network, cause, lower, _upper(outcomes, len(questions)))


def _by_difference(
    network: Network, question: ErrorClaim, other: Block, demand: Demand, last: Sequence[Step]
) -> Result:
    """Bound the difference from another network. `last` leads from that to the question."""
    from exact_relu.search.error.difference import Largest, largest_difference

    def concluded(largest: Largest) -> Result:
        least = Attained(largest.lower, largest.point)
        if demand.bound is not None and largest.lower > demand.bound:
            return refuted(network, question, demand.bound, least)
        if largest.proof is None or largest.upper is None:
            return unsettled("sup_error", network, _OUT_OF_TIME, largest.lower, largest.upper)
        proof = Proof([*largest.proof.steps, *last])
        return proved(network, [question], [proof], least, largest.upper, demand.eps)

    box = question.domain
    return largest_difference(
        network.block,
        other,
        box,
        concluded,
        bound=demand.bound,
        rtol=demand.rtol,
        where=question.where,
    )
