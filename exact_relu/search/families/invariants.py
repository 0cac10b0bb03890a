"""Invariants for a family's loops, fitted to those that are found for a few of its networks."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from math import prod

from exact_relu.kernel.blocks import numbered_blocks
from exact_relu.kernel.errors import InputError, InvalidCertificate
from exact_relu.kernel.families.blocks import Loop, Substitution
from exact_relu.kernel.families.claims import Conditions, FamilySize
from exact_relu.kernel.judgement import Between
from exact_relu.kernel.numbers import Rational
from exact_relu.kernel.polynomial import Atom, Polynomial, constant
from exact_relu.kernel.powers import raised
from exact_relu.kernel.symbolic.invariant import Scaled
from exact_relu.network.core import Network
from exact_relu.network.families import NetworkFamily, carried, loop_contract
from exact_relu.network.hints import Contract, between, listed
from exact_relu.search.families.proofs import assignments
from exact_relu.search.symbolic.repeats import with_invariants

SKIPPED, TRIED = 3, 4
"""The first networks are too small to be typical."""


def fitted(values: Sequence[Rational], k: Polynomial) -> Polynomial | None:
    """The a + b k or a + b c^k that has these values at k = 0, 1, 2, ..., if there is one."""
    a, b, c, *_ = values
    if c - b == b - a:
        guess = k * (b - a) + a
    elif b != a and (ratio := (c - b) / (b - a)) > 0:
        guess = (raised(ratio, k) - 1) * ((b - a) / (ratio - 1)) + a
    else:
        return None
    [n] = k.atoms
    at = ({n: constant(j - k.constant_term)} for j in range(len(values)))
    return guess if [guess.substitute(own).constant_term for own in at] == list(values) else None


def _atom(atoms: Sequence[Atom], k: Polynomial) -> Polynomial | None:
    if len(set(atoms)) == 1:
        return atoms[0].polynomial
    alike = atoms[0].height and len({(atom.kind, atom.detail) for atom in atoms}) == 1
    argument = _polynomial([atom.argument for atom in atoms], k) if alike else None
    return None if argument is None else atoms[0].of(argument)


def _polynomial(found: Sequence[Polynomial], k: Polynomial) -> Polynomial | None:
    if len({tuple(map(len, p.monomials)) for p in found}) > 1:
        return None
    terms = []
    for monomials in zip(*(p.monomials for p in found), strict=True):
        factors = [fitted([p.terms[m] for p, m in zip(found, monomials, strict=True)], k)]
        factors += [_atom(atoms, k) for atoms in zip(*monomials, strict=True)]
        if None in factors:
            return None
        terms.append(prod(filter(None, factors), start=constant(Rational(1))))
    return Polynomial.total(terms)


def _condition(found: Sequence[Between], k: Polynomial) -> Conditions:
    """As much of the conditions as follows a formula."""
    if (value := _polynomial([own.value for own in found], k)) is None:
        return ()
    ends = []
    for own in [c.lo for c in found], [c.hi for c in found]:
        end = None if None in own else fitted(own, k)  # type: ignore[arg-type]
        ends.append(end.constant_term if end is not None and end.is_constant else end)
    return listed([between(ends[0], value, ends[1])])


def _invariant(loop: Loop, found: Sequence[Contract], k: Polynomial) -> Contract:
    alike = zip(*(own.given for own in found), strict=False)
    holds = tuple(condition for conditions in alike for condition in _condition(conditions, k))
    scaled = [
        Scaled(quantity, own[0].factor)
        for own in zip(*(contract.scaled or () for contract in found), strict=False)
        if own[0].factor > 0 and (quantity := _polynomial([s.quantity for s in own], k))
    ]
    return loop_contract(loop, holds, tuple(scaled))


def with_fitted_invariants(claim: FamilySize, family: NetworkFamily) -> NetworkFamily:
    """The family with a guess for each loop that has no invariant and no index."""
    blocks = numbered_blocks(family.block)
    bare = [b for b in blocks if isinstance(b, Loop) and b not in family.hints and not b.index]
    if not bare or len(claim.parameters) > 1 or not claim.contracts():
        return family
    [n], (given, _) = claim.parameters, claim.contracts()[0]
    found: dict[Loop, list[Contract]] = {loop: [] for loop in bare}
    for values in islice(assignments([n]), SKIPPED, SKIPPED + TRIED):
        put = Substitution(values)
        network = Network(put(family.block), carried(family.hints, put))
        with suppress(InputError, InvalidCertificate):
            hints = with_invariants(network, tuple(c.substitute(values) for c in given)).hints
            for loop in bare:
                found[loop] += [hints[put(loop)]] if put(loop) in hints else []
    k = n.polynomial - n.least - SKIPPED
    guesses = {loop: _invariant(loop, own, k) for loop, own in found.items() if len(own) == TRIED}
    return NetworkFamily(family.block, dict([*family.hints.items(), *guesses.items()]))
