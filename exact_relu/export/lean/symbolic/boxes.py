"""Proofs that a polynomial is not negative on a box, as a sum of products of the box's sides."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from math import comb, prod
from typing import NamedTuple

from exact_relu.export.lean.symbolic.algebra import Algebra
from exact_relu.export.lean.symbolic.derivations import (
    Fact,
    at_least_zero,
    by_cases,
    squeezed,
    total,
)
from exact_relu.kernel.numbers import ONE, ZERO, Rational
from exact_relu.kernel.polynomial import Atom, Polynomial


class End(NamedTuple):
    at: Rational
    fact: Fact


Sides = Mapping[Atom, tuple[End | None, End | None]]
"""The lower and the upper end of each atom, if it has them."""


def _degree(p: Polynomial, atom: Atom) -> int:
    return max((monomial.count(atom) for monomial in p.terms), default=0)


def _taylor(p: Polynomial, atom: Atom, at: Rational, step: Rational, degree: int) -> list:
    """The coefficients of p as a polynomial in t, where the atom is at + step * t."""
    parts: list[list[Polynomial]] = [[] for _ in range(degree + 1)]
    for monomial, value in p.terms.items():
        n, rest = monomial.count(atom), tuple(a for a in monomial if a is not atom)
        for j in range(n + 1):
            parts[j].append(Polynomial({rest: value * comb(n, j) * at ** (n - j) * step**j}))
    return list(map(Polynomial.total, parts))


class Expansion:
    """p, in Bernstein's basis on each bounded side, and in Taylor's at the end of any other."""

    def __init__(self, algebra: Algebra, p: Polynomial) -> None:
        self._algebra, self._p = algebra, p

    def on_orthants(self, sides: Sides) -> Fact:
        """For a bound on one monomial, which its coefficients meet where no factor changes sign."""
        for atom, (lo, hi) in sides.items():
            straddles = (not lo or lo.at < 0) and (not hi or hi.at > 0)
            if straddles and (_degree(self._p, atom) > 1 or not (lo or hi)):
                return self._cut(sides, atom, ZERO, self.on_orthants)
        return self._expanded(self._p, sides)

    def on_tree(self, sides: Sides, cuts: Iterator[Atom | None]) -> Fact:
        if (atom := next(cuts)) is None:
            return self._expanded(self._p, sides)
        middle = sum((end.at for end in sides[atom] if end), ZERO) / 2
        return self._cut(sides, atom, middle, lambda half: self.on_tree(half, cuts))

    def _cut(self, sides: Sides, atom: Atom, at: Rational, prove: Callable[[Sides], Fact]) -> Fact:
        def half(assumption: Fact) -> Fact:
            (lo, hi), end = sides[atom], End(at, assumption)
            return prove({**sides, atom: (lo, end) if assumption.relation == "le" else (end, hi)})

        lift = self._algebra.lift
        return by_cases(lift(at - atom.polynomial), lift(self._p), half)

    def _expanded(self, p: Polynomial, sides: Sides) -> Fact:
        if p.is_constant:
            return at_least_zero(p.constant_term)
        # A side that is a point goes first, as it may cancel one that is unbounded.
        points = [atom for atom, (lo, hi) in sides.items() if lo and hi and lo.at == hi.at]
        atom = next(iter(points or sides))
        rest = {other: side for other, side in sides.items() if other is not atom}
        (lo, hi), n = sides[atom], _degree(self._p, atom)
        if lo and hi and points:
            value, *higher = _taylor(p, atom, lo.at, ONE, n)
            there = squeezed(lo.fact, hi.fact, self._algebra.lift(atom.polynomial - lo.at))
            lifted = enumerate(map(self._algebra.lift, higher))
            vanishing = [prod([there] * j, start=there) * c for j, c in lifted]
            return total([self._expanded(value, rest), *vanishing])
        products: Sequence[tuple[Polynomial, list[Fact]]]
        if lo and hi:
            width = hi.at - lo.at
            d = _taylor(p, atom, lo.at, width, n)
            products = [
                (
                    Polynomial.total(d[i] * comb(n - i, j - i) for i in range(j + 1)) / width**n,
                    [lo.fact] * j + [hi.fact] * (n - j),
                )
                for j in range(n + 1)
            ]
        else:
            [end] = filter(None, (lo, hi))
            d = _taylor(p, atom, end.at, ONE if lo else -ONE, n)
            products = [(c, [end.fact] * j) for j, c in enumerate(d)]
        return total(prod(facts, start=self._expanded(c, rest)) for c, facts in products)
