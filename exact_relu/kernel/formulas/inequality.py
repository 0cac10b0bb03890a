"""Inequalities between formulas without variables, decided by their enclosures."""

from exact_relu.kernel.box import Interval
from exact_relu.kernel.claim import Claim, NoWitness
from exact_relu.kernel.errors import require
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.intervals import enclose_at
from exact_relu.kernel.numbers import decimal_above, decimal_below, readable

BITS = 256


def value_of(formula: Formula) -> Interval:
    return enclose_at(formula, (), BITS)


def _shown(formula: Formula) -> str:
    lo, hi = value_of(formula)
    if lo < hi:
        return f"{formula} (between {decimal_below(lo)} and {decimal_above(hi)})"
    return str(formula) if readable(lo) == str(formula) else f"{formula} = {readable(lo)}"


class Inequality(Claim, tag="inequality"):
    left: Formula
    right: Formula

    def verify(self, witness: NoWitness) -> None:
        require(value_of(self.left)[1] <= value_of(self.right)[0], "the left is not shown smaller")

    def statement(self) -> str:
        return f"{_shown(self.left)} is at most {_shown(self.right)}"


class InequalityBroken(Claim, tag="inequality_broken"):
    """left <= right is false."""

    left: Formula
    right: Formula

    verdict = "refuted"

    def verify(self, witness: NoWitness) -> None:
        require(value_of(self.left)[0] > value_of(self.right)[1], "the left is not shown larger")

    def statement(self) -> str:
        return f"{_shown(self.left)} is not at most {_shown(self.right)}"
