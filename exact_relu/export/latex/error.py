"""The theorems about a network's distance from a formula, another network, or its own runs."""

from __future__ import annotations

from typing import TYPE_CHECKING

from exact_relu.export.latex.draft import NETWORK, THEOREMS, Draft
from exact_relu.export.latex.formulas import formula
from exact_relu.export.latex.numbers import bounded, exceeding, number
from exact_relu.export.latex.terms import (
    SHORT,
    Term,
    absolute,
    applied,
    commas,
    display,
    indexed,
    norm,
    vector,
    width,
)
from exact_relu.kernel.box import free_inputs
from exact_relu.kernel.formulas.grammar import names_in, split_list
from exact_relu.kernel.formulas.xlogx import with_xlogx
from exact_relu.kernel.numbers import Rational

if TYPE_CHECKING:
    from exact_relu.kernel.error.error_claim import ErrorClaim
    from exact_relu.kernel.error.lp_error import LpClaim, LpError, LpErrorExceeds
    from exact_relu.kernel.error.sup_error import SupError, SupErrorExceeds
    from exact_relu.kernel.formulas.inequality import Inequality, InequalityBroken
    from exact_relu.kernel.inexact.claims import (
        Overflows,
        RoundingError,
        RoundingExceeds,
        RunsClaim,
    )

TARGET = r"\mathcal{F}"


def _keep_letters(claim: ErrorClaim, draft: Draft) -> None:
    """Inputs with no names are x, y and z if the target calls them so."""
    used, count = set(names_in(claim.target or "")), claim.network.inputs
    if not claim.names and count <= 3 and used & {"x", "y", "z"}:
        draft.inputs = [draft.name(letter) for letter in "xyz"[:count]]


def named_target(draft: Draft, formulas: list[Term], name: object = TARGET) -> Term:
    """What the outputs should be: a formula if it is short, and otherwise a function's value."""
    if draft.block.outputs == 1 and width(formulas[0]) <= SHORT / 2:
        return formulas[0]
    entries = vector(formulas * (draft.block.outputs // len(formulas)))
    return Term(draft.let(applied(name, *draft.arguments), entries, -1))


def _target(claim: ErrorClaim, draft: Draft, text: str | None, name: object = TARGET) -> Term:
    if text is None:
        return applied(draft.other, *draft.arguments)
    if any(with_xlogx(own.program) for own in set(claim.formulas(text))):
        draft.note(r"$0 \ln 0 = 0$")
    formulas = [formula(part, claim.names or None, draft.inputs) for part in split_list(text)]
    return named_target(draft, formulas, name)


def _error(claim: ErrorClaim, draft: Draft, value: Term, wanted: Term) -> str:
    """That of the worst output."""
    count = claim.network.outputs
    if not claim.relative:
        return norm(value - wanted, count).text
    if count == 1:
        return (absolute(value - wanted) / absolute(wanted)).text
    k = draft.letter("k")
    value, wanted = indexed(value.text, k), indexed(wanted.text, k)
    return rf"\max_{{{k}}} {absolute(value - wanted) / absolute(wanted)}"


@THEOREMS.of("sup_error", "unbounded_error")
def _sup_error(claim: SupError, draft: Draft) -> str:
    _keep_letters(claim, draft)
    value, sups = applied(draft.net, *draft.arguments), []
    for index, (text, box) in enumerate(claim.sections()):
        member = rf"{draft.x} \in {draft.region(box, claim.where, index if claim.also else None)}"
        wanted = _target(claim, draft, text, indexed(TARGET, index) if claim.also else TARGET)
        sups.append(f"{draft.greatest(member)} {_error(claim, draft, value, wanted)}")
    if not (claim.upper or claim.also or claim.relative):
        return draft.every(f"every ${member}$") + display(f"{value} = {wanted}")
    greatest = rf"\max\Bigl\{{{commas(sups)}\Bigr\}}" if claim.also else sups[0]
    return draft.then + display(bounded(claim.lower or None, greatest, claim.upper, claim.eps))


def _at_counterexample(
    claim: SupErrorExceeds | RoundingExceeds | Overflows, draft: Draft, conclusion: str
) -> str:
    p = draft.listing(claim.counterexample, "counterexample")
    start = f"Then{draft.some_run} at the point ${draft.x} = {p}$ of ${draft.domain}$,"
    return start + conclusion


def error_of_target(claim: ErrorClaim, draft: Draft) -> str:
    _keep_letters(claim, draft)
    value = applied(draft.net, *draft.arguments)
    return _error(claim, draft, value, _target(claim, draft, claim.target))


@THEOREMS.of("sup_error_exceeds")
def _sup_error_exceeds(claim: SupErrorExceeds, draft: Draft) -> str:
    error = error_of_target(claim, draft)
    return _at_counterexample(claim, draft, display(exceeding(error, claim.lower, claim.bound)))


def _integral(claim: LpClaim, draft: Draft) -> str:
    """The greatest L_p norm of an output's error."""
    _keep_letters(claim, draft)
    value, wanted = applied(NETWORK, *draft.arguments), _target(claim, draft, claim.target)
    domain, k, worst = draft.domain, draft.letter("k"), ""
    if claim.network.outputs > 1:
        value, wanted, worst = indexed(value.text, k), indexed(wanted.text, k), rf"\max_{{{k}}} "
    free = [draft.inputs[index] for index in free_inputs(claim.domain)]
    if len(free) < len(draft.inputs):
        draft.note("the integral is over only the inputs whose range is not a single point")
    measure = "".join(rf" \, \mathrm{{d}}{x}" for x in (free if len(free) <= 3 else [draft.x]))
    error, p = absolute(value - wanted), Rational(claim.norm)
    integral = rf"\int_{{{domain}}} {error ** number(p)}{measure}"
    return worst + (integral if p == 1 else str(Term(rf"\Bigl({integral}\Bigr)") ** number(1 / p)))


@THEOREMS.of("lp_error")
def _lp_error(claim: LpError, draft: Draft) -> str:
    distance = _integral(claim, draft)
    return "Then" + display(bounded(claim.lower or None, distance, claim.upper, claim.eps))


@THEOREMS.of("lp_error_exceeds")
def _lp_error_exceeds(claim: LpErrorExceeds, draft: Draft) -> str:
    return "Then" + display(exceeding(_integral(claim, draft), claim.lower, claim.bound))


def _drift(claim: RunsClaim, draft: Draft) -> Term:
    run, ideal = (applied(name, *draft.arguments) for name in (draft.net, NETWORK))
    return norm(run - ideal, claim.network.outputs)


@THEOREMS.of("rounding")
def _rounding(claim: RoundingError, draft: Draft) -> str:
    greatest = draft.greatest(rf"{draft.x} \in {draft.domain}")
    drift = f"{greatest} {_drift(claim, draft)}"
    return draft.then + display(bounded(claim.lower or None, drift, claim.upper))


@THEOREMS.of("rounding_exceeds")
def _rounding_exceeds(claim: RoundingExceeds, draft: Draft) -> str:
    drift = exceeding(_drift(claim, draft), claim.lower, claim.bound)
    return _at_counterexample(claim, draft, display(drift))


@THEOREMS.of("overflow")
def _overflow(claim: Overflows, draft: Draft) -> str:
    return _at_counterexample(claim, draft, " a value overflows.")


@THEOREMS.of("inequality", "inequality_broken")
def _inequality(claim: Inequality | InequalityBroken, draft: Draft) -> str:
    left, right = (formula(side.text, None, ()) for side in (claim.left, claim.right))
    relation = r"\le" if claim.verdict == "proved" else ">"
    return "We have" + display(f"{left} {relation} {right}")
