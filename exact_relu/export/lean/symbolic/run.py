"""The proof of one judgement: the kernel's `Execution`, with a proof of each wire's polynomial."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import cast

from exact_relu.export.lean.symbolic.algebra import Algebra, Value
from exact_relu.export.lean.symbolic.derivations import (
    NOTHING,
    Fact,
    Lines,
    at_least_zero,
    expect,
    total,
)
from exact_relu.export.lean.symbolic.facts import ProvedFacts, gaps
from exact_relu.export.lean.symbolic.scope import Rule, Scope
from exact_relu.export.lean.symbolic.terms import Comparison
from exact_relu.kernel.affine import Affine
from exact_relu.kernel.blocks import Block
from exact_relu.kernel.judgement import Between, Judgement
from exact_relu.kernel.numbers import Point
from exact_relu.kernel.polynomial import (
    Atom,
    Polynomial,
    as_polynomial,
    constant,
    variable,
    variables,
)
from exact_relu.kernel.powers import Parameter
from exact_relu.kernel.symbolic.execution import Execution, Symbolic, slope
from exact_relu.kernel.symbolic.facts import Answers
from exact_relu.kernel.symbolic.wires import Wires

PARAMETERS, GIVEN, DENIAL, FIRST_CALL = range(4)
"""The numbers of the rules that the checker lets a proof assume."""


def row_of(layer: Affine, row: int) -> Polynomial:
    terms = (variable("x", column) * weight for column, weight in layer.rows[row])
    return Polynomial.total([as_polynomial(layer.bias[row]), *terms])


class Derivation:
    """A proof of a rule, from the rules of the calls that a run makes.

    `counter` gives a value to a loop's index, in a rule that has one.
    """

    def __init__(self, scope: Scope, goal: Rule, counter: Mapping[Atom, Polynomial] = {}) -> None:
        self._scope, self._goal, self._counter = scope, goal, counter
        self._calls, self._next = count(FIRST_CALL), len(scope.parameters)
        self.algebra = algebra = Algebra(self._parameter)
        for i, p in enumerate(scope.parameters):
            own = variable("w", i)
            algebra.wholes[own.atoms[0]] = _assumed(PARAMETERS, 2 * i, "whole", own)
            algebra.learn(
                p.polynomial - p.least, _assumed(PARAMETERS, 2 * i + 1, "le", own - p.least)
            )
        self.inputs = self._wires(variables("x", goal.inputs))
        self._learn(GIVEN, goal.given, self._values(counter, self.inputs), [], [])

    def _parameter(self, atom: Parameter) -> Polynomial:
        if atom in self._scope.rests:
            return self.algebra.lift(self._scope.rests[atom])
        return variable("w", self._scope.position(atom))

    def _fresh(self) -> Polynomial:
        self._next += 1
        return variable("w", self._next - 1)

    def _wires(self, unknowns: Wires) -> list[Value]:
        self.algebra.variables |= {unknown.atoms[0]: self._fresh() for unknown in unknowns}
        return list(map(self.algebra.exact, unknowns))

    def _values(
        self, counter: Mapping[Atom, Polynomial], x: Sequence[Value], y: Sequence[Value] = ()
    ) -> dict[Atom, Value]:
        parameters = {**self._scope.values, **counter}
        values = {n: self.algebra.exact(p) for n, p in parameters.items()}
        values |= {Atom("x", i): value for i, value in enumerate(x)}
        return values | {Atom("y", i): value for i, value in enumerate(y)}

    def _learn(
        self, rule: int, shown: Sequence[Comparison], values: dict, premises: list, names: list
    ) -> None:
        for number, (relation, p, end, sign) in enumerate(shown):
            own = list(names)
            value = self.algebra.substitute(p, values, own)
            fact = _assumed(rule, number, relation, (value.raw - end) * sign, premises, own)
            learn = self.algebra.learn_zero if relation == "eq" else self.algebra.learn
            learn((value.normal - end) * sign, fact - value.equal * sign)

    def _premises(
        self, needed: Sequence[Comparison], values: dict, names: list[Fact]
    ) -> list[Fact]:
        premises = []
        for relation, p, end, sign in needed:
            value = self.algebra.substitute(p, values, names)
            known = self.algebra.zero if relation == "eq" else self.algebra.known
            premises.append(known((value.normal - end) * sign) + value.equal * sign)
        return premises

    def fixed(self, point: Point) -> list[Value]:
        """The inputs of a rule that is given these values of them."""
        return [
            Value(x.raw, constant(value), self.algebra.zero(x.normal - value))
            for x, value in zip(self.inputs, point, strict=True)
        ]

    def call(
        self, rule: Rule, x: Sequence[Value], y: Wires, counter: Mapping[Atom, Polynomial] = {}
    ) -> list[Value]:
        """Learn what a rule shows of its new outputs y. What it is given must be known."""
        outputs, names = self._wires(y), list[Fact]()
        values = self._values(counter, x, outputs)
        premises = self._premises(rule.given, values, names)
        self._learn(next(self._calls), rule.shows, values, premises, names)
        return outputs

    def layer(
        self, layer: Affine, x: Sequence[Value], hidden: bool
    ) -> Iterator[tuple[Fact, Value]]:
        """The fact that defines each output, and the value of its row."""
        rule, values = next(self._calls), self._values({}, x)
        for row in range(layer.outputs):
            own, names = self._fresh(), list[Fact]()
            value = self.algebra.substitute(row_of(layer, row), values, names)
            if hidden:
                fact = _assumed(rule, row, "is", value.raw, [], names)
                fact.operation, fact.value = "relu", own
                yield fact, value
            else:
                fact = _assumed(rule, row, "eq", value.raw - own, [], names)
                yield fact, value.of(own, -fact)

    def lines(self, x: Sequence[Value], y: Sequence[Value]) -> Lines:
        """The whole proof, once what the goal shows is known."""
        values, names = self._values(self._counter, x, y), list[Fact]()
        premises = self._premises(self._goal.shows, values, names)
        false = _assumed(DENIAL, 0, "lt", NOTHING, premises, names)
        return Lines(false, self.algebra.definitions, self._next)


def _assumed(
    rule: int,
    number: int,
    relation: str,
    gap: Polynomial,
    premises: Sequence[Fact] = (),
    names: Sequence[Fact] = (),
) -> Fact:
    return Fact(relation, gap, "assumed", premises, [str(rule)], names, number)


class _Wire(Polynomial):
    """A wire's polynomial, with the proof that it is the wire's value."""

    value: Value
    meaning: Fact
    """The fact that defines the layer's output, if a layer made it."""

    def __init__(self, value: Value, meaning: Fact | None = None) -> None:
        vars(self).update(terms=value.normal.terms, value=value, meaning=meaning)


