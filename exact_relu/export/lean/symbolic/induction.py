"""The rules `invariant` and `induction`, as one rule about the first k steps of a loop.

It holds for k = 0, passes from k to k + 1 by the step's premise, and at the count gives the goal.
That rule has c^k for each factor c. Where one is not positive, the repeat is halved instead.
"""

from collections.abc import Sequence
from typing import Any

from exact_relu.export.lean.symbolic.derivations import Lines
from exact_relu.export.lean.symbolic.run import Derivation
from exact_relu.export.lean.symbolic.scope import Rule, Scope
from exact_relu.export.lean.symbolic.terms import comparisons
from exact_relu.kernel.blocks import Block
from exact_relu.kernel.judgement import Between, Judgement, is_zero
from exact_relu.kernel.numbers import ZERO, power
from exact_relu.kernel.polynomial import Polynomial, as_polynomial, variables
from exact_relu.kernel.powers import Parameter, raised
from exact_relu.kernel.symbolic.conditions import given_in, naming
from exact_relu.kernel.symbolic.invariant import Invariant, Scaled, after_steps


class Loop:
    """`count` is the number of steps as Lean has it, and `once` the premise's judgement."""

    def __init__(self, step: Any, goal: Judgement, outer: Scope, count: Polynomial) -> None:
        loop: Any = goal.block
        self._outer, self._scaled, self._size = outer, step.scaled, loop.inputs
        self._times = as_polynomial(loop.times)
        counters = getattr(step, "counters", None)
        unnamed = Parameter("parameter", 0, f"k {len(outer.parameters)}")
        self.k: Any = counters.before.atoms[0] if counters else unnamed
        self.inner = counting = outer.counting(self.k)
        self.images: dict[Block, Block] = {}
        if isinstance(step, Invariant):
            holds = given_in(goal)
            self.once = after_steps(loop.body, holds, step.scaled, 1)
        else:
            holds, within = step.holds, step.within(loop)
            self.once, self.images = step.one_step(loop, within), within.images
        given = [*outer.given, *(c.substitute(self._at("x", 0)) for c in holds)]
        if counters:
            left = count - self.k.polynomial
            self.inner = counting.resting(counters.after.atoms[0], left - 1, within.values)
            given.append(Between(left, ZERO))
        self.premise_scope = self.inner if counters else outer
        shows = [c.substitute(self._at("y", self.k.polynomial)) for c in holds]
        shows += [is_zero(self._change(scaled, "y", self.k.polynomial)) for scaled in step.scaled]
        self.rule = Rule(counting, self._size, comparisons(given), comparisons(shows))

    def _at(self, state: str, steps: object) -> dict:
        return {self.k: as_polynomial(steps), **naming("x", variables(state, self._size))}

    def _change(self, scaled: Scaled, state: str, steps: Polynomial) -> Polynomial:
        """A quantity after so many steps, less what it should have become."""
        start = scaled.quantity.substitute(self._at("x", 0)) * raised(scaled.factor, steps)
        return scaled.quantity.substitute(self._at(state, steps)) - start

    def start(self) -> Lines:
        proof = Derivation(self._outer, self.rule, {self.k: as_polynomial(0)})
        return proof.lines(proof.inputs, proof.inputs)

    def following(self, premise: Rule) -> Lines:
        k = self.k.polynomial
        proof = Derivation(self.inner, self.rule, {self.k: k + 1})
        middle = proof.call(self.rule, proof.inputs, variables("u", self._size))
        after = proof.call(premise, middle, variables("v", self._size))
        for scaled in self._scaled:
            before, now = (
                self._change(scaled, *state).substitute(self.inner.values)
                for state in (("u", k), ("v", k + 1))
            )
            step = proof.algebra.zero(now - before * scaled.factor)
            proof.algebra.learn_zero(now, proof.algebra.zero(before) * scaled.factor + step)
        return proof.lines(proof.inputs, after)

    def end(self, goal: Rule) -> Lines:
        proof = Derivation(self._outer, goal)
        after = proof.call(
            self.rule, proof.inputs, variables("v", self._size), {self.k: self._times}
        )
        return proof.lines(proof.inputs, after)


def in_halves(goal: Rule, step: Invariant, halves: Sequence[Rule], counts: Sequence[int]) -> Lines:
    """What a repeat does, from what its two halves do."""
    proof = Derivation(goal.scope, goal)
    x, u, v = (variables(state, goal.inputs) for state in "xuv")
    after = proof.call(halves[1], proof.call(halves[0], proof.inputs, u), v)
    for scaled in step.scaled:
        q = [scaled.quantity.substitute(naming("x", state)) for state in (x, u, v)]
        a, b = (power(scaled.factor, steps) for steps in counts)
        equal = proof.algebra.zero(q[1] - q[0] * a) * b + proof.algebra.zero(q[2] - q[1] * b)
        proof.algebra.learn_zero(q[2] - q[0] * a * b, equal)
    return proof.lines(proof.inputs, after)
