"""Polynomials in a block's inputs and outputs, and in terms built from them.

The terms are relu(p), the fractional part frac(p), the entry of a table at p (tables.py), and c^p
(powers.py). With them a polynomial can say "the first n digits of x" or "the value in this table".

Atoms are interned, so a check may meet one that a search made. That is safe because an atom, its
argument and its detail cannot be changed, and depend on nothing but their value.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from math import prod
from numbers import Integral
from operator import attrgetter
from types import MappingProxyType
from typing import Any, ClassVar, TypeAlias
from weakref import WeakValueDictionary

from exact_relu.kernel import numbers
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.document import Reader
from exact_relu.kernel.errors import InputError, quoted
from exact_relu.kernel.limits import MAX_DEGREE, MAX_TERM_NESTING, MAX_TERMS
from exact_relu.kernel.numbers import ONE, ZERO, Rational, rational, readable, within_size


class Frozen:
    """Fields are set once, through `vars`, which is also where `cached_property` writes."""

    def __setattr__(self, name: str, *value: object) -> None:
        raise AttributeError(f"a {type(self).__name__} cannot be changed")

    __delattr__ = __setattr__


class Atom(Frozen):
    """A variable, or a term that is not multiplied out. Equal atoms are the same object.

    The variables of a judgement are x0, x1, ... for inputs and y0, y1, ... for outputs.
    """

    _known: ClassVar[WeakValueDictionary[tuple, "Atom"]] = WeakValueDictionary()
    kind: str
    argument: Any
    """A variable's index, or a term's polynomial."""
    detail: Any
    """An entry's table, a power's base or a parameter's name."""
    height: int
    """0 for a variable. For a term, one more than the greatest height in its argument."""

    def __new__(cls, kind: str, argument: "int | Polynomial", detail: Any = None) -> "Atom":
        if (atom := cls._known.get((kind, argument, detail))) is None:
            if isinstance(argument, Polynomial):
                height = 1 + argument.atoms[-1].height
                # A float equals a rational, and would be handed to whoever asks for that.
                argument = Polynomial({m: Rational(c) for m, c in argument.terms.items()})
            else:
                height, argument = 0, int(argument)
            if height > MAX_TERM_NESTING:
                raise InputError(f"terms are nested more than {MAX_TERM_NESTING} deep, the limit")
            atom = object.__new__(cls)
            vars(atom).update(kind=kind, argument=argument, detail=detail, height=height)
            atom = cls._known.setdefault((kind, argument, detail), atom)
        return atom

    @cached_property
    def order(self) -> tuple:
        """The key by which atoms are sorted and numbered: see docs/spec/contracts.md."""
        if self.is_variable:
            return 0, self.kind, self.argument
        p = self.argument
        terms = tuple((_monomial_order(m), p.terms[m]) for m in reversed(p.monomials))
        return self.height, self.kind, terms

    def __reduce__(self) -> tuple:
        return type(self), (self.kind, self.argument, self.detail)

    @property
    def is_variable(self) -> bool:
        return not self.height

    @cached_property
    def polynomial(self) -> "Polynomial":
        return Polynomial({(self,): ONE})

    def of(self, argument: "Polynomial") -> "Polynomial":
        """The same kind of term, of another argument."""
        return relu(argument) if self.kind == "relu" else frac(argument)

    def __repr__(self) -> str:
        if self.is_variable:
            return f"{self.kind}{self.argument}"
        return self.written(repr(self.argument) if self.height <= 3 else "...")

    def written(self, inner: str) -> str:
        """A term, given the text of its argument."""
        return f"{self.kind}({inner})"

    def merged(self, factors: "Monomial") -> "Monomial":
        """The normal form of a product, in order, that this atom has just joined."""
        return factors


Monomial: TypeAlias = tuple[Atom, ...]
"""The factors in their order, a square listed twice."""

atom_order = attrgetter("order")


def _monomial_order(monomial: Monomial) -> tuple:
    return len(monomial), tuple(map(atom_order, monomial))


