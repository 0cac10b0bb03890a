"""Packings of input histories and of fading-memory systems, checked pair by pair.

A history lists x[0], x[-1], ... and is zero from there on. Neither claim relies on a lemma.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations

from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.claim import Claim
from exact_relu.kernel.document import Record
from exact_relu.kernel.errors import require
from exact_relu.kernel.numbers import ONE, ZERO, Index, Point, Rational
from exact_relu.kernel.systems.memory_weights import Weights


class Histories(Record):
    histories: list[Point]
    bits: Index
    """The precision to which the weights are enclosed."""
    tables: tuple[Point, ...] = ()
    """For a packing of systems: each one's output after each history."""


def distance(scales: Sequence[Rational], x: Point, y: Point) -> Rational:
    """The greatest of scale * |x - y| over the coordinates."""
    checkpoint()
    return max((w * abs(a - b) for w, a, b in zip(scales, x, y, strict=True)), default=ZERO)


class Packing(Claim):
    weights: Weights
    amplitude: Rational
    eps: Rational
    count: Index

    Witness = Histories

    def _distances(self, histories: list[Point], bits: int) -> Iterator[tuple[int, int, Rational]]:
        """Lower bounds on the weighted distance of each pair."""
        require(self.amplitude > 0 and self.eps > 0, "the amplitude and eps must be positive")
        require(len(set(map(len, histories))) == 1, "the histories must have one length")
        within = all(abs(value) <= self.amplitude for x in histories for value in x)
        require(within, "a history leaves the range of the inputs")
        scales = [self.weights.enclose(lag, bits)[0] for lag in range(len(histories[0]))]
        for (i, x), (j, y) in combinations(enumerate(histories), 2):
            yield i, j, distance(scales, x, y)


class HistoryPacking(Packing, tag="history_packing"):
    def verify(self, witness: Histories) -> None:
        require(len(witness.histories) >= self.count, "there are fewer histories")
        for i, j, apart in self._distances(witness.histories, witness.bits):
            require(apart > self.eps, f"histories {i} and {j} are not shown to be far enough apart")


class SystemPacking(Packing, tag="system_packing"):
    """A table that is 1-Lipschitz, and 0 at the zero history, extends to a system (McShane)."""

    def verify(self, witness: Histories) -> None:
        histories, tables = witness.histories, witness.tables
        require(len(tables) >= self.count and histories, "there are fewer systems, or no histories")
        require(all(len(table) == len(histories) for table in tables), "a table has another length")
        at_rest = [(*table, ZERO) for table in tables]
        for i, j, apart in self._distances([*histories, (ZERO,) * len(histories[0])], witness.bits):
            gentle = all(abs(table[i] - table[j]) <= apart for table in at_rest)
            require(gentle, f"a system changes too fast between histories {i} and {j}")
        ones = [ONE] * len(histories)
        for first, second in combinations(tables, 2):
            require(distance(ones, first, second) > self.eps, "two systems are too close")
