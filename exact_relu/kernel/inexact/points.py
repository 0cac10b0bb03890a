"""Every way in which an inexact block may answer at listed points.

A point is a box with no width, so the one inequality encloses the outputs there, in floats. *Tight*
spans cost more: curves are enclosed in rationals, runs are tested for being exact, and the range of
a neuron whose sign is open is narrowed.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.budget import in_chunks
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.graph.nodes import Relu
from exact_relu.kernel.graph.tensor import FLOAT_FIELDS, Array, approximately
from exact_relu.kernel.inexact.bands import Banded
from exact_relu.kernel.inexact.block import Inexact
from exact_relu.kernel.inexact.exactness import exact_outputs
from exact_relu.kernel.inexact.rounding import Floats
from exact_relu.kernel.inexact.runs import Runs, is_of_type
from exact_relu.kernel.linear.dual import rationals
from exact_relu.kernel.linear.relaxation import BATCH
from exact_relu.kernel.numbers import Point, Rational

MOST_ELIMINATED = 64
"""A block with more outputs has them enclosed by interval arithmetic alone."""


def _floats(runs: Runs, points: Sequence[Point] | Array) -> Array:
    """Each number goes to the nearest float64, and then to the type, as in a runtime's caller."""
    if runs.type in FLOAT_FIELDS:
        with np.errstate(all="ignore"):
            rounded = Floats(runs.type).nearest(approximately(points))
        if np.isfinite(rounded).all():
            return rounded
        raise InputError(f"a point is too large for the input's type, {runs.type}")
    if is_of_type(points, runs.type) and ((rounded := approximately(points)) == points).all():
        return rounded
    raise InputError(f"a point is not made of numbers of the input's type, {runs.type}")


def as_inputs(block: Block, points: Sequence[Point] | Array) -> Array:
    """What the block is given for these points, in rationals."""
    return (
        rationals(_floats(block, points)) if isinstance(block, Runs) else np.array(points, object)
    )


def _chunk_spans(block: Inexact, tight: bool, x: Array) -> Array:
    loose = {v for v, node in enumerate(block.nodes, 1) if not (tight and isinstance(node, Relu))}
    relaxation = Banded(block, {}, x, np.zeros(x.shape), loose).built()
    lo, hi = relaxation.ranges[0]
    if block.outputs <= MOST_ELIMINATED:
        signs = np.vstack([np.eye(block.outputs), -np.eye(block.outputs)])
        terms = [(len(block.nodes), np.broadcast_to(signs, (len(x), *signs.shape)))]
        above, below = np.split(relaxation.upper(terms), 2, axis=1)
        lo, hi = np.maximum(lo, -below), np.minimum(hi, above)
    sound = np.isfinite(np.hstack([lo, hi, relaxation.noise[-1]])).all(axis=1, keepdims=True)
    return np.stack([np.where(sound, lo, -np.inf), np.where(sound, hi, np.inf)])


def _exactly(ends: Array) -> Array:
    """In rationals, but for the infinite floats."""
    finite = np.isfinite(ends)
    return np.where(finite, rationals(np.where(finite, ends, 0)), ends)


def chunk_size(block: Inexact) -> int:
    return max(2, 16 * BATCH // block.traffic)


def _bounded(block: Inexact, x: Array, tight: bool) -> Array:
    task = partial(_chunk_spans, block, tight)
    return np.hstack(list(in_chunks(task, x, chunk_size(block), "enclosing the outputs")))


def spans(block: Any, points: Sequence[Point] | Array, tight: bool = False) -> Array:
    """By end, point and output. They are infinite where an output may not be a finite number."""
    if not isinstance(block, Runs):
        if tight:
            return np.stack(block.enclosures(np.array(points, object)))
        return _exactly(_bounded(block, approximately(points), False))
    x = _floats(block, points)
    if not tight:
        return _exactly(_bounded(block, x, False))
    chunks = in_chunks(partial(exact_outputs, block), x, chunk_size(block))
    exact, outputs = map(np.concatenate, zip(*chunks, strict=True))
    ends = np.stack([outputs, outputs])
    if not exact.all():
        ends[:, ~exact] = _bounded(block, x[~exact], True)
    return _exactly(ends)


def furthest(ends: Array, values: Sequence[Point] | Array) -> Array:
    """By point: the greatest distance of an end from its value. It may be infinite."""
    finite = (abs(ends) != np.inf).all(axis=(0, 2))
    distances = abs(np.where(finite[:, None], ends, 0) - np.array(values, object))
    return np.where(finite, distances.max(axis=(0, 2)), np.inf)


def greatest_misses(
    block: Block, points: Sequence[Point], values: Sequence[Point], enough: Rational
) -> Array:
    """By point, a bound on the distance of any output from its value: tight if above `enough`."""
    bounds = furthest(spans(block, points), values)
    if rows := np.flatnonzero(bounds > enough).tolist():
        tight = spans(block, [points[row] for row in rows], tight=True)
        bounds[rows] = furthest(tight, [values[row] for row in rows])
    return bounds
