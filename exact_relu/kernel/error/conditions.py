"""The condition that an output is close to a formula."""

from dataclasses import dataclass

from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.numbers import Rational, readable


@dataclass(frozen=True)
class Near:
    """The target is defined at the input x, and |y_output - target(x)| <= bound."""

    output: int
    target: Formula
    bound: Rational

    def __str__(self) -> str:
        return f"y{self.output} is within {readable(self.bound)} of {self.target}"