class Polynomial(Frozen):
    """A sum of monomials with non-zero rational coefficients."""

    terms: MappingProxyType[Monomial, Rational]

    def __init__(self, terms: Mapping[Monomial, Rational]) -> None:
        full = all(terms.values())
        nonzero = dict(terms) if full else {m: value for m, value in terms.items() if value}
        vars(self)["terms"] = MappingProxyType(nonzero)

    @staticmethod
    def total(parts: Iterable["Polynomial"]) -> "Polynomial":
        terms: dict[Monomial, Rational] = {}
        for part in parts:
            # A long part is merged by the dict itself, so that a running sum stays cheap.
            sums = {m: terms[m] + part.terms[m] for m in terms.keys() & part.terms.keys()}
            terms |= part.terms | sums
        return Polynomial(terms)

    def __add__(self, other: object) -> "Polynomial":
        return Polynomial.total((self, as_polynomial(other)))

    def __mul__(self, other: object) -> "Polynomial":
        if not isinstance(other, Polynomial):
            if (factor := rational(other)) == 1 or not self.terms:
                return self
            return Polynomial({m: within_size(value * factor) for m, value in self.terms.items()})
        if len(self.terms) * len(other.terms) > MAX_TERMS:
            raise InputError(f"a polynomial has more than {MAX_TERMS:,} terms, the limit")
        if self.degree + other.degree > MAX_DEGREE:
            raise InputError(f"a polynomial has a degree above {MAX_DEGREE:,}, the limit")
        terms: dict[Monomial, Rational] = {}
        for left, a in self.terms.items():
            checkpoint()
            for right, b in other.terms.items():
                monomial = tuple(sorted(left + right, key=atom_order))
                for atom in right:
                    monomial = atom.merged(monomial)
                terms[monomial] = within_size(terms.get(monomial, ZERO) + a * b)
        return Polynomial(terms)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> "Polynomial":
        return Polynomial({monomial: -value for monomial, value in self.terms.items()})

    def __sub__(self, other: object) -> "Polynomial":
        return self + -as_polynomial(other)

    def __rsub__(self, other: object) -> "Polynomial":
        return -self + other

    def __truediv__(self, divisor: object) -> "Polynomial":
        if isinstance(divisor, Polynomial):
            from exact_relu.kernel.powers import inverse

            return self * inverse(divisor)
        return self * numbers.power(rational(divisor), -1)

    def __rtruediv__(self, other: object) -> "Polynomial":
        return as_polynomial(other) / self

    def __rpow__(self, base: object) -> "Polynomial":
        from exact_relu.kernel.powers import as_base, raised

        return raised(as_base(base), self)

    def __pow__(self, exponent: int) -> "Polynomial":
        if not isinstance(exponent, Integral) or not 0 <= exponent <= MAX_DEGREE:
            raise InputError(f"a polynomial's exponent is from 0 to {MAX_DEGREE}, not {exponent}")
        result = constant(ONE)
        for _ in range(exponent):
            result *= self
        return result

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Polynomial) and self.terms == other.terms

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple:
        return Polynomial, (dict(self.terms),)

    @cached_property
    def _hash(self) -> int:
        return hash(frozenset(self.terms.items()))

    @cached_property
    def monomials(self) -> tuple[Monomial, ...]:
        """In order: by degree, and then factor by factor."""
        return tuple(sorted(self.terms, key=_monomial_order))

    @cached_property
    def atoms(self) -> tuple[Atom, ...]:
        """The atoms at the top level, in order."""
        return tuple(sorted(set().union(*self.terms), key=atom_order))

    @cached_property
    def all_atoms(self) -> frozenset[Atom]:
        """The atoms at every level."""
        inner = (atom.argument.all_atoms for atom in self.atoms if atom.height)
        return frozenset(self.atoms).union(*inner)

    @cached_property
    def degree(self) -> int:
        return max(map(len, self.terms), default=0)

    @property
    def is_constant(self) -> bool:
        return not any(self.terms)

    @property
    def constant_term(self) -> Rational:
        return self.terms.get((), ZERO)

    @property
    def leading(self) -> Rational:
        """The coefficient of the last monomial."""
        return self.terms[self.monomials[-1]]

    def replace(self, image: Callable[[Atom], "Polynomial"]) -> "Polynomial":
        """The polynomial with each top-level atom replaced by its image."""
        changed = {atom: new for atom in self.atoms if (new := image(atom)) is not atom.polynomial}
        if not changed:
            return self
        kept, parts = {}, []
        for monomial, value in self.terms.items():
            if changed.keys().isdisjoint(monomial):
                kept[monomial] = value
            else:
                first, *others = (changed.get(atom, atom.polynomial) for atom in monomial)
                parts.append(prod(others, start=first * value))
        return Polynomial.total([Polynomial(kept), *parts])

    def substitute(self, values: Mapping[Atom, "Polynomial"]) -> "Polynomial":
        """The polynomial with these atoms replaced, all at once and at every level."""
        images = dict(values)

        def image(atom: Atom) -> Polynomial:
            if atom not in images:
                if atom.is_variable or atom.argument.all_atoms.isdisjoint(values):
                    return atom.polynomial
                images[atom] = atom.of(atom.argument.replace(image))
            return images[atom]

        return self if self.all_atoms.isdisjoint(values) else self.replace(image)

    def __repr__(self) -> str:
        def term(monomial: Monomial) -> str:
            powers = [(atom, monomial.count(atom)) for atom in dict.fromkeys(monomial)]
            factors = [f"{atom}^{n}" if n > 1 else repr(atom) for atom, n in powers]
            value = self.terms[monomial]
            if abs(value) != 1 or not factors:
                factors.insert(0, readable(abs(value)))
            return ("- " if value < 0 else "+ ") + "*".join(factors)

        text = " ".join(map(term, reversed(self.monomials))) or "0"
        return "-" + text[2:] if text.startswith("- ") else text.removeprefix("+ ")

    @staticmethod
    def from_json(value: object, reader: Reader) -> "Polynomial":
        parts = []
        for coefficient, factors in reader.read(value, list[tuple[Rational, list[Any]]]):
            part = constant(coefficient)
            for factor in factors:
                part *= _read_atom(factor, reader)
            parts.append(part)
        return Polynomial.total(parts)


