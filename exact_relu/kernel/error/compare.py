"""Rule `compare`: a polynomial stands between an output and its target.

Theorem. If the polynomial p is within D of f on the box, and y is within E - D of p(x), then y is
within E of f(x), by the triangle inequality.
"""

from exact_relu.kernel.document import Record
from exact_relu.kernel.error.conditions import Near
from exact_relu.kernel.error.covers import Cover, require_within
from exact_relu.kernel.errors import require
from exact_relu.kernel.judgement import Between, Judgement, Premises, Step
from exact_relu.kernel.numbers import Index, Rational
from exact_relu.kernel.polynomial import Polynomial, variable


class StandIn(Record):
    """The cover shows that the polynomial is within `distance` of a target."""

    polynomial: Polynomial
    distance: Rational
    cover: Cover


class Compare(Step, tag="compare"):
    stand_ins: tuple[StandIn, ...]
    premise: Index

    def prove(self, goal: Judgement, premise: Premises) -> None:
        conditions, box, shows = goal.conditions(Near), goal.domain.bounds(), []
        require(len(self.stand_ins) == len(conditions), "each target needs one polynomial")
        for near, own in zip(conditions, self.stand_ins, strict=True):
            require(0 <= near.output < goal.block.outputs, "an output does not exist")
            require_within(own.polynomial, near.target, box, own.distance, own.cover)
            room = near.bound - own.distance
            shows.append(Between(variable("y", near.output) - own.polynomial, -room, room))
        premise(self.premise, Judgement(goal.block, goal.domain, tuple(shows)))
