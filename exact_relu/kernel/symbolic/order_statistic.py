"""Outputs that are order statistics of the inputs, by comparators and the 0-1 principle."""

from exact_relu.kernel.errors import require
from exact_relu.kernel.judgement import Condition, Judgement, Premises, Step
from exact_relu.kernel.symbolic.comparators import ranks


class Ranked(Condition):
    """The output is the input at place `rank`, from 1, when they are listed from the largest."""

    output: int
    rank: int

    def __str__(self) -> str:
        return f"y{self.output} is the input of rank {self.rank}"


class OrderStatistic(Step, tag="order_statistic"):
    def prove(self, goal: Judgement, premise: Premises) -> None:
        shows = goal.conditions(Ranked)
        found = ranks(goal.block)
        for condition in shows:
            require(0 <= condition.output < len(found), f"there is no output {condition.output}")
            rank = found[condition.output]
            require(rank is not None and rank == condition.rank, f"cannot show that {condition}")