def _read_atom(form: object, reader: Reader) -> Polynomial:
    if not isinstance(form, str):
        from exact_relu.kernel.terms import read_term

        return read_term(form, reader)
    kind, index = form[:1], form[1:]
    if kind not in ("x", "y") or not (index.isascii() and index.isdigit() and len(index) < 9):
        raise InputError(f"{quoted(form)} is not a variable such as x0 or y1")
    return variable(kind, int(index))


def constant(value: Rational) -> Polynomial:
    return Polynomial({(): value})


def as_polynomial(value: object) -> Polynomial:
    return value if isinstance(value, Polynomial) else constant(rational(value))


def variable(kind: str, index: int) -> Polynomial:
    return Atom(kind, index).polynomial


def variables(kind: str, count: int) -> list[Polynomial]:
    """x0, x1, ... when `kind` is "x", and y0, y1, ... when it is "y"."""
    if count > MAX_TERMS:
        raise InputError(f"polynomials need more than {MAX_TERMS:,} variables, the limit")
    return [variable(kind, index) for index in range(count)]


def relu(p: Polynomial) -> Polynomial:
    """max(p, 0), written with a leading coefficient of 1 so that relu(p) - relu(-p) is p."""
    if p.is_constant:
        return constant(max(p.constant_term, ZERO))
    scale = p.leading
    term = Atom("relu", p / scale).polynomial * abs(scale)
    return term if scale > 0 else term + p


def frac(p: Polynomial) -> Polynomial:
    """p - floor(p), written without the integers that do not change it."""
    # k*frac(r) and k*r differ by an integer when k is one.
    while inner := [
        m
        for m in p.monomials
        if len(m) == 1 and m[0].kind == "frac" and p.terms[m].denominator == 1
    ]:
        [atom] = inner[-1]
        p += (atom.argument - atom.polynomial) * p.terms[inner[-1]]
    p -= numbers.floor(p.constant_term)
    return p if p.is_constant else Atom("frac", p).polynomial
