"""What is asked of an approximation, and what every method answers."""

from dataclasses import dataclass
from typing import Protocol

from exact_relu.kernel.numbers import Point, Rational
from exact_relu.result import Result
from exact_relu.search.error.aims import Aim

MAX_NONZEROS = 3 * 10**6


class TooLarge(Exception):
    """A method cannot do the job within its limits. The message says why."""


@dataclass(frozen=True)
class Job(Aim):
    """The formula is taken to have `smoothness` derivatives in L_q. A q of None is infinity."""

    smoothness: Rational | None = None
    q: Rational | None = None
    n: int | None = None
    misses: tuple[Point | None, ...] = ()
    """For each earlier attempt whose samples misled it, where."""
    rival: int = MAX_NONZEROS
    """A method may give up as soon as it needs more non-zero weights than this."""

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
