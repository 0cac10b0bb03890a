"""Bounding the failures on a batch of boxes in floats, and finding the inputs to blame."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from exact_relu.kernel.graph.block import joined
from exact_relu.kernel.graph.nodes import Linear
from exact_relu.kernel.graph.tensor import Array
from exact_relu.kernel.linear.relaxation import Relaxation
from exact_relu.search.linear.dual_ascent import Ascent, Sums, by_neuron, plain_bounds
from exact_relu.search.linear.floats import FloatProblem, bands_of

DIRECT_SHARE = 0.5
"""How much an input's own coefficient counts towards halving it, beside the heights it causes."""
MAX_BLAMED_INPUTS = 32


@dataclass
class Bounded:
    """What floats say about a batch of boxes. The first index is the box, the second a failure."""

    bounds: Array
    rows: Array
    """The row that gives the bound alone, where nothing was tuned."""
    tuned: Array
    """An index into `sums`, or -1 where nothing was tuned."""
    sums: Sums | None
    unsettled: Array
    blame: Array
    points: Array
    scores: Array
    """For each failure, the most promising point met and its least row."""


@np.errstate(all="ignore")
def bound(
    problem: FloatProblem,
    levels: Array,
    steps: int,
    boxes: Array,
    relaxation: Relaxation | None = None,
) -> Bounded:
    lows, highs = boxes[:, 0], boxes[:, 1]
    relaxation = relaxation or problem.relaxed(lows, highs)
    plain, sizes = plain_bounds(problem, relaxation)
    bounds, rows = plain.min(axis=2), plain.argmin(axis=2)
    tuned, sums, blame = np.full(bounds.shape, -1), None, np.zeros(lows.shape)
    points = (lows + highs) / 2
    box, way = pairs = np.nonzero(~(bounds < levels))
    if len(box):
        ascent = Ascent(problem, relaxation.take(box), problem.members[way])
        settings = ascent.start(np.eye(plain.shape[2])[rows[pairs]])
        found = ascent.backward(settings := ascent.tune(settings, sizes[pairs], levels[way], steps))
        sums = ascent.sums(settings, found)
        bounds[pairs], tuned[pairs] = sums.bounds, np.arange(len(box))
        on_inputs = found.vectors[0][:, problem.free]
        points = np.concatenate([np.where(on_inputs > 0, highs[box], lows[box]), points])
        if 0 < lows.shape[1] <= MAX_BLAMED_INPUTS:
            on_curves = [abs(found.vectors[v]) * gap[box] for v, gap in _gaps(relaxation).items()]
            losses = np.hstack([abs(found.on_neurons) * ascent.height, *on_curves])
            shares = shares_of(problem, relaxation)[box]
            own = DIRECT_SHARE * abs(on_inputs) * found.relaxation.radius[:, problem.free]
            own += (shares @ losses[:, :, None])[..., 0]
            np.add.at(blame, box, own * np.where(bounds[pairs] < levels[way], 2.0**-20, 1)[:, None])
    scores = problem.scores(points := problem.projected(points))
    best = points[scores.argmax(axis=0)], scores.max(axis=0)
    unsettled = (by_neuron(relaxation, "height") > 0).sum(axis=1)
    return Bounded(bounds, rows, tuned, sums, unsettled, np.nan_to_num(blame), *best)


def _gaps(relaxation: Any) -> dict[int, Array]:
    """For each curve, by box and entry: the width of its band in the middle."""
    return {
        value: band.summed((band.upper - band.lower) * relaxation.ranges[value].mean(axis=0))
        + (band.ceiling - band.floor)
        for value, band in bands_of(relaxation).items()
    }


def shares_of(problem: FloatProblem, relaxation: Relaxation) -> Array:
    """By box and free input: its share in how much each neuron, and then each curve, varies."""
    changes = [np.eye(problem.graph.inputs)[problem.free] * relaxation.radius[:, None]]
    neurons, curves = [changes[0][:, :, :0]], []
    for value, node in enumerate(problem.graph.nodes, 1):
        change = joined(changes, node)
        if isinstance(node, Linear):
            changes.append(node.apply(change))
        elif band := bands_of(relaxation).get(value):
            curves.append(band.summed(_normalized(abs(change))))
            changes.append(band.summed(change * (band.lower + band.upper)[:, None] / 2))
        else:
            neurons.append(abs(change))
            changes.append(change * relaxation.lines[value].upper[:, None])
    return _normalized(np.concatenate(neurons + curves, axis=2))


def _normalized(reach: Array) -> Array:
    return reach / (reach.sum(axis=1, keepdims=True) + 1e-300)
