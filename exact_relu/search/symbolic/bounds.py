"""Searches for the multipliers and the Bernstein cuts of an estimate."""

import heapq
from collections.abc import Iterator, Sequence
from itertools import product
from math import prod
from operator import add
from typing import TypeAlias

from exact_relu.kernel.budget import checkpoint, memoized
from exact_relu.kernel.errors import InvalidCertificate
from exact_relu.kernel.numbers import ONE, ZERO, Rational, rational
from exact_relu.kernel.polynomial import Atom, Monomial, Polynomial
from exact_relu.kernel.symbolic.estimates import AtomBox, Part, bernstein_upper, halves, is_bounded
from exact_relu.kernel.symbolic.ranges import (
    INFINITY,
    Bound,
    Range,
    Ranges,
    is_finite,
    monomial_range,
    termwise_range,
)

_Origin: TypeAlias = "int | tuple[tuple[_Origin, Rational], ...]"
"""The number of a relation, or the rows that were added up, each with its divisor."""
Multipliers: TypeAlias = dict[int, Rational]
Path: TypeAlias = tuple[int, ...]
"""The way down a tree of cuts to one box: 0 for a lower half, and 1 for an upper."""

MAX_COEFFICIENTS = 1024
MAX_BISECTIONS = 48
MAX_UNKNOWNS = 16
MAX_INEQUALITIES = 500


def _independent_parts(p: Polynomial) -> list[Polynomial]:
    """Summands of p that share no atom."""
    parts: list[tuple[set[Atom], dict[Monomial, Rational]]] = []
    for monomial, value in p.terms.items():
        atoms, terms, apart = set(monomial), {monomial: value}, []
        for part in parts:
            if atoms.isdisjoint(part[0]):
                apart.append(part)
            else:
                atoms, terms = atoms | part[0], terms | part[1]
        parts = [*apart, (atoms, terms)]
    return [Polynomial(terms) for _, terms in parts]


def _at_a_corner(p: Polynomial, box: AtomBox, value: Rational) -> bool:
    corners = (dict(zip(box, corner, strict=True)) for corner in product(*box.values()))
    return any(
        sum(prod(map(corner.__getitem__, m), start=c) for m, c in p.terms.items()) == value
        for corner in corners
    )


def _preorder(cuts: dict[Path, Atom], path: Path = ()) -> Iterator[Atom | None]:
    yield cuts.get(path)
    if path in cuts:
        yield from _preorder(cuts, (*path, 0))
        yield from _preorder(cuts, (*path, 1))


@memoized(256)
def _bisected(
    p: Polynomial, sides: tuple[Range, ...], enough: Bound
) -> tuple[Bound, list[Atom | None]]:
    """Halve the box with the greatest bound, until that is enough or is a value of p.

    `sides` are the ranges of p's atoms. Gadgets of different sizes often ask the same question.
    """
    degrees = {atom: max(m.count(atom) for m in p.terms) for atom in p.atoms}
    box = dict(zip(p.atoms, sides, strict=True))
    if not is_bounded(box) or prod(n + 1 for n in degrees.values()) > MAX_COEFFICIENTS:
        return INFINITY, []
    curved = [atom for atom in box if degrees[atom] > 1]
    cuts: dict[Path, Atom] = {}
    boxes: list[tuple[Rational, int, Path, AtomBox]] = [(-bernstein_upper(p, box), 0, (), box)]
    while curved and len(cuts) < MAX_BISECTIONS:
        top, _, path, worst = boxes[0]
        if -top <= enough or _at_a_corner(p, worst, -top):
            break
        heapq.heappop(boxes)
        cuts[path] = curved[len(path) % len(curved)]
        for side, half in enumerate(halves(worst, cuts[path])):
            heapq.heappush(boxes, (-bernstein_upper(p, half), len(cuts), (*path, side), half))
    return -boxes[0][0], list(_preorder(cuts))


def by_parts(p: Polynomial, ranges: Ranges, enough: Bound) -> tuple[Bound, tuple[Part, ...]]:
    """A bound by Bernstein coefficients, for those parts of p on which they beat intervals."""
    total = termwise_range(p, ranges)[1]
    if not is_finite(total):
        return INFINITY, ()
    numbers, parts = {atom: number for number, atom in enumerate(p.atoms)}, []
    for part in _independent_parts(p):
        if part.degree > 1 and total > enough:
            others = total - rational(termwise_range(part, ranges)[1])
            left = enough - others if is_finite(enough) else enough
            try:
                bound, cuts = _bisected(part, tuple(map(ranges, part.atoms)), left)
            except InvalidCertificate:  # The numbers are too long.
                continue
            if is_finite(bound) and others + bound < total:
                total = others + bound
                tree = tuple(None if atom is None else numbers[atom] for atom in cuts)
                parts.append(Part(tuple(numbers[atom] for atom in part.atoms), tree))
    return total, tuple(parts)


def by_elimination(
    p: Polynomial, relations: Sequence[Polynomial], ranges: Ranges
) -> tuple[Bound, Multipliers]:
    """The greatest p when each monomial is an unknown of its own, by Fourier-Motzkin.

    Minus infinity means that the multipliers show the relations to have no solution.
    """
    unknowns = list(dict.fromkeys(m for q in (p, *relations) for m in q.monomials if m))
    if len(unknowns) > MAX_UNKNOWNS:
        return INFINITY, {}

    def row(q: Polynomial, t: Rational = ZERO) -> tuple[Rational, ...]:
        return *(q.terms.get(m, ZERO) for m in unknowns), q.constant_term, t

    # A row says q >= t * (the value of p), with t >= 0, and maps to how it was made. The unknowns'
    # own ends are left out of that: intervals find them again.
    rows: dict[tuple[Rational, ...], _Origin] = {row(p, ONE): ()}
    rows |= {row(q): number for number, q in enumerate(relations)}
    for monomial in unknowns:
        term = Polynomial({monomial: ONE})
        lo, hi = monomial_range(monomial, ranges)
        if is_finite(lo):
            rows[row(term - lo)] = ()
        if is_finite(hi):
            rows[row(hi - term)] = ()
    for column in range(len(unknowns)):
        checkpoint()
        signed: tuple[list, list] = [], []
        for q in [q for q in rows if q[column]]:
            size = abs(q[column])
            signed[q[column] > 0].append(([c / size for c in q], (rows.pop(q), size)))
        if len(rows) + len(signed[0]) * len(signed[1]) > MAX_INEQUALITIES:
            return INFINITY, {}
        rows |= {tuple(map(add, q, r)): (a, b) for (q, a), (r, b) in product(*signed)}
    for (*_, constant, t), origin in rows.items():
        if not t and constant < 0:
            return -INFINITY, _multipliers(origin, ONE)
    bounds = [(constant / t, origin, t) for (*_, constant, t), origin in rows.items() if t]
    bound, origin, t = min(bounds, key=lambda found: found[0], default=(INFINITY, (), ONE))
    return bound, _multipliers(origin, t)


def _multipliers(origin: _Origin, divisor: Rational) -> Multipliers:
    if isinstance(origin, int):
        return {origin: 1 / divisor}
    total: Multipliers = {}
    for part, size in origin:
        for number, amount in _multipliers(part, divisor * size).items():
            total[number] = total.get(number, ZERO) + amount
    return total
