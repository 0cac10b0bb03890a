"""What is asked of an approximation, and what every method answers."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from exact_relu.kernel.formulas.balls import Unenclosed
from exact_relu.kernel.formulas.intervals import enclose_at
from exact_relu.kernel.numbers import ONE, ZERO, Point, Rational, floor
from exact_relu.kernel.weights.number_formats import NumberFormat
from exact_relu.network.core import Network
from exact_relu.prove.quantize import rounded_to
from exact_relu.result import Result
from exact_relu.search.error.aims import Aim
from exact_relu.search.error.demand import Demand
from exact_relu.search.error.error_results import question_about
from exact_relu.search.error.sup_error import prove_sup_error

MAX_NONZEROS = 3 * 10**6
USUAL_ROOM = Rational(1, 1024)


def on_grid(value: Rational, step: Rational) -> Rational:
    """The nearest multiple of a power of two that is at most `step`."""
    grid = Rational(2) ** (step.numerator.bit_length() - step.denominator.bit_length() - 1)
    return floor(value / grid + ONE / 2) * grid


class TooLarge(Exception):
    """A method cannot do the job within its limits. The message says why."""


@dataclass(frozen=True)
class Job(Aim):
    """The formula is taken to have `smoothness` derivatives in L_q. A q of None is infinity."""

    room: Rational = USUAL_ROOM
    smoothness: Rational | None = None
    q: Rational | None = None
    n: int | None = None
    misses: tuple[Point | None, ...] = ()
    """For each earlier attempt whose samples misled it, where."""
    rival: int = MAX_NONZEROS
    """A method may give up as soon as it needs more non-zero weights than this."""
    numbers: NumberFormat | None = None
    """The float type that the network is to run in."""
    hats: bool = False
    """Whether a spline is a sum of hats, and not of ramps."""

    @cached_property
    def magnitude(self) -> Rational:
        """The greatest that the formula is seen to be, on the diagonal of the box."""
        sizes = [ZERO]
        for k in range(12):
            with suppress(Unenclosed):
                point = tuple(lo + (hi - lo) * k / 11 for lo, hi in self.box)
                sizes.append(min(map(abs, enclose_at(self.formula, point))))
        return max(sizes)

    @property
    def resolution(self) -> Rational:
        """About the most that rounding an output to the float type can move it."""
        return self.numbers.step_at(self.magnitude) / 2 if self.numbers else ZERO

    def held(self, network: Network) -> Network:
        """The network with its weights rounded to the float type, if there is one."""
        return rounded_to(network, self.numbers) if self.numbers else network

    def proof_of(self, network: Network, bound: Rational) -> Result:
        """Prove or refute a sup error, for a network whose pieces can be listed."""
        question = question_about(network, self.formula, self.domain)
        return prove_sup_error(network, [question], Demand(bound, spare=self.level - bound), True)

    @property
    def width_limit(self) -> int:
        """The width in Siegel (2023), Theorem 1."""
        return 25 * len(self.box) + 31

    def require_size(self, nonzeros: float) -> None:
        if nonzeros > self.rival:
            raise TooLarge(f"it needs over {self.rival:,} non-zero weights")


class Plan(Protocol):
    @property
    def nonzeros(self) -> int:
        """The predicted size of the network."""

    def certify(self) -> Result:
        """Build the network and prove its error, or raise `Missed`."""
