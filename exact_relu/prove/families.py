"""What the `prove_*` functions of the same names do when they are given a family."""

from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from operator import sub
from typing import Any

from exact_relu.kernel.budget import time_left, time_limit
from exact_relu.kernel.errors import InputError, InvalidCertificate, OutOfBudget, require
from exact_relu.kernel.families import claims
from exact_relu.kernel.families.blocks import parametric_range
from exact_relu.kernel.formulas.formula import targets
from exact_relu.kernel.judgement import inside
from exact_relu.kernel.numbers import ZERO, floor
from exact_relu.kernel.polynomial import variables
from exact_relu.kernel.powers import parameters_in
from exact_relu.kernel.unbounded.domains import spans
from exact_relu.network.arguments import whole
from exact_relu.network.core import Network
from exact_relu.network.domain import Domain, as_domain, is_bounded
from exact_relu.network.families import NetworkFamily
from exact_relu.network.hints import Contract, between, listed
from exact_relu.network.parameters import as_parametric, coefficient, plain, varies
from exact_relu.network.targets import names_for, target_text
from exact_relu.prove.check import Stored, answered
from exact_relu.result import Result, undecided
from exact_relu.search.families.attained import exactly
from exact_relu.search.families.fitting import SAMPLES, fitted
from exact_relu.search.families.invariants import with_fitted_invariants
from exact_relu.search.families.proofs import MAX_INSTANCES, assignments, first_refutation, proved
from exact_relu.statements.query import Query


def _sized(kind: Callable[..., Any], network: Network, **fields: Any) -> Any:
    family = NetworkFamily(network.block).stated
    width, depth = family.size
    return kind(**{"family": family, "width": width, "depth": depth} | fields)


def _settled(
    claim: claims.FamilySize, network: Network, certificate: Stored | None, timeout: float
) -> Result:
    try:
        require(claim.parameters, "the question has no parameter")
    except InvalidCertificate as error:
        raise InputError(str(error)) from None
    if certificate is not None:
        query = Query((claim.kind, "family_broken"), details={"question": claim})
        return answered(query, certificate, timeout)
    family = NetworkFamily(network.block, network.hints)
    try:
        with time_limit(timeout):
            return _searched(claim, family)
    except OutOfBudget as error:
        return undecided(claim.kind, str(error))


def _searched(claim: claims.FamilySize, family: NetworkFamily) -> Result:
    for hinted in with_fitted_invariants(claim, family):
        try:
            result = proved(claim, hinted)
        except InvalidCertificate as error:
            cause = str(error)
            continue
        with suppress(OutOfBudget):  # The bound stands, even if it is not shown to be attained.
            result = (isinstance(claim, claims.FamilyError) and exactly(claim, hinted)) or result
        return result
    if claim.contracts():
        cause = f"no counterexample was found, and the proof fails at {cause}"
    refuted = (first_refutation if claim.contracts() else _first_larger)(claim, family)
    return undecided(claim.kind, cause) if refuted is None else refuted


def prove_contract(
    family: Network, contract: Contract, *, certificate: Stored | None, timeout: float
) -> Result:
    claim = _sized(claims.FamilyContract, family, given=contract.given, shows=contract.shows)
    return _settled(claim, family, certificate, timeout)


def _region(domain: Any, inputs: int) -> tuple[Domain, claims.Conditions]:
    """The domain, or all of R^d if its ends have parameters; and the conditions to be inside."""
    if not varies(domain):
        box = as_domain(domain, inputs, unbounded=True)
        sides = inside(spans(box.box))
        return box, tuple(own for own in sides if (own.lo, own.hi) != (None, None))
    is_nested = isinstance(domain, list | tuple) and isinstance(domain[0], list | tuple)
    pairs = domain if is_nested else [domain] * inputs
    if len(pairs) != inputs or not all(isinstance(p, list | tuple) and len(p) == 2 for p in pairs):
        raise InputError("domain: give one pair of ends, such as (0, 2**n), or one for each input")
    for lo, hi in pairs:
        if None not in (lo, hi) and parametric_range(plain(hi) - plain(lo))[1] < 0:
            raise InputError(f"domain: the range from {lo} to {hi} is always empty")
    ends = zip(pairs, variables("x", inputs), strict=True)
    given = listed([between(lo, x, hi) for (lo, hi), x in ends])
    return as_domain("R", inputs, unbounded=True), given


