"""The greatest difference between two networks on a box."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box
from exact_relu.kernel.judgement import Constraints, Proof, Step
from exact_relu.kernel.linear.difference import difference
from exact_relu.kernel.numbers import ZERO, Point, Rational
from exact_relu.search.linear.folding import fold_step
from exact_relu.search.linear.question import Best, Climb
from exact_relu.search.linear.split import climb
from exact_relu.search.linear.walking import Walking

T = TypeVar("T")


@dataclass(frozen=True)
class Largest:
    """The difference is `lower` at `point`, and `proof` is offered for `upper`.

    There is no proof if `lower` is above the bound that was asked for, or if the time ran out.
    In the second case `upper` is the best bound that the kernel accepted, if any.
    """

    lower: Rational
    point: Point
    upper: Rational | None
    proof: Proof | None


def largest_difference(
    first: Block,
    second: Block,
    box: Box,
    conclude: Callable[[Largest], T],
    *,
    bound: Rational | None = None,
    rtol: Rational = ZERO,
    where: Constraints = (),
) -> T:
    """What `conclude` makes of the search. It may be called again if the kernel objects to it."""
    block = difference(first, second)
    question = Climb.of(block, where, groups=[0] * 2 * block.outputs, bound=bound, rtol=rtol)

    def outcome(upper: Rational | None, proof: Proof | None = None) -> T:
        best = question.records.get(0, Best(ZERO, tuple(lo for lo, _ in box)))
        return conclude(Largest(best.value, best.point, upper, proof))

    def found(step: Step | None) -> T:
        return outcome(None) if step is None else outcome(question.level(0), Proof([step]))

    if folded := fold_step(question, box):
        return found(None if question.counterexample else folded)
    return climb(question, box, found, lambda ceilings: outcome(ceilings.get(0)), Walking)