class ProvedExecution(Execution):
    """`rules` are those of the step's lemmas, and `written` gives a block as Lean has it."""

    facts: ProvedFacts

    def __init__(
        self,
        goal: Judgement,
        step: Symbolic,
        derivation: Derivation,
        rules: Mapping[Block, Rule],
        written: Mapping[Block, Block],
    ) -> None:
        self._derivation, self._rules, self._written = derivation, rules, written
        self._answers = Answers(step.answers)
        super().__init__(goal, step.lemmas, self._answers)
        self.show(goal.conditions(Between))
        wires = _values(list(self.wires.values()))
        self.lines = derivation.lines(wires[: goal.block.inputs], wires[goal.block.inputs :])

    def summary(self, block: Block, wires: Wires) -> Wires | None:
        self._calling = block, _values(wires)
        if not block.parts:
            self._layers = list(self._written.get(block, block).layers)[::-1]
        return super().summary(block, wires)

    def _introduce(
        self, unknowns: Wires, conditions: Sequence[Between], *, exact_only: bool = False
    ) -> Wires:
        if exact_only:
            self.facts = ProvedFacts(self._answers, self._derivation.algebra)
            self._solved = self._derivation.inputs
        else:
            block, inputs = self._calling
            self._solved = self._derivation.call(self._rules[block], inputs, unknowns)
        self._pending = [gap for condition in conditions for gap in gaps(condition)]
        wires = super()._introduce(unknowns, conditions, exact_only=exact_only)
        expect(list(wires) == [value.normal for value in self._solved])
        return list(map(_Wire, self._solved))

    def _solution(self, p: Polynomial, value: Polynomial, unknown: Atom) -> dict[Atom, Polynomial]:
        algebra, solution = self._derivation.algebra, super()._solution(p, value, unknown)
        inverse = 1 / slope(p, unknown)
        equal = algebra.zero(p - value) if value.is_constant else algebra.name(value.atoms[0], p)
        divided = algebra.product(algebra.exact(p - value), algebra.exact(inverse))
        equal = equal * algebra.lift(inverse) - divided.equal
        own = Value(algebra.lift(unknown.polynomial), solution[unknown], equal)
        self._solved = [v.then(algebra.substitute(v.normal, {unknown: own})) for v in self._solved]
        for i, gap in enumerate(self._pending):
            image = algebra.substitute(gap, {unknown: own})
            algebra.learn(image.normal, algebra.known(gap) - image.equal)
            self._pending[i] = image.normal
        return solution

    def affine(self, layer: Affine, values: Wires) -> Wires:
        self._before = values
        rows = self._derivation.layer(self._layers.pop(), _values(values), bool(self._layers))
        return [_Wire(value, fact) for fact, value in rows]

    def rectify(self, wire: Polynomial) -> Polynomial:
        own = _wire(wire)
        return _Wire(self.facts.rectified(own.meaning, own.value), own.meaning)

    def activate(self, layer: Affine, values: Wires, after_relu: bool) -> Wires:
        algebra, outputs = (
            self._derivation.algebra,
            list(super().activate(layer, values, after_relu)),
        )
        for row, wire in enumerate(map(_wire, values)):
            if outputs[row] is wire:
                signs = (
                    algebra.laws(_wire(self._before[i]).meaning)[0] * w for i, w in layer.rows[row]
                )
                sign = total([at_least_zero(layer.bias[row]), *signs]) - wire.value.equal
                outputs[row] = _Wire(
                    algebra.decided(wire.meaning, wire.value, True, sign), wire.meaning
                )
        return outputs


def _wire(wire: Polynomial) -> _Wire:
    return cast(_Wire, wire)


def _values(wires: Wires) -> list[Value]:
    return [_wire(wire).value for wire in wires]
