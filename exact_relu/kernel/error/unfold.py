"""Rule `unfold`: a piecewise-polynomial target is written out.

Theorem. If f is the polynomial p, with relu terms allowed, and -E <= y - p(x) <= E, then y is
within E of f(x).
"""

from exact_relu.kernel.error.conditions import Near
from exact_relu.kernel.errors import InvalidCertificate, require
from exact_relu.kernel.judgement import Between, Judgement, Premises, Step
from exact_relu.kernel.numbers import Index
from exact_relu.kernel.polynomial import variable


class Unfold(Step, tag="unfold"):
    premise: Index

    def prove(self, goal: Judgement, premise: Premises) -> None:
        shows = []
        for near in goal.conditions(Near):
            if near.target.polynomial is None:
                raise InvalidCertificate("the target is not a piecewise polynomial")
            require(0 <= near.output < goal.block.outputs, "an output does not exist")
            inputs = near.target.variables
            require(all(i < goal.block.inputs for i in inputs), "the target has too many variables")
            error = variable("y", near.output) - near.target.polynomial
            shows.append(Between(error, -near.bound, near.bound))
        premise(self.premise, Judgement(goal.block, goal.domain, tuple(shows)))
