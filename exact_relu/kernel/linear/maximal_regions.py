"""The number of maximal connected open sets on which a network is affine.

Theorem. Join two cells if they share a facet and have the same affine map. Then each class of
joined cells is the closure of one such set, and there are no others.

Proof. The cells are those of a polyhedral complex, since each neuron cuts a complex by a continuous
function that is affine on its parts. So two cells that meet in a set of codimension 1 share a whole
facet, and no third cell has it. A connected open set stays connected without the smaller faces, so
it passes from cell to cell through facets. If the network is affine on it, those cells are joined.
Conversely, the interiors of joined cells and of the facets between them make a connected open set.
"""

from functools import partial
from typing import TypeAlias

from exact_relu.kernel.budget import progress
from exact_relu.kernel.claim import NoWitness
from exact_relu.kernel.errors import OutOfBudget, require
from exact_relu.kernel.limits import MAX_OPEN_FACETS
from exact_relu.kernel.linear.cells import Path, Walk
from exact_relu.kernel.linear.faces import facet_vertices
from exact_relu.kernel.linear.polytope import Vertex
from exact_relu.kernel.linear.regions import Count
from exact_relu.kernel.linear.subtrees import cells_under, in_tasks
from exact_relu.kernel.numbers import Point

Facet: TypeAlias = frozenset[Vertex]
Piece: TypeAlias = tuple[list[Point], list[Facet]]
"""A cell's affine map, and its facets."""


def _pieces(walk: Walk, paths: list[Path]) -> tuple[list[Piece], list[Path]]:
    cells, left = cells_under(walk, paths)
    return [(cell.maps, [*facet_vertices(cell.polytope).values()]) for cell in cells], left


def maximal_count(walk: Walk) -> int:
    """By union and find: each cell leads to a later one of its class, or is the class's last."""
    later, count = list[int](), 0
    unmatched: dict[Facet, tuple[int, list[Point]]] = {}
    for pieces in in_tasks(partial(_pieces, walk)):
        for maps, facets in pieces:
            later.append(cell := len(later))
            count += 1
            for facet in facets:
                if (neighbour := unmatched.pop(facet, None)) is None:
                    unmatched[facet] = cell, maps
                elif neighbour[1] == maps:
                    last = neighbour[0]
                    while later[last] != last:
                        later[last], last = cell, later[last]
                    later[last] = cell
                    count -= last != cell
        if len(unmatched) > MAX_OPEN_FACETS:
            raise OutOfBudget(f"over {MAX_OPEN_FACETS:,} facets await a neighbour, the limit")
        progress("joining cells", len(later))
    return count


class MaximalRegions(Count, tag="maximal_regions"):
    """Exactly `count` such sets lie in the domain's interior. There is no witness."""

    def verify(self, witness: NoWitness) -> None:
        total = maximal_count(self.walk())
        require(total == self.count, f"there are {total:,} maximal regions, not {self.count:,}")
