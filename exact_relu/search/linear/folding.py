"""Finding how a deep function of one input folds: which neurons are steady, and on what stretches.

Every neuron that is no carry is first taken for a driver. If the states then multiply, a running
sum may be passing through a ReLU that never fires. So the neurons that are not seen to bend are
guessed to be steady, and a guess that proves wrong is corrected. A neuron that changes sign only a
few times, as a last ReLU on a running sum may, is made steady by cutting the domain at its roots.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from heapq import nsmallest
from itertools import pairwise
from math import log2
from typing import NamedTuple, TypeAlias

from exact_relu.kernel.affine import Affine
from exact_relu.kernel.blocks import Block, Layers
from exact_relu.kernel.box import Box, Interval, free_inputs
from exact_relu.kernel.budget import checkpoint, time_left
from exact_relu.kernel.errors import OutOfBudget
from exact_relu.kernel.limits import MAX_FOLDED_DEPTH, MAX_KNOTS
from exact_relu.kernel.linear.carries import Gains, carries
from exact_relu.kernel.linear.fold import Fold, on_outputs
from exact_relu.kernel.linear.folding import Folding, Stretch, drivers_of, line_of, roots
from exact_relu.kernel.numbers import ZERO, Point, Rational, bit_size
from exact_relu.network.core import Network, graphs_in
from exact_relu.search.linear.question import Question

FEW_PIECES = 1000
"""So many are listed as quickly as they are folded."""
FEW_STATES = 256
WORK_FOR_A_LAYER = 20_000
"""Products of short numbers that may be spent before any two pieces have met in one state."""
DEEP, NARROW = 10, 16
FOLLOWED = 6
MAX_CUTS = 32

Neuron: TypeAlias = tuple[int, int]
"""A layer, and a place in it."""


class Folded(NamedTuple):
    """A folding for each stretch of the domain."""

    box: Box
    stretches: tuple[Stretch, ...]
    foldings: tuple[Folding, ...]
    is_listable: bool
    """Whether the pieces are so few that they might be listed instead."""

    def point(self, value: Rational) -> Point:
        """Where the free input has this value."""
        return tuple(lo if lo == hi else value for lo, hi in self.box)


class _Unsuited(Exception):
    """Listing the pieces is likely to cost less, as it does for a trained network."""


def _paths(folding: Folding) -> int:
    """How many pieces the levels so far have, if they are not many more than can be listed."""
    counts = Counter([0])
    for level in folding.levels:
        earlier, counts = counts, Counter[int]()
        for state, parts in enumerate(level):
            for part in parts:
                counts[part.child] += min(earlier[state], MAX_KNOTS + 1)
    return counts.total()


def _grown(layers: Sequence[Affine], gains: Gains, interval: Interval) -> Folding | None:
    """None if the states multiply. Those of a tent, of any slope, grow only with the depth."""
    folding, allowed, work, has_merged = Folding(layers, gains, interval), FEW_STATES, 0, False
    try:
        for depth, level in enumerate(folding.grow()):
            states = len({part.child for parts in level for part in parts})
            drivers = folding.drivers[depth]
            if states > (allowed := allowed + 2 * len(drivers)):
                return None
            has_merged = has_merged or states < sum(map(len, level))
            if drivers and not has_merged:
                words = 1 + max(map(bit_size, level[0][0].last)) // 64
                work += (states + len(drivers)) * layers[depth + 1].nonzeros * words
                if work > WORK_FOR_A_LAYER * len(layers):
                    raise _Unsuited
    except OutOfBudget:
        if time_left() and _paths(folding) <= MAX_KNOTS:
            raise _Unsuited from None
        raise
    return folding


def _activated(values: Sequence[Rational]) -> list[Rational]:
    return [max(value, ZERO) for value in values]


@dataclass
class _Signs:
    """What has been seen of the neurons on an interval."""

    layers: Sequence[Affine]
    seen: dict[Neuron, dict[bool, Rational]]
    """For each sign that a neuron's argument has had, an input that gives it."""
    bending: set[Neuron]

    def note(self, depth: int, at: Rational, arguments: Sequence[Rational]) -> None:
        for place, value in enumerate(arguments):
            if value:
                self.seen.setdefault((depth, place), {}).setdefault(value > 0, at)

    def visit(self, at: Rational) -> None:
        values = [at]
        for depth, layer in enumerate(self.layers[:-1]):
            checkpoint()
            self.note(depth, at, arguments := layer(values))
            values = _activated(arguments)

    def follow(self, interval: Interval) -> None:
        """Follow the few shortest pieces, which are those that are cut most often."""
        pieces = [[[x, x] for x in interval]]  # An end is its input, and then the layer's values.
        for depth, layer in enumerate(self.layers[:-1]):
            parts: list[list[list[Rational]]] = []
            for piece in pieces:
                checkpoint()
                first, last = ([at, *layer(values)] for at, *values in piece)
                for at, *arguments in first, last:
                    self.note(depth, at, arguments)
                pairs = list(zip(first, last, strict=True))
                self.bending |= {
                    (depth, i) for i, (a, b) in enumerate(pairs[1:]) if min(a, b) < 0 < max(a, b)
                }
                ends = ([a + (b - a) * u for a, b in pairs] for u in roots(first[1:], last[1:]))
                parts += map(list, pairwise([at, *_activated(values)] for at, *values in ends))
            pieces = nsmallest(FOLLOWED, parts, key=lambda part: part[1][0] - part[0][0])

    def steady(self, carried: Gains, drivers: set[Neuron]) -> dict[Neuron, int]:
        """A gain for each neuron but the carries, these drivers, and those that they read."""
        gains = [
            {i: 1 for i in range(layer.outputs) if (depth, i) not in drivers} | own
            for depth, (layer, own) in enumerate(zip(self.layers, carried, strict=True))
        ]
        return {
            (depth, i): int(True in self.seen.get((depth, i), ()))
            for depth, driving in enumerate(drivers_of(self.layers, gains)[:-1])
            for i in sorted(gains[depth].keys() - {*driving, *carried[depth]})
        }

    def root(self, neuron: Neuron) -> Rational:
        """By halving, until two points on one side lie on the piece that reaches the root."""
        depth, place = neuron
        start = Layers(self.layers[: depth + 1])
        ends = dict(self.seen[neuron])
        while value := start([at := sum(ends.values(), ZERO) / 2])[place]:
            outer, ends[value > 0] = ends[value > 0], at
            if rise := value - start([outer])[place]:
                secant = at - value * (at - outer) / rise
                if min(ends.values()) < secant < max(ends.values()) and not start([secant])[place]:
                    return secant
        return at


