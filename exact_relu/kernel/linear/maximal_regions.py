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

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box, require_box, require_names
from exact_relu.kernel.budget import progress
from exact_relu.kernel.claim import Claim, NoWitness
from exact_relu.kernel.errors import OutOfBudget, require
from exact_relu.kernel.judgement import Constraints
from exact_relu.kernel.limits import MAX_OPEN_FACETS
from exact_relu.kernel.linear.cells import Path, Walk
from exact_relu.kernel.linear.faces import facets_of, sides_of
from exact_relu.kernel.linear.polytope import Polytope, Vertex, members
from exact_relu.kernel.linear.subtrees import cells_under, in_tasks, walk_on
from exact_relu.kernel.numbers import Index, Point

Facet: TypeAlias = frozenset[Vertex]
Piece: TypeAlias = tuple[list[Point], list[Facet]]
"""A cell's affine map, and its facets."""


def _facets(polytope: Polytope) -> list[Facet]:
    found = facets_of((1 << len(polytope.vertices)) - 1, sides_of(polytope))
    return [frozenset(map(polytope.vertices.__getitem__, members(facet))) for facet in found]


def _pieces(walk: Walk, paths: list[Path]) -> tuple[list[Piece], list[Path]]:
    cells, left = cells_under(walk, paths)
    return [(cell.maps, _facets(cell.polytope)) for cell in cells], left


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


class MaximalRegions(Claim, tag="maximal_regions"):
    """Exactly `count` such sets lie in the domain's interior. There is no witness."""

    network: Block
    domain: Box
    count: Index
    where: Constraints = ()
    names: tuple[str, ...] = ()

    def verify(self, witness: NoWitness) -> None:
        require_box(self.domain, self.network.inputs)
        require_names(self.names, self.network.inputs)
        total = maximal_count(walk_on(self.network, self.domain, self.where))
        require(total == self.count, f"there are {total:,} maximal regions, not {self.count:,}")
