"""Inequalities between formulas without variables, decided by their enclosures."""

from exact_relu.kernel.box import Interval
from exact_relu.kernel.claim import Claim, NoWitness
from exact_relu.kernel.errors import require
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.intervals import enclose_at

BITS = 256


def value_of(formula: Formula) -> Interval:
    return enclose_at(formula, (), BITS)


class Inequality(Claim, tag="inequality"):
    left: Formula
    right: Formula

    def verify(self, witness: NoWitness) -> None:
        require(value_of(self.left)[1] <= value_of(self.right)[0], "the left is not shown smaller")


class InequalityBroken(Claim, tag="inequality_broken"):
    """left <= right is false."""

    left: Formula
    right: Formula

    verdict = "refuted"

    def verify(self, witness: NoWitness) -> None:
        require(value_of(self.left)[0] > value_of(self.right)[1], "the left is not shown larger")
