"""What the claims about families say."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from exact_relu.kernel.box import includes, readable_box
from exact_relu.kernel.errors import require
from exact_relu.kernel.families.blocks import parametric_range
from exact_relu.kernel.polynomial import Polynomial
from exact_relu.kernel.powers import Power
from exact_relu.kernel.symbolic.conditions import first_failing
from exact_relu.statements import same_blocks
from exact_relu.statements.conditions import (
    readable_condition,
    readable_contract,
    readable_polynomial,
)
from exact_relu.statements.phrases import readable_point
from exact_relu.statements.query import Query
from exact_relu.statements.symbolic import implied
from exact_relu.statements.tables import FACTS, WORDS, answers

if TYPE_CHECKING:
    from exact_relu.kernel.families import claims

_PROVED = "family_size", "family_contract", "family_bits", "family_error"


def _formula(p: Polynomial) -> str:
    """A quarter of 4^-n reads 4^-(n + 1)."""
    match list(p.terms.items()):
        case [((Power() as power,), value)] if power.base.numerator == 1:
            shift = next((k for k in range(1, 9) if power.base**k == value), None)
            if shift is not None:
                return power.written(f"{power.argument} + {shift}")
    return readable_polynomial(p)


def _every(claim: claims.FamilySize) -> str:
    ranges = " and ".join(f"{p} >= {p.least}" for p in claim.parameters)
    size = f"width at most {claim.width:,} and depth at most {claim.depth}"
    return f"for every whole {ranges}, the network has {size}"


@WORDS.of("family_size")
def _size(claim: claims.FamilySize) -> str:
    return _every(claim)


@WORDS.of("family_contract")
def _contract(claim: claims.FamilyContract) -> str:
    return f"{_every(claim)}, and {readable_contract(claim.given, claim.shows)}"


@WORDS.of("family_bits")
def _bits(claim: claims.FamilyBits) -> str:
    return (
        f"{_every(claim)}, and for all binary fractions x of {claim.length} bits, the outputs are "
        f"the remainder after the first {claim.take} bits, and those bits as an integer"
    )


@WORDS.of("family_error")
def _error(claim: claims.FamilyError) -> str:
    count = len(claim.domain)
    names = claim.names or ("xyz" if count <= 3 else [f"x{i}" for i in range(count)])
    target = "; ".join(readable_polynomial(own, names) for own in claim.targets)
    distance = f"its greatest distance from {target} on {readable_box(claim.domain)}"
    if claim.attained is None:
        return f"{_every(claim)}, and {distance} is at most {_formula(claim.bound)}"
    point = ", ".join(map(_formula, claim.attained.point))
    return f"{_every(claim)}, and {distance} is exactly {_formula(claim.bound)}, as at ({point})"


@WORDS.of("family_broken")
def _broken(claim: claims.FamilyBroken) -> str:
    values = " and ".join(f"{p} = {claim.values[str(p)]}" for p in claim.parameters)
    x = claim.counterexample
    at = f"x = {readable_point(x)}, where y = {readable_point(claim.instance().network(x))}"
    return f"for {values}, {readable_condition(claim.condition)} fails at {at}"


@FACTS.of(*_PROVED)
def _facts(claim: claims.FamilySize) -> dict[str, Any]:
    least = {str(p): p.least for p in claim.parameters}
    return {"parameters": least, "width": claim.width, "depth": str(claim.depth)}


@FACTS.of("family_broken")
def _broken_facts(claim: claims.FamilyBroken) -> dict[str, Any]:
    return {"parameters": dict(claim.values), "counterexample": claim.counterexample}


def _asked(claim: Any, query: Query) -> Any:
    """The question is a claim of the same family, or for `check` there is none."""
    asked = query.details.get("question", claim)
    same = same_blocks(claim.family.block, asked.family.block)
    require(same, "the claim is not about the given family")
    return asked


def _answer(claim: Any, query: Query) -> Any:
    """The asker may assume more, and want less."""
    asked = _asked(claim, query)
    deeper = parametric_range(asked.depth - claim.depth)[0] >= 0
    require(deeper and claim.width <= asked.width, "the claim allows a larger network")
    if claim.kind == "family_error":
        require(claim.targets == asked.targets, "the claim is not about the given target")
        require(includes(claim.domain, asked.domain), "the claim does not cover the given domain")
        within = parametric_range(asked.bound - claim.bound)[0] >= 0
        require(within, f"the claim's bound is not shown to be at most {asked.bound}")
        return claim
    for (given, shows), (assumed, wanted) in zip(claim.contracts(), asked.contracts(), strict=True):
        require(implied(given, assumed), "the claim assumes more than is given")
        require(implied(wanted, shows), "the claim does not show the given conditions")
    return asked


for _kind in _PROVED:
    answers(_kind, "question")(_answer)


@answers("family_broken", "question")
def _broken_answer(claim: claims.FamilyBroken, query: Query) -> claims.FamilyBroken:
    if (asked := _asked(claim, query)) is claim:
        return claim
    require(asked.contracts(), "the claim is not about sizes")
    require(set(asked.parameters) <= set(claim.parameters), "the claim has other parameters")
    (given, shows), values, x = asked.contracts()[0], claim.substitution(), claim.counterexample
    outside = first_failing([condition.substitute(values) for condition in given], x)
    require(not outside, "the counterexample does not satisfy what is given")
    y = claim.instance().network(x)
    failing = [own for own in shows if first_failing([own.substitute(values)], x, y)]
    require(failing, "the given conditions hold at the counterexample")
    return replace(claim, given=given, condition=failing[0])
