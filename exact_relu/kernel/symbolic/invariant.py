"""Rule `invariant`: induction over a repeat, at a cost that does not depend on its length.

Theorem. If one step keeps the conditions `holds` true, and multiplies a quantity q by c whenever
they are, then n steps keep them true and multiply q by c^n.
"""

from exact_relu.kernel.blocks import Block, Repeat
from exact_relu.kernel.document import Record
from exact_relu.kernel.errors import InvalidCertificate, require
from exact_relu.kernel.judgement import Between, Judgement, Premises, Step, is_zero
from exact_relu.kernel.numbers import Index, Rational, power
from exact_relu.kernel.polynomial import Polynomial, variables
from exact_relu.kernel.symbolic.conditions import given_in, naming, require_scope


class Scaled(Record):
    """A quantity that each step multiplies by `factor`."""

    quantity: Polynomial
    factor: Rational


def after_steps(
    block: Block, holds: tuple[Between, ...], scaled: tuple[Scaled, ...], steps: int
) -> Judgement:
    """What the invariant says of a block that takes this many steps."""
    outputs = naming("x", variables("y", block.outputs))
    kept = [condition.substitute(outputs) for condition in holds]
    multiplied = [
        is_zero(s.quantity.substitute(outputs) - s.quantity * power(s.factor, steps))
        for s in scaled
    ]
    return Judgement.of(block, holds, (*kept, *multiplied))


class Invariant(Step, tag="invariant"):
    scaled: tuple[Scaled, ...]
    premise: Index

    def prove(self, goal: Judgement, premise: Premises) -> None:
        block, holds = goal.block, given_in(goal)
        if type(block) is not Repeat:
            raise InvalidCertificate("the block is not a repeat")
        require_scope(block, [*holds, *(Between(s.quantity) for s in self.scaled)], ())
        concluded = after_steps(block, holds, self.scaled, block.times).shows
        for condition in goal.shows:
            require(condition in concluded, f"the invariant does not give {condition}")
        premise(self.premise, after_steps(block.body, holds, self.scaled, 1))