def prove_range(
    family: NetworkFamily, domain: Any, within: Any, certificate: Stored | None, timeout: float
) -> Result:
    if not isinstance(within, list | tuple) or len(within) != 2 or tuple(within) == (None, None):
        raise InputError("the range of a family needs its ends, as in within=(0, 2**n)")
    known = family.stated.parameters
    ends = (end if end is None else as_parametric(end, known, "within") for end in within)
    lo, hi = (end and coefficient(end) for end in ends)
    shows = listed([between(lo, y, hi) for y in variables("y", family.outputs)])
    contract = Contract(_region(domain, family.inputs)[1], shows)
    return prove_contract(family, contract, certificate=certificate, timeout=timeout)


def prove_bits(
    family: NetworkFamily, length: Any, take: Any, certificate: Stored | None, timeout: float
) -> Result:
    known = family.stated.parameters
    length = as_parametric(length, known, "the number of bits")
    take = length if take is None else as_parametric(take, known, "the number of bits to take")
    claim = _sized(claims.FamilyBits, family, length=length, take=take)
    return _settled(claim, family, certificate, timeout)


def prove_size(
    family: NetworkFamily, depth: Any, width: Any, certificate: Stored | None, timeout: float
) -> Result:
    limits: dict[str, Any] = {}
    if depth is not None:
        limits["depth"] = as_parametric(depth, family.stated.parameters, "the limit on depth")
    if width is not None:
        limits["width"] = whole(width, "the limit on width", least=0)
    return _settled(_sized(claims.FamilySize, family, **limits), family, certificate, timeout)


def _first_larger(claim: claims.FamilySize, family: NetworkFamily) -> Result | None:
    from exact_relu.prove.size import prove_size

    for values in islice(assignments(claim.parameters), MAX_INSTANCES):
        depth = max(claim.depth.substitute(values).constant_term, ZERO)
        found = prove_size(family.instance(values), depth=floor(depth), width=claim.width)
        if found.verdict == "refuted":
            named = " and ".join(f"{name} = {value}" for name, value in values.items())
            return found.noting(f"This is the family's network for {named}.")
    return None


def prove_error(
    family: NetworkFamily,
    target: Any,
    domain: Any,
    bound: Any,
    certificate: Stored | None,
    timeout: float,
) -> Result:
    if target is None or domain is None:
        raise InputError("the error of a family needs a target and a domain")
    if isinstance(target, Network):
        raise InputError("the target of a family is a formula: choose one network with .at()")
    (box, given), text = _region(domain, family.inputs), target_text(target)
    names = names_for(text, box)
    wanted = [formula.polynomial for formula in targets(text, names, family.inputs, family.outputs)]
    if None in wanted:
        raise InputError("the target of a family is a polynomial, perhaps with abs, min and max")
    if not is_bounded(box.box):
        if bound is None:
            raise InputError("a family's error needs a bound, unless the domain is a fixed box")
        room = as_parametric(bound, family.stated.parameters, "bound")
        errors = map(sub, variables("y", family.outputs), wanted)
        contract = Contract(given, listed([between(-room, error, room) for error in errors]))
        # A contract has no names, so the kernel cannot see that the target meant a parameter.
        stated = family.stated.parameters | parameters_in(room, *(own.value for own in given))
        if not set(map(str, stated)).isdisjoint(names or "xyz"[: family.inputs]):
            raise InputError("an input has a parameter's name")
        return prove_contract(family, contract, certificate=certificate, timeout=timeout)
    with time_limit(timeout):
        if bound is None and (bound := _guessed_error(family, text, domain)) is None:
            return undecided("family_error", "no formula fits the first errors: give a bound")
        bound = as_parametric(bound, family.stated.parameters, "bound")
        fields = {"targets": tuple(wanted), "domain": box.box, "names": names, "bound": bound}
        claim = _sized(claims.FamilyError, family, **fields)
        return _settled(claim, family, certificate, time_left())


def _guessed_error(family: NetworkFamily, target: str, domain: Any) -> Any:
    """A guess at the error, from those of the first few networks."""
    from exact_relu.prove.error import prove_error

    if len(parameters := list(family.stated.parameters)) != 1:
        return None
    errors = []
    for values in islice(assignments(parameters), SAMPLES):
        found = prove_error(family.instance(values), target, domain=domain, timeout=time_left())
        if not found or found.facts["lower"] != found.facts["upper"]:
            return None
        errors.append(found.facts["upper"])
    [n] = parameters
    return fitted(errors, [n.polynomial - n.least])
