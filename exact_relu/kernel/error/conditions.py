"""The conditions that an output is close to a formula: everywhere, or on average."""

from math import prod

from exact_relu.kernel.box import Box
from exact_relu.kernel.errors import require
from exact_relu.kernel.formulas.balls import above, ball, precision
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.judgement import Condition
from exact_relu.kernel.numbers import ONE, ZERO, Rational, readable


class Near(Condition):
    """The target is defined at the input x, and |y_output - target(x)| <= bound."""

    output: int
    target: Formula
    bound: Rational

    def __str__(self) -> str:
        return f"y{self.output} is within {readable(self.bound)} of {self.target}"


class Integral(Condition):
    """The integral of |y0 - target(x)|^p over all the inputs in question is at most `bound`.

    The target is defined at each of them. This is not a statement about one input, so a rule that
    divides the inputs must divide the bound too.
    """

    target: Formula
    p: Rational
    bound: Rational

    def __str__(self) -> str:
        error = f"|y0 - ({self.target})|^{readable(self.p)}"
        return f"the integral of {error} is at most {readable(self.bound)}"


def integral_above(error: Rational, p: Rational, cell: Box) -> Rational:
    """At least the integral of error^p over the cell."""
    require(error >= 0 and p >= 1, "an error is negative, or an exponent is below 1")
    if not error:
        return ZERO
    with precision(64):
        return above(ball(error) ** ball(p) * ball(prod((hi - lo for lo, hi in cell), start=ONE)))
