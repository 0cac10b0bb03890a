"""Exact constants of known sign, such as log(2)/(2*b), in which b is any positive number.

A constant is a rational times powers of positive atoms. Every operation is a law of exponents or
makes a new atom of its result, so constants that are written alike are equal. Equal ones may be
written differently, which can only make a check fail.
"""

from dataclasses import dataclass, field
from typing import TypeAlias

from exact_relu.kernel.errors import require
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.grammar import names_in
from exact_relu.kernel.formulas.inequality import value_of
from exact_relu.kernel.formulas.operations import exact_root
from exact_relu.kernel.numbers import ONE, ZERO, Rational, power, within_size

Atoms: TypeAlias = dict[Rational | str, Rational]
"""The exponent of each atom, which is a rational above 1, or a name, a call or a bracket."""


def _as_power(value: Rational) -> tuple[Rational, int]:
    """A positive number as base^n with the base above 1, so that 1/4 and 2 have the same base."""
    base, exponent = (value, 1) if value > 1 else (1 / value, -1)
    for degree in 2, 3, 5, 7:
        while base > 1 and (root := exact_root(base, degree)):
            base, exponent = root, exponent * degree
    return base, exponent


def _written(atom: Rational | str, exponent: Rational) -> str:
    base = atom if isinstance(atom, str) or atom.denominator == 1 else f"({atom})"
    if exponent.denominator == 1:
        return str(base) if exponent == 1 else f"{base}^{exponent}"
    return f"sqrt({atom})" if 2 * exponent == 1 else f"{base}^({exponent})"


@dataclass(frozen=True)
class Constant:
    factor: Rational
    atoms: Atoms = field(default_factory=dict)

    @staticmethod
    def of(factor: Rational, *parts: Atoms) -> "Constant":
        """The product, with whole powers of rationals taken into the factor."""
        atoms = {}
        for atom in {atom for part in parts for atom in part}:
            exponent = sum((part.get(atom, ZERO) for part in parts), ZERO)
            if not isinstance(atom, str) and (exponent.denominator == 1 or atom == 1):
                factor *= power(atom, exponent.numerator)
            elif exponent:
                atoms[atom] = exponent
        return Constant(within_size(factor), atoms)

    @staticmethod
    def named(text: str) -> "Constant":
        """The value of a name, a call or a bracket that is known to be positive."""
        return Constant(ONE, {text: ONE})

    @staticmethod
    def enclosed(text: str) -> "Constant":
        """The value of a call or a bracket, whose sign an enclosure must show."""
        require(not names_in(text), f"the sign of {text} may depend on the parameters")
        lo, hi = value_of(Formula(text))
        require(lo > 0 or hi < 0, f"{text} cannot be told from 0")
        return Constant.named(text) if lo > 0 else -Constant.named(f"(-{text})")

    def __neg__(self) -> "Constant":
        return Constant(-self.factor, self.atoms)

    def __add__(self, other: "Constant") -> "Constant":
        if self.atoms == other.atoms:
            return Constant(self.factor + other.factor, self.atoms)
        if self.factor < 0 and other.factor < 0:
            return -(-self + -other)
        text = f"({' + '.join(sorted(map(str, (self, other))))})"
        return (Constant.named if self.factor > 0 < other.factor else Constant.enclosed)(text)

    def __mul__(self, other: "Constant") -> "Constant":
        return Constant.of(self.factor * other.factor, self.atoms, other.atoms)

    def __pow__(self, exponent: Rational) -> "Constant":
        """The constant must be positive, unless the exponent is whole."""
        atoms = {atom: count * exponent for atom, count in self.atoms.items()}
        if exponent.denominator == 1:
            return Constant.of(power(self.factor, exponent.numerator), atoms)
        base, count = _as_power(self.factor)
        return Constant.of(ONE, atoms, {base: count * exponent})

    def after(self, function: str) -> "Constant":
        """The value of a function of the grammar at this constant, which is not 0."""
        text = f"{function}({self})"
        if function == "exp":
            return Constant.named(text) if self.atoms else Constant(ONE, {"e": self.factor})
        if function == "log" and not self.atoms and 0 < self.factor != 1:
            base, count = _as_power(self.factor)
            return Constant(Rational(count), {f"log({base})": ONE})
        if function == "log" and self.factor == 1 and set(self.atoms) == {"e"}:
            return Constant(self.atoms["e"])
        return Constant.enclosed(text)

    def __str__(self) -> str:
        def side(number: int, sign: int) -> list[str]:
            powers = [_written(a, sign * n) for a, n in self.atoms.items() if sign * n > 0]
            return [str(number)] * (number != 1) + sorted(powers)

        above, below = side(self.factor.numerator, 1), side(self.factor.denominator, -1)
        divisor = "*".join(below) if len(below) < 2 else f"({'*'.join(below)})"
        return ("*".join(above) or "1") + (divisor and f"/{divisor}")
