"""Exact outputs at many points. Faster than the kernel, and never used to prove anything."""

import math
from collections.abc import Iterator
from typing import Any

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.budget import checkpoint, progress
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.numbers import Point, Rational
from exact_relu.network.points import Tally, as_point, as_rows

_FEW_POINTS = 16
"""Below this, preparing the layers costs more than it saves."""


def _exact_points(points: Any, inputs: int) -> list[Point]:
    rows, tally = as_rows(points), Tally()
    exact: list[Point] = []
    try:
        for row in rows:
            checkpoint()
            if len(point := as_point(row, tally)) != inputs:
                raise InputError(f"the network has {inputs} inputs, but got {len(point)} values")
            exact.append(point)
    except InputError as error:
        raise InputError(f"point {len(exact)}: {error}") from None
    return exact


def _are_floats(points: Any, inputs: int) -> bool:
    """Whether this is an array that needs no conversion, one number at a time."""
    if type(points).__name__ != "ndarray" or points.shape[1:] != (inputs,):
        return False
    return points.dtype.char in "efd" and bool((abs(points) < math.inf).all())


def _chunks(block: Block, points: Any) -> Iterator[list[list[Rational]]]:
    if len(points) >= _FEW_POINTS:
        from exact_relu.network.homogeneous import Evaluator, integer_layers

        if layers := integer_layers(block):
            return Evaluator(layers)(points)
    return ([list(block(as_point(point)))] for point in points)


def evaluate_batch(block: Block, points: Any) -> list[list[Rational]]:
    if not _are_floats(points, block.inputs):
        points = _exact_points(points, block.inputs)
    outputs: list[list[Rational]] = []
    tally = Tally("the outputs")
    for chunk in _chunks(block, points):
        outputs += [list(map(tally.count, row)) for row in chunk]
        progress("evaluating", len(outputs), len(points))
    return outputs
