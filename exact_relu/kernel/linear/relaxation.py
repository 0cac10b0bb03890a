"""The one inequality: an upper bound on a linear function of a graph's values, on a box.

Theorem. Keep a number t and a vector c_v for each value v, such that the function is at most
t + sum c_v . v on the box. Then each value can be eliminated, from the last to the input:

  y = L x + b     Add c . b to t, and the transpose of L times c to x's vector.
  h = relu(z)     If a z <= h <= s z + H, then c h <= c s z + c H where c > 0, and c a z elsewhere.
  x in a box      Add c . centre + |c| . radius to t.

What is left in t is the bound. The lines need a range [l, u] for each z. It comes from interval
arithmetic, and where that leaves the sign open, from this same bound on z and on -z. Any slopes
a and s in [0, 1] are valid, with H = max(-s l, (1 - s) u).

A *twin* h' = relu(z') of h offers other lines. As h - h' is between 0 and z - z', h is within
G / 2 of h' + (z - z') / 2, where G bounds |z - z'|. They are used where G < H.

In rationals that is all. The same lines run in float64, for speed, and every vector c is then
whatever was computed. Let a value's *size* bound the terms that it is made of: |L| |x| + |b| for a
linear node, |z| for a ReLU, and |x| for the input. Each product that a step forms, times the entry
of the graph that it stands beside, is a part of |c| . size. No result, of a step or of t, has gone
through more than 8 T roundings, where T counts the numbers that all the nodes read and give, and
each errs by at most 2^-52 of its result, in any order of summation, fused or not. So all of a
step's errors are at most |c| . noise, for noise = 2^-48 T size. That is added to t, and the noise
also widens each interval. Sizes are below 2^300, so underflow, even to zero, costs less than
2^-600 |c| in a step and 2^-600 in all, which are added too. Overflow leaves a bound that is not
finite, which is never used.
"""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from exact_relu.kernel.budget import checkpoint, in_chunks
from exact_relu.kernel.errors import require
from exact_relu.kernel.graph.block import Graph, joined
from exact_relu.kernel.graph.nodes import Linear, Node
from exact_relu.kernel.graph.tensor import Array
from exact_relu.kernel.numbers import ONE, ZERO

SLOPE_STEPS = 1024
"""Slopes are rounded to multiples of its inverse, which keeps exact numbers short."""
ROUNDING, LARGEST, TINY = 2.0**-48, 2.0**300, 2.0**-600
BATCH = 2**16
"""How many numbers an array may have and still be quick to work on. No bound depends on it."""

Twins = Mapping[int, tuple[Array, Array]]
"""For the value of a ReLU node: some of its entries, and the twin of each. None occurs twice."""


class Lines(NamedTuple):
    """By box and neuron: a, s and H. By box and twin: whether it is used, and its G / 2."""

    lower: Array
    upper: Array
    height: Array
    paired: Array
    gap: Array


def dot(c: Array, v: Array) -> Array:
    """By box and row of c: its product with that box's row of v."""
    return (c @ v[:, :, None])[:, :, 0]


