"""What each kind of claim says: contracts that hold at every input, and values at points."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from exact_relu.export.lean.symbolic.terms import Comparison, Unexportable, comparisons
from exact_relu.kernel.blocks import Block
from exact_relu.kernel.judgement import Between, Judgement, Proof, inside
from exact_relu.kernel.numbers import Point
from exact_relu.kernel.polynomial import constant, variable
from exact_relu.kernel.powers import Parameter
from exact_relu.kernel.symbolic.bits import extraction
from exact_relu.kernel.symbolic.conditions import first_failing, naming

KINDS = (
    *("contract", "contract_broken", "bit_extraction"),
    *("family_contract", "family_bits", "family_error", "family_broken"),
)
"""With these go the kinds `sup_error` and `sup_error_exceeds`, if they have a target."""


class Everywhere(NamedTuple):
    goal: Judgement
    proof: Proof
    step: int


class Somewhere(NamedTuple):
    point: Point
    conditions: Sequence[Comparison]


class Statement(NamedTuple):
    network: Block
    parts: Sequence[Everywhere | Somewhere]
    parameters: Sequence[Parameter] = ()
    note: str = ""


def _everywhere(goal: Judgement, proof: Proof) -> Everywhere:
    """The goal that is left after the rules that only state it in another way."""
    pending = [(len(proof.steps) - 1, goal)]
    while (step := proof.steps[pending[-1][0]]).__struct_config__.tag in ("unfold", "regroup"):
        step.prove(pending[-1][1], lambda *premise: pending.append(premise))
    return Everywhere(pending[-1][1], proof, pending[-1][0])


def _attained(claim: Any, point: Point) -> Somewhere:
    """The error of some output reaches `lower`."""
    values = claim.network(point)
    for text, box in claim.sections() if hasattr(claim, "also") else [(None, claim.domain)]:
        for k, formula in enumerate(claim.formulas(text)):
            if formula.polynomial is None:
                raise Unexportable("an error from a target that is not a piecewise polynomial")
            error = variable("y", k) - formula.polynomial
            for reached in Between(error, claim.lower), Between(-error, claim.lower):
                conditions = *claim.where, *inside(box), reached
                if not first_failing(conditions, point, values):
                    return Somewhere(point, comparisons(conditions))
    raise Unexportable("an error that is not attained")


def _broken(claim: Any) -> Somewhere:
    x = claim.counterexample
    values = naming("x", map(constant, x)) | naming("y", map(constant, claim.network(x)))
    found = claim.condition.value.substitute(values).constant_term
    ways = (way for c in comparisons([claim.condition]) for way in c.negations())
    failure = next(way for way in ways if (found - way.end) * way.sign > 0)
    return Somewhere(x, [*comparisons(claim.given), failure])


def _sup_error(claim: Any, witness: Any) -> Iterator[Everywhere | Somewhere]:
    proofs = witness.proof, *witness.also
    for (text, box), proof in zip(claim.sections(), proofs, strict=True):
        yield _everywhere(claim._goal(text, box), proof)
    if claim.lower:
        yield _attained(claim, witness.point)


def statement(kind: str, claim: Any, witness: Any) -> Statement:
    if kind == "family_broken":
        values = ", ".join(f"{name} = {value}" for name, value in claim.values.items())
        instance = statement("contract_broken", claim.instance(), witness)
        return instance._replace(note=f"The network and the conditions are those for {values}.")
    if kind.startswith("family"):
        block = claim.family.block
        goals = (Judgement.of(block, *contract) for contract in claim.contracts())
        note = "The width and the depth are no part of the theorem."
        return Statement(
            block, list(map(_everywhere, goals, witness.proofs)), claim.parameters, note
        )
    network, parts = claim.network, list[Everywhere | Somewhere]()
    if not network.is_exact:
        raise Unexportable(f"a claim of the kind {kind} about curves or machine arithmetic")
    if getattr(claim, "relative", False):
        raise Unexportable("a relative error")
    if kind == "contract_broken":
        parts = [_broken(claim)]
    elif kind == "sup_error_exceeds":
        parts = [_attained(claim, claim.counterexample)]
    elif kind == "sup_error":
        parts = list(_sup_error(claim, witness))
    else:
        is_bits = kind == "bit_extraction"
        contract = extraction(claim.length, claim.take) if is_bits else (claim.given, claim.shows)
        parts = [_everywhere(Judgement.of(network, *contract), witness.proof)]
    grouped = {part.goal.block for part in parts if isinstance(part, Everywhere)} or {network}
    if len(grouped) > 1:
        raise Unexportable("a proof that groups the layers in several ways")
    note = (
        "" if network in grouped else "The network's layers are grouped as its proof groups them."
    )
    return Statement(grouped.pop(), parts, note=note)
