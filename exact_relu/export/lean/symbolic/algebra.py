"""Proofs of what the kernel's polynomials do without saying so: substitution, and normal forms.

Each of the kernel's atoms is a variable of the checker, and `lift` renames them.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import reduce
from itertools import combinations, product
from math import prod
from typing import NamedTuple, TypeAlias

from exact_relu.export.lean.frame import number
from exact_relu.export.lean.symbolic.derivations import (
    NOTHING,
    TRIVIAL,
    Fact,
    at_least_zero,
    expect,
    integer,
    law,
    rounded,
    squeezed,
    total,
)
from exact_relu.export.lean.symbolic.terms import Operation, Unexportable, operation, operator
from exact_relu.kernel.numbers import ONE, Rational
from exact_relu.kernel.polynomial import Atom, Polynomial, constant, frac, relu, variable
from exact_relu.kernel.powers import Parameter, Power, is_parametric, raised

Assumed: TypeAlias = frozenset[Fact]


class Value(NamedTuple):
    """A polynomial of the checker's, one of the kernel's, and the fact raw - lift(normal) = 0."""

    raw: Polynomial
    normal: Polynomial
    equal: Fact = TRIVIAL

    def then(self, other: "Value") -> "Value":
        """For another value whose `raw` is this one's normal form."""
        return Value(self.raw, other.normal, self.equal + other.equal)

    def of(self, raw: Polynomial, equal: Fact) -> "Value":
        """The value of `raw`, given the fact raw - self.raw = 0."""
        expect(equal.relation == "eq" and equal.gap == raw - self.raw)
        return Value(raw, self.normal, equal + self.equal)

    def scaled(self, factor: Rational) -> "Value":
        return Value(self.raw * factor, self.normal * factor, self.equal * factor)


def added(values: Iterable[Value]) -> Value:
    listed = list(values)
    raw = Polynomial.total(value.raw for value in listed)
    normal = Polynomial.total(value.normal for value in listed)
    return Value(raw, normal, total(value.equal for value in listed))


def _base(base: Rational) -> str:
    return f"{number(base.numerator)} {number(base.denominator)}"


def _keyed(p: Polynomial) -> tuple[Polynomial, Rational]:
    """What p shares with its positive multiples plus constants, and its scale."""
    scale = ONE if p.is_constant else abs(p.leading)
    return (p - p.constant_term) / scale, scale