@dataclass
class Relaxation:
    """The lines of every neuron on some boxes. Each array has a row for each box."""

    graph: Graph
    twins: Twins
    centre: Array
    radius: Array
    loose: Container[int] = ()
    """The values of the ReLU nodes whose ranges are left to interval arithmetic."""
    noise: list[Array] = field(default_factory=list)
    lines: dict[int, Lines] = field(default_factory=dict)

    @property
    def exact(self) -> bool:
        return self.centre.dtype == object

    def take(self, boxes: Array) -> Self:
        """The same for the boxes with these numbers."""
        lines = {v: Lines(*[array[boxes] for array in own]) for v, own in self.lines.items()}
        noise = [array[boxes] for array in self.noise]
        own = self.centre[boxes], self.radius[boxes]
        return replace(self, centre=own[0], radius=own[1], noise=noise, lines=lines)

    @np.errstate(all="ignore")
    def upper(self, terms: Iterable[tuple[int, Array]], kept: dict | None = None) -> Array:
        """By box and row, a bound on the sum of c . value. `kept` is given each value's final c."""
        total, vectors = np.array(ZERO if self.exact else TINY), dict[int, Array]()

        def add(value: int, c: Array) -> None:
            vectors[value] = vectors[value] + c if value in vectors else c

        for value, c in terms:
            add(value, c)
            total = total + dot(abs(c), self.noise[value])
        while True:
            checkpoint()
            c = vectors.pop(value := max(vectors))
            total = total + dot(abs(c), self.noise[value])
            if kept is not None:
                kept[value] = c
            if not value:
                total = total + dot(c, self.centre) + dot(abs(c), self.radius)
                return total if self.exact else np.where(np.isfinite(total), total, np.inf)
            node = self.graph.nodes[value - 1]
            constant, c = self._through(value, node, c)
            total, start = total + constant, 0
            for source in node.sources:
                add(source, c[:, :, start : (start := start + self.graph.sizes[source])])

    def _through(self, value: int, node: Node, c: Array) -> tuple[Array, Array]:
        """t and m with c . value <= t + m . x, where x is what the node reads."""
        if isinstance(node, Linear):
            return c @ node.offsets(self.exact), node.transpose(c)
        lines, constant, direct = self.lines[value], np.array(0, c.dtype), None
        if lines.paired.any():
            later, earlier = self.twins[value]
            used, gap = np.zeros((2, *lines.height.shape), c.dtype)
            used[:, later], gap[:, later], swap = 1 * lines.paired, lines.gap, np.arange(c.shape[2])
            swap[later], swap[earlier] = earlier, later
            across = (moved := c * used[:, None]).take(swap, axis=2)
            c, constant = c - moved + across, dot(abs(moved), gap)
            direct = (moved - across) * (ONE / 2 if self.exact else 0.5)
        positive = np.maximum(c, 0)
        m = (c - positive) * lines.lower[:, None] + positive * lines.upper[:, None]
        return constant + dot(positive, lines.height), m if direct is None else m + direct

    @np.errstate(all="ignore")
    def built(self) -> Self:
        """Find the ranges and the lines, node by node."""
        self._add_noise(abs(self.centre) + self.radius)
        reach = self.radius + self.noise[0]
        los, his = [self.centre - reach], [self.centre + reach]
        for value, node in enumerate(self.graph.nodes, 1):
            lo, hi = self._range(value, node, joined(los, node), joined(his, node))
            los.append(lo)
            his.append(hi)
        return self

    def _range(self, value: int, node: Node, lo: Array, hi: Array) -> tuple[Array, Array]:
        """The range of a value, from that of what its node reads."""
        if isinstance(node, Linear):
            bias = node.offsets(self.exact)
            reach, size = node.apply(np.stack([(hi - lo) / 2, np.maximum(-lo, hi)]), True)
            self._add_noise(size + abs(bias))
            centre, reach = node.apply((lo + hi) / 2) + bias, reach + self.noise[value]
            return centre - reach, centre + reach
        self._narrow(value, node, lo, hi, (lo < 0) & (hi > 0))
        self._add_noise(np.maximum(-lo, hi))
        self.lines[value] = self._lines(value, node.sources[0], lo, hi)
        return np.maximum(lo, 0 * lo), np.maximum(hi, 0 * hi)

    def _narrow(self, value: int, node: Node, lo: Array, hi: Array, wanted: Array) -> None:
        """Narrow in place the wanted ranges of a node's one source."""
        [z] = node.sources
        # Interval arithmetic is already exact for one map of the input.
        if z and self.graph.nodes[z - 1].sources != (0,) and value not in self.loose:
            self._tighten(z, lo, hi, wanted, [np.arange(lo.shape[1])])

    def _add_noise(self, size: Array) -> None:
        require(self.exact or (size < LARGEST).all(), "the values are too large for floats")
        self.noise.append(0 * size if self.exact else ROUNDING * self.graph.traffic * size + TINY)

    def _lines(self, value: int, z: int, lo: Array, hi: Array) -> Lines:
        one, noise = np.array(ONE if self.exact else 1.0), self.noise[value]
        up, down = np.maximum(hi, 0) * one, np.maximum(-lo, 0) * one
        chord = up / np.where(up > 0, up + down, one)
        upper = (2 * SLOPE_STEPS * chord + 1) // 2 * (one / SLOPE_STEPS)
        height = np.maximum(upper * down, (1 - upper) * up) * (1 if self.exact else 1 + ROUNDING)
        paired, gap = height[:, :0] > 0, height[:, :0]
        if value in self.twins:
            later, earlier = self.twins[value]
            least, most = lo[:, later] - hi[:, earlier], hi[:, later] - lo[:, earlier]
            self._tighten(z, least, most, height[:, later] > 0, [later, earlier])
            gap = np.maximum(-least, most) / 2 + noise[:, later] + noise[:, earlier]
            paired = 2 * gap < height[:, later]
        return Lines(np.where(2 * upper > 1, one, 0 * one), upper, height, paired, gap)

    def _tighten(self, z: int, lo: Array, hi: Array, wanted: Array, entries: list[Array]) -> None:
        """Narrow the wanted ranges in place: of entries of z, or of differences of two."""
        # Each box lists its wanted places first. A task takes some columns of that list.
        order, counts = np.argsort(~wanted, kind="stable"), wanted.sum(axis=1)
        step = max(4, BATCH // (len(lo) * max(self.graph.sizes)), 64 // len(lo))
        task = partial(self._extremes, z, entries, order, counts)
        for at, above, below in in_chunks(task, range(counts.max()), step):
            hi[at] = np.where(wanted[at] & (above < hi[at]), above, hi[at])
            lo[at] = np.where(wanted[at] & (-below > lo[at]), -below, lo[at])

    def _extremes(
        self, z: int, entries: list[Array], order: Array, counts: Array, columns: range
    ) -> tuple[tuple[Array, Array], Array, Array]:
        """Some boxes and places, with the bounds there on the quantity and on its negative."""
        boxes = np.flatnonzero(counts > columns.start)
        places = order[boxes, columns.start : columns.stop]
        c = np.zeros((*places.shape, self.graph.sizes[z]), self.centre.dtype)
        for sign, entry in zip((1, -1), entries, strict=False):
            own = np.broadcast_to(entry, order.shape)[boxes[:, None], places]
            np.put_along_axis(c, own[:, :, None], sign, axis=2)
        above, below = np.split(self.take(boxes).upper([(z, np.hstack([c, -c]))]), 2, axis=1)
        return (boxes[:, None], places), above, below
