"""From a proof or a point to a result about a network's error."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from exact_relu.kernel.error.error_claim import ErrorClaim
from exact_relu.kernel.error.sup_error import (
    PointWitness,
    Section,
    SupError,
    SupErrorExceeds,
    SupErrorWitness,
)
from exact_relu.kernel.formulas.balls import Unenclosed
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.judgement import Proof
from exact_relu.kernel.limits import MAX_PRECISION
from exact_relu.kernel.numbers import (
    ZERO,
    Point,
    Rational,
    decimal_above,
    decimal_below,
    round_down,
)
from exact_relu.network.core import Network
from exact_relu.network.domain import Domain
from exact_relu.result import Result, undecided, verified
from exact_relu.search.error.demand import Demand

ANY_GOAL = Demand()


@dataclass(frozen=True)
class Attained:
    """The error at `point` is at least `lower`, as a precision of `bits` shows."""

    lower: Rational = ZERO
    point: Point | None = None
    bits: int = 64


def question_about(network: Network, target: Formula | Network, domain: Domain) -> ErrorClaim:
    """The fields that every claim about this error has."""
    if isinstance(target, Network):
        return ErrorClaim(
            network=network.block, against=target.block, domain=domain.box, names=domain.names
        )
    names = target.names or ()
    return ErrorClaim(network=network.block, target=target.text, domain=domain.box, names=names)


def fields_of(question: ErrorClaim) -> dict[str, Any]:
    return {name: getattr(question, name) for name in ErrorClaim.__struct_fields__}


def attained(question: ErrorClaim, point: Point | None, goal: Demand = ANY_GOAL) -> Attained:
    """The error at a point, at a precision past which it hardly changes."""
    if point is None or not question.admits(question.domain, point):
        return Attained()
    best, bits = Attained(), 128
    while bits <= MAX_PRECISION:
        try:
            error = question.error_at(point, bits)
        except Unenclosed:
            error = ZERO
        if error and error == best.lower:
            return best
        near_bound = goal.bound is not None and 0 <= goal.bound - error <= error - best.lower
        if error and error - best.lower <= error / 2**goal.bits and not near_bound:
            short = round_down(error - error / 2**goal.bits, goal.bits)
            keeps_verdict = goal.refuted_by(short) == goal.refuted_by(error)
            return Attained(short if keeps_verdict else error, point, bits)
        best, bits = Attained(error, point, bits), 2 * bits
    return best


def proved(
    network: Network,
    questions: Sequence[ErrorClaim],
    proofs: Sequence[Proof],
    least: Attained,
    upper: Rational,
    eps: Rational | None = None,
) -> Result:
    """The kernel's verdict on a proof for each box of a union. It records an `eps` that is met."""
    eps = eps if eps and upper <= eps else None
    also = tuple(Section(str(question.target), question.domain) for question in questions[1:])
    claim = SupError(**fields_of(questions[0]), also=also, lower=least.lower, upper=upper, eps=eps)
    witness = SupErrorWitness(proofs[0], least.point, least.bits, tuple(proofs[1:]))
    return verified(claim, witness, network)


def refuted(network: Network, question: ErrorClaim, bound: Rational, least: Attained) -> Result:
    fields, point = fields_of(question), least.point or ()
    claim = SupErrorExceeds(**fields, bound=bound, lower=least.lower, counterexample=point)
    return verified(claim, PointWitness(least.bits), network)


def unsettled(
    kind: str, network: Network, cause: str, lower: Rational, upper: Rational | None
) -> Result:
    known = f"{cause}; the error was computed to be at least {decimal_below(lower)}"
    if upper is None:
        return undecided(kind, known, network, lower=lower)
    known += f" and at most {decimal_above(upper)}"
    return undecided(kind, known, network, lower=lower, upper=upper)


def error_result(
    network: Network,
    formula: Formula,
    domain: Domain,
    upper: Rational,
    proof: Proof,
    points: Iterable[Point] = (),
    eps: Rational | None = None,
) -> Result:
    """Verify a proof that the network is near the formula. The worst of `points` gives `lower`."""
    question = question_about(network, formula, domain)
    found = (attained(question, point) for point in points)
    least = max(found, key=lambda candidate: candidate.lower, default=Attained())
    return proved(network, [question], [proof], least, upper, eps)
