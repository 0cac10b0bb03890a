"""The eps-net of the fading-memory systems: Pan, Hutter and Bölcskei, Lemma 3.9.

A system is a function of the history x[0], x[-1], ..., a tuple that is zero beyond its end.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import prod
from typing import Any

from exact_relu.entropy.arguments import as_history, as_trade_off, as_weights, lags_above
from exact_relu.entropy.paths import Node, regular_path
from exact_relu.entropy.weights import positive
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.numbers import ONE, ZERO, Number, Point, Rational, ceil, floor, rational
from exact_relu.kernel.systems.memory_weights import Weights
from exact_relu.statements.phrases import readable_point


class Net:
    """Each system of the class is within eps of the element that `decode(encode(system))` gives.

    The lattice has the paper's radii, but is scaled to end at the amplitude: the printed one
    reaches beyond it, where a system is not defined. A digit has ceil(s + 1) values.

    >>> net = Net("2^-t", "1/2")
    >>> code = net.encode(lambda x: x[0] / 2 + x[1] / 4)
    >>> print(net.radii, net.base, len(code), net.decode(code)([1, 1]))
    (4, 2) 2 44 1
    """

    def __init__(
        self, weights: Weights | str, eps: Number, amplitude: Number = 1, s: Number = 1
    ) -> None:
        self.weights, self.eps, s = as_weights(weights), positive("eps", eps), as_trade_off(s)
        self.amplitude = positive("the amplitude", amplitude)
        self.tolerance: Rational = self.eps / (s + 1)
        self.base = int(ceil(s + 1))
        factor = self.amplitude / (s * self.tolerance)
        lags = lags_above(self.weights, 1 / factor)
        self.radii = tuple(self.weights.ceiling(lag, factor) for lag in lags)
        self.code_length = prod(2 * radius + 1 for radius in self.radii) - 1
        """The net has base^code_length elements."""

    @cached_property
    def path(self) -> list[Node]:
        return regular_path(self.radii)

    def history(self, node: Node) -> Point:
        return tuple(self.amplitude * n / r for n, r in zip(node, self.radii, strict=True))

    def _steps(self) -> Iterator[tuple[Node, Node]]:
        """The path's steps, outward in both directions from the origin, which is its middle."""
        middle = len(self.path) // 2
        yield from pairwise(self.path[middle:])
        yield from pairwise(self.path[middle::-1])

    def _increment(self, digit: int) -> Rational:
        return (2 * digit + 1 - self.base) * self.tolerance

    def encode(self, system: Callable[[Point], Any]) -> tuple[int, ...]:
        """A digit for each step of the path, which keeps the value within the tolerance."""
        origin = (0,) * len(self.radii)
        if system(self.history(origin)):
            raise InputError("the system is not in the class: it is not 0 at rest")
        values, code = {origin: ZERO}, []
        for before, node in self._steps():
            rise = rational(system(self.history(node))) - values[before]
            digit = min(max(floor((rise / self.tolerance + self.base) / 2), 0), self.base - 1)
            if abs(rise - self._increment(digit)) > self.tolerance:
                place = readable_point(self.history(node))
                raise InputError(
                    f"the system is not in the class: it changes too fast near {place}"
                )
            values[node] = values[before] + self._increment(digit)
            code.append(int(digit))
        return tuple(code)

    def decode(self, code: Sequence[int]) -> "Element":
        if len(code) != self.code_length or not all(digit in range(self.base) for digit in code):
            raise InputError(f"a code is {self.code_length:,} digits in base {self.base}")
        values = {(0,) * len(self.radii): ZERO}
        for (before, node), digit in zip(self._steps(), code, strict=True):
            values[node] = values[before] + self._increment(digit)
        return Element(self, values)


@dataclass(frozen=True)
class Element:
    """The sum of a spike at each node times its value."""

    net: Net
    values: dict[Node, Rational]

    def __call__(self, history: Any) -> Rational:
        radii, amplitude = self.net.radii, self.net.amplitude
        x = as_history(history, len(radii), amplitude)
        z = [value * radius / amplitude for value, radius in zip(x, radii, strict=True)]
        # The spikes that reach z sit on one chain, which raises the largest remainders first.
        node = [int(floor(value)) for value in z]
        total, previous = ZERO, ONE
        for remainder, axis in sorted(((v % 1, a) for a, v in enumerate(z) if v % 1), reverse=True):
            total += (previous - remainder) * self.values[tuple(node)]
            node[axis], previous = node[axis] + 1, remainder
        return total + previous * self.values[tuple(node)]
