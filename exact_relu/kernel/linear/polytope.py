"""Convex polytopes in homogeneous integers, cut exactly.

Theorem. The vertices of the part of a polytope on one side of a hyperplane are its vertices on that
side or on the hyperplane, and one point on each edge whose ends lie on strictly opposite sides.

Each vertex is kept with the set of constraints that are tight there. Those sets alone say which
vertices share an edge, so no position of the hyperplanes is a special case.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import compress, product, repeat
from operator import mul, neg
from typing import TypeAlias

from gmpy2 import divexact, gcd, lcm, xmpz

from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.errors import OutOfBudget
from exact_relu.kernel.limits import MAX_COORDINATES, MAX_CUT_BITS
from exact_relu.kernel.numbers import ONE, ZERO, Point, Rational

Vertex: TypeAlias = tuple[int, ...]
"""(p1, ..., pn, w) in lowest terms with w > 0: the point p / w."""
Form: TypeAlias = tuple[int, ...]
"""(a1, ..., an, b): the function a.x + b, up to a positive factor."""


def integer_form(coefficients: Iterable[Rational], constant: Rational) -> Form:
    """The function coefficients.x + constant, times the least positive common denominator."""
    entries = [*coefficients, constant]
    scale = lcm(*(entry.denominator for entry in entries))
    return tuple(int(entry * scale) for entry in entries)


def point_of(vertex: Vertex) -> Point:
    return tuple(Rational(entry, vertex[-1]) for entry in vertex[:-1])


def members(bits: int) -> Iterator[int]:
    """The numbers in a set that is held as the bits of an integer."""
    return xmpz(bits).iter_set()


def _require_room(vertices: int, inputs: int) -> None:
    if vertices > (limit := max(64, MAX_COORDINATES // (inputs + 1))):
        raise OutOfBudget(f"a cell has over {limit:,} vertices, the limit for so many inputs")


def crossed_edges(tight: list[int], heights: list[int], dimension: int) -> list[tuple[int, int]]:
    """The edges from a vertex of negative height to one of positive height, in increasing order.

    The constraints that two vertices share cut out the least face that holds both. It is an edge
    exactly if it has no third vertex, or again if dimension - 1 of them are independent.
    """
    below = [(v, tight[v]) for v, height in enumerate(heights) if height < 0]
    above = [(v, tight[v]) for v, height in enumerate(heights) if height > 0]
    if len(above) > 32 and all(own.bit_count() == dimension for own in tight):
        # Each edge at such a vertex keeps all its constraints but one, so look those sets up.
        ends = {own ^ 1 << dropped: v for v, own in above for dropped in members(own)}
        edges = ((v, own ^ 1 << dropped) for v, own in below for dropped in members(own))
        return sorted((v, ends[edge]) for v, edge in edges if edge in ends)
    found, shared = [], dimension - 1
    for low, own in below:
        if len(above) > 32:
            checkpoint()
        for high, other in above:
            # Any two constraints are independent, as are all at a vertex with only `dimension`.
            if (own & other).bit_count() >= shared and (
                shared <= 2 or own.bit_count() == dimension or _face_size(tight, own & other) == 2
            ):
                found.append((low, high))
    return found


def _face_size(tight: list[int], constraints: int) -> int:
    checkpoint()
    return sum(own & constraints == constraints for own in tight)


@dataclass(slots=True, eq=False)
class Polytope:
    """What constraints, each at least zero, leave of a box with `dimension` free inputs; or a face.

    Bit i of `tight[v]` says that constraint i is zero at vertex v. Each constraint took both signs
    on what the earlier ones had left, so no two have the same hyperplane. Never modified.
    """

    dimension: int
    vertices: list[Vertex]
    tight: list[int]
    constraints: tuple[Form, ...]

    @staticmethod
    def of_box(box: Box) -> "Polytope":
        free = [index for index, (lo, hi) in enumerate(box) if lo != hi]
        _require_room(2 ** len(free), len(box))
        constraints = []
        for index in free:
            axis, (lo, hi) = [ONE if i == index else ZERO for i in range(len(box))], box[index]
            constraints += [integer_form(axis, -lo), integer_form((-a for a in axis), hi)]
        vertices = [integer_form(corner, ONE) for corner in product(*map(dict.fromkeys, box))]
        ends = product(*((1 << 2 * place, 2 << 2 * place) for place in range(len(free))))
        return Polytope(len(free), vertices, list(map(sum, ends)), tuple(constraints))

    def points(self) -> list[Point]:
        """The vertices, in rationals."""
        return list(map(point_of, self.vertices))

    def centre(self) -> Point:
        """The mean of the vertices, which is in the relative interior."""
        return tuple(sum(axis, ZERO) / len(axis) for axis in zip(*self.points(), strict=True))

    def values(self, form: Form) -> list[int]:
        """The form at each vertex, times that vertex's w. The signs are the function's own."""
        return [sum(map(mul, form, vertex)) for vertex in self.vertices]

    def clip(self, form: Form) -> "Polytope | None":
        """The part where the form is at least zero, which may be a face, or None if it is empty."""
        heights = self.values(form)
        if min(heights) < 0 < max(heights):
            return self.halves(form, heights)[1]
        kept = [v for v, height in enumerate(heights) if height >= 0]
        vertices, tight = [self.vertices[v] for v in kept], [self.tight[v] for v in kept]
        return Polytope(self.dimension, vertices, tight, self.constraints) if kept else None

    def halves(self, form: Form, heights: list[int]) -> tuple["Polytope", "Polytope"]:
        """The parts where the form is at most and at least zero, if its `values` have both signs.

        Each half lists its old vertices in their order, and then the new ones, which are shared.
        """
        if (max(heights) - min(heights)).bit_length() > MAX_CUT_BITS:
            raise OutOfBudget(f"a cut needs numbers of over {MAX_CUT_BITS:,} bits, the limit")
        vertices, tight, bit = self.vertices, self.tight, 1 << len(self.constraints)
        edges, new = crossed_edges(tight, heights, self.dimension), []
        _require_room(len(edges) + len(vertices) // 2, len(form) - 1)
        for low, high in edges:
            down, up = heights[low], heights[high]
            entries = [
                up * p - down * q for p, q in zip(vertices[low], vertices[high], strict=True)
            ]
            new.append(tuple(map(divexact, entries, repeat(gcd(*entries)))))
        new_tight = [tight[low] & tight[high] | bit for low, high in edges]
        if 0 in heights:
            tight = [own if h else own | bit for own, h in zip(tight, heights, strict=True)]

        def half(kept: list[bool], constraint: Form) -> Polytope:
            own = [*compress(vertices, kept), *new], [*compress(tight, kept), *new_tight]
            return Polytope(self.dimension, *own, (*self.constraints, constraint))

        below = half([height <= 0 for height in heights], tuple(map(neg, form)))
        return below, half([height >= 0 for height in heights], form)
