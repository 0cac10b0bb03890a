"""What the claims about a network's error say."""

from __future__ import annotations

import dataclasses
from contextlib import suppress
from math import inf
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec.structs import replace

from exact_relu.kernel.box import Box, contains, includes
from exact_relu.kernel.errors import InputError, InvalidCertificate, require
from exact_relu.kernel.formulas.formula import targets
from exact_relu.kernel.formulas.grammar import names_in
from exact_relu.kernel.numbers import ZERO, Rational, decimal_below, readable
from exact_relu.statements.formulas import same_formula
from exact_relu.statements.phrases import readable_bounds, readable_domain, readable_point
from exact_relu.statements.query import Query
from exact_relu.statements.rays import along, holds
from exact_relu.statements.tables import FACTS, WORDS, answers

if TYPE_CHECKING:
    from exact_relu.kernel.error.error_claim import ErrorClaim
    from exact_relu.kernel.error.lp_error import LpClaim, LpError, LpErrorExceeds
    from exact_relu.kernel.error.sup_error import SupError, SupErrorExceeds
    from exact_relu.kernel.unbounded.error import InfiniteError

Error = TypeVar("Error", bound="ErrorClaim")


def _subject(claim: ErrorClaim, text: str | None = None, box: Box | None = None) -> str:
    """Such as "from sin(x) on [0, 1]"."""
    other = " ".join((text or claim.target or "the other network").split())
    order = f"({', '.join(claim.names)}) in " if claim.names else ""
    return f"from {other} on {order}{readable_domain(box or claim.domain)}"


def _measure(claim: ErrorClaim) -> str:
    return "relative distance" if claim.relative else "distance"


def _distance(claim: LpClaim) -> str:
    return f"the network's L_{readable(claim.norm)} distance {_subject(claim)}"


@WORDS.of("lp_error")
def _lp_error(claim: LpError) -> str:
    return f"{_distance(claim)} is {readable_bounds(claim.lower, claim.upper)}"


@WORDS.of("lp_error_exceeds")
def _lp_error_exceeds(claim: LpErrorExceeds) -> str:
    above = f"{_distance(claim)} is above {readable(claim.bound)}"
    return f"{above}: it is at least {decimal_below(claim.lower)}"


@WORDS.of("sup_error")
def _sup_error(claim: SupError) -> str:
    subjects = " and ".join(_subject(claim, *section) for section in claim.sections())
    bounds = readable_bounds(claim.lower, claim.upper)
    return f"the network's greatest {_measure(claim)} {subjects} is {bounds}"


@WORDS.of("sup_error_exceeds")
def _sup_error_exceeds(claim: SupErrorExceeds) -> str:
    return (
        f"the network's {_measure(claim)} {_subject(claim)} is above {readable(claim.bound)}: "
        f"it is at least {decimal_below(claim.lower)} at {readable_point(claim.counterexample)}"
    )


def has_target(
    claim: ErrorClaim, text: str, names: tuple[str, ...] = (), own: str | None = None
) -> bool:
    """Whether the claim's target, or its section's `own`, is this formula of these names.

    An asker who names no inputs may use the claim's names, where the text has no other reading.
    Even then a claim cannot make an input of a constant such as pi.
    """
    if claim.target is None:
        return False
    borrowed = [name if names_in(name) else f"_{i}" for i, name in enumerate(claim.names)]
    for reading in [names] if names else [(), borrowed]:
        with suppress(InputError):
            wanted = targets(text, reading, claim.network.inputs, claim.network.outputs)
            return all(map(same_formula, wanted, claim.formulas(own)))
    return False


def _require_target(claim: ErrorClaim, query: Query, own: str | None = None) -> None:
    same = query.target is None or has_target(claim, query.target, query.names, own)
    require(same, "the claim is not about the given target")


def _asked(claim: Error, query: Query, **fields: object) -> Error:
    """The claim with these fields, and with the target as the asker wrote it."""
    wording = {} if query.target is None else {"target": query.target, "names": query.names}
    return replace(claim, **wording, **fields)


def _sections(query: Query) -> list[Query]:
    """The question about each box of a union."""
    others = query.details.get("also", ())
    return [query, *(dataclasses.replace(query, target=s.target, domain=s.domain) for s in others)]


