"""The error of a network with hints against a piecewise polynomial, without its regions."""

from dataclasses import replace

from exact_relu.kernel.budget import progress
from exact_relu.kernel.error.error_claim import ErrorClaim
from exact_relu.kernel.error.unfold import Unfold
from exact_relu.kernel.errors import InvalidCertificate
from exact_relu.kernel.judgement import Between, Domain, Judgement, Proof
from exact_relu.kernel.numbers import ZERO, Point, Rational
from exact_relu.kernel.polynomial import variable
from exact_relu.kernel.symbolic.execution import Execution
from exact_relu.kernel.symbolic.ranges import is_finite
from exact_relu.network.core import Network
from exact_relu.result import Result
from exact_relu.search.error.demand import Demand
from exact_relu.search.error.error_results import Attained, attained, proved, refuted, unsettled
from exact_relu.search.samples import trial_points
from exact_relu.search.symbolic.answers import Search, answered
from exact_relu.search.symbolic.contracts import Writer


def _from_hints(network: Network, question: ErrorClaim) -> tuple[Proof, Rational | None]:
    """A proof, and the bound that it gives if the hints are true."""
    proof = Proof()
    lemmas = Writer(proof, network).lemmas(network.block)
    inputs = Judgement(network.block, Domain(question.domain), ())
    errors = [variable("y", k) - f.polynomial for k, f in enumerate(question.formulas())]
    execution, upper = Execution(inputs, lemmas, Search()), ZERO
    for error in (error.substitute(execution.wires) for error in errors):
        for signed in (error, -error):
            for bound in execution.facts.upper_bounds(signed, upper):
                if not is_finite(bound):
                    return proof, None
                upper = max(upper, bound)
    # Once the bound is known, fewer cases may do, so the answers are found afresh.
    goal = replace(inputs, shows=tuple(Between(error, -upper, upper) for error in errors))
    proof.add(Unfold(proof.add(answered(goal, lemmas))))
    return proof, upper


def _worst_trial(question: ErrorClaim, goal: Demand, upper: Rational | None) -> Attained:
    """The greatest error at the trial points, stopping at one that settles the question."""
    worst = ZERO
    where: Point | None = None
    tried: set[Point] = set()
    for point in trial_points(question.domain, question.network.depth):
        if point in tried:
            continue
        tried.add(point)
        progress("trying points", len(tried))
        if (error := question.error_at(point, 64)) > worst:
            worst, where = error, point
        if goal.refuted_by(worst) or (upper is not None and worst >= upper):
            break
    return attained(question, where, goal)


def _settled(
    network: Network,
    question: ErrorClaim,
    goal: Demand,
    proof: Proof,
    upper: Rational | None,
    cause: str = "the hints do not give a tight enough bound",
) -> Result:
    """Raises `InvalidCertificate` if `upper` would be reported, and the proof does not give it."""
    least = _worst_trial(question, goal, upper)
    if goal.bound is not None and least.lower > goal.bound:
        return refuted(network, question, goal.bound, least)
    if upper is not None:
        result = proved(network, [question], [proof], least, upper, goal.eps)
        if goal.reached_by(least.lower, upper):
            return result
    return unsettled("sup_error", network, cause, least.lower, upper)


def deep_error(network: Network, question: ErrorClaim, goal: Demand) -> Result | None:
    """None if a target is not a piecewise polynomial, and undecided if the hints fall short."""
    if any(formula.polynomial is None for formula in question.formulas()):
        return None
    try:
        return _settled(network, question, goal, *_from_hints(network, question))
    except InvalidCertificate as error:
        return _settled(network, question, goal, Proof(), None, f"the hints fail: {error}")
