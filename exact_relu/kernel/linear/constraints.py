"""Linear constraints between inputs, which cut a claim's box down to a polytope."""

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box, contains
from exact_relu.kernel.errors import require
from exact_relu.kernel.judgement import Constraints
from exact_relu.kernel.linear.failures import Failure, Inequality, is_linear, margins
from exact_relu.kernel.numbers import Point


def limits_of(where: Constraints, block: Block) -> Failure:
    """Rows that are all at least 0 exactly where the constraints hold."""
    require(all(is_linear(own.value, "x") for own in where), "a constraint is not linear in inputs")
    return Failure.of([Inequality(margin) for own in where for margin in margins(own)], block)


def is_inside(block: Block, box: Box, where: Constraints, point: Point) -> bool:
    return contains(box, point) and limits_of(where, block).happens(point, ())


def is_outside(box: Box, limits: Failure) -> bool:
    """Whether one row is negative on the whole box."""
    return any(
        sum((weight * box[column][weight > 0] for column, weight in row), bias) < 0
        for row, bias in zip(limits.rows.rows, limits.rows.bias, strict=True)
    )
