"""The theorems about families, for all values of their parameters."""

from __future__ import annotations

from typing import TYPE_CHECKING

from exact_relu.export.latex.draft import NETWORK, THEOREMS, Draft
from exact_relu.export.latex.error import named_target
from exact_relu.export.latex.symbolic import bit_extraction, contract, failure
from exact_relu.export.latex.terms import applied, display, norm, vector

if TYPE_CHECKING:
    from exact_relu.kernel.families.claims import (
        FamilyBits,
        FamilyBroken,
        FamilyContract,
        FamilyError,
        FamilySize,
    )


@THEOREMS.of("family_size")
def _size(claim: FamilySize, draft: Draft) -> str:
    draft.is_about_layers = True
    return (
        f"Then ${NETWORK}$ has width at most ${claim.width}$, and the number of its hidden layers "
        f"is at most ${draft.polynomial(claim.depth)}$. "
    )


def _also(claim: FamilySize, draft: Draft, statement: str) -> str:
    return _size(claim, draft) + statement.replace("Then", "Moreover,", 1)


@THEOREMS.of("family_contract")
def _contract(claim: FamilyContract, draft: Draft) -> str:
    return _also(claim, draft, contract(claim, draft))


@THEOREMS.of("family_bits")
def _bits(claim: FamilyBits, draft: Draft) -> str:
    if claim.take != claim.length:
        draft.note("any bits after the last are $0$")
    return _also(claim, draft, bit_extraction(claim, draft))


@THEOREMS.of("family_error")
def _error(claim: FamilyError, draft: Draft) -> str:
    member, at = rf"{draft.x} \in {draft.region(claim.domain)}", claim.attained
    targets, bound = list(map(draft.polynomial, claim.targets)), draft.polynomial(claim.bound)
    error = norm(applied(NETWORK, *draft.arguments) - named_target(draft, targets), len(targets))
    relation = r"\le" if at is None else "="
    text = "Then" + display(f"{draft.greatest(member)} {error} {relation} {bound}")
    if at is not None:
        reached = applied(draft.output(at.output), *draft.arguments) - targets[at.output]
        text += (
            f"This is attained at ${draft.x} = {vector(map(draft.polynomial, at.point))}$, where "
            f"${reached} = {draft.polynomial(claim.bound * at.sign)}$."
        )
    return _also(claim, draft, text)


@THEOREMS.of("family_broken")
def _broken(claim: FamilyBroken, draft: Draft) -> str:
    return failure(claim, draft, claim.instance().network)
