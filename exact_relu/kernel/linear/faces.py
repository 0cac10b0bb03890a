"""The faces of a polytope, and its triangulation. A face is a set of vertices, as bits.

Theorem. The facets of a face are the largest of its proper parts on which one constraint is tight.
The cones from one vertex of a face over the facets that lack it cover the face, without overlap.
"""

from collections.abc import Iterator

from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.linear.polytope import Polytope, Vertex, members


def sides_of(polytope: Polytope) -> list[int]:
    """For each constraint, the vertices at which it is tight."""
    sides = [0] * len(polytope.constraints)
    for vertex, own in enumerate(polytope.tight):
        for index in members(own):
            sides[index] |= 1 << vertex
    return sides


def facets_of(face: int, sides: list[int]) -> dict[int, int]:
    """The facets of a face, each with the number of a constraint that cuts it out."""
    parts = {face & side: index for index, side in enumerate(sides) if face & side not in (0, face)}
    return {p: index for p, index in parts.items() if not any(p & q == p != q for q in parts)}


def facet_vertices(polytope: Polytope) -> dict[int, frozenset[Vertex]]:
    """The vertices of each facet, by the number of a constraint that cuts it out."""
    facets = facets_of((1 << len(polytope.vertices)) - 1, sides_of(polytope))
    vertex = polytope.vertices.__getitem__
    return {index: frozenset(map(vertex, members(facet))) for facet, index in facets.items()}


def triangulation(polytope: Polytope) -> Iterator[tuple[int, ...]]:
    """Simplices that tile the polytope, each as the numbers of its vertices."""
    sides = sides_of(polytope)

    def cones(face: int) -> Iterator[tuple[int, ...]]:
        checkpoint()
        apex = next(members(face))
        if face == 1 << apex:
            yield (apex,)
        for facet in facets_of(face, sides):
            if not facet >> apex & 1:
                yield from ((apex, *base) for base in cones(facet))

    return cones((1 << len(polytope.vertices)) - 1)
