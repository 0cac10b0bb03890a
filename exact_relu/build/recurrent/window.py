"""A table of a system's outputs on a lattice of its last inputs, with quantized entries."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from exact_relu.build.recurrent.draft import Draft
from exact_relu.kernel.constructions.interpolation import node_error
from exact_relu.kernel.constructions.lattice import Lattice
from exact_relu.kernel.formulas.balls import below, precision
from exact_relu.kernel.numbers import ONE, ZERO, Rational, ceil, floor
from exact_relu.kernel.systems.fading import Memory
from exact_relu.kernel.systems.model import Input
from exact_relu.kernel.systems.register import (
    Coverage,
    Functional,
    Register,
    clipped,
    lattice_error,
)
from exact_relu.kernel.weights.quantization import Quantization, weight_set
from exact_relu.network.core import Network


@dataclass(frozen=True)
class Window:
    """A system with fading memory, to be met within eps from its last inputs."""

    system: Functional
    signal: Input
    memory: Memory
    eps: Rational

    @property
    def width(self) -> Rational:
        return self.signal.hi - self.signal.lo

    @cached_property
    def grid(self) -> Quantization:
        """That of eps, unless the system's own units need a finer one."""
        grid = Quantization(2, self.eps if 2 * self.eps < 1 else ONE / 4)
        while 2 * grid.step * self.width > 1 or (
            (self.signal.rest / grid.step).denominator != 1
            and grid.step * self.width > 0
            and 64 * grid.step > min(self.width, self.eps / (self.memory.gain or ONE))
        ):
            grid = Quantization(2, grid.eps / 2)
        return grid

    @cached_property
    def offset(self) -> Rational:
        """A point of the grid beside the rest value and in the range, if the range has one."""
        rest, step = self.signal.rest, self.grid.step
        points = floor(rest / step) * step, ceil(rest / step) * step
        return next((p for p in points if self.signal.lo <= p <= self.signal.hi), rest)

    def shifts(self, count: int) -> list[Rational]:
        """What the network's inputs lack of the system's, at each lag."""
        return [ZERO] + [self.offset] * (count - 1)

    def draft(
        self,
        method: str,
        knots: Sequence[Sequence[Rational]],
        rounded: Callable[[Rational], Rational],
        build: Callable[[Lattice, list[Rational]], Network],
    ) -> Draft:
        """`build` makes the step from the lattice in the network's units, and the table."""
        lattice, signal = Lattice(knots), self.signal
        scale = (1 + self.memory.gain) * (1 + abs(signal.lo) + abs(signal.hi))
        bits = 96 + self.grid.fraction_bits + ceil(scale).bit_length()
        values = self.system.node_values(clipped(lattice.knots, signal), bits)
        with precision(bits):
            table = [rounded(below(value.mid())) for value in values]
        shifts = self.shifts(len(knots))
        own = Lattice([[t - c for t in axis] for axis, c in zip(knots, shifts, strict=True)])
        network = build(own, table).recurrent(len(knots) - 1)
        axes = [Coverage.of(axis, signal) for axis in knots]
        error = lattice_error(self.system, signal, self.memory, axes, self.offset)
        error += node_error(values, table, bits)
        return Draft(
            method, network, Register(lattice, self.offset, bits), error, self._quantized(network)
        )

    def _quantized(self, network: Network) -> Rational | None:
        """The largest of eps, eps/2, ... whose grid holds the weights."""
        weights = set(weight_set(network.layers))
        if any(weight.denominator.bit_count() != 1 for weight in weights):
            return None
        grid = self.grid
        while not all(weight in grid for weight in weights):
            grid = Quantization(2, grid.eps / 2)
        return grid.eps
