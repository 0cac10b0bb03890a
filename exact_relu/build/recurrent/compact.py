"""A shift register and a Kuhn interpolant, on the smallest lattice that the error bounds allow."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from exact_relu.build.kuhn import kuhn_network, kuhn_nonzeros
from exact_relu.build.recurrent.draft import Plan, TooLarge, nearest
from exact_relu.build.recurrent.window import Window
from exact_relu.kernel.affine import Affine
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.constructions.lattice import Lattice
from exact_relu.kernel.limits import MAX_LATTICE_AXES
from exact_relu.kernel.numbers import ONE, ZERO, Rational, ceil
from exact_relu.kernel.systems.register import Coverage, bound_by_class, lag_gain, start_error
from exact_relu.network.core import Network

MAX_NODES = 10**6
_FADING_LAGS = 64
"""How many lags past the last one that a formula names may still count."""


class Axis(NamedTuple):
    """Knots at equal distances."""

    size: int
    first: Rational
    spacing: Rational

    @property
    def knots(self) -> list[Rational]:
        return [self.first + j * self.spacing for j in range(self.size)]

    def coverage(self, window: Window) -> Coverage:
        ends = self.first, self.first + (self.size - 1) * self.spacing
        return Coverage(self.spacing, Coverage.of(ends, window.signal).margin)


def _centred(window: Window, lag: int, size: int, density: Rational) -> Axis:
    """Knots about the middle of the range, whose neurons have their weights on the grid."""
    middle, shift = (window.signal.lo + window.signal.hi) / 2, window.shifts(2)[lag > 0]
    if size <= 1:
        return Axis(1, middle, ZERO)
    bias = nearest(density * (middle - shift) - Rational(size - 1, 2), window.grid.step)
    return Axis(int(size), shift + bias / density, 1 / density)


def _tail(window: Window, lags: int) -> Rational:
    return window.system([ZERO] * lags, window.signal.reach)


def _by_lags(window: Window, budget: Rational, last_lag: int) -> list[Axis] | None:
    """Refine whichever axis gives the most accuracy for the growth of the lattice."""
    most = min(last_lag + _FADING_LAGS, MAX_LATTICE_AXES)
    if _tail(window, most) >= budget:
        return None
    count = next((n for n in range(1, most) if 32 * _tail(window, n) <= budget), most)
    slopes = [lag_gain(window.system, lag) for lag in range(count)]

    def error(lag: int, axis: Axis) -> Rational:
        return slopes[lag] * axis.coverage(window).mean_distance

    def refinement(lag: int, axis: Axis) -> tuple[Rational, Axis]:
        density = window.grid.round((axis.size + 1 + axis.size // 32) / window.width)
        finer = _centred(window, lag, round(density * window.width), density)
        return (error(lag, axis) - error(lag, finer)) / Rational(
            math.log(finer.size / axis.size)
        ), finer

    axes = [_centred(window, lag, 1, ONE) for lag in range(count)]
    spare = budget - _tail(window, count) - sum(error(*pair) for pair in enumerate(axes))
    options = {lag: refinement(lag, axes[lag]) for lag in range(count) if slopes[lag] and spare < 0}
    while spare < 0:
        checkpoint()
        if _nodes(axes) > MAX_NODES:
            return None
        lag = max(options, key=options.__getitem__)
        finer = options[lag][1]
        spare += error(lag, axes[lag]) - error(lag, finer)
        axes[lag], options[lag] = finer, refinement(lag, finer)
    while len(axes) > 1 and axes[-1].size == 1:
        lag = len(axes) - 1
        spare += error(lag, axes[lag]) + _tail(window, lag + 1) - _tail(window, lag)
        if spare < 0:
            break
        axes.pop()
    return axes


def _by_class(window: Window, budget: Rational) -> Iterator[list[Axis]]:
    """Lattices that serve every system of the class, for several ratios of margin to cell."""
    weights, gain, signal = window.memory.weights, window.memory.gain, window.signal
    for ratio in (Rational(n, 32) for n in range(16, 33) if gain * signal.reach):
        cell = budget / gain / (1 - ratio + ratio**2)
        margin = ratio * cell
        if weights.exceeds(MAX_LATTICE_AXES, margin / signal.reach):
            continue
        axes = []
        for lag in range(max(weights.horizon(margin / signal.reach), 0) + 1):
            weight = weights.enclose(lag)[1]
            density = window.grid.round(weight / cell)
            size = ceil(density * (window.width - 2 * margin / weight) + window.grid.step) + 1
            axes.append(_centred(window, lag, size, density))
            if _nodes(axes) > MAX_NODES:
                break
        else:
            if bound_by_class(window.memory, signal, [a.coverage(window) for a in axes]) <= budget:
                yield axes


def _nodes(axes: Sequence[Axis]) -> int:
    return math.prod(axis.size for axis in axes)


def _nonzeros(axes: Sequence[Axis]) -> int:
    shape = [axis.size for axis in axes]
    depth = 2 + sum(size > 1 for size in shape).bit_length()
    return kuhn_nonzeros(shape) + (len(axes) - 1) * (depth + 3)


def _step(window: Window, lattice: Lattice, table: list[Rational]) -> Network:
    """Each lag is carried as relu(x + c), with a whole c that keeps it from being cut off."""
    shifts = window.shifts(len(lattice.shape))[:-1]
    lifts = [max(ZERO, ZERO + ceil(shift - window.signal.lo)) for shift in shifts]
    *hidden, last = kuhn_network(lattice, table, enumerate(lifts)).layers
    drops = (shift - window.offset - lift for shift, lift in zip(shifts, lifts, strict=True))
    return Network.from_layers([*hidden, Affine(last.inputs, last.rows, (last.bias[0], *drops))])


def plan_compact(window: Window, last_lag: int) -> Plan:
    """`last_lag` is the greatest that the system's formulas name."""
    step = window.grid.step
    budget = window.eps - step * 33 / 64 - start_error(window.system, window.signal, window.offset)
    lattices = [*filter(None, [_by_lags(window, budget, last_lag)]), *_by_class(window, budget)]
    axes = min(lattices, key=_nonzeros, default=None)
    if axes is None or _nodes(axes) > MAX_NODES:
        raise TooLarge(f"its lattice would have more than {MAX_NODES:,} nodes")
    rounded, build = partial(nearest, step=step), partial(_step, window)
    return Plan(
        "compact",
        _nonzeros(axes),
        lambda: window.draft("compact", [a.knots for a in axes], rounded, build),
    )
