"""The one inequality, for graphs with curves and for values that are rounded.

Theorem. The elimination of linear/relaxation.py has two more steps:

  y = f(x)        If a x + F <= y <= s x + C, then c y <= c s x + c C where c > 0, and otherwise
                  c a x + c F. The *band* a, F, s, C is the curve's own, for the range of x.
  y is rounded    If y is within the *slack* d of what its node defines, add |c| . d to t.

A curve's size is that of its band's terms, and a rounded value's includes its slack. The allowance
for float64 has room for twice the roundings that the elimination makes, which covers those in a
band. Where a formula may be undefined, or a run may overflow, a size is not finite. Every bound
on that box is then infinite, so nothing is proved there.

Bands exist only in floats. In rationals, the bound is that of the outputs' ranges alone, which is
what shows that a probability never passes 1.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from exact_relu.kernel.errors import require
from exact_relu.kernel.graph.nodes import Gather, Linear, Node, Relu
from exact_relu.kernel.graph.tensor import Array
from exact_relu.kernel.linear.dual import rationals
from exact_relu.kernel.linear.relaxation import LARGEST, ROUNDING, TINY, Relaxation, dot


class Band(NamedTuple):
    """By box: the slopes a and s of each entry read, and F and C of each entry given."""

    lower: Array
    floor: Array
    upper: Array
    ceiling: Array

    def summed(self, read: Array) -> Array:
        """For each entry given, the total over the entries that it reads."""
        return read.reshape(*read.shape[:-1], -1, self.floor.shape[-1]).sum(axis=-2)

    def through(self, c: Array) -> tuple[Array, Array]:
        parts, positive = self.lower.shape[1] // self.floor.shape[1], np.maximum(c, 0)
        up, down = np.tile(positive, parts), np.tile(negative := c - positive, parts)
        constant = dot(positive, self.ceiling) + dot(negative, self.floor)
        return constant, up * self.upper[:, None] + down * self.lower[:, None]

    def size(self, reach: Array) -> Array:
        slopes = abs(self.lower) + abs(self.upper)
        return self.summed(slopes * reach) + abs(self.floor) + abs(self.ceiling)


@dataclass
class Banded(Relaxation):
    graph: Any
    bands: dict[int, Band] = field(default_factory=dict)
    slack: dict[int, Array] = field(default_factory=dict)
    ranges: dict[int, Array] = field(default_factory=dict)
    """By end, box and entry: what each curve and ReLU reads, and the output under the key 0."""
    _sums: dict[int, tuple[Array, ...]] = field(default_factory=dict)

    def take(self, boxes: Array) -> Self:
        return replace(
            super().take(boxes),
            bands={v: Band(*[array[boxes] for array in own]) for v, own in self.bands.items()},
            slack={v: array[boxes] for v, array in self.slack.items()},
            ranges={0: self.ranges[0][:, boxes]} if 0 in self.ranges else {},
        )

    def upper(self, terms: Iterable[tuple[int, Array]], kept: dict | None = None) -> Array:
        if not self.exact:
            sound = np.isfinite(self.noise[-1]).all(axis=1, keepdims=True)
            return np.where(sound, super().upper(terms, kept), np.inf)
        lo, hi = rationals(self.ranges[0])
        sides = {
            0: (self.centre, self.radius),
            len(self.graph.nodes): ((lo + hi) / 2, (hi - lo) / 2),
        }
        used = [(value, c) for value, c in terms if value in sides or c.any()]
        require(all(value in sides for value, _ in used), "a neuron has an exact multiplier")
        return np.sum([dot(c, sides[v][0]) + dot(abs(c), sides[v][1]) for v, c in used], axis=0)

    def _through(self, value: int, node: Node, c: Array) -> tuple[Array, Array]:
        band = self.bands.get(value)
        constant, m = super()._through(value, node, c) if band is None else band.through(c)
        return constant + dot(abs(c), self.slack[value]) if value in self.slack else constant, m

    def _range(self, value: int, node: Any, lo: Array, hi: Array) -> tuple[Array, Array]:
        if isinstance(node, Linear):
            least, most = super()._range(value, node, lo, hi)
            if isinstance(node, Gather) and node.bias is None:  # Moving numbers rounds nothing.
                least, most = node.apply(lo), node.apply(hi)
        else:
            least, most = self._bent(value, node, lo, hi)
            self.ranges[value] = np.stack([lo, hi])
        slack = self._slack(value, lo, hi, np.maximum(-least, most))
        if slack is not None:
            self.slack[value] = slack
            self.noise[value] = self.noise[value] + self._noise(slack + np.maximum(-least, most))
            reach = slack + self.noise[value] * (slack != 0)
            least, most = least - reach, most + reach
        # Once anything on a box is not finite, no later noise is.
        self.noise[value][~np.isfinite(np.hstack(self.noise[-2:])).all(axis=1)] = np.inf
        if value == len(self.graph.nodes):
            self.ranges[0] = np.stack([least, most])
        return least, most

    def _bent(self, value: int, node: Any, lo: Array, hi: Array) -> tuple[Array, Array]:
        if isinstance(node, Relu):
            return super()._range(value, node, lo, hi)
        if hasattr(node, "classes"):
            lo, hi = self._from_leader(value, node, lo, hi)
        elif len(node.sources) == 1:
            self._narrow(value, node, lo, hi, lo < hi)
        self.bands[value], least, most = node.enclosed(lo, hi)
        self._add_noise(self.bands[value].size(np.maximum(-lo, hi)) + np.maximum(-least, most))
        return least, most

    def _from_leader(self, value: int, node: Any, lo: Array, hi: Array) -> tuple[Array, Array]:
        """For a head: the range of each logit that it reads, less a likely winner of its row."""
        [z], own, rounding = node.sources, np.arange(node.inputs), self.graph.roundings.get(value)
        best = (lo + hi).reshape(len(lo), -1, node.classes).argmax(axis=2)
        leader = best.repeat(node.classes, axis=1) + own - own % node.classes
        boxes, others = np.arange(len(lo))[:, None], leader != own
        least, most = lo - hi[boxes, leader], hi - lo[boxes, leader]
        self._tighten(z, least, most, others, [own, leader])
        moved = self.noise[z] + (rounding.misread(np.maximum(-lo, hi)) if rounding else 0)
        moved = moved + moved[boxes, leader]
        return np.where(others, least - moved, 0), np.where(others, most + moved, 0)

    def _slack(self, value: int, lo: Array, hi: Array, given: Array) -> Array | None:
        """How far a run may move the value, from the range read and the magnitude given."""
        rounding = self.graph.roundings.get(value)
        return rounding and rounding.slack(self.graph, value, lo, hi, given, self._sums)

    def _noise(self, size: Array) -> Array:
        return np.where(size < LARGEST, ROUNDING * self.graph.traffic * size + TINY, np.inf)

    def _add_noise(self, size: Array) -> None:
        require(not self.exact, "an inexact graph has no lines in rationals")
        self.noise.append(self._noise(size))