@answers("sup_error", "target", "domain", "also", "norm", "bound", "rtol")
def _sup_error_answer(claim: SupError, query: Query) -> SupError:
    """The upper bound holds on any part of the boxes. The lower one holds only on all of them."""
    query.require_inf_norm()
    if query.domain is None:
        for text, _ in claim.sections():
            _require_target(claim, query, text)
        query.require_met(claim.lower, claim.upper)
        return claim
    spanned = set()
    for section in _sections(query):
        covering = [own for own in claim.sections() if includes(own[1], section.domain or ())]
        require(covering, "the claim does not cover the given domain")
        alike = [
            (text, box)
            for text, box in covering
            if section.target is None or has_target(claim, section.target, query.names, text)
        ]
        require(alike, "the claim is not about the given target")
        spanned |= {(text, box) for text, box in alike if box == section.domain}
    lower = claim.lower if spanned == set(claim.sections()) else ZERO
    query.require_met(lower, claim.upper)
    also = query.details.get("also", ())
    return _asked(claim, query, domain=query.domain, also=also, lower=lower)


def _exceeded_bound(claim: SupErrorExceeds | LpErrorExceeds, query: Query) -> Rational:
    bound = query.refuted_bound(claim.bound)
    require(claim.lower > bound, f"the claim does not refute the bound {readable(bound)}")
    return bound


@answers("sup_error_exceeds", "target", "domain", "also", "norm", "bound", "rtol")
def _sup_error_exceeds_answer(claim: SupErrorExceeds, query: Query) -> SupErrorExceeds:
    query.require_inf_norm()
    bound, point = _exceeded_bound(claim, query), claim.counterexample
    around = [part for part in _sections(query) if contains(part.domain or claim.domain, point)]
    require(around, "the counterexample is not in the given domain")
    for section in around:
        if section.target is None or has_target(claim, section.target, query.names):
            return _asked(claim, section, domain=section.domain or claim.domain, bound=bound)
    raise InvalidCertificate("the claim is not about the given target")


def _require_one_measure(first: Box, second: Box) -> None:
    """An integral is over the inputs that are not pinned, so pinning one can make it larger."""
    pinned = [[lo == hi for lo, hi in box] for box in (first, second)]
    require(pinned[0] == pinned[1], "the claim's integral is over other inputs than the domain's")


@answers("lp_error", "target", "domain", "bound", "rtol")
def _lp_error_answer(claim: LpError, query: Query) -> LpError:
    """The distance is not divided by the volume, so it is no greater on a smaller box."""
    _require_target(claim, query)
    box = query.inner_box(claim.domain)
    _require_one_measure(box, claim.domain)
    lower = claim.lower if box == claim.domain else ZERO
    query.require_met(lower, claim.upper)
    return _asked(claim, query, domain=box, lower=lower)


@answers("lp_error_exceeds", "target", "domain", "bound", "rtol")
def _lp_error_exceeds_answer(claim: LpErrorExceeds, query: Query) -> LpErrorExceeds:
    _require_target(claim, query)
    box = query.domain or claim.domain
    require(includes(box, claim.domain), "the claim's box is not in the given domain")
    _require_one_measure(box, claim.domain)
    return _asked(claim, query, domain=box, bound=_exceeded_bound(claim, query))


@WORDS.of("infinite_error")
def _infinite_error(claim: InfiniteError) -> str:
    distance = f"the network's distance {_subject(claim)}"
    return f"{distance} has no bound: it tends to infinity {along(claim.ray)}"


@FACTS.of("infinite_error")
def _infinite_error_facts(claim: InfiniteError) -> dict[str, Any]:
    return {"lower": inf, "upper": inf, "ray": claim.ray}


@answers("infinite_error", "target", "domain", "norm", "rtol")
def _infinite_error_answer(claim: InfiniteError, query: Query) -> InfiniteError:
    """It holds on any domain that has the ray. It proves no bound, so none is weighed."""
    query.require_inf_norm()
    _require_target(claim, query)
    box = query.domain or claim.domain
    require(holds(box, claim.ray), "the claim's ray is not in the given domain")
    return _asked(claim, query, domain=box)
