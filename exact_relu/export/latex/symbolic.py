"""The theorems about contracts, bits and order."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from exact_relu.export.latex.draft import NETWORK, THEOREMS, Draft
from exact_relu.export.latex.numbers import enclosed, number
from exact_relu.export.latex.terms import Term, applied, display, indexed, maths, vector
from exact_relu.kernel.blocks import Block
from exact_relu.kernel.judgement import Between
from exact_relu.kernel.symbolic.order import first_misplaced

if TYPE_CHECKING:
    from exact_relu.kernel.families.claims import FamilyBits, FamilyBroken, FamilyContract
    from exact_relu.kernel.symbolic.bits import BitExtraction
    from exact_relu.kernel.symbolic.contract import Contract, ContractBroken
    from exact_relu.kernel.symbolic.order import Order, OrderBroken


def _everywhere(draft: Draft) -> str:
    return rf"{draft.x} \in {draft.region(None)}"


def _given(given: Sequence[Between], draft: Draft) -> str:
    return f" with {maths(map(draft.condition, given))}" if given else ""


@THEOREMS.of("contract")
def contract(claim: Contract | FamilyContract, draft: Draft) -> str:
    every = draft.every(f"every ${_everywhere(draft)}${_given(claim.given, draft)}")
    return every + display(*map(draft.condition, claim.shows))


def failure(claim: ContractBroken | FamilyBroken, draft: Draft, network: Block) -> str:
    p, given = draft.point(claim.counterexample, "counterexample"), _given(claim.given, draft)
    found = enclosed(draft.at(NETWORK, p), network.enclosure(claim.counterexample))
    return (
        f"Then ${draft.x} = {p}$ is an input{given} at which ${found}$, and at which it is false "
        f"that{display(draft.condition(claim.condition))}"
    )


@THEOREMS.of("contract_broken")
def _contract_broken(claim: ContractBroken, draft: Draft) -> str:
    return failure(claim, draft, claim.network)


@THEOREMS.of("bit_extraction")
def bit_extraction(claim: BitExtraction | FamilyBits, draft: Draft) -> str:
    n, m, after = map(draft.polynomial, (claim.length, claim.take, claim.take + 1))
    i, b = map(draft.letter, "ib")
    x = rf"x = \sum_{{{i} = 1}}^{{{n}}} {b}_{{{i}}} 2^{{-{i}}} \in {draft.typed('[0, 1)', 1)}"
    term = f"{b}_{{{i}}} 2^{{{m} - {i}}}"
    rest = "0" if n == m else rf"\sum_{{{i} = {after}}}^{{{n}}} {term}"
    every = draft.every(rf"every binary fraction ${x}$ with bits ${b}_{{{i}}} \in \{{0, 1\}}$")
    return every + display(
        rf"{draft.net}(x) = \Bigl({rest}, \; \sum_{{{i} = 1}}^{{{m}}} {term}\Bigr)"
    )


def _ranked(claim: Order | OrderBroken, draft: Draft, rank: int, arguments: str) -> Term:
    if rank in (1, claim.network.inputs):
        return draft.at(r"\max" if rank == 1 else r"\min", arguments)
    draft.note(r"$\operatorname{top}_r$ is the $r$-th greatest entry of a vector")
    return draft.at(indexed(r"\operatorname{top}", rank).text, arguments)


@THEOREMS.of("order")
def _order(claim: Order, draft: Draft) -> str:
    every = draft.every(f"every ${_everywhere(draft)}$")
    ranked = vector(_ranked(claim, draft, rank, draft.x) for rank in claim.ranks)
    return every + display(f"{applied(draft.net, *draft.arguments)} = {ranked}")


@THEOREMS.of("order_broken")
def _order_broken(claim: OrderBroken, draft: Draft) -> str:
    x = claim.counterexample
    output = first_misplaced(claim.network, claim.ranks, x) or 0
    p, found = draft.point(x, "counterexample"), number(claim.network(x)[output])
    wanted = _ranked(claim, draft, claim.ranks[output], p)
    return "Then" + display(rf"{draft.at(draft.output(output), p)} = {found} \ne {wanted}")
