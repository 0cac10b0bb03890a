"""What each kind of claim says: contracts that hold at every input, and values at points."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from operator import sub
from typing import Any, NamedTuple

from exact_relu.export.lean.symbolic.terms import Comparison, Unexportable, comparisons
from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box
from exact_relu.kernel.error.unfold import Unfold
from exact_relu.kernel.judgement import Between, Domain, Judgement, Proof, Step, inside
from exact_relu.kernel.linear.difference import outputs_between
from exact_relu.kernel.numbers import Point
from exact_relu.kernel.polynomial import Polynomial, constant, variable, variables
from exact_relu.kernel.powers import Parameter
from exact_relu.kernel.symbolic.bits import extraction
from exact_relu.kernel.symbolic.conditions import first_failing, naming
from exact_relu.kernel.symbolic.regroup import Regroup
from exact_relu.kernel.unbounded.domains import domain_of, spans
from exact_relu.network.algebra import fan_out
from exact_relu.network.core import Network
from exact_relu.network.domain import is_bounded

KINDS = (
    *("contract", "contract_broken", "bit_extraction"),
    *("unbounded_error", "unbounded_range"),
    *("family_contract", "family_bits", "family_error", "family_broken"),
)
RULES = "symbolic", "invariant", "induction"


class Everywhere(NamedTuple):
    """A goal, and the number of the step that proves it."""

    goal: Judgement
    proof: Proof
    step: int


class Somewhere(NamedTuple):
    """The conditions hold at this point."""

    point: Point
    conditions: Sequence[Comparison]


class Statement(NamedTuple):
    network: Block
    parts: Sequence[Everywhere | Somewhere]
    parameters: Sequence[Parameter] = ()
    note: str = ""


def rule_of(step: Step) -> str:
    return str(step.__struct_config__.tag)


def is_covered(kind: str, claim: Any, witness: Any) -> bool:
    if kind == "range":
        return all(rule_of(step) in (*RULES, "regroup") for step in witness.proof.steps)
    return kind in KINDS or (kind in ("sup_error", "sup_error_exceeds") and claim.against is None)


def _everywhere(goal: Judgement, proof: Proof) -> Everywhere:
    """The goal that is left after the rules that only state it in another way."""
    index = len(proof.steps) - 1
    while isinstance(step := proof.steps[index], Unfold | Regroup):
        index = step.premise
        goal = replace(goal, block=step.network) if isinstance(step, Regroup) else goal
    return Everywhere(goal, proof, index)


def _network(claim: Any) -> Block:
    """A claim about two networks is stated of the one that has the outputs of both."""
    if getattr(claim, "against", None) is None:
        return claim.network
    return fan_out(Network(claim.network), Network(claim.against)).block


def _at(claim: Any, point: Point, box: Box, options: Iterable[Between]) -> Iterator[Somewhere]:
    """The options that hold at the point, each with the conditions of the domain."""
    values, domain = _network(claim)(point), (*claim.where, *inside(spans(box)))
    for option in options:
        if not first_failing(conditions := (*domain, option), point, values):
            yield Somewhere(point, comparisons(conditions))


def _errors(claim: Any, text: str | None) -> Iterator[Polynomial]:
    if claim.against is not None:
        y = variables("y", 2 * claim.network.outputs)
        yield from map(sub, y, y[claim.network.outputs :])
        return
    for k, formula in enumerate(claim.formulas(text)):
        if formula.polynomial is None:
            raise Unexportable("an error from a target that is not a piecewise polynomial")
        yield variable("y", k) - formula.polynomial


def _attained(claim: Any, point: Point, sections: Iterable[tuple[str | None, Box]]) -> Somewhere:
    """The error of some output reaches `lower`."""
    return next(
        found
        for text, box in sections
        for error in _errors(claim, text)
        for found in _at(claim, point, box, (Between(p, claim.lower) for p in (error, -error)))
    )


def _broken(claim: Any) -> Somewhere:
    x = claim.counterexample
    values = naming("x", map(constant, x)) | naming("y", map(constant, claim.network(x)))
    found = claim.condition.value.substitute(values).constant_term
    ways = (way for c in comparisons([claim.condition]) for way in c.negations())
    failure = next(way for way in ways if (found - way.end) * way.sign > 0)
    return Somewhere(x, [*comparisons(claim.given), failure])


def _parts(kind: str, claim: Any, witness: Any) -> Iterator[Everywhere | Somewhere]:
    network = _network(claim)
    if kind == "contract_broken":
        yield _broken(claim)
    elif kind == "sup_error_exceeds":
        yield _attained(claim, claim.counterexample, [(None, claim.domain)])
    elif kind in ("sup_error", "unbounded_error"):
        proofs = witness.proof, *witness.also
        for (text, box), proof in zip(claim.sections(), proofs, strict=True):
            near = tuple(Between(p, -claim.upper, claim.upper) for p in _errors(claim, text))
            # Each as the kernel states it, since a proof's answers follow the conditions' order.
            domain = Domain(box, claim.where) if is_bounded(box) else domain_of(box, claim.where)
            yield _everywhere(Judgement(network, domain, near), proof)
        if claim.lower:
            yield _attained(claim, witness.point, claim.sections())
    elif kind == "range":
        goal = outputs_between(network, claim.domain, claim.lower, claim.upper, claim.where)
        yield _everywhere(goal, witness.proof)
        (lo, hi), y = claim.reached or (claim.lower, claim.upper), variables("y", network.outputs)
        yield next(_at(claim, claim.least_at, claim.domain, (Between(p, hi=lo) for p in y)))
        yield next(_at(claim, claim.greatest_at, claim.domain, (Between(p, lo=hi) for p in y)))
    elif kind == "unbounded_range":
        if None in (ends := (claim.lower, claim.upper)):
            raise Unexportable("a range with an infinite end")
        y = variables("y", network.outputs)
        within = tuple(Between(own, *ends) for own in y)
        goal = Judgement(network, domain_of(claim.domain, claim.where), within)
        yield _everywhere(goal, witness.proof)
        for point, end in zip((claim.least_at, claim.greatest_at), ends, strict=True):
            yield next(_at(claim, point, claim.domain, (Between(own, end, end) for own in y)))
    else:
        is_bits = kind == "bit_extraction"
        contract = extraction(claim.length, claim.take) if is_bits else (claim.given, claim.shows)
        yield _everywhere(Judgement.of(network, *contract), witness.proof)


def statement(kind: str, claim: Any, witness: Any) -> Statement:
    if kind == "family_broken":
        values = ", ".join(f"{name} = {value}" for name, value in claim.values.items())
        instance = statement("contract_broken", claim.instance(), witness)
        return instance._replace(note=f"The network and the conditions are those for {values}.")
    if kind.startswith("family"):
        block, note = claim.family.block, "The width and the depth are no part of the theorem."
        goals = (Judgement.of(block, *contract) for contract in claim.contracts())
        return Statement(block, [*map(_everywhere, goals, witness.proofs)], claim.parameters, note)
    if not claim.network.is_exact:
        raise Unexportable(f"a claim of the kind {kind} about curves or machine arithmetic")
    if getattr(claim, "relative", False):
        raise Unexportable("a relative error")
    parts = list(_parts(kind, claim, witness))
    found = {part.goal.block for part in parts if isinstance(part, Everywhere)} or {claim.network}
    if len(found) > 1:
        raise Unexportable("a proof that groups the layers in several ways")
    note = "" if claim.network in found else "The layers are grouped as the proof groups them."
    if getattr(claim, "against", None) is not None:
        note = "Here `network` gives the outputs of the first network, and then those of the other."
    return Statement(found.pop(), parts, note=note)
