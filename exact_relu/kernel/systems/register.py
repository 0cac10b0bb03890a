"""Rule `register`: a network that remembers its last inputs, and interpolates on them.

Theorem. Let each state output be the previous input or state, and let the output be the Kuhn
interpolant of a table. Then at every time the error is at most the table's distance from the system
at the nodes, plus `lattice_error`.

Proof. By induction from the zero state, the network sees the window of its last inputs. Its output
is a mean of table entries over the corners v of the window's cell, where v_l is the upper knot when
one uniform number U is below the window's relative place in the cell. The system's fading memory
bounds its change from the true input to each corner.

In a run, let each state lose no more than its stray, with the strays carried. By the same induction
the run's inputs stay within their strays of the window, so the output's loss is all that is added.
"""

from collections.abc import Sequence
from itertools import pairwise
from operator import le
from typing import NamedTuple, Protocol

from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.constructions.interpolation import node_error
from exact_relu.kernel.constructions.lattice import Lattice
from exact_relu.kernel.constructions.reading import Reading
from exact_relu.kernel.document import Record
from exact_relu.kernel.errors import require
from exact_relu.kernel.formulas.balls import Ball, precision
from exact_relu.kernel.numbers import ZERO, Index, Point, Rational
from exact_relu.kernel.systems.fading import Memory
from exact_relu.kernel.systems.model import Input
from exact_relu.kernel.systems.runs import Step


class Functional(Protocol):
    """A time-invariant system with one input and one output, as a function of its past."""

    def __call__(self, changes: Sequence[Rational], beyond: Rational) -> Rational: ...

    def node_values(self, knots: Sequence[Point], bits: int) -> list[Ball]: ...


class Coverage(NamedTuple):
    """The widest cell of an axis, and how far the input's range goes past its knots."""

    spacing: Rational
    margin: Rational

    @staticmethod
    def of(knots: Sequence[Rational], signal: Input) -> "Coverage":
        spacing = max((b - a for a, b in pairwise(knots)), default=ZERO)
        return Coverage(spacing, max(ZERO, knots[0] - signal.lo, signal.hi - knots[-1]))

    @property
    def mean_distance(self) -> Rational:
        return max(self.spacing / 2, self.margin)


def lag_gain(system: Functional, lag: int) -> Rational:
    """A Lipschitz constant of the output in the input at this lag."""
    checkpoint()
    return system([ZERO] * lag + [Rational(1)], ZERO)


def bound_by_lags(system: Functional, signal: Input, axes: Sequence[Coverage]) -> Rational:
    """Move one lag at a time to its knot, and then all the older ones to rest."""
    moves = (lag_gain(system, lag) * axis.mean_distance for lag, axis in enumerate(axes))
    return sum(moves, system([ZERO] * len(axes), signal.reach))


def bound_by_class(memory: Memory, signal: Input, axes: Sequence[Coverage]) -> Rational:
    """The mean of max(outside, cell * max(U, 1 - U)), which bounds the weighted distance."""
    *weights, older = (memory.weights.enclose(lag)[1] for lag in range(len(axes) + 1))
    pairs = list(zip(weights, axes, strict=True))
    cell = max(weight * axis.spacing for weight, axis in pairs)
    outside = max(cell / 2, older * signal.reach, *(weight * axis.margin for weight, axis in pairs))
    return memory.gain * (outside if outside >= cell else cell - outside + outside**2 / cell)


def start_error(system: Functional, signal: Input, offset: Rational) -> Rational:
    """For the times before 0 the zero state stands for `offset`, where the input was at rest."""
    return system([ZERO], abs(signal.rest - offset))


def lattice_error(
    system: Functional, signal: Input, memory: Memory, axes: Sequence[Coverage], offset: Rational
) -> Rational:
    """A bound on the error if the table were exact."""
    between = min(bound_by_lags(system, signal, axes), bound_by_class(memory, signal, axes))
    return between + start_error(system, signal, offset)


def clipped(knots: Sequence[Point], signal: Input) -> list[Point]:
    """The system is sampled at the nearest admissible input, which is no further from any other."""
    return [tuple(min(max(knot, signal.lo), signal.hi) for knot in axis) for axis in knots]


class Register(Record, tag_field="rule", tag="register"):
    """The state holds past inputs less `offset`. The lattice is in the input's own units."""

    lattice: Lattice
    offset: Rational
    bits: Index

    def box(self, signal: Input, lags: int) -> Box:
        """Of the step's inputs."""
        return (
            (signal.lo, signal.hi),
            *[(signal.lo - self.offset, signal.hi - self.offset)] * lags,
        )

    def error(self, step: Step, system: Functional, signal: Input, memory: Memory) -> Rational:
        """A bound on the error for every admissible input and at every time."""
        network, knots, lags = step.network, self.lattice.knots, step.network.state
        sizes = network.inputs, network.outputs, len(knots)
        require(
            sizes == (lags + 1,) * 3,
            "the network needs one input, one output and a state for each lag",
        )
        require(signal.lo <= self.offset <= signal.hi, "the zero state is not an admissible input")
        shifts = [ZERO] + [self.offset] * lags
        shifted = Lattice([[t - c for t in axis] for axis, c in zip(knots, shifts, strict=True)])
        reading = Reading(network, shifted, box := self.box(signal, lags))
        for lag in range(lags):
            remembered = reading.shift(1 + lag, lag) == shifts[lag] - self.offset
            require(remembered, f"state {lag} is not the input at lag {lag}")
        lost, *of_states = step.losses(box, carried=True)
        require(all(map(le, of_states, step.strays[1:])), "a state may stray further")
        with precision(self.bits):
            self.lattice.require_room(self.bits)
            values = system.node_values(clipped(knots, signal), self.bits)
        axes = [Coverage.of(axis, signal) for axis in knots]
        between = lattice_error(system, signal, memory, axes, self.offset)
        return node_error(values, reading.table(0), self.bits) + between + lost
