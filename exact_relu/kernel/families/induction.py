"""Rule `induction`: an invariant of a loop, for every count.

Theorem. Suppose that whenever k + 1 + r is the count, step k takes a state that satisfies S(k) to
one that satisfies S(k + 1), and multiplies a quantity q by c. Then the loop takes a state that
satisfies S(0) to one that satisfies S(count), and multiplies q by c^count.
"""

from collections.abc import Mapping

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.document import Record
from exact_relu.kernel.errors import InvalidCertificate, require
from exact_relu.kernel.families.blocks import Loop, Substitution
from exact_relu.kernel.families.family import Family, as_parameter
from exact_relu.kernel.judgement import Between, Judgement, Premises, Step, is_zero
from exact_relu.kernel.numbers import Index
from exact_relu.kernel.polynomial import Polynomial, as_polynomial, variables
from exact_relu.kernel.powers import parameters_in, raised
from exact_relu.kernel.symbolic.conditions import given_in, naming, require_scope
from exact_relu.kernel.symbolic.invariant import Scaled


class Counters(Record):
    """Parameters for the numbers of steps before one step, and after it."""

    before: Polynomial
    after: Polynomial


class Induction(Step, tag="induction"):
    holds: tuple[Between, ...]
    scaled: tuple[Scaled, ...]
    premise: Index
    counters: Counters | None = None
    """They are needed if the body or the invariant depends on the step."""

    def across(self, block: Block, start: object, steps: object, values: Mapping) -> Judgement:
        """What the invariant says of a block that takes so many steps, from step `start`."""
        before, after = dict(values), {**values, **naming("x", variables("y", block.outputs))}
        if self.counters is not None:
            k = as_parameter(self.counters.before)
            before[k], after[k] = as_polynomial(start), as_polynomial(start) + steps
        multiplied = [
            s.quantity.substitute(after)
            - s.quantity.substitute(before) * raised(s.factor, as_polynomial(steps))
            for s in self.scaled
        ]
        kept = [condition.substitute(after) for condition in self.holds]
        given = tuple(condition.substitute(before) for condition in self.holds)
        return Judgement.of(block, given, (*kept, *map(is_zero, multiplied)))

    def within(self, loop: Loop) -> Substitution:
        """With counters k and r, the count's parameter is written so that it is k + 1 + r."""
        if self.counters is None:
            require(loop.index is None, "a loop with an index needs counters")
            return Substitution({})
        k, r = as_parameter(self.counters.before), as_parameter(self.counters.after)
        require(loop.index in (None, k), "the first counter is not the loop's index")
        require(k.least == r.least == 0, "a counter does not start at 0")
        stated = parameters_in(*(c.value for c in self.holds), *(s.quantity for s in self.scaled))
        taken = Family(loop).parameters
        require(k not in taken and r not in {k, *taken, *stated}, "a counter is already in use")
        shift = loop.times.constant_term
        times = k.polynomial + 1 + r.polynomial
        return Substitution({as_parameter(loop.times - shift): times - shift})

    def one_step(self, loop: Loop, within: Substitution) -> Judgement:
        start = 0 if self.counters is None else self.counters.before
        return self.across(within(loop.body), start, 1, within.values)

    def prove(self, goal: Judgement, premise: Premises) -> None:
        if not isinstance(loop := goal.block, Loop):
            raise InvalidCertificate("the block is not a loop")
        require_scope(loop, [*self.holds, *(Between(s.quantity) for s in self.scaled)], ())
        whole = self.across(loop, 0, loop.times, {})
        for condition in given_in(whole):
            require(condition in given_in(goal), f"{condition} is not given at the start")
        for wanted in goal.shows:
            require(wanted in whole.shows, f"the invariant does not give {wanted}")
        premise(self.premise, self.one_step(loop, self.within(loop)))
