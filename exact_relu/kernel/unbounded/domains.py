"""Boxes with infinite ends, and the rays that stay in them.

Theorem. A network differs by a bounded amount from the same one without biases, g, and
g(x + s d) differs from s g(d) by a bounded amount for s >= 0. So along a ray in the direction d, an
output tends to inf if its entry of g(d) is positive, and to -inf if that is negative.
"""

from math import inf
from typing import Any

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box, Interval
from exact_relu.kernel.document import Reader, Record
from exact_relu.kernel.errors import require
from exact_relu.kernel.judgement import Constraints, Domain, inside
from exact_relu.kernel.linear.constraints import limits_of
from exact_relu.kernel.numbers import ZERO, Point, Rational
from exact_relu.kernel.unbounded.cone import homogeneous_block, require_exact


class Ranges(tuple[Interval, ...]):
    """A box whose ends may be the floats -inf and inf, written as null. They are only compared."""

    @staticmethod
    def from_json(value: object, reader: Reader) -> "Ranges":
        pairs = reader.read(value, list[tuple[Rational | None, Rational | None]])
        ends: Any = [(-inf if lo is None else lo, inf if hi is None else hi) for lo, hi in pairs]
        return Ranges(ends)


def spans(box: Box) -> Any:
    """The ranges, with None for each infinite end."""
    return [(None if lo == -inf else lo, None if hi == inf else hi) for lo, hi in box]


def domain_of(box: Box, where: Constraints = ()) -> Domain:
    """The same inputs as a judgement has them: with a box only if every end is finite."""
    return Domain.of((*inside(spans(box)), *where), len(box))


class Ray(Record):
    """The points start + s direction, for s >= 0."""

    start: Point
    direction: Point

    def slopes(self, block: Block, domain: Domain) -> Point:
        """The outputs' slopes far out on the ray, which must be in the domain."""
        require_exact(block)
        require(len(self.start) == len(self.direction) == block.inputs, "a ray has the wrong size")
        limits = limits_of(domain.conditions, block)
        rows = zip(limits.least(self.direction, ()), limits.rows.bias, strict=True)
        stays = limits.happens(self.start, ()) and all(value >= bias for value, bias in rows)
        require(stays, "a ray leaves the domain")
        return homogeneous_block(*block.layers)((ZERO, *self.direction))
