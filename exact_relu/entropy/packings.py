"""Packings of histories and of systems: Pan, Hutter and Bölcskei, Lemmas C.1 and 3.5."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import product
from math import prod
from typing import Any

from exact_relu.entropy.arguments import as_history, as_weights, lags_above
from exact_relu.entropy.weights import positive
from exact_relu.kernel.entropy.packing import Histories, HistoryPacking, SystemPacking, distance
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.numbers import ZERO, Number, Point, Rational
from exact_relu.kernel.systems.memory_weights import Weights
from exact_relu.prove.check import Stored, answered
from exact_relu.result import Result, verified
from exact_relu.statements.query import Query

MAX_HISTORIES = 10**6
MAX_PAIRED = 1024
"""The most histories or systems in a certificate, which compares every two."""


class Packing:
    """`size` histories more than eps apart, and 2^(size - 1) systems of cones on them.

    >>> packing = Packing("2^-t", "3/4")
    >>> packing.counts, packing.prove_systems().count
    ((3, 2), 32)
    """

    def __init__(self, weights: Weights | str, eps: Number, amplitude: Number = 1) -> None:
        self.weights, self.eps = as_weights(weights), positive("eps", eps)
        self.amplitude = positive("the amplitude", amplitude)
        factor = 2 * self.amplitude / self.eps
        lags = lags_above(self.weights, 1 / factor)
        self.counts = tuple(self.weights.ceiling(lag, factor) for lag in lags)
        self.size = prod(self.counts)
        self._steps = [2 * self.amplitude / (count - 1) for count in self.counts]
        # Systems that are Lipschitz for weights rounded down are so for the weights themselves.
        self._bits = 64
        while self._separation() <= self.eps:
            self._bits *= 2

    def _scales(self) -> list[Rational]:
        return [self.weights.enclose(lag, self._bits)[0] for lag in range(len(self.counts))]

    def _separation(self) -> Rational:
        gaps = (w * step for w, step in zip(self._scales(), self._steps, strict=True))
        return min(gaps, default=2 * self.eps)

    @cached_property
    def histories(self) -> list[Point]:
        """The last is one that is nearest to the zero history. It carries no cone."""
        if self.size > MAX_HISTORIES:
            raise InputError(f"there are more than {MAX_HISTORIES:,} histories, which is the limit")
        axes = (
            sorted((j * step - self.amplitude for j in range(count)), key=abs, reverse=True)
            for count, step in zip(self.counts, self._steps, strict=True)
        )
        return list(product(*axes))

    def system(self, bits: Sequence[int]) -> Callable[[Any], Rational]:
        """The system with a cone at each history but the last: upward for 1, downward for 0."""
        if len(bits) != self.size - 1 or not set(bits) <= {0, 1}:
            raise InputError(f"a system is chosen by {self.size - 1:,} bits")
        scales, radius = self._scales(), self._separation() / 2
        signs = {apex: 2 * bit - 1 for apex, bit in zip(self.histories, bits, strict=False)}

        def output(history: Any) -> Rational:
            x = as_history(history, len(self.counts), self.amplitude)
            apex = tuple(
                round((value + self.amplitude) / step) * step - self.amplitude
                for value, step in zip(x, self._steps, strict=True)
            )
            return signs.get(apex, 0) * max(radius - distance(scales, x, apex), ZERO)

        return output

    def _query(self, kind: str, count: int) -> Query:
        setting = {"weights": self.weights, "amplitude": self.amplitude, "eps": self.eps}
        return Query((kind,), details={**setting, "count": count})

    def prove_histories(self, *, certificate: Stored | None = None) -> Result:
        """Lemma C.1 for these parameters."""
        if self.size > MAX_PAIRED:
            raise InputError(f"a certificate holds at most {MAX_PAIRED:,} histories")
        if certificate is not None:
            return answered(self._query("history_packing", self.size), certificate)
        claim = HistoryPacking(self.weights, self.amplitude, self.eps, self.size)
        return verified(claim, Histories(self.histories, self._bits))

    def prove_systems(self, *, certificate: Stored | None = None) -> Result:
        """Lemma 3.5 for these parameters."""
        if self.size > MAX_PAIRED.bit_length():
            raise InputError(f"a certificate holds at most {MAX_PAIRED:,} systems")
        if certificate is not None:
            return answered(self._query("system_packing", 2 ** (self.size - 1)), certificate)
        systems = map(self.system, product((0, 1), repeat=self.size - 1))
        tables = tuple(tuple(map(system, self.histories)) for system in systems)
        claim = SystemPacking(self.weights, self.amplitude, self.eps, len(tables))
        return verified(claim, Histories(self.histories, self._bits, tables))
