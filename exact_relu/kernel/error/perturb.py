"""Rule `perturb`: what holds for the ideal with room to spare holds for its runs.

Theorem. If no run overflows or has an output further than D from the ideal's, and each output of
the ideal is D inside its bounds, then that of every run is inside them.
"""

from exact_relu.kernel.error.conditions import Near
from exact_relu.kernel.errors import InvalidCertificate
from exact_relu.kernel.inexact.drift import Drift
from exact_relu.kernel.judgement import Between, Condition, Judgement, Premises, Step
from exact_relu.kernel.numbers import Index, Rational
from exact_relu.kernel.polynomial import Atom


def with_room(condition: Condition, room: Rational) -> Condition:
    match condition:
        case Near(output, target, bound):
            return Near(output, target, bound - room)
        case Between(value, lo, hi) if lo is not None and hi is not None:
            match list(value.terms.items()):
                case [((Atom(kind="y"),), 1)]:
                    return Between(value, lo + room, hi - room)
    raise InvalidCertificate(f"the rule cannot show that {condition}")


class Perturb(Step, tag="perturb"):
    bound: Rational
    drift: Drift
    premise: Index

    def prove(self, goal: Judgement, premise: Premises) -> None:
        self.drift.require_within(goal.block, goal.domain, self.bound)
        shows = tuple(with_room(condition, self.bound) for condition in goal.shows)
        premise(self.premise, Judgement(goal.block.ideal, goal.domain, shows))
