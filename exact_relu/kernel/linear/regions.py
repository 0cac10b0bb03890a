"""The number of activation regions.

Theorem. Hyperplanes cut a polytope into as many parts as all but the last of them do, plus one for
each part into which they cut the last one's section, unless it repeats an earlier one. For the last
hyperplane divides a part in two exactly if it meets its interior.

So the cells that the last ReLU layer makes are counted without being made.
"""

from functools import partial

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box, require_box, require_names
from exact_relu.kernel.budget import checkpoint, progress
from exact_relu.kernel.claim import Claim, NoWitness
from exact_relu.kernel.errors import require
from exact_relu.kernel.judgement import Constraints
from exact_relu.kernel.linear.cells import Node, Path, Walk
from exact_relu.kernel.linear.polytope import crossed_edges
from exact_relu.kernel.linear.subtrees import explore, in_tasks, walk_on
from exact_relu.kernel.numbers import Index, Rational

FEW_NEURONS = 16
"""Sections compare every two neurons, so cutting is quicker while there are more."""


def _parts(tight: list[int], planes: list[list[int]], dimension: int) -> int:
    """Into how many parts hyperplanes that cross it cut a polytope, or a section of one.

    Each is given by its values at the vertices. Nothing else is needed of the vertices' places.
    """
    if len(planes) < 2:
        return 1 + len(planes)
    if len(tight) == 2:
        return 1 + len({Rational(first, second) for first, second in planes})
    checkpoint()
    total, bit = 2, 1 << max(tight).bit_length()
    for index, heights in enumerate(planes[1:], 1):
        edges = crossed_edges(tight, heights, dimension)
        # A vertex of the section is a sum of positive multiples of two vertices, or is one itself.
        sums = [(low, heights[high], high, -heights[low]) for low, high in edges]
        if 0 in heights:
            sums += [(v, 1, v, 0) for v, height in enumerate(heights) if not height]
        earlier = [[s * plane[u] + t * plane[v] for u, s, v, t in sums] for plane in planes[:index]]
        if all(map(any, earlier)):
            crossing = [plane for plane in earlier if min(plane) < 0 < max(plane)]
            total += _parts([tight[u] & tight[v] | bit for u, _, v, _ in sums], crossing, dimension)
    return total


def _count_cells(walk: Walk, paths: list[Path]) -> tuple[list[int], list[Path]]:
    def count(node: Node) -> int | None:
        if node.layer + 2 < len(walk.layers) or len(node.crossing) > FEW_NEURONS:
            return None
        planes = [values for _, _, values in node.crossing]
        return _parts(node.polytope.tight, planes, node.polytope.dimension)

    return explore(walk, paths, count)


class Count(Claim):
    """What the claims that count regions share."""

    network: Block
    domain: Box
    count: Index
    where: Constraints = ()
    names: tuple[str, ...] = ()

    def walk(self) -> Walk:
        require_box(self.domain, self.network.inputs)
        require_names(self.names, self.network.inputs)
        return walk_on(self.network, self.domain, self.where)


class RegionCount(Count, tag="regions"):
    """Exactly `count` activation patterns hold on a set with interior relative to the domain.

    The kernel walks every cell, so there is no witness.
    """

    def verify(self, witness: NoWitness) -> None:
        walk, total = self.walk(), 0
        for counts in in_tasks(partial(_count_cells, walk)):
            total += sum(counts)
            require(total <= self.count, f"there are more than {self.count:,} regions")
            progress("checking regions", total, self.count)
        require(total == self.count, f"there are {total:,} regions, not {self.count:,}")
