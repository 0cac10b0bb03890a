"""Rule `counting`: an output's rank among the inputs, as linear conditions.

Theorem. Of n numbers listed from the largest, y is that at place r exactly if no r of them are all
above y, and no n - r + 1 of them are all below it.
"""

from itertools import combinations
from math import comb

from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.errors import require
from exact_relu.kernel.judgement import Judgement, Premises, Step
from exact_relu.kernel.limits import MAX_TERMS
from exact_relu.kernel.linear.failures import Inequality, Never
from exact_relu.kernel.numbers import Index
from exact_relu.kernel.polynomial import variable, variables
from exact_relu.kernel.symbolic.order_statistic import Ranked


def counted(goal: Judgement) -> Judgement:
    inputs, shows = variables("x", goal.block.inputs), list[Never]()
    for ranked in goal.conditions(Ranked):
        checkpoint()
        require(1 <= ranked.rank <= len(inputs), f"there is no rank {ranked.rank}")
        for sign, size in (1, ranked.rank), (-1, len(inputs) - ranked.rank + 1):
            few = len(shows) + comb(len(inputs), size) <= MAX_TERMS
            require(few, f"the ranks need over {MAX_TERMS:,} sets of inputs, the limit")
            y = variable("y", ranked.output)
            beyond = [Inequality((x - y) * sign, strict=True) for x in inputs]
            shows += map(Never, combinations(beyond, size))
    return Judgement(goal.block, goal.domain, tuple(shows))


class Counting(Step, tag="counting"):
    premise: Index

    def prove(self, goal: Judgement, premise: Premises) -> None:
        premise(self.premise, counted(goal))
