"""A block's exact outputs at many points, by whichever of three equal ways is cheapest.

A sweep finds each output as a function of the integers. Matrices hold each neuron's value times its
scale and times the point's common denominator. Both are positive, so they commute with ReLU.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import partial

from flint import fmpz_mat
from gmpy2 import lcm

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.budget import checkpoint, progress, spread
from exact_relu.kernel.errors import OutOfBudget
from exact_relu.kernel.linear.lanes import IntegerLayer
from exact_relu.kernel.linear.pieces import Line
from exact_relu.kernel.numbers import ONE, Point, Rational, within_size
from exact_relu.kernel.weights.quantization import weight_set

_FEW_POINTS = 16
_TASK_POINTS = 1024
_TASK_VALUES = 2**18


def swept_outputs(block: Block, points: Sequence[Point]) -> list[Point] | None:
    """One sweep serves points that are most of the integers of an interval. Otherwise None."""
    if block.inputs != 1 or len(points) < _FEW_POINTS or any(x.denominator != 1 for (x,) in points):
        return None
    places = [int(x) for (x,) in points]
    if max(places) - min(places) > 2 * len(places):
        return None
    line = Line.of_integers(min(places), max(places))
    try:
        functions = line.through(block, [line.variable])
    except OutOfBudget:  # Too many knots, unless the time has run out.
        checkpoint()
        return None
    columns = []
    for start, shape in functions:
        knots, values, slopes = shape.graph
        slopes = [*slopes, 0]
        before = ((bisect_right(knots, x) - 1, x) for x in places)
        columns.append(
            [Rational(start + values[i] + slopes[i] * (x - knots[i])) for i, x in before]
        )
    return list(zip(*columns, strict=True))


def _by_matrices(block: Block, points: Sequence[Point]) -> list[Point]:
    """Each point is a column of integers, whose last entry stands for 1."""
    units = [within_size(Rational(lcm(*(x.denominator for x in point)))) for point in points]
    rows = [[int(x * unit) for x in (*p, ONE)] for p, unit in zip(points, units, strict=True)]
    *values, ones = map(list, zip(*rows, strict=True))
    scales = [ONE] * block.inputs
    for index, layer in enumerate(block.layers):
        if index:
            values = [[value if value > 0 else 0 for value in row] for row in values]
        whole, sources = IntegerLayer(layer, scales), range(layer.inputs)
        weights = fmpz_mat([[int(row.get(source, 0)) for source in sources] for row in whole.rows])
        # The biases are far longer than the weights, and would slow a product that held both.
        biases = fmpz_mat([[int(row[layer.inputs])] for row in whole.rows]) * fmpz_mat([ones])
        values, scales = (weights * fmpz_mat(values) + biases).tolist(), whole.scales
    return [
        tuple(int(value) / (scale * unit) for value, scale in zip(column, scales, strict=True))
        for column, unit in zip(zip(*values, strict=True), units, strict=True)
    ]


def _one_by_one(block: Block, points: Sequence[Point]) -> list[Point]:
    return list(map(block, points))


def _suits_matrices(block: Block) -> bool:
    """Clearing fractions is cheap for a few dense layers whose weights share their denominators."""
    if block.parts or block.depth > 32:
        return False
    is_dense = all(0 < a.outputs * a.inputs <= 32 * a.nonzeros for a in block.layers)
    return is_dense and len({weight.denominator for weight in weight_set(block.layers)}) <= 256


def outputs_at(block: Block, points: Sequence[Point]) -> Iterator[Point]:
    """The outputs at each point, every one of which must have `block.inputs` coordinates."""
    if swept := swept_outputs(block, points):
        yield from swept
        return
    method, size = _one_by_one, _TASK_POINTS
    if len(points) >= _FEW_POINTS and _suits_matrices(block):
        method, size = _by_matrices, min(size, _FEW_POINTS + _TASK_VALUES // (block.width + 1))
    tasks = [points[start : start + size] for start in range(0, len(points), size)]
    for done, outputs in enumerate(spread(partial(method, block), tasks)):
        progress("checking the points", done * size + len(outputs), len(points))
        yield from outputs
