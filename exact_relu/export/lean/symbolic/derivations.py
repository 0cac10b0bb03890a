"""Proofs in the checker's calculus, and their text as numbered lines.

Polynomials here are in plain variables: w0, w1, ... for the parameters and wires, and one for each
`define`. A fact records what the checker will compute of it, so a wrong step is found before
anything is written.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from exact_relu.export.lean.frame import number
from exact_relu.export.lean.symbolic import terms
from exact_relu.export.lean.symbolic.terms import Operation, Term, Unexportable, data, operator
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.numbers import ONE, ZERO, Rational
from exact_relu.kernel.polynomial import Atom, Polynomial, constant

NOTHING = constant(ZERO)
_SERIALS = count()
_SUMS = "nil", "positive", "integer", "term", "negated", "plus", "times"
_SHARED, _LONGEST = 4, 40
"""A sum gets a line of its own if it has more nodes: the first if it is used twice."""


@dataclass(eq=False)
class Fact:
    """That `gap` is >= 0 ("le"), > 0 ("lt"), 0 ("eq") or "whole". "any" says nothing.

    "is" says that `value` is the `operation` of `gap`.
    """

    relation: str
    gap: Polynomial
    step: str
    premises: Sequence["Fact"] = ()
    arguments: Sequence[Polynomial | str] = ()
    names: Sequence["Fact"] = ()
    conclusion: int = 0
    operation: Operation = ""
    value: Polynomial = NOTHING
    serial: int = field(default_factory=_SERIALS.__next__)

    def __post_init__(self) -> None:
        checkpoint()
        self.needs: frozenset[Fact] = frozenset().union(*(p.needs for p in self.premises))

    def __add__(self, other: "Fact") -> "Fact":
        return total([self, other])

    def __neg__(self) -> "Fact":
        expect(self.relation in ("eq", "whole"))
        if self.step == "negated":
            return self.premises[0]
        return self if self is TRIVIAL else Fact(self.relation, -self.gap, "negated", [self])

    def __sub__(self, other: "Fact") -> "Fact":
        return self + -other

    def __mul__(self, other: "Fact | Polynomial | Rational | int") -> "Fact":
        """An equality may be multiplied by anything, and an inequality by what is not negative."""
        if isinstance(other, Polynomial) and not other.is_constant:
            other = Fact("any", other, "term", arguments=[other])
        elif not isinstance(other, Fact):
            size = other.constant_term if isinstance(other, Polynomial) else Rational(other)
            if size < 0:
                return -self * -size
            other = integer(size) if self.relation == "whole" else at_least_zero(size)
        if TRIVIAL in (self, other):
            return TRIVIAL
        if (
            other.step == "positive"
            and self.step == "times"
            and self.premises[0].step == "positive"
        ):
            return self.premises[1] * (self.premises[0].gap * other.gap)
        relation = _product(self.relation, other.relation)
        if other.gap == constant(ONE) and relation == self.relation:
            return self
        return Fact(relation, other.gap * self.gap, "times", [other, self])

    def fitted(self, relation: str, gap: Polynomial) -> "Fact":
        """The fact, weakened until the checker takes it for this one."""
        slack, fact = gap - self.gap, self
        if slack.terms:
            expect(slack.is_constant)
            exact = integer if relation == "whole" else at_least_zero
            fact += exact(slack.constant_term)
        weaker = {"eq": ("le", "whole"), "lt": ("le",)}.get(fact.relation, ())
        expect(relation in (fact.relation, *weaker))
        return fact


def expect(followed: object) -> None:
    if not followed:
        raise Unexportable("a step of this proof")


TRIVIAL = Fact("eq", NOTHING, "nil")


def _product(*relations: str) -> str:
    kinds = set(relations)
    expect("eq" in kinds or kinds <= {"le", "lt"} or kinds == {"whole"})
    return "eq" if "eq" in kinds else min(kinds)


def at_least_zero(value: Rational) -> Fact:
    expect(value >= 0)
    parts = number(value.numerator), number(value.denominator)
    return Fact("lt", constant(value), "positive", arguments=parts) if value else TRIVIAL


def integer(value: Rational) -> Fact:
    expect(value.denominator == 1)
    size = Fact("whole", constant(abs(value)), "integer", arguments=[number(abs(value))])
    return -size if value < 0 else size


def total(facts: Iterable[Fact]) -> Fact:
    listed = [fact for fact in facts if fact is not TRIVIAL]
    kinds = {fact.relation for fact in listed} - {"eq"}
    expect(kinds <= {"le", "lt"} or kinds == {"whole"})
    gap = Polynomial.total(fact.gap for fact in listed)
    if not kinds and not gap.terms:
        return TRIVIAL
    return Fact(max(kinds, default="eq"), gap, "plus", listed) if listed[1:] else listed[0]


def law(
    name: str,
    arguments: Sequence[Any],
    premises: Sequence[Fact],
    relation: str,
    gap: Polynomial,
    conclusion: int = 0,
) -> Fact:
    """One of the checker's laws. Its arguments are polynomials, or else their text."""
    return Fact(relation, gap, name, premises, arguments, conclusion=conclusion)


def by_cases(p: Polynomial, goal: Polynomial, prove: Callable[[Fact], Fact]) -> Fact:
    """goal >= 0, from a proof that assumes p >= 0 and one that assumes -p > 0."""
    assumptions = opposites(p)
    return joined(assumptions, goal, [prove(assumption) for assumption in assumptions])


def opposites(p: Polynomial) -> list[Fact]:
    assumptions = [Fact("le", p, "assume"), Fact("lt", -p, "assume")]
    for assumption in assumptions:
        assumption.needs = frozenset([assumption])
    return assumptions


