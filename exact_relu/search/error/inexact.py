"""The greatest error of a network that has curves or is run, or of one with many pieces."""

from collections.abc import Sequence
from contextlib import suppress
from math import inf
from typing import Any

from msgspec.structs import replace

from exact_relu.kernel.budget import time_left, time_limit
from exact_relu.kernel.error.error_claim import ErrorClaim
from exact_relu.kernel.error.perturb import Perturb
from exact_relu.kernel.error.subtract import Subtract
from exact_relu.kernel.errors import InputError, OutOfBudget
from exact_relu.kernel.inexact.claims import Overflows
from exact_relu.kernel.inexact.difference import Difference, graph_of_formulas
from exact_relu.kernel.inexact.rounding import Overflowed
from exact_relu.kernel.judgement import Proof
from exact_relu.kernel.numbers import ZERO, Rational
from exact_relu.network.core import Network
from exact_relu.result import Result, verified
from exact_relu.search.error.demand import Demand
from exact_relu.search.error.enclosing import Outcome
from exact_relu.search.error.sup_error import conclude, prove_sup_error
from exact_relu.search.inexact.drift import find_drift, problem_of
from exact_relu.search.inexact.question import Estimate
from exact_relu.search.inexact.tree import NO_INPUT, USUAL_WORK, estimate, obstacle

IDEAL_RTOL, DIFFERENCE_RTOL = Rational(1, 2**10), Rational(1, 4)
"""The greatest difference of two networks is far harder to find closely."""
TIGHT, AIMED_WORK = 2**12, 2**36
"""Where the drift is above one part in `TIGHT` of a bound, so many products may go to it."""
IDEAL_SHARE = 0.4
"""Of the time left, for the ideal's error. The rest is for bounding the runs box by box."""


def _estimate(question: ErrorClaim, demand: Demand) -> Estimate:
    other = question.against or graph_of_formulas(question.formulas(), question.domain)
    graph = Difference(question.network, other, question.relative)
    return Estimate.of_outputs(
        graph,
        question.domain,
        question.where,
        demand.bound or ZERO,
        groups=[0] * 2 * graph.outputs,
        decided=demand.bound is not None,
        rtol=float(demand.rtol) * 3 / 4,
    )


def by_boxes(question: ErrorClaim, demand: Demand) -> Outcome:
    """Bound the network less the formulas as one graph, halving wherever either needs it."""
    search = _estimate(question, demand)
    if (found := estimate(search, USUAL_WORK if search.problem.graph.roundings else inf)) is None:
        return Outcome(point=search.counterexample)
    met = found.met or search.try_runs(0)
    if not met:
        raise OutOfBudget(NO_INPUT)
    lower, upper = (value + (demand.bound or 0) for value in (met[0].value, found.bounds[0]))
    proof = Proof(
        [found.step, *([] if question.against or question.relative else [Subtract(0, curved=True)])]
    )
    cause = obstacle(search) if search.decided and search.gave_way else ""
    return Outcome(max(lower, ZERO), met[0].point, upper, proof, cause)


def _by_drift(network: Network, question: ErrorClaim, demand: Demand) -> Outcome | None:
    """The ideal's error, by any of the exact rules, plus one bound on the drift."""
    search = _estimate(question, demand)
    runs = search.block if question.against else question.network
    drift = find_drift(problem := problem_of(runs, question.domain, question.where))
    against = question.against and question.against.ideal
    ideal = replace(question, network=question.network.ideal, against=against)
    if (
        demand.bound
        and network.inputs == 1
        and drift.allowed < demand.bound < TIGHT * (drift.upper or 0)
    ):
        # An estimate of the drift may not do. Find how much room it has, and aim for that.
        with time_limit(time_left() * IDEAL_SHARE):
            least = prove_sup_error(network, [ideal], Demand(), False).upper
        if least is not None and drift.allowed < demand.bound - least < (drift.upper or 0):
            drift = find_drift(problem, (demand.bound - least) * (1 - IDEAL_RTOL), AIMED_WORK)
    if drift.upper is None or (demand.bound is not None and drift.upper > demand.bound):
        return None
    rtol = DIFFERENCE_RTOL if question.against and network.inputs > 1 else IDEAL_RTOL
    room = None if demand.bound is None else demand.bound - drift.upper
    with time_limit(time_left() * IDEAL_SHARE):
        result = prove_sup_error(network, [ideal], Demand(room, max(demand.rtol, rtol)), False)
    if not result or result.certificate is None:
        return None
    witness: Any = result.certificate.witness
    search.probe(drift.suspects)
    if witness.point is not None:
        search.offer(witness.point)
    met = search.try_runs()
    if search.counterexample is not None:
        return Outcome(point=search.counterexample)
    if not met:
        return None
    steps = [*witness.proof.steps, Perturb(drift.upper, drift.hints, len(witness.proof.steps) - 1)]
    upper = result.facts["upper"] + drift.upper
    return Outcome(max(met[0].value + (demand.bound or 0), ZERO), met[0].point, upper, Proof(steps))


def _search(network: Network, question: ErrorClaim, demand: Demand) -> Outcome:
    """Halving is slow for two networks that are alike, and for a construction's many pieces."""
    sides = list(filter(None, (question.network, question.against)))
    is_exact = all(side.ideal.is_exact for side in sides)
    is_run = not all(side.is_exact for side in sides)
    if (
        is_exact
        and is_run
        and not question.relative
        and (question.against or network.inputs == 1 or network.hints)
    ):
        with suppress(OutOfBudget, InputError):
            if (outcome := _by_drift(network, question, demand)) is not None:
                return outcome
    return by_boxes(question, demand)


def prove_inexact_error(
    network: Network, questions: Sequence[ErrorClaim], demand: Demand
) -> Result:
    outcomes = []
    for question in questions:
        outcomes.append(outcome := _search(network, question, demand))
        for side in filter(None, (question.network, question.against) if outcome.point else ()):
            try:
                side.enclosure(outcome.point or ())
            except Overflowed:
                if side is question.against:
                    raise InputError("a run of the other network overflows") from None
                return verified(
                    Overflows(
                        network=side, domain=question.domain, counterexample=outcome.point or ()
                    )
                )
        if outcome.upper is None:
            break
    runs = any(getattr(side, "roundings", None) for side in (question.network, question.against))
    if runs and demand.bound is None:
        demand = demand._replace(takes_any=True)
    return conclude(network, questions, demand, outcomes)
