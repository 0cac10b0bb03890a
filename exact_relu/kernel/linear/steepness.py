"""The steepest gradient on the cells of a box.

Theorem. On a node of the last ReLU layer, an output's gradient is that with the crossing neurons
inactive, plus one term for each of them that is active. So each entry lies between what the
negative terms alone and the positive terms alone would make it.

A node on which that bound is low enough is not cut further. None of its cells could be too steep,
so this saves time and never changes the answer.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from exact_relu.kernel.affine import Affine
from exact_relu.kernel.blocks import Layers
from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import progress
from exact_relu.kernel.linear.cells import Node, Path, Walk
from exact_relu.kernel.linear.gradients import Norm, squared_norm
from exact_relu.kernel.linear.pieces import exact_pieces
from exact_relu.kernel.linear.polytope import Polytope
from exact_relu.kernel.linear.subtrees import explore, in_tasks
from exact_relu.kernel.numbers import Point, Rational


class Slope(NamedTuple):
    """On the cell around `point`, this output's gradient has this squared norm."""

    square: Rational
    output: int
    point: Point


def _bounds(walk: Walk, dual: Norm, node: Node) -> Iterator[Rational]:
    """For each output, at least its squared gradient on the node, and exactly that on a leaf."""
    layer, forms, start = walk.scaled(-1), walk.next_forms(node), walk.starts[node.layer]
    for output, (row, scale) in enumerate(zip(layer.rows, layer.scales, strict=True)):
        entries = []
        for axis, entry in enumerate(forms[output][:-1]):
            terms = [row.get(neuron - start, 0) * form[axis] for neuron, form, _ in node.crossing]
            # The two ends are entry + (sum - spread) / 2 and entry + (sum + spread) / 2.
            entries.append(abs(2 * entry + sum(terms)) + sum(map(abs, terms)))
        yield squared_norm(entries, dual) / (2 * scale) ** 2


def _steeper_under(
    walk: Walk, dual: Norm, square: Rational, paths: list[Path]
) -> tuple[list[list[Slope]], list[Path]]:
    def steeper_on(node: Node) -> list[Slope] | None:
        if node.layer + 2 < len(walk.layers):
            return None
        if (bound := max(bounds := list(_bounds(walk, dual, node)))) <= square:
            return []
        return (
            None if node.crossing else [Slope(bound, bounds.index(bound), node.polytope.centre())]
        )

    return explore(walk, paths, steeper_on)


def steeper(layers: Sequence[Affine], box: Box, dual: Norm, square: Rational) -> Iterator[Slope]:
    """The steepest output of each cell or piece on which a squared gradient is above `square`."""
    if len(box) == 1:
        for output, line in enumerate(exact_pieces(Layers(layers), box[0])):
            for (lo, left), (hi, right) in pairwise(zip(*line, strict=True)):
                if (own := ((right - left) / (hi - lo)) ** 2) > square:
                    yield Slope(own, output, ((lo + hi) / 2,))
        return
    walk, total = Walk(layers, Polytope.of_box(box)), 0
    for found in in_tasks(partial(_steeper_under, walk, dual, square)):
        progress("checking gradients", total := total + len(found))
        yield from (slope for slopes in found for slope in slopes)
