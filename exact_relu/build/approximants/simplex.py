"""Approximating a formula in any dimension by its Kuhn interpolant on a uniform lattice."""

import math
import random
from contextlib import suppress
from dataclasses import dataclass

from exact_relu.build.approximants.job import on_grid
from exact_relu.build.kuhn import kuhn_network, kuhn_nonzeros, orthant_weights, uniform_lattice
from exact_relu.kernel.box import Box
from exact_relu.kernel.constructions.interpolation import SpanTree, node_values
from exact_relu.kernel.constructions.simplex import Simplex
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.formulas.balls import Unenclosed, below, precision
from exact_relu.kernel.formulas.derivatives import slopes
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.intervals import enclose_at
from exact_relu.kernel.limits import MAX_LATTICE_NODES
from exact_relu.kernel.numbers import ONE, ZERO, Point, Rational, ceil, floor, power, round_down
from exact_relu.kernel.weights.number_formats import NumberFormat
from exact_relu.network.arithmetic import unheld
from exact_relu.network.core import Network
from exact_relu.search.constructions.spans import SpanSearch
from exact_relu.search.error.defined import require_defined

ROUNDING_SHARE = Rational(1, 256)
"""The part of eps that is left for rounding the weights."""


@dataclass(frozen=True)
class SimplexPlan:
    """A lattice that is fine enough, or an estimate of one if that is too large to build."""

    formula: Formula
    box: Box
    eps: Rational
    cells: tuple[int, ...]
    bits: int
    spans: SpanTree

    @property
    def shape(self) -> list[int]:
        return [n + 1 if lo < hi else 1 for n, (lo, hi) in zip(self.cells, self.box, strict=True)]

    @property
    def nonzeros(self) -> int:
        """At least the size of the network. A sum of terms in fewer variables needs far less."""
        return kuhn_nonzeros(self.shape)

    def build(self, numbers: NumberFormat | None = None) -> tuple[Network, Simplex]:
        """The network, and the step that proves it to be within eps of the formula on the box."""
        lattice = uniform_lattice(self.box, self.cells)
        with precision(self.bits):
            table = [below(value.mid()) for value in node_values(self.formula, lattice, self.bits)]
        # Rounding the weights, and not the table, leaves at zero those that should be.
        step = power(2, -ceil(lattice.size / (self.eps * ROUNDING_SHARE)).bit_length())
        weights = [floor(c / step + Rational(1, 2)) * step for c in orthant_weights(lattice, table)]
        network = kuhn_network(lattice, lattice.table(weights))
        if numbers and unheld(network.layers, numbers.name) is not None:
            step = self.eps * ROUNDING_SHARE
            network = kuhn_network(lattice, [on_grid(value, step) for value in table])
        return network, Simplex(lattice, self.bits, (self.spans,) if self.spans else ())


def binary_box(formula: Formula, box: Box, digits: int) -> Box:
    """A slightly wider box on which lattices have binary weights, if the formula is defined there.

    Those weights are whole multiples of 1 / length and of start / length. They get half the digits.
    """
    sides, grain = [], power(2, -(digits // 2))
    for lo, hi in box:
        rate, start = (1 / (hi - lo), lo / (hi - lo)) if lo < hi else (ZERO, ZERO)
        if rate.denominator.bit_count() > 1 or start.denominator.bit_count() > 1:
            rate = round_down(rate * (1 - grain), digits // 2)
            start = floor(lo * rate / grain) * grain
            lo, hi = start / rate, (start + 1) / rate
        sides.append((lo, hi))
    with suppress(InputError, Unenclosed):
        require_defined(formula, tuple(sides))
        return tuple(sides)
    return box


def plan_simplex(
    formula: Formula, box: Box, eps: Rational, limit: int = MAX_LATTICE_NODES
) -> SimplexPlan:
    """A coarse lattice on which the interpolant is within eps > 0 of the formula.

    Past `limit` nodes the search stops, and the plan is only an estimate.
    """
    samples = _samples(box)
    largest = max(abs(enclose_at(formula, point)[1]) for point in samples)
    bits = 64 + ceil((1 + largest) / eps).bit_length()
    densities = _densities(formula, box, samples, bits)
    goal = eps * (1 - ROUNDING_SHARE)

    def plan(scale: Rational, spans: SpanTree = ()) -> SimplexPlan:
        cells = tuple(int(max(1, ceil(scale * density))) for density in densities)
        return SimplexPlan(formula, box, eps, cells, bits, spans)

    failed, passed, scale = ZERO, None, Rational(1)
    spans: SpanTree = ()
    previous = None
    while passed is None or passed - failed > max(ONE, passed / 32):
        if math.prod(plan(scale).shape) > min(limit, MAX_LATTICE_NODES):
            return plan(scale)
        lattice = uniform_lattice(box, plan(scale).cells)
        search = SpanSearch(formula, lattice, bits)
        bound = search.error(goal * 7 / 8)
        if bound is not None and bound <= goal:
            passed, spans = scale, search.tree(goal)
            if 8 * bound > 7 * goal and lattice.size > 1000:
                break
        else:
            failed = scale
        if passed is not None:
            scale = (passed + failed) // 2 + ZERO
            continue
        wanted = 2 * scale if bound is None else _extrapolate(previous, (scale, bound), goal)
        hopeless = lattice.size > 200 and math.prod(plan(wanted).shape) > 8 * min(
            limit, MAX_LATTICE_NODES
        )
        previous = None if bound is None else (scale, bound)
        scale = wanted if hopeless else min(wanted, 3 * scale)
    return plan(passed, spans)


def _extrapolate(
    before: tuple[Rational, Rational] | None, now: tuple[Rational, Rational], goal: Rational
) -> Rational:
    """The scale at which the bound meets the goal, if it keeps falling as a power."""
    order = 2.0
    if before is not None and now[1] < before[1] * 3 / 4:
        order = min(order, max(0.5, _lg(before[1] / now[1]) / _lg(now[0] / before[0])))
    whole, part = divmod(_lg(now[1] / goal) / order, 1)
    return Rational(ceil(now[0] * 2 ** int(whole) * Rational(2**part * 1.005)))


def _lg(value: Rational) -> float:
    return math.log2(int(value.numerator)) - math.log2(int(value.denominator))


def _samples(box: Box) -> list[Point]:
    draw = random.Random(0).randrange
    return [tuple(lo + (hi - lo) * draw(128, 897) / 1024 for lo, hi in box) for _ in range(24)]


def _densities(formula: Formula, box: Box, samples: list[Point], bits: int) -> list[Rational]:
    """The relative number of cells along each axis: more where the formula bends more."""
    try:
        bending = [lo < hi for lo, hi in slopes(formula, box, bits)]
    except Unenclosed:
        bending = [axis in formula.variables for axis in range(len(box))]

    def bend(axis: int, point: Point) -> Rational:
        step = (box[axis][1] - box[axis][0]) * 113 / 1024
        moved = [(*point[:axis], point[axis] + k * step, *point[axis + 1 :]) for k in (-1, 0, 1)]
        left, middle, right = (enclose_at(formula, where, bits)[0] for where in moved)
        return abs(left - 2 * middle + right)

    bends = [max(bend(axis, point) for point in samples) for axis in range(len(box))]
    relative = [bend / max(bends) if any(bends) else 1 for bend in bends]
    return [
        Rational(max(2, math.ceil(4 * math.sqrt(share))) if share > 0.01 else 1, 4) * bent
        for share, bent in zip(relative, bending, strict=True)
    ]
