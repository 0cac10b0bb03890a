"""Outputs at many points. Faster than the kernel, and never used to prove anything."""

import math
from collections.abc import Iterator
from itertools import starmap
from typing import Any

from gmpy2 import mpfr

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


def _checked(block: Block, points: Any) -> Any:
    quick = block.is_exact and _are_floats(points, block.inputs)
    return points if quick else _exact_points(points, block.inputs)


def _stated_chunks(block: Any, points: list[Point]) -> Iterator[list[list[Rational]]]:
    from exact_relu.kernel.inexact.points import as_inputs, chunk_size
    from exact_relu.kernel.inexact.rounding import Overflowed

    start, size = 0, chunk_size(block)
    while start < len(points):
        try:
            ends = block.enclosures(as_inputs(block, points[start : start + size]))
        except Overflowed as error:
            if not (size := size // 2):  # Halving finds the point.
                raise InputError(f"point {start}: {error}, so it has no outputs") from None
        else:
            yield [list(map(_nearest, *row)) for row in zip(*ends, strict=True)]
            start += size


def _nearest(lo: Rational, hi: Rational) -> Rational:
    return lo if lo == hi else Rational(mpfr((lo + hi) / 2, 53))


def enclose_batch(block: Block, points: Any) -> list[list[tuple[Any, Any]]]:
    if block.is_exact:
        return [list(zip(row, row, strict=True)) for row in evaluate_batch(block, points)]
    from exact_relu.kernel.inexact.points import spans

    if not (points := _checked(block, points)):
        return []
    # Many points on curves are enclosed in floats, unless those fail.
    tight = block.is_runs or len(points) < _FEW_POINTS
    if tight or ((ends := spans(block, points)) == math.inf).any():
        ends = spans(block, points, tight=True)
    return [list(zip(*row, strict=True)) for row in zip(*ends, strict=True)]


def evaluate_batch(block: Block, points: Any) -> list[list[Rational]]:
    if not (block.is_exact or block.is_runs):
        return [list(starmap(_nearest, row)) for row in enclose_batch(block, points)]
    points = _checked(block, points)
    outputs: list[list[Rational]] = []
    tally = Tally("the outputs")
    for chunk in (_chunks if block.is_exact else _stated_chunks)(block, points):
        outputs += [list(map(tally.count, row)) for row in chunk]
        progress("evaluating", len(outputs), len(points))
    return outputs