def joined(assumptions: Sequence[Fact], goal: Polynomial, proofs: Sequence[Fact]) -> Fact:
    proofs = [proof.fitted("le", goal) for proof in proofs]
    for assumption, proof in zip(assumptions, proofs, strict=True):
        if assumption not in proof.needs:
            return proof
    fact = Fact("le", goal, "cases", [*assumptions, *proofs])
    fact.needs -= frozenset(assumptions)
    return fact


def rounded(whole: Fact, above: Fact) -> Fact:
    """A whole number that is above -1 is not negative."""
    p = whole.gap
    return law("round", [p], [whole.fitted("whole", p), above.fitted("lt", p + 1)], "le", p)


def squeezed(lower: Fact, upper: Fact, p: Polynomial) -> Fact:
    for fact, sign in (lower, 1), (upper, -1):
        if fact.relation == "eq" and fact.gap * sign == p:
            return fact if sign > 0 else -fact
    return law("squeeze", [p], [lower.fitted("le", p), upper.fitted("le", -p)], "eq", p)


def _balanced(constructor: str, parts: Sequence[str]) -> str:
    """Lean adds polynomials by merging them, so a long sum is quicker by halves."""
    if not (half := len(parts) // 2):
        return parts[0]
    first, second = (_balanced(constructor, own) for own in (parts[:half], parts[half:]))
    return f"({constructor} {first} {second})"


class Lines:
    """The lines of a proof. The variable that line i defines has the number `first` + i."""

    def __init__(self, last: Fact, definitions: dict[Atom, Fact], first: int) -> None:
        self._definitions, self._first = definitions, first
        self._numbers: dict[Fact, int] = {}
        self._sums: dict[Fact, tuple[str, int]] = {}
        self._claims: dict[tuple, Fact] = {}
        self.lines: list[str] = []
        uses, pending = Counter([last]), [last]
        while pending:
            fact = pending.pop()
            for premise in (*fact.premises, *fact.names):
                pending += [premise] * (premise not in uses)
                uses[premise] += 1
        for fact in sorted(uses, key=lambda fact: fact.serial):
            checkpoint()
            if fact.step in _SUMS:
                size = 1 + sum(self._sums[premise][1] for premise in fact.premises)
                self._sums[fact] = self._sum(fact), size
                is_short = size <= (_SHARED if uses[fact] > 1 else _LONGEST)
                if is_short and fact is not last:
                    continue
            self._line(fact)
        self.last = self._numbers[last]

    def tree(self, start: int = 0, stop: int | None = None) -> str:
        stop = len(self.lines) if stop is None else stop
        if (middle := (start + stop) // 2) == start:
            return f"(.leaf\n  {self.lines[start]})"
        return f"(.branch {middle} {self.tree(start, middle)} {self.tree(middle, stop)})"

    def _variable(self, atom: Atom) -> Term:
        if atom not in self._definitions:
            return "var", atom.argument
        return "var", self._first + self._line(self._definitions[atom])

    def _term(self, p: Polynomial | str) -> str:
        return p if isinstance(p, str) else data(terms.quotient(p, self._variable))

    def _sum(self, fact: Fact) -> str:
        parts = [self._sums[premise][0] for premise in fact.premises]
        if fact.step == "plus":
            return _balanced("plus", parts)
        return f"({' '.join([fact.step, *parts, *map(self._term, fact.arguments)])})"

    def _reason(self, fact: Fact) -> str:
        if fact.step in _SUMS:
            return f"sum {self._sums[fact][0]}"
        if fact.step == "assume":
            return "assume"
        arguments = list(map(self._term, fact.arguments))
        if fact.step == "define":
            op = fact.operation
            return f"define (app {operator(op)} {arguments[0]})" if op else f"define {arguments[0]}"
        premises = [self._sums[premise][0] for premise in fact.premises]
        if fact.step == "cases":
            i, j = (self._numbers[assumption] for assumption in fact.premises[:2])
            return f"cases {i} {j} {' '.join(premises[2:])}"
        names = [self._numbers[name] for name in fact.names]
        used = f"(Law.{' '.join([fact.step, *arguments])})"
        return f"law {used} {names} [{', '.join(premises)}] {fact.conclusion}"

    def _claim(self, fact: Fact) -> tuple:
        """Facts for which this is the same share a line."""
        needs = None if fact.step == "assume" else frozenset(map(self._numbers.get, fact.needs))
        return fact.relation, fact.operation, fact.value, fact.gap, needs, fact.step == "define"

    def _line(self, fact: Fact) -> int:
        if (
            fact not in self._numbers
            and (same := self._claims.setdefault(self._claim(fact), fact)) is not fact
        ):
            self._numbers[fact], self._sums[fact] = self._numbers[same], self._sums[same]
        if fact not in self._numbers:
            # The lines that define its variables come first.
            reason = self._reason(fact)
            for atom in (*fact.gap.atoms, *fact.value.atoms):
                if self._definitions.get(atom) is not fact:
                    self._variable(atom)
            self._numbers[fact] = own = len(self.lines)
            self._sums[fact] = f"(line {own})", 1
            relation = (
                f"(Rel.is {operator(fact.operation)})" if fact.operation else f"Rel.{fact.relation}"
            )
            claim = f"(Fact.mk {relation} {self._term(fact.value)} {self._term(fact.gap)})"
            needs = sorted({self._numbers[assumption] for assumption in fact.needs})
            self.lines.append(f"/- {own} -/ (Line.mk {needs} {claim} ({reason}))")
        return self._numbers[fact]
