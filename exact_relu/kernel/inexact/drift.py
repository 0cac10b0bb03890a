"""How far the runs of a block are from its ideal, which rounds nothing.

Theorem. Let d be a value in a run less the same value in the ideal, at one input. It is 0 for the
input. At a linear node, d is L times the d that is read. At any other node it is the d that is read
times slopes between those on the range, by the mean value theorem: the ranges of the runs hold the
ideal too, as it loses less than any slack. To each of these the value's slack is added.
At a head, |d| is at most its steepness times the greatest |d| that it reads.

So the d form a graph of their own, with no biases and with a band at each bend: the middle slope,
give or take half the spread of the slopes times the greatest |d|. The one inequality bounds it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from msgspec.structs import replace

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import in_chunks, memoized
from exact_relu.kernel.document import Record
from exact_relu.kernel.errors import require
from exact_relu.kernel.graph.block import Graph
from exact_relu.kernel.graph.nodes import Linear, Relu
from exact_relu.kernel.graph.tensor import Array, approximately
from exact_relu.kernel.inexact.bands import Band, Banded
from exact_relu.kernel.inexact.block import Inexact
from exact_relu.kernel.inexact.heads import Head
from exact_relu.kernel.judgement import Domain
from exact_relu.kernel.linear.constraints import is_outside, limits_of
from exact_relu.kernel.linear.dual import relaxed
from exact_relu.kernel.linear.failures import Bounding
from exact_relu.kernel.linear.relaxation import BATCH
from exact_relu.kernel.linear.split import parts_of
from exact_relu.kernel.numbers import Index, Point, Rational


@memoized(1)
def _unbiased(graph: Graph) -> Graph:
    nodes = [replace(n, bias=None) if isinstance(n, Linear) else n for n in graph.nodes]
    return Graph(graph.inputs, nodes)


@dataclass
class _Changes(Banded):
    runs: Any = None

    def _bent(self, value: int, node: Any, lo: Array, hi: Array) -> tuple[Array, Array]:
        if isinstance(node, Head):
            return self._through_head(value, node, lo, hi)
        ends = self.runs.ranges[value]
        if isinstance(node, Relu):
            least, most = 1.0 * (ends[0] > 0), 1.0 * ~(ends[1] <= 0)
        else:
            least, most = node.slopes(*ends)
        if len(node.sources) == 1:
            self._narrow(value, node, lo, hi, least < most)
        middle, reach = (least + most) / 2, np.maximum(-lo, hi)
        spread = ((most - least) / 2 * reach).reshape(len(lo), -1, node.size).sum(axis=1)
        band = self.bands[value] = Band(middle, -spread, middle, spread)
        self._add_noise(band.size(reach))
        given = band.summed(abs(middle) * reach) + spread + self.noise[value]
        return -given, given

    def _through_head(self, value: int, node: Head, lo: Array, hi: Array) -> tuple[Array, Array]:
        self._narrow(value, node, lo, hi, lo < hi)
        rounding, runs = self.runs.graph.roundings.get(value), self.runs.bands[value]
        misread = rounding.misread(abs(self.runs.ranges[value]).max(axis=0)) if rounding else 0
        reach = (np.maximum(-lo, hi) + misread).max(axis=1, keepdims=True)
        # The ideal's value is in the range of the runs too. `fmin` passes over infinity times 0.
        given = np.fmin(node.steepness * reach, runs.ceiling - runs.floor)
        self.bands[value] = Band(0 * lo, -given, 0 * lo, given)
        self._add_noise(given)
        return -given - self.noise[value], given + self.noise[value]

    def _slack(self, value: int, lo: Array, hi: Array, given: Array) -> Array | None:
        return self.runs.slack.get(value)


@np.errstate(all="ignore")
def _by_output(runs: Banded, strays: Array | int = 0) -> Array:
    """By box and output: a bound on |d|. The bands are symmetric, so one side is enough."""
    graph, zeros = _unbiased(runs.graph), np.zeros(runs.centre.shape)
    changes = _Changes(graph, {}, zeros, zeros + strays, runs.loose, runs=runs).built()
    outputs = np.broadcast_to(np.eye(graph.outputs), (len(zeros), graph.outputs, graph.outputs))
    widths = (runs.ranges[0][1] - runs.ranges[0][0]) + runs.noise[-1]  # A range holds both.
    bounds = np.minimum(changes.upper([(len(graph.nodes), outputs)]), widths)
    return np.where(np.isfinite(runs.noise[-1]).all(axis=1, keepdims=True), bounds, np.inf)


def drifts(runs: Banded) -> Array:
    """By box: a bound on |d| for every output."""
    return _by_output(runs).max(axis=1)


def _greatest(block: Inexact, loose: tuple[int, ...], strays: Any, boxes: Sequence[Box]) -> Array:
    runs: Any = relaxed(block, Bounding(loose=loose), boxes)
    return _by_output(runs, strays).max(axis=0)


class Drift(Record):
    """The hints for a bound on the drift."""

    tree: tuple[Index | None, ...]
    """In preorder: an input, then the lower and the upper half of its range; or null for a leaf."""
    loose: tuple[Index, ...] = ()

    def require_within(self, block: Block, domain: Domain, bound: Rational) -> None:
        """Raise `InvalidCertificate` unless no run overflows, or is further from the ideal."""
        runs: Any = block
        require(isinstance(runs, Inexact), "the network is not one that runs")
        parts, limits = (
            parts_of(self.tree, domain.bounds()),
            limits_of(domain.constraints, block),
        )
        boxes = [box for box, _ in parts if not is_outside(box, limits)]
        for greatest in self._chunks(runs, boxes, 0):
            within = float(greatest.max()) <= bound
            require(within, "a run may overflow, or be further from the ideal")

    def by_output(self, runs: Inexact, box: Box, strays: Point, carried: bool) -> Point:
        """Bounds on |d|, for inputs within `strays` of a point of the box.

        If those are `carried`, the ideal is given that point, so the d of the input is not 0.
        """
        boxes = [
            tuple((lo - stray, hi + stray) for (lo, hi), stray in zip(part, strays, strict=True))
            for part, _ in parts_of(self.tree, box)
        ]
        greatest = np.max(list(self._chunks(runs, boxes, carried * approximately(strays))), axis=0)
        require(np.isfinite(greatest).all(), "a run may overflow")
        return tuple(map(Rational, greatest.tolist()))

    def _chunks(self, runs: Inexact, boxes: Sequence[Box], strays: Any) -> Iterator[Array]:
        task = partial(_greatest, runs, self.loose, strays)
        return in_chunks(task, boxes, max(2, 4 * BATCH // runs.traffic), "checking boxes")
