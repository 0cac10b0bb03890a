"""Lipschitz constants and monotonicity on unbounded domains.

Theorem. In the coordinates of cone.py, the derivative of t f(origin + unit u/t) by an entry of u is
that of f by the same input, times its unit. So the cells of the cube show every gradient of f.
"""

from collections.abc import Iterator
from typing import Any, ClassVar, NamedTuple

from exact_relu.kernel.blocks import Block, Layers
from exact_relu.kernel.box import Box
from exact_relu.kernel.document import Record
from exact_relu.kernel.errors import require
from exact_relu.kernel.judgement import Between, Constraints, Judgement
from exact_relu.kernel.linear.failures import Never, is_linear
from exact_relu.kernel.linear.folding import Stretch
from exact_relu.kernel.linear.gradient_proof import GradientProof
from exact_relu.kernel.linear.lipschitz import Lipschitz
from exact_relu.kernel.linear.merged import merged
from exact_relu.kernel.linear.monotone import Monotone
from exact_relu.kernel.linear.steepness import Measure, Steep, steeper
from exact_relu.kernel.numbers import ZERO, Point, Rational
from exact_relu.kernel.polynomial import as_polynomial, variables
from exact_relu.kernel.unbounded.cone import Chart, Side
from exact_relu.kernel.unbounded.domains import Ranges, domain_of
from exact_relu.kernel.unbounded.pieces import meeting_every_piece


class _Charted(NamedTuple):
    """A measure of f's gradient, from that in t and the free entries of u."""

    measure: Measure
    free: list[Side]

    def gradient(self, own: Point) -> Point:
        return tuple(entry / side.unit for entry, side in zip(own[1:], self.free, strict=True))

    def of(self, own: Point) -> Rational:
        return self.measure.of(self.gradient(own))


def steeper_anywhere(
    block: Block, box: Box, where: Constraints, measure: Measure, level: Rational
) -> Iterator[Steep]:
    """As `steeper`, on a box whose ends may be infinite."""
    require(all(is_linear(own.value, "x") for own in where), "a constraint is not linear in inputs")
    chart = Chart(Judgement(block, domain_of(box, where), (Never(()),)))
    require(chart.ranges == box, "a constraint narrows the range of one input")
    [limits] = chart.failures
    rows = limits.rows(variables("x", len(chart.cube)))
    inside = tuple(Between(as_polynomial(row), ZERO) for row in rows)
    charted: Any = _Charted(measure, [side for side in chart.sides if side.unit])
    layers = Layers(merged(chart.block.layers, chart.cube))
    for size, gradient, (t, *us) in steeper(layers, chart.cube, inside, charted, level):
        point = (s.origin + s.unit * u / t for u, s in zip(us, charted.free, strict=True))
        yield Steep(size, charted.gradient(gradient), tuple(point))


class ByCells(Record, kw_only=True):
    """It stands where a claim on a box has a `GradientProof`."""

    stretches: tuple[Stretch, ...] = ()
    """If there are any, the network is folded on a box that meets every piece."""

    def establish(
        self, block: Block, box: Box, where: Constraints, measure: Measure, level: Rational
    ) -> None:
        if self.stretches:
            near = meeting_every_piece(block, box)
            GradientProof(stretches=self.stretches).establish(block, near, (), measure, level)
            return
        too_steep = steeper_anywhere(block, box, where, measure, level)
        require(next(too_steep, None) is None, "a cell's gradient is beyond the claim")


class UnboundedLipschitzWitness(ByCells):
    points: tuple[Point, Point]


class UnboundedLipschitz(Lipschitz, tag="unbounded_lipschitz"):
    Witness: ClassVar = UnboundedLipschitzWitness
    domain: Ranges


class UnboundedMonotoneWitness(Record):
    proofs: tuple[ByCells, ...]


class UnboundedMonotone(Monotone, tag="unbounded_monotone"):
    Witness: ClassVar = UnboundedMonotoneWitness
    domain: Ranges
