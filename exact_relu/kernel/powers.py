"""Parameters, which are whole numbers, and the terms c^p for a positive rational c.

c^p has its meaning for real p. Its normal form is a product of atoms c^m, one for each monomial m,
so that 2^(n + 1) * 4^-n is 2 * (1/2)^n.
"""

import re
from fractions import Fraction
from functools import cached_property
from math import prod

from exact_relu.kernel.errors import InputError, quoted
from exact_relu.kernel.limits import MAX_LEAST
from exact_relu.kernel.numbers import ONE, Rational, power, rational, within_size
from exact_relu.kernel.polynomial import Atom, Monomial, Polynomial, atom_order, constant


class Parameter(Atom):
    """Any whole number from `least` up. A judgement holds for all values of its parameters."""

    @property
    def least(self) -> int:
        return self.argument

    @cached_property
    def order(self) -> tuple:
        return 0, self.kind, self.detail, self.least

    def __repr__(self) -> str:
        return self.detail


def parameter(name: str, least: int) -> Polynomial:
    # A statement must not be able to pass a parameter off as an input, an output or a term.
    if not re.fullmatch(r"(?![xyv][0-9]*$|relu$|frac$)[A-Za-z][A-Za-z0-9_]{0,31}", name):
        raise InputError(f"{quoted(name)} cannot name a parameter: use a name such as n or depth")
    if not 0 <= least <= MAX_LEAST:
        raise InputError(f"a parameter's least value is from 0 to {MAX_LEAST:,}, not {least}")
    return Parameter("parameter", least, name).polynomial


class Power(Atom):
    """base^m, for a monomial m and a base other than 1."""

    @property
    def base(self) -> Rational:
        return self.detail

    @cached_property
    def order(self) -> tuple:
        return *super().order, self.base

    def of(self, argument: Polynomial) -> Polynomial:
        return raised(self.base, argument)

    def written(self, inner: str) -> str:
        inner = inner if inner.isidentifier() else f"({inner})"
        if self.base.numerator == 1:
            return f"{self.base.denominator}^-{inner}"
        return f"{self.base}^{inner}" if self.base.denominator == 1 else f"({self.base})^{inner}"

    def merged(self, factors: Monomial) -> Monomial:
        alike = [f for f in factors if isinstance(f, Power) and f.argument == self.argument]
        base = within_size(prod((f.base for f in alike), start=ONE))
        kept = [f for f in factors if f not in alike]
        kept += [Power("power", self.argument, base)] * (base != 1)
        return tuple(sorted(kept, key=atom_order))


def as_base(value: object) -> Rational:
    """Before Python 3.13, Fraction(1, 3) ** n hands over the float that is nearest to 1/3."""
    if not isinstance(value, float):
        return rational(value)
    short = Fraction(str(rational(value))).limit_denominator(10**6)
    if float(short) != value:
        raise InputError(f"the base {value} is not a short fraction: write it as xr.rational(...)")
    return rational(short)


def raised(base: Rational, exponent: Polynomial) -> Polynomial:
    """base^exponent. The exponent's coefficients are whole, so that all numbers stay rational."""
    if base <= 0:
        raise InputError(f"the base of a power of {exponent} must be positive, not {base}")
    result = constant(ONE)
    for monomial, times in exponent.terms.items():
        if times.denominator != 1:
            raise InputError(f"the exponent {exponent} has a coefficient that is not whole")
        own = power(base, times.numerator)
        if not monomial:
            result *= own
        elif own != 1:
            result *= Power("power", Polynomial({monomial: ONE}), own).polynomial
    return result


def is_unit(monomial: Monomial) -> bool:
    """Whether it is a product of powers, which is positive and has an inverse."""
    return all(isinstance(factor, Power) for factor in monomial)


def inverse(p: Polynomial) -> Polynomial:
    match list(p.terms.items()):
        case [(monomial, value)] if is_unit(monomial):
            inverses = (raised(1 / factor.detail, factor.argument) for factor in monomial)
            return prod(inverses, start=constant(1 / value))
    raise InputError(f"cannot divide by {p}: only by a number or a power such as 2**n")


def quotient(p: Polynomial, q: Polynomial) -> Polynomial:
    """The multiple of q, a polynomial in parameters, that cancels the likes of q's leading term."""
    lead = q.monomials[-1]
    unit = tuple(factor for factor in lead if isinstance(factor, Power) and is_parametric(factor))
    rest = [factor for factor in lead if factor not in unit]
    terms = {}
    for monomial, value in p.terms.items():
        if [factor for factor in monomial if not is_parametric(factor)] == rest:
            terms[tuple(filter(is_parametric, monomial))] = value
    return Polynomial(terms) * inverse(Polynomial({unit: q.leading}))


def is_parametric(atom: Atom) -> bool:
    """Whether it is n or c^n, for a parameter n."""
    inner = atom.argument.monomials[0] if isinstance(atom, Power) else (atom,)
    return len(inner) == 1 and isinstance(inner[0], Parameter)


def parameters_in(*polynomials: Polynomial) -> set[Parameter]:
    return {atom for p in polynomials for atom in p.all_atoms if isinstance(atom, Parameter)}


def whole_part(p: Polynomial) -> Polynomial:
    """Those terms that are whole numbers for all values of the parameters.

    For a whole c, c^n is a whole multiple of c^least.
    """

    def is_whole(monomial: Monomial, value: Rational) -> bool:
        powers = [factor for factor in monomial if isinstance(factor, Power)]
        if not all(map(is_parametric, monomial)) or any(f.base.denominator > 1 for f in powers):
            return False
        least = (power(f.base, f.argument.atoms[0].argument) for f in powers)
        return prod(least, start=value).denominator == 1

    return Polynomial({m: value for m, value in p.terms.items() if is_whole(m, value)})
