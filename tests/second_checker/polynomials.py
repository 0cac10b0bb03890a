"""Polynomials in normal form, and conditions on them: docs/spec/contracts.md, "Polynomials"."""

import re
from fractions import Fraction
from functools import cached_property
from math import floor, inf, prod
from typing import NamedTuple

from .verdicts import well_formed


class Atom(NamedTuple):
    """A variable (0, letter, number) or a term. As tuples, atoms have the specified order."""

    height: int
    kind: str
    of: "int | Polynomial"
    table: tuple = ()


class Polynomial:
    """`terms` maps each monomial, a sorted tuple of atoms, to its non-zero coefficient."""

    def __init__(self, pairs=()):
        terms = {}
        for monomial, c in pairs:
            terms[monomial] = terms[monomial] + c if monomial in terms else c
        self.terms = {monomial: c for monomial, c in terms.items() if c}

    @cached_property
    def listed(self):
        """(degree, monomial, coefficient), from the leading monomial down."""
        return sorted(((len(m), m, c) for m, c in self.terms.items()), reverse=True)

    @cached_property
    def _hash(self):
        return hash(frozenset(self.terms.items()))

    def __hash__(self):
        return self._hash

    def __eq__(self, other):
        return self.terms == other.terms

    def __lt__(self, other):
        return self.listed < other.listed

    def __add__(self, other):
        return Polynomial([*self.terms.items(), *polynomial(other).terms.items()])

    def __mul__(self, other):
        if not isinstance(other, Polynomial):
            return Polynomial((m, c * other) for m, c in self.terms.items())
        pairs = other.terms.items()
        return Polynomial(
            (tuple(sorted(m + n)), c * d) for m, c in self.terms.items() for n, d in pairs
        )

    def __neg__(self):
        return self * -1

    def __sub__(self, other):
        return self + -other

    __radd__, __rmul__ = __add__, __mul__

    @property
    def constant(self):
        return self.terms.get((), Fraction(0))

    @cached_property
    def atoms(self):
        return sorted({atom for monomial in self.terms for atom in monomial})

    @cached_property
    def all_atoms(self):
        return sorted(set(self.atoms).union(*(a.of.all_atoms for a in self.atoms if a.height)))

    @property
    def is_linear(self):
        return all(len(m) <= 1 for m in self.terms) and not any(a.height for a in self.atoms)

    def with_images(self, images):
        """The polynomial with `images[atom]` in the place of each of its atoms."""
        return total(prod((images[a] for a in m), start=c) for m, c in self.terms.items())

    def put(self, values):
        """Substitute for some atoms all at once, at any depth."""

        def image(atom):
            if atom in values:
                return values[atom]
            return term(atom.kind, atom.of.put(values), atom.table) if atom.height else atom

        return self.with_images({atom: polynomial(image(atom)) for atom in self.atoms})


def polynomial(value):
    """An atom, a number or a polynomial, as a polynomial."""
    if isinstance(value, Polynomial):
        return value
    return Polynomial(
        [((value,), Fraction(1)) if isinstance(value, Atom) else ((), Fraction(value))]
    )


def total(values):
    return Polynomial(pair for value in values for pair in polynomial(value).terms.items())


def variables(letter, count):
    return [Atom(0, letter, index) for index in range(count)]


def named(inputs, outputs=()):
    """The substitution of these values for x0, x1, ... and y0, y1, ...."""
    names = variables("x", len(inputs)) + variables("y", len(outputs))
    return dict(zip(names, [*inputs, *outputs], strict=True))


def ratio(p, q):
    _, leading, c = q.listed[0]
    return p.terms.get(leading, 0) / c


def term(kind, p, table=()):
    """The normal form of relu(p), frac(p) or the table's entry at p."""
    if kind == "frac":
        while whole := [
            (m[0], k)
            for degree, m, k in p.listed
            if degree == 1 and m[0].kind == "frac" and k.denominator == 1
        ]:
            inner, k = whole[0]
            p += k * (inner.of - polynomial(inner))
        p -= floor(p.constant)
    if not p.atoms:
        c = p.constant
        return polynomial({"entry": dict(table).get(c, 0), "frac": c, "relu": max(c, 0)}[kind])
    height = 1 + p.atoms[-1].height
    if kind != "relu":
        return polynomial(Atom(height, kind, p, table))
    _, _, c = p.listed[0]
    scaled = c * polynomial(Atom(height, kind, p * (1 / c)))
    return scaled if c > 0 else p - scaled


class Between(NamedTuple):
    """The condition lo <= value <= hi. A missing end is infinite."""

    value: Polynomial
    lo: Fraction | float
    hi: Fraction | float

    @classmethod
    def of(cls, value, lo=None, hi=None):
        lo, hi = -inf if lo is None else Fraction(lo), inf if hi is None else Fraction(hi)
        return cls(polynomial(value), lo, hi)

    def put(self, values):
        return self._replace(value=self.value.put(values))

    def holds(self, values):
        return self.lo <= self.value.put(values).constant <= self.hi

    def slacks(self):
        """value - lo and hi - value, for the ends that exist."""
        lower = [self.value - self.lo] if self.lo > -inf else []
        return lower + ([-self.value + self.hi] if self.hi < inf else [])


def read_table(pairs):
    well_formed(len(dict(pairs)) == len(pairs), "a table lists no index twice")
    return tuple(sorted((index, value) for index, value in pairs if value))


def read_term(form):
    table = form.get("table")
    well_formed((form["term"] == "entry") == (table is not None), "just an entry has a table")
    return term(form["term"], form["of"], table or ())


def read_polynomial(monomials):
    def factor(form):
        if isinstance(form, Polynomial):
            return form
        well_formed(re.fullmatch("[xy][0-9]{1,8}", form), "a variable is an input or an output")
        return polynomial(Atom(0, form[0], int(form[1:])))

    return total(prod(map(factor, factors), start=c) for c, factors in monomials)