def _stretches(
    layers: Sequence[Affine], carried: Gains, interval: Interval, cuts: Iterator[int]
) -> list[tuple[Stretch, Folding]] | None:
    if folding := _grown(layers, carried, interval):
        return [(Stretch(interval[1]), folding)]
    (signs := _Signs(layers, {}, set())).follow(interval)
    while True:
        mixed = {neuron for neuron, own in signs.seen.items() if len(own) == 2}
        steady = tuple((*neuron, gain) for neuron, gain in signs.steady(carried, mixed).items())
        gains = [dict(own) for own in carried]
        for depth, place, gain in steady:
            gains[depth][place] = gain
        if not steady or not (folding := _grown(layers, gains, interval)):
            break
        wrong = (at for hint in steady if (at := folding.contrary(*hint)) is not None)
        if (at := next(wrong, None)) is None:
            return [(Stretch(interval[1], steady), folding)]
        signs.visit(at)
    late = mixed.intersection(signs.steady(carried, signs.bending))
    if not late or next(cuts, None) is None:
        return None
    (lo, hi), cut = interval, signs.root(min(late))
    left = _stretches(layers, carried, (lo, cut), cuts)
    right = left and _stretches(layers, carried, (cut, hi), cuts)
    return left + right if left and right else None


def fold(block: Block, box: Box, cuts: Iterable[Rational] = ()) -> Folded | None:
    """None unless one input is free, and the pieces are many and fold onto few states."""
    if not (block.is_exact and 2 <= block.depth <= MAX_FOLDED_DEPTH and len(free_inputs(box)) == 1):
        return None
    if block.inputs > 1 and graphs_in(block):  # It may be too large to flatten.
        return None
    if sum(log2(layer.outputs + 1) for layer in block.layers[:-1]) <= log2(FEW_PIECES):
        return None
    layers, ends = line_of(block, box)
    if layers[1].inputs * layers[1].nonzeros > WORK_FOR_A_LAYER * len(layers):
        return None
    carried, found = carries(layers), []
    try:
        for interval in pairwise(sorted({*ends, *cuts})):
            if (own := _stretches(layers, carried, interval, iter(range(MAX_CUTS)))) is None:
                return None
            found += own
    except _Unsuited:
        return None
    stretches, foldings = zip(*found, strict=True)
    if (pieces := sum(map(_paths, foldings))) <= FEW_PIECES:
        return None
    return Folded(box, stretches, foldings, pieces <= MAX_KNOTS)


def foldable(network: Network) -> Network:
    """The network, or if it is a deep and narrow graph of one input, that graph's own layers.

    The kernel would carry every old neuron past a skip connection, and no two states would agree.
    """
    block = network.block
    if block.inputs > 1 or block.depth < DEEP or block.state or not block.is_exact:
        return network
    is_narrow = all(max(graph.sizes) <= NARROW for graph in graphs_in(block))
    return network.flat if is_narrow else network


def fold_step(question: Question, box: Box) -> Fold | None:
    """If the network folds, offer the question the peak of each failure.

    The step then excludes them all, unless the question has a counterexample.
    """
    block = question.block
    rows = [on_outputs(way, block.inputs) for way in question.ways]
    if any(len(way.strict) != 1 for way in question.ways) or None in rows:
        return None
    if (folded := fold(block, box)) is None:
        return None
    for row in rows:
        _, at = max(own.greatest(block.depth, row or ()) for own in folded.foldings)
        question.offer(folded.point(at))
    return Fold(folded.stretches)
