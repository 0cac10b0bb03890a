"""Linear constraints between inputs, which cut a claim's box down to a polytope."""

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box, contains, free_inputs
from exact_relu.kernel.errors import require
from exact_relu.kernel.judgement import Constraints
from exact_relu.kernel.linear.failures import Failure, Inequality, is_linear, margins
from exact_relu.kernel.numbers import ZERO, Point

NO_INTERIOR = "the constraints are not shown to leave an interior"


def limits_of(where: Constraints, block: Block) -> Failure:
    """Rows that are all at least 0 exactly where the constraints hold."""
    require(all(is_linear(own.value, "x") for own in where), "a constraint is not linear in inputs")
    return Failure.of([Inequality(margin) for own in where for margin in margins(own)], block)


def is_inside(block: Block, box: Box, where: Constraints, point: Point) -> bool:
    return contains(box, point) and limits_of(where, block).happens(point, ())


def free_forms(block: Block, box: Box, where: Constraints) -> list[Point]:
    """Each row of the limits as (a1, ..., an, b), a function a.x + b of the free inputs."""
    limits, free = limits_of(where, block), free_inputs(box)
    constants = limits.least(tuple(lo * (lo == hi) for lo, hi in box), ())
    rows = zip(map(dict, limits.rows.rows), constants, strict=True)
    return [(*(row.get(axis, ZERO) for axis in free), constant) for row, constant in rows]


def has_room(block: Block, box: Box, where: Constraints, point: Point) -> bool:
    """Whether all the points of the box near this one meet the constraints."""
    if not is_inside(block, box, where, point):
        return False
    rows = zip(limits_of(where, block).least(point, ()), free_forms(block, box, where), strict=True)
    return all(value > 0 or not any(form[:-1]) for value, form in rows)


def is_outside(box: Box, limits: Failure) -> bool:
    """Whether one row is negative on the whole box."""
    return any(
        sum((weight * box[column][weight > 0] for column, weight in row), bias) < 0
        for row, bias in zip(limits.rows.rows, limits.rows.bias, strict=True)
    )
