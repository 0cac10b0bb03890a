"""Lipschitz constants on a box.

A continuous function that is affine on finitely many cells of a convex set has as its Lipschitz
constant the greatest dual norm of its gradients on the cells with interior.
"""

from typing import Any, ClassVar, Literal

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box, contains, readable_box, require_box
from exact_relu.kernel.claim import Claim, NoWitness
from exact_relu.kernel.document import Record
from exact_relu.kernel.errors import require
from exact_relu.kernel.linear.gradients import Norm, root_between, squared_norm
from exact_relu.kernel.linear.steepness import Cases, Gradients
from exact_relu.kernel.numbers import (
    ZERO,
    Point,
    Rational,
    decimal_above,
    decimal_below,
    readable,
    readable_point,
)


def squared_slope(network: Block, box: Box, norm: Norm, first: Point, second: Point) -> Rational:
    """The square of the greatest change of an output over the distance. Zero for one point."""
    require(contains(box, first) and contains(box, second), "a point is outside the domain")
    distance = squared_norm([a - b for a, b in zip(first, second, strict=True)], norm)
    changes = [a - b for a, b in zip(network(first), network(second), strict=True)]
    return squared_norm(changes, "inf") / distance if distance else ZERO


def _subject(network: Block, box: Box, norm: Norm) -> str:
    whose = "the Lipschitz constant" + (" of the steepest output" if network.outputs > 1 else "")
    return f"{whose} on {readable_box(box)}, in the {norm}-norm,"


class LipschitzWitness(Record):
    """Two points that show `lower`. Without `cases`, the kernel walks the cells for `upper`."""

    points: tuple[Point, Point]
    cases: Cases | None = None


class Lipschitz(Claim, tag="lipschitz"):
    """lower <= L <= upper, for the least L with |f(x) - f(y)| <= L |x - y| for each output f."""

    Witness: ClassVar[type[Record]] = LipschitzWitness

    network: Block
    domain: Box
    norm: Norm
    lower: Rational
    upper: Rational

    def verify(self, witness: LipschitzWitness) -> None:
        require_box(self.domain, self.network.inputs)
        require(0 <= self.lower <= self.upper, "the bounds are not 0 <= lower <= upper")
        shown = squared_slope(self.network, self.domain, self.norm, *witness.points)
        require(self.lower**2 <= shown, "the slope between the two points is below `lower`")
        slopes, square = Gradients(self.network, self.domain, self.norm), self.upper**2
        if witness.cases is None:
            require(next(slopes.steeper(square), None) is None, "a cell is steeper than `upper`")
        else:
            slopes.check_cases(witness.cases, square)

    def statement(self) -> str:
        subject = _subject(self.network, self.domain, self.norm)
        if self.lower == self.upper:
            return f"{subject} is {readable(self.upper)}"
        return f"{subject} is between {decimal_below(self.lower)} and {decimal_above(self.upper)}"


class LipschitzExceeded(Claim, tag="lipschitz_exceeded"):
    """Between these two points, some output changes by more than `bound` times their distance."""

    verdict: ClassVar[Literal["proved", "refuted"]] = "refuted"

    network: Block
    domain: Box
    norm: Norm
    bound: Rational
    counterexample: Point
    second_point: Point

    def _square(self) -> Rational:
        points = self.counterexample, self.second_point
        return squared_slope(self.network, self.domain, self.norm, *points)

    def verify(self, witness: NoWitness) -> None:
        require_box(self.domain, self.network.inputs)
        require(self.bound >= 0, "the bound is negative")
        require(self._square() > self.bound**2, "the slope between the points is within the bound")

    def facts(self) -> dict[str, Any]:
        lower = max(root_between(self._square(), 64)[0], self.bound)
        return {"lower": lower, **super().facts(), "second_point": self.second_point}

    def statement(self) -> str:
        return (
            f"{_subject(self.network, self.domain, self.norm)} is above {readable(self.bound)}: "
            f"from {readable_point(self.counterexample)} to {readable_point(self.second_point)} "
            f"the slope is at least {decimal_below(self.facts()['lower'])}"
        )
