"""Bounds on products over the lags that count, for exponential and polynomial memory.

Let x_l = X w[l]/w[0] with X > 1. A lag counts when x_l > 1. Each method takes ln X and returns
(shift, lo, hi), meaning that the product's logarithm lies in e^shift [lo, hi].
docs/entropy.md derives them. They use only the operations of an `Arithmetic`, so that the same
formulas are enclosed by Arb and evaluated by mpmath.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

LogBounds: TypeAlias = tuple[Any, Any, Any]


class Arithmetic(NamedTuple):
    log: Callable[[Any], Any]
    exp: Callable[[Any], Any]
    level_sum: Callable[[Any, int, int], Any]
    """(s, a, c) -> the sum over j >= 1 of j^-s ln((a(j + 1) + c)/(aj + c))."""


def level_series(s: Any, a: Any, pairs: int, log: Callable, zeta: Callable) -> tuple[Any, Any]:
    """(v, e): the sum over j >= 1 of j^-s ln(1 + 1/(j + a)) lies in [v, v + e], for a in [0, 1].

    The logarithm is the integral of 1/(j + u) for u from a to a + 1. So its series in 1/j, cut
    after an even number of terms, falls short by at most the next. `zeta` is Hurwitz's.
    """
    start = 32
    head = sum(j**-s * log(1 + 1 / (j + a)) for j in range(1, start))
    tail = [((1 + a) ** m - a**m) / m * zeta(s + m, start) for m in range(1, 2 * pairs + 2)]
    return head + sum(tail[:-1:2]) - sum(tail[1::2]), tail[-1]


@dataclass(frozen=True)
class ExponentialMemory:
    """w[t] = w[0] e^(-b t)."""

    using: Arithmetic
    b: Any

    def _logs(self, log_x: Any) -> tuple[Any, Any, Any]:
        """u, where ceil(u) lags count, and bounds on the sum of their ln x_l."""
        u = log_x / self.b
        total = self.b * (u * u + u) / 2
        return u, total, total + self.b / 8

    def ceilings(self, log_x: Any, slope: int, offset: int) -> LogBounds:
        """The product of slope * ceil(x_l) + offset."""
        u, lo, hi = self._logs(log_x)
        rounding = (slope + offset) * (1 + 1 / self.b) / slope
        return 0, lo + u * self.using.log(slope), hi + (u + 1) * self.using.log(slope) + rounding

    def connections(self, log_x: Any) -> LogBounds:
        """The number of lags, squared, times the product of 6 x_l."""
        log = self.using.log
        u, lo, hi = self._logs(log_x)
        return 0, lo + u * log(6) + 2 * log((u + 1) / 2), hi + (u + 1) * log(6) + 2 * log(u + 1)


@dataclass(frozen=True)
class PolynomialMemory:
    """w[t] = w[0] (1 + t)^-p. About R = X^(1/p) lags count, and R is factored out."""

    using: Arithmetic
    p: Any

    def ceilings(self, log_x: Any, slope: int, offset: int) -> LogBounds:
        log, exp, level_sum = self.using
        log_r = log_x / self.p
        leading = log(slope + offset) + level_sum(1 / self.p, slope, offset)
        deficit = log_x + log(2 * slope + offset) + self.p + 1
        return log_r, leading - deficit * exp(-log_r), leading

    def connections(self, log_x: Any) -> LogBounds:
        log, exp, _ = self.using
        log_r = log_x / self.p
        hi = log(6) + self.p + 2 * log_r * exp(-log_r)
        return log_r, hi - (log(24) + self.p + log_x) * exp(-log_r), hi


Memory: TypeAlias = ExponentialMemory | PolynomialMemory
