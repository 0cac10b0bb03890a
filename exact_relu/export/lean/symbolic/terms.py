"""Polynomials in Lean: as data for the checker, and as text for people.

Both come from one tree, so Lean sees by unfolding alone that the data mean the text.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from itertools import groupby
from math import lcm
from typing import Any, NamedTuple, TypeAlias

from exact_relu.export.lean.frame import number
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.judgement import Between
from exact_relu.kernel.numbers import Rational
from exact_relu.kernel.polynomial import Atom, Polynomial, constant

Term: TypeAlias = tuple[Any, ...]
"""A constructor of the checker's `Term`, and its arguments."""
Variables: TypeAlias = Callable[[Atom], Term | None]
"""The term for an atom. With None, it is written out as a function of its argument."""
Operation: TypeAlias = str | Rational
"""relu, frac, or the base of a power."""

MOST_TERMS = 200
_INFIX = {"add": ("+", 65), "sub": ("-", 65), "mul": ("*", 70), "div": ("/", 70)}
_RELATIONS = {"le": "≤", "lt": "<", "eq": "="}
_ARGUMENT = 100


class Unexportable(InputError):
    def __init__(self, what: str) -> None:
        super().__init__(f"{what} has no export to Lean")


def operation(atom: Atom) -> Operation:
    if atom.kind == "entry":
        raise Unexportable("a condition on a table's entries")
    return atom.detail if atom.kind == "power" else atom.kind


def _natural(n: Any) -> Term:
    is_long_power = n > 2**20 and not n & (n - 1)
    return ("pow", ("num", 2), n.bit_length() - 1) if is_long_power else ("num", n)


def term(p: Polynomial, variables: Variables) -> Term:
    """The sum of the positive terms, less the others."""

    def factor(atom: Atom, times: int) -> Term:
        own = variables(atom) or ("app", operation(atom), term(atom.argument, variables))
        return own if times == 1 else ("pow", own, times)

    if len(p.terms) > MOST_TERMS:
        raise Unexportable(f"a sum of more than {MOST_TERMS} terms")
    total: Term = ()
    for monomial in sorted(p.monomials, key=lambda m: (p.terms[m] < 0, not m)):
        size = abs(value := p.terms[monomial])
        factors = [_natural(size.numerator)] * (size.numerator > 1 or not monomial)
        factors += [factor(atom, len(list(same))) for atom, same in groupby(monomial)]
        own = reduce(lambda a, b: ("mul", a, b), factors)
        own = own if size.denominator == 1 else ("div", own, _natural(size.denominator))
        if total:
            total = "add" if value > 0 else "sub", total, own
        else:
            total = own if value > 0 else ("neg", own)
    return total or ("num", 0)


def quotient(p: Polynomial, variables: Variables) -> Term:
    """An equal term with at most one division, which the checker reads faster."""
    below = lcm(*(value.denominator for value in p.terms.values()))
    above = term(p * below, variables)
    return above if below == 1 else ("div", above, _natural(below))


def numeral(value: Rational) -> Term:
    return term(constant(value), lambda _: None)


def operator(op: Operation) -> str:
    if isinstance(op, str):
        return f".{op}"
    return f"(.power {number(op.numerator)} {number(op.denominator)})"


def data(t: Term) -> str:
    if t[0] == "app":
        return f"(app {operator(t[1])} {data(t[2])})"
    parts = (data(part) if isinstance(part, tuple) else number(part) for part in t[1:])
    return f"({t[0]} {' '.join(parts)})"


def text(t: Term, names: Sequence[str], parameters: int, level: int = 0) -> str:
    """The first names are those of parameters, which are natural numbers."""

    def inner(part: Term, level: int) -> str:
        return text(part, names, parameters, level)

    match t:
        case "num", n:
            return number(n)
        case "var", i if i < parameters:
            return f"({names[i]} : K)"
        case "var", i:
            own, binds = names[i], 90 if " " in names[i] else _ARGUMENT
        case "neg", a:
            own, binds = f"-{inner(a, 75)}", 65
        case "pow", a, n:
            own, binds = f"{inner(a, 81)} ^ {n}", 80
        case "app", str(name), a:
            own, binds = f"{name} {inner(a, _ARGUMENT)}", 90
        case "app", base, a:
            is_parameter = a[0] == "var" and a[1] < parameters
            exponent = names[a[1]] if is_parameter else f"floor {inner(a, _ARGUMENT)}"
            own, binds = f"({number(base)} : K) ^ {exponent}", 80
        case kind, a, b:
            symbol, binds = _INFIX[kind]
            own = f"{inner(a, binds)} {symbol} {inner(b, binds + 1)}"
    return own if binds >= level else f"({own})"


class Comparison(NamedTuple):
    """One end of a condition, or both if they are equal."""

    relation: str
    value: Polynomial
    end: Rational
    sign: int
    """1 if the value is on the right, and -1 if it is on the left."""

    def sides(self, variables: Variables) -> tuple[Term, ...]:
        return (numeral(self.end), term(self.value, variables))[:: self.sign]

    def data(self, variables: Variables) -> str:
        return f"⟨.{self.relation}, {', '.join(map(data, self.sides(variables)))}⟩"

    def text(self, variables: Variables, names: Sequence[str], parameters: int) -> str:
        left, right = (text(side, names, parameters) for side in self.sides(variables))
        left = f"({left} : K)" if self.value.is_constant else left
        return f"{left} {_RELATIONS[self.relation]} {right}"

    def negations(self) -> list["Comparison"]:
        """The ways in which it may fail."""
        signs = (1, -1) if self.relation == "eq" else (-self.sign,)
        return [Comparison("lt", self.value, self.end, sign) for sign in signs]


def comparisons(conditions: Iterable[Between]) -> list[Comparison]:
    listed = []
    for c in conditions:
        if c.lo is not None and c.lo == c.hi:
            listed.append(Comparison("eq", c.value, c.lo, -1))
        else:
            ends = (c.lo, 1), (c.hi, -1)
            listed += [
                Comparison("le", c.value, end, sign) for end, sign in ends if end is not None
            ]
    return listed