class Algebra:
    """The variables of one proof, and the inequalities that have been proved of them."""

    def __init__(self, parameter: Callable[[Parameter], Polynomial]) -> None:
        self._parameter = parameter
        self.variables: dict[Atom, Polynomial] = {}
        self.definitions: dict[Atom, Fact] = {}
        self.wholes: dict[Atom, Fact] = {}
        """That each parameter's variable is whole."""
        self._terms: dict[tuple[Operation, Polynomial], Fact] = {}
        self._laws: dict[Fact, list[Fact]] = {}
        self._powers: dict[tuple[Rational, Polynomial], Value] = {}
        self._known: dict[Polynomial, list[tuple[Rational, Fact]]] = {}

    def lift(self, p: Polynomial) -> Polynomial:
        parts = (prod(map(self._variable, m), start=constant(c)) for m, c in p.terms.items())
        return Polynomial.total(parts)

    def _variable(self, atom: Atom) -> Polynomial:
        if atom not in self.variables:
            own = self._parameter(atom) if isinstance(atom, Parameter) else self.meaning(atom).value
            self.variables[atom] = own
        return self.variables[atom]

    def meaning(self, atom: Atom) -> Fact:
        return self.term(operation(atom), self.lift(atom.argument))

    def term(self, op: Operation, raw: Polynomial) -> Fact:
        """The fact that a variable is this function of `raw`."""
        if (op, raw) not in self._terms:
            name = variable("z", len(self.definitions))
            fact = Fact("is", raw, "define", arguments=[raw], operation=op, value=name)
            self._terms[op, raw] = self.definitions[name.atoms[0]] = fact
        return self._terms[op, raw]

    def name(self, atom: Atom, p: Polynomial) -> Fact:
        """Let a new variable of the kernel's stand for p. The fact is p - atom = 0."""
        self.variables[atom] = name = variable("z", len(self.definitions))
        fact = Fact("eq", self.lift(p) - name, "define", arguments=[self.lift(p)])
        self.definitions[name.atoms[0]] = fact
        return fact

    def learn(self, p: Polynomial, fact: Fact) -> Fact:
        """Remember that p >= 0."""
        key, scale = _keyed(p)
        fact = fact.fitted("le", self.lift(p))
        self._known.setdefault(key, []).append((p.constant_term / scale, fact * (1 / scale)))
        return fact

    def learn_zero(self, p: Polynomial, fact: Fact) -> None:
        self.learn(p, fact)
        self.learn(-p, -fact)

    def recall(self, p: Polynomial, assumed: Assumed = frozenset()) -> Fact | None:
        """A proof of p >= 0, if one is remembered that needs no other assumptions."""
        if p.is_constant and p.constant_term >= 0:
            return at_least_zero(p.constant_term)
        key, scale = _keyed(p)
        for offset, fact in self._known.get(key, ()):
            if fact.needs <= assumed and (slack := p.constant_term - offset * scale) >= 0:
                return fact * scale + at_least_zero(slack)
        for offset, fact in self._known.get(NOTHING, ()):
            if fact.needs <= assumed and offset < 0:
                false, raw = fact + at_least_zero(-offset), self.lift(p)
                return law("absurd", [raw], [false], "eq", raw)
        return None

    def known(self, p: Polynomial, assumed: Assumed = frozenset()) -> Fact:
        expect(fact := self.recall(p, assumed))
        return fact or TRIVIAL

    def zero(self, p: Polynomial, assumed: Assumed = frozenset()) -> Fact:
        return squeezed(self.known(p, assumed), self.known(-p, assumed), self.lift(p))

    def exact(self, p: Polynomial) -> Value:
        return Value(self.lift(p), p)

    def evaluate(self, p: Polynomial, image: Callable[[Atom], Value]) -> Value:
        """p, with its atoms replaced by their images."""
        one = self.exact(constant(ONE))
        return added(
            (reduce(self.product, map(image, m)) if m else one).scaled(value)
            for m, value in p.terms.items()
        )

    def substitute(
        self, p: Polynomial, values: Mapping[Atom, Value], names: list[Fact] | None = None
    ) -> Value:
        """p, with values at every level. The facts that name its terms are added to `names`."""
        images = dict(values)

        def image(atom: Atom) -> Value:
            if atom.is_variable:
                return images.get(atom) or self.exact(atom.polynomial)
            if atom not in images:
                inner = self.evaluate(atom.argument, image)
                meaning = self.term(operation(atom), inner.raw)
                images[atom] = self.applied(meaning, inner)
                if names is not None and meaning not in names:
                    names.append(meaning)
            return images[atom]

        return self.evaluate(p, image)

    def product(self, a: Value, b: Value) -> Value:
        equal = [a.equal * b.raw, b.equal * self.lift(a.normal)]
        for (m, c), (n, d) in product(a.normal.terms.items(), b.normal.terms.items()):
            equal += [fact * (c * d) for fact in self._merges([*m, *n])]
        return Value(a.raw * b.raw, a.normal * b.normal, total(equal))

    def _merges(self, factors: list[Atom]) -> Iterable[Fact]:
        """The steps that make each c^p * d^p into (cd)^p."""
        for f, g in combinations([f for f in factors if isinstance(f, Power)], 2):
            if f.argument == g.argument:
                a, b, base = self.meaning(f), self.meaning(g), f.base * g.base
                c = self.term(base, a.gap)
                arguments = [*map(_base, (f.base, g.base, base)), a.value, b.value, c.value, a.gap]
                gap = c.value - a.value * b.value
                equal = law("powerProduct", arguments, [a, b, c, TRIVIAL], "eq", gap)
                if base == 1:
                    equal -= law("powerOfOne", [c.value, c.gap], [c], "eq", c.value - 1)
                factors.remove(f)
                factors.remove(g)
                yield -equal * prod(map(self._variable, factors), start=constant(ONE))
                factors += raised(base, f.argument).atoms

    def applied(self, meaning: Fact, inner: Value) -> Value:
        """The normal form of a term, given the value of its argument."""
        op, a, p = meaning.operation, meaning.value, inner.normal
        expect(meaning.gap == inner.raw)
        if op == "relu":
            return self._relu(meaning, inner)
        if op == "frac":
            return self.fraction(meaning, inner, TRIVIAL, p)
        own = self.power(Rational(op), p)
        return own.of(a, self._congruent(meaning, self.term(op, self.lift(p)), inner.equal))

    def _congruent(self, one: Fact, other: Fact, equal: Fact) -> Fact:
        if one is other:
            return TRIVIAL
        arguments = [operator(one.operation), one.value, one.gap, other.value, other.gap]
        premises = [one, other, equal.fitted("eq", one.gap - other.gap)]
        return law("congruent", arguments, premises, "eq", one.value - other.value)

    def decided(self, meaning: Fact, inner: Value, active: bool, sign: Fact) -> Value:
        """A relu's value, given that its argument's normal form is >= 0, or else is <= 0."""
        a, p = meaning.value, meaning.gap
        if active:
            premises = [meaning, (sign + inner.equal).fitted("le", p)]
            return inner.of(a, law("active", [a, p], premises, "eq", a - p))
        premises = [meaning, (sign - inner.equal).fitted("le", -p)]
        return Value(a, NOTHING, law("inactive", [a, p], premises, "eq", a))

    def _relu(self, meaning: Fact, inner: Value) -> Value:
        a, p = meaning.value, inner.normal
        if p.is_constant:
            sign = at_least_zero(abs(p.constant_term))
            return self.decided(meaning, inner, p.constant_term >= 0, sign)
        # A neuron serves as the variable of the term that it is.
        self._terms.setdefault(("relu", inner.raw), meaning)
        if (other := self.term("relu", self.lift(p / p.leading))) is meaning and p.leading == 1:
            return Value(a, relu(p), TRIVIAL)
        size = abs(p.leading)
        arguments = [a, inner.raw, other.value, other.gap, constant(size)]
        premises, gap = [meaning, other, inner.equal, at_least_zero(size)], a - other.value * size
        if p.leading > 0:
            return Value(a, relu(p), law("reluTimes", arguments, premises, "eq", gap))
        flipped = law("reluFlipped", arguments, premises, "eq", gap - inner.raw)
        return Value(a, relu(p), flipped + inner.equal)

    def laws(self, meaning: Fact) -> list[Fact]:
        """For a = relu(p): a >= 0 and a >= p. For a = frac(p): a >= 0, a < 1, p - a is whole."""
        if meaning not in self._laws:
            a, p = meaning.value, meaning.gap
            name, shown = "reluAbove", [("le", a), ("le", a - p)]
            if meaning.operation == "frac":
                name, shown = "fraction", [("le", a), ("lt", 1 - a), ("whole", p - a)]
            self._laws[meaning] = [law(name, [a, p], [meaning], *s, i) for i, s in enumerate(shown)]
        return self._laws[meaning]

    def fraction(self, meaning: Fact, inner: Value, dropped: Fact, rest: Polynomial) -> Value:
        """A frac's value is frac(rest), if its argument is that plus the whole `dropped`."""
        result = frac(rest)
        if result.is_constant:
            ends = at_least_zero(result.constant_term), at_least_zero(1 - result.constant_term)
        elif (other := self.meaning(result.atoms[0])).gap == self.lift(inner.normal):
            return Value(meaning.value, result, self._congruent(meaning, other, inner.equal))
        else:
            ends = self.laws(other)[0], self.laws(other)[1]
        return self.remainder(meaning, inner, dropped + self.whole(rest - result), result, *ends)

    def remainder(
        self, meaning: Fact, inner: Value, dropped: Fact, rest: Polynomial, lower: Fact, upper: Fact
    ) -> Value:
        """A frac's value is `rest`, given that 0 <= rest < 1."""
        own_lower, own_upper, own_whole = self.laws(meaning)
        gap = meaning.value - self.lift(rest)
        whole = (dropped + inner.equal - own_whole).fitted("whole", gap)
        ends = rounded(whole, own_lower + upper), rounded(-whole, own_upper + lower)
        return Value(meaning.value, rest, squeezed(*ends, gap))

    def whole(self, p: Polynomial) -> Fact:
        """That p is whole, as a sum of floors and of products of whole numbers."""
        parts = []
        while fractions := [m for m in p.monomials if len(m) == 1 and m[0].kind == "frac"]:
            [atom], times = fractions[-1], p.terms[fractions[-1]]
            parts.append(self.laws(self.meaning(atom))[2] * -times)
            p += (atom.argument - atom.polynomial) * times
        for monomial, value in p.terms.items():
            factors = list(map(self._whole_multiple, monomial))
            times = value / prod((multiple for multiple, _ in factors), start=ONE)
            parts.append(prod((fact for _, fact in factors), start=integer(times)))
        return total(parts)

    def _whole_multiple(self, atom: Atom) -> tuple[Rational, Fact]:
        if isinstance(atom, Parameter):
            own = self._variable(atom)
            multiples = (self.wholes[m[0]] * c if m else integer(c) for m, c in own.terms.items())
            return ONE, total(multiples)
        if isinstance(atom, Power) and is_parametric(atom):
            steps = atom.argument - atom.argument.atoms[0].argument
            own_power, meaning = (
                self.power(atom.base, steps),
                self.term(atom.base, self.lift(steps)),
            )
            expect(atom.base.denominator == 1)
            premises = [meaning, self.whole(steps), self.known(steps)]
            arguments = [number(atom.base), meaning.value, meaning.gap]
            whole = law("powerWhole", arguments, premises, "whole", meaning.value)
            return own_power.normal.leading, whole - own_power.equal
        rest = frac(atom.polynomial)
        if not self.recall(-rest):
            raise Unexportable("a power whose exponent is not given to be whole")
        lower, _, whole = self.laws(self.meaning(rest.atoms[0]))
        return ONE, whole + squeezed(lower, self.known(-rest), self.lift(rest))

    def power(self, base: Rational, p: Polynomial) -> Value:
        """The normal form of the variable that is base^p."""
        if (base, p) not in self._powers:
            self._powers[base, p] = self._power(base, p, self.term(base, self.lift(p)))
        return self._powers[base, p]

    def _power(self, base: Rational, p: Polynomial, meaning: Fact) -> Value:
        a, result = meaning.value, raised(base, p)
        if p.is_constant and p.constant_term >= 0:
            arguments = [_base(base), number(p.constant_term), a, meaning.gap]
            return Value(a, result, law("powerAt", arguments, [meaning, TRIVIAL], "eq", a - result))
        if len(p.terms) == 1 and p.leading == 1:
            return Value(a, result)
        if len(p.terms) == 1 and p.leading < 0:
            # Both a and the result are inverses of base^-p.
            inverse, normal = self.power(base, -p), self.exact(result)
            one = self.power(base, NOTHING).equal - self._power_sum(base, p, -p)
            return Value(a, result, one * normal.raw - self.product(normal, inverse).equal * a)
        first = Polynomial(
            {p.monomials[-1]: p.leading if len(p.terms) > 1 else ONE * (p.leading // 2)}
        )
        parts = self.product(self.power(base, first), self.power(base, p - first))
        return parts.of(a, self._power_sum(base, first, p - first))

    def _power_sum(self, base: Rational, p: Polynomial, q: Polynomial) -> Fact:
        a, b, c = meanings = [self.term(base, self.lift(r)) for r in (p, q, p + q)]
        arguments = [_base(base), a.value, a.gap, b.value, b.gap, c.value, c.gap]
        premises = [*meanings, at_least_zero(base), self.whole(p), self.whole(q), TRIVIAL]
        return law("powerSum", arguments, premises, "eq", c.value - a.value * b.value)

    def power_positive(self, atom: Atom) -> Fact:
        a = self.meaning(atom)
        premises = [a, at_least_zero(atom.detail)]
        return law("powerPositive", [_base(atom.detail), a.value, a.gap], premises, "lt", a.value)

    def power_grows(self, base: Rational, p: Polynomial, sign: Fact) -> None:
        """Learn that (base - 1) * (base^p - 1) >= 0, given that p >= 0."""
        own, a = self.power(base, p), self.term(base, self.lift(p))
        premises = [a, at_least_zero(base), self.whole(p), sign]
        gap = (a.value - 1) * (base - 1)
        grows = law("powerGrows", [_base(base), a.value, a.gap], premises, "le", gap)
        self.learn((own.normal - 1) * (base - 1), grows - own.equal * (base - 1))
