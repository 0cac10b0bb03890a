"""The error of a network from its hints, given or guessed, without its regions."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain

from exact_relu.kernel.budget import progress
from exact_relu.kernel.error.compare import Compare, StandIn
from exact_relu.kernel.error.error_claim import ErrorClaim
from exact_relu.kernel.error.unfold import Unfold
from exact_relu.kernel.errors import InputError, InvalidCertificate
from exact_relu.kernel.formulas.balls import Unenclosed
from exact_relu.kernel.judgement import Between, Domain, Judgement, Proof, inside
from exact_relu.kernel.numbers import ZERO, Point, Rational
from exact_relu.kernel.polynomial import Polynomial, variables
from exact_relu.kernel.symbolic.execution import Execution
from exact_relu.kernel.symbolic.ranges import is_finite
from exact_relu.network.core import Network
from exact_relu.result import Result
from exact_relu.search.error.covers import search_covers
from exact_relu.search.error.demand import Demand
from exact_relu.search.error.enclosing import Outcome
from exact_relu.search.error.error_results import Attained, attained, proved, refuted, unsettled
from exact_relu.search.kinks import climbs
from exact_relu.search.samples import trial_points
from exact_relu.search.symbolic.answers import MAX_CASES, Search, answered
from exact_relu.search.symbolic.contracts import Writer
from exact_relu.search.symbolic.guesses import (
    GUESSED_CASES,
    MANY_DOUBLINGS,
    doublings,
    guesses,
    regrouped,
)

TRIAL_BITS = 256


class _Run:
    """The symbolic run of a network with hints. The bounds that it gives hold if those are true."""

    def __init__(self, network: Network, question: ErrorClaim, cases: int) -> None:
        self._question, self._cases, self._proof = question, cases, Proof()
        self._lemmas = Writer(self._proof, network, cases).lemmas(network.block)
        self._inputs = Judgement(network.block, Domain(question.domain), ())
        self._execution = Execution(self._inputs, self._lemmas, Search(cases))
        self._outputs = variables("y", network.outputs)

    def _distance(self, targets: list[Polynomial]) -> Rational | None:
        upper = ZERO
        for output, target in zip(self._outputs, targets, strict=True):
            error = (output - target).substitute(self._execution.wires)
            for signed in (error, -error):
                for bound in self._execution.facts.upper_bounds(signed, upper):
                    if not is_finite(bound):
                        return None
                    upper = max(upper, bound)
        return upper

    def _within(self, targets: list[Polynomial], rooms: list[Rational]) -> Proof:
        # Once the bound is known, fewer cases may do, so the answers are found afresh.
        triples = zip(self._outputs, targets, rooms, strict=True)
        goal = replace(self._inputs, shows=tuple(Between(y - p, -r, r) for y, p, r in triples))
        return Proof([*self._proof.steps, answered(goal, self._lemmas, self._cases)])

    def unfolded(self, demand: Demand) -> Outcome:
        """For targets that are piecewise polynomials."""
        targets = [f.polynomial for f in self._question.formulas() if f.polynomial is not None]
        if len(targets) < len(self._outputs) or (upper := self._distance(targets)) is None:
            return Outcome()
        proof = self._within(targets, [upper] * len(targets))
        proof.add(Unfold(len(proof.steps) - 1))
        return Outcome(upper=upper, proof=proof)

    def compared(self, demand: Demand) -> Outcome:
        """For any targets. An output is near the terms of its wire that have only inputs."""
        wires = (output.substitute(self._execution.wires).terms for output in self._outputs)
        plain = [
            Polynomial({m: c for m, c in terms.items() if all(atom.kind == "x" for atom in m)})
            for terms in wires
        ]
        if (rest := self._distance(plain)) is None:
            return Outcome()
        box, formulas = self._question.domain, self._question.formulas()
        left = demand.bound - rest if demand.bound is not None and demand.bound > rest else None
        problems = [(p, formula, box) for p, formula in zip(plain, formulas, strict=True)]
        found = search_covers(problems, left, demand.rtol / 4, floor=rest if left is None else ZERO)
        if found.upper is None:
            return Outcome(point=found.point)
        proof = self._within(plain, [rest] * len(plain))
        stand_ins = (StandIn(p, found.upper, c) for p, c in zip(plain, found.covers, strict=True))
        proof.add(Compare(tuple(stand_ins), len(proof.steps) - 1))
        return Outcome(point=found.point, upper=found.upper + rest, proof=proof)


def _outcomes(network: Network, question: ErrorClaim, demand: Demand) -> Iterator[Outcome]:
    """Each is only a claim, until the kernel has checked its proof."""
    guessed = (
        guesses(network, inside(question.domain)) if doublings(network) >= MANY_DOUBLINGS else ()
    )
    for hinted in chain(guessed, [network] if network.hints else []):
        try:
            run = _Run(hinted, question, MAX_CASES if hinted is network else GUESSED_CASES)
            for outcome in (way(demand) for way in (run.unfolded, run.compared)):
                proof = outcome.proof and regrouped(outcome.proof, hinted, network)
                yield outcome._replace(proof=proof)
        except (InvalidCertificate, InputError) as error:
            yield Outcome(obstacle=f"the hints fail: {error}")


class _Trials:
    """The errors at the points that have been tried."""

    def __init__(self, question: ErrorClaim, demand: Demand) -> None:
        self._question, self._demand, self._errors = question, demand, dict[Point, Rational]()

    def _error_at(self, point: Point) -> Rational:
        if point not in self._errors:
            progress("trying points", len(self._errors))
            self._errors[point] = ZERO
            with suppress(Unenclosed):
                self._errors[point] = self._question.error_at(point, TRIAL_BITS)
        return self._errors[point]

    def worst(self, outcome: Outcome) -> Attained:
        """It stops at a point that settles the question, or that the outcome cannot improve on."""
        block, box, demand = self._question.network, self._question.domain, self._demand
        points, enough = trial_points(box, block.depth), outcome.upper
        if enough is None or demand.bound is None or enough > demand.bound:
            points = chain(points, climbs(block, box, self._error_at))
        if outcome.point is not None:
            points, enough = chain([outcome.point], points), enough and enough / (1 + demand.rtol)
        for error in map(self._error_at, points):
            if demand.refuted_by(error) or (enough is not None and error >= enough):
                break
        return attained(self._question, max(self._errors, key=self._errors.__getitem__), demand)


def deep_error(network: Network, question: ErrorClaim, demand: Demand) -> Result | None:
    """None if no hints are given or guessed, and undecided if they fall short."""
    trials, least, uppers = _Trials(question, demand), None, []
    cause = "the hints do not give a tight enough bound"
    for outcome in _outcomes(network, question, demand):
        cause = outcome.obstacle or cause
        if outcome.upper is None and outcome.point is None and not outcome.obstacle:
            continue
        least = trials.worst(outcome)
        if demand.bound is not None and least.lower > demand.bound:
            return refuted(network, question, demand.bound, least)
        if outcome.proof is not None and outcome.upper is not None:
            try:
                result = proved(
                    network, [question], [outcome.proof], least, outcome.upper, demand.eps
                )
            except InvalidCertificate as error:
                cause = f"the hints fail: {error}"
                continue
            if demand.reached_by(least.lower, outcome.upper):
                return result
            uppers.append(outcome.upper)
    if least is None:
        return None
    return unsettled("sup_error", network, cause, least.lower, min(uppers, default=None))
