"""The rows of a table at which curves, or the stated run, miss by the most."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.graph.tensor import Array
from exact_relu.kernel.inexact.points import as_inputs, chunk_size, furthest, spans
from exact_relu.kernel.inexact.rounding import Overflowed
from exact_relu.kernel.inexact.runs import Runs
from exact_relu.kernel.numbers import ZERO, Point, Rational

LIKELIEST = 8
"""How many rows are evaluated in search of the greatest miss."""


def _apart(lo: Array, hi: Array, values: Array) -> Array:
    return np.maximum(np.maximum(lo - values, values - hi), np.array(ZERO)).max(axis=1)


def _misses(block: Any, points: Array, values: Array) -> list[Any]:
    """It stops at the first run that overflows, whose miss is infinite."""
    if len(points) <= chunk_size(block):
        try:
            lo, hi = block.enclosures(points)
            return _apart(lo, hi, values).tolist()
        except Overflowed:
            if len(points) == 1:
                return [math.inf]
    half = len(points) // 2
    first = _misses(block, points[:half], values[:half])
    return first if math.inf in first else first + _misses(block, points[half:], values[half:])


def least_misses(
    block: Block, points: Sequence[Point], values: Sequence[Point], bound: Rational | None
) -> list[Any]:
    """By row, a distance that is reached. Rows that floats do not settle are evaluated."""
    lo, hi = ends = spans(block, points)
    most = furthest(ends, values)
    finite, least = most != math.inf, np.full(len(most), ZERO)
    least[finite] = _apart(lo[finite], hi[finite], np.array(values, object)[finite])
    open_rows = ~finite if bound is None else (least <= bound) & (most > bound)
    rows = sorted({*np.argsort(-most)[:LIKELIEST].tolist(), *np.flatnonzero(open_rows).tolist()})
    inputs = as_inputs(block, [points[row] for row in rows])
    found = _misses(block, inputs, np.array([values[row] for row in rows], object))
    least[rows[: len(found)]] = found
    return least.tolist()


def failing_row(model: Block, rows: list[tuple[Point, Point]], bound: Rational) -> Point | None:
    """A point at which the stated run in the file's own types is beyond the bound."""
    points, values = zip(*rows, strict=True)
    misses = least_misses(Runs(model, "file"), points, values, bound)
    return points[misses.index(worst)] if (worst := max(misses)) > bound else None
