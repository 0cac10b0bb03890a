"""What a builder wants proved of its network, and how it learns that the network falls short."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from math import prod

from exact_relu.kernel.box import Box
from exact_relu.kernel.formulas.balls import ball, below, precision
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.judgement import Proof
from exact_relu.kernel.numbers import ONE, ZERO, Point, Rational, round_down
from exact_relu.network.core import Network
from exact_relu.network.domain import Domain
from exact_relu.result import Result
from exact_relu.search.error.error_results import error_result
from exact_relu.search.error.lp_error import lp_result


class Missed(Exception):
    """The bound could not be proved. `point` is where the error seemed greatest, if known."""

    def __init__(self, point: Point | None = None) -> None:
        super().__init__("the error could not be brought under the bound")
        self.point = point


@dataclass(frozen=True)
class Aim:
    """A distance from the formula of at most `eps`, if given, in L_p or else in the sup norm."""

    formula: Formula
    domain: Domain
    eps: Rational | None
    p: Rational | None = None
    room: Rational = ZERO
    """The share of eps that is left for the rounding in a run."""

    @property
    def box(self) -> Box:
        return self.domain.box

    @cached_property
    def level(self) -> Rational:
        """A sup error that keeps the error in the aim's norm within eps."""
        volume = prod((hi - lo for lo, hi in self.box if lo < hi), start=ONE)
        if not self.eps or self.p is None:
            return self.eps or ZERO
        with precision(64):
            return round_down(
                below(ball(self.eps) / ball(volume) ** ball(1 / self.p)) * 255 / 256, 16
            )

    @property
    def tolerance(self) -> Rational:
        """The sup error that the exact network may have."""
        return self.level * (1 - self.room)

    def conclude(
        self, network: Network, proof: Proof, level: Rational, points: Iterable[Point] = ()
    ) -> Result:
        """Verify a proof that the error is nowhere above `level`, as a claim in the aim's norm."""
        if self.p is None:
            diagonal = (
                tuple(lo + (hi - lo) * k / 23 for lo, hi in self.box) for k in (0, 5, 12, 23)
            )
            tried = [*points, *diagonal]
            return error_result(network, self.formula, self.domain, level, proof, tried, self.eps)
        about = network, self.formula, self.domain, self.p
        return lp_result(*about, proof, level=level, bound=self.eps)
