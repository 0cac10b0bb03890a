"""Convex polytopes in homogeneous integers, cut exactly.

A polytope is its vertices, each with the set of constraints that are tight there. Those sets alone
say which vertices share an edge, so no position of the hyperplanes is a special case.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from math import factorial, gcd, lcm, prod
from operator import mul
from typing import TypeAlias

import gmpy2
from flint import fmpz_mat

from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.errors import OutOfBudget
from exact_relu.kernel.limits import MAX_COORDINATES, MAX_CUT_BITS
from exact_relu.kernel.numbers import ONE, ZERO, Point, Rational

Vertex: TypeAlias = tuple[int, ...]
"""(p1, ..., pn, w) in lowest terms with w > 0: the point p / w."""
Form: TypeAlias = tuple[int, ...]
"""(a1, ..., an, b): the function a.x + b, up to a positive factor."""
Edge: TypeAlias = tuple[int, int]


def integer_form(coefficients: Iterable[Rational], constant: Rational) -> Form:
    """The function coefficients.x + constant, times the least positive common denominator."""
    entries = [*coefficients, constant]
    scale = lcm(*(int(entry.denominator) for entry in entries))
    return tuple(int(entry * scale) for entry in entries)


def point_of(vertex: Vertex) -> Point:
    return tuple(Rational(entry, vertex[-1]) for entry in vertex[:-1])


def _lowest_terms(entries: Sequence[int]) -> tuple[int, ...]:
    if entries[-1].bit_length() > 4096:  # Python's gcd and division are quadratic.
        long_divisor = gmpy2.gcd(*entries)
        return tuple([int(entry // long_divisor) for entry in entries])
    divisor = gcd(entries[-1], *entries)
    return tuple([entry // divisor for entry in entries])


def _require_room(vertices: int, inputs: int) -> None:
    if vertices * (inputs + 1) > MAX_COORDINATES:
        limit = MAX_COORDINATES // (inputs + 1)
        raise OutOfBudget(f"a cell has over {limit:,} vertices, the limit for {inputs} inputs")


def _bits(mask: int) -> Iterator[int]:
    while mask:
        yield (lowest := mask & -mask).bit_length() - 1
        mask ^= lowest


def _largest_parts(face: int, sides: Iterable[int]) -> dict[int, int]:
    """The facets of a face, each with the index of a side that cuts it out. All are vertex sets."""
    parts = {face & side: index for index, side in enumerate(sides) if face & side not in (0, face)}
    return {
        part: index
        for part, index in parts.items()
        if not any(part & other == part != other for other in parts)
    }


@dataclass(slots=True, eq=False)
class Polytope:
    """The points of the vertices' affine hull at which every constraint is at least zero.

    Bit i of `tight[v]` says that constraint i is zero at vertex v. No constraint is zero on the
    whole polytope, and no two are zero on the same hyperplane of the hull. Never modified.
    """

    dimension: int
    vertices: list[Vertex]
    tight: list[int]
    constraints: tuple[Form, ...]

    @staticmethod
    def of_box(box: Box) -> "Polytope":
        """The box, whose dimension is the number of inputs that are not pinned."""
        free = [index for index, (lo, hi) in enumerate(box) if lo != hi]
        _require_room(2 ** len(free), len(box))
        constraints = []
        for index in free:
            axis = [ONE if other == index else ZERO for other in range(len(box))]
            lo, hi = box[index]
            constraints += [integer_form(axis, -lo), integer_form((-a for a in axis), hi)]
        vertices, tight = [], []
        corner = [lo for lo, _ in box]
        for ends in product((0, 1), repeat=len(free)):
            for index, end in zip(free, ends, strict=True):
                corner[index] = box[index][end]
            vertices.append(integer_form(corner, ONE))
            tight.append(sum(1 << (2 * place + end) for place, end in enumerate(ends)))
        return Polytope(len(free), vertices, tight, tuple(constraints))

    def points(self) -> list[Point]:
        """The vertices, in rationals."""
        return list(map(point_of, self.vertices))

    def centre(self) -> Point:
        """The mean of the vertices, which is in the relative interior."""
        return tuple(sum(axis) / len(axis) for axis in zip(*self.points(), strict=True))

    def box(self) -> Box:
        """The least box around the polytope."""
        return tuple((min(axis), max(axis)) for axis in zip(*self.points(), strict=True))

    def values(self, form: Form) -> list[int]:
        """The form at each vertex, times that vertex's w. The signs are the function's own."""
        return [sum(map(mul, form, vertex)) for vertex in self.vertices]

    def split(self, form: Form) -> tuple["Polytope | None", "Polytope | None"]:
        """The closed parts where the form is at most zero and at least zero.

        They cover the polytope. A part of lower dimension is None, and a form that is zero
        throughout leaves everything in the first.
        """
        values = self.values(form)
        if max(values) <= 0:
            return self, None
        if min(values) >= 0:
            return None, self
        return self.halves(form, values)

    def clip(self, form: Form) -> "Polytope | None":
        """The part where the form is at least zero, of any dimension, or None if it is empty."""
        values = self.values(form)
        if max(values) > 0 or not any(values):
            return self.halves(form, values)[1] if min(values) < 0 else self
        face = sum(1 << index for index, value in enumerate(values) if not value)
        return self._face(face) if face else None

    def halves(self, form: Form, values: list[int]) -> tuple["Polytope", "Polytope"]:
        """`split`, for a form whose `values` have both signs.

        Each half lists its old vertices in their order, and then the new ones, which are shared.
        """
        if (max(values) - min(values)).bit_length() > MAX_CUT_BITS:
            raise OutOfBudget(f"a cut needs numbers of over {MAX_CUT_BITS:,} bits, the limit")
        vertices, tight = self.vertices, self.tight
        bit = 1 << len(self.constraints)
        below = [index for index, value in enumerate(values) if value < 0]
        above = [index for index, value in enumerate(values) if value > 0]
        new_vertices, new_tight = [], []
        for low, high in self._edges(below, above):
            down, up = values[low], values[high]
            ends = zip(vertices[low], vertices[high], strict=True)
            new_vertices.append(_lowest_terms([up * p - down * q for p, q in ends]))
            new_tight.append(tight[low] & tight[high] | bit)
        if len(below) + len(above) < len(values):
            tight = [mask if v else mask | bit for mask, v in zip(tight, values, strict=True)]
            below = [index for index, value in enumerate(values) if value <= 0]
            above = [index for index, value in enumerate(values) if value >= 0]

        def half(kept: list[int], constraint: Form) -> Polytope:
            return Polytope(
                self.dimension,
                [vertices[index] for index in kept] + new_vertices,
                [tight[index] for index in kept] + new_tight,
                (*self.constraints, constraint),
            )

        return half(below, tuple([-entry for entry in form])), half(above, form)

    def _edges(self, below: list[int], above: list[int]) -> Iterator[Edge]:
        """The edges with one end in each list.

        Two vertices share an edge when no third is tight wherever both are. Sharing dimension - 1
        constraints is necessary, and is enough if those are independent: as any two are, and as
        are all those of a vertex that has only `dimension` of them.
        """
        tight, shared = self.tight, self.dimension - 1
        ends = [(high, tight[high]) for high in above]
        count = max(len(below), len(above))
        by_edge = None
        if len(above) > 12 * shared > 24 and all(m.bit_count() == shared + 1 for m in tight):
            by_edge = {mask ^ 1 << bit: high for high, mask in ends for bit in _bits(mask)}
        for low in below:
            mask = tight[low]
            if by_edge is not None:
                edges = (mask ^ 1 << bit for bit in _bits(mask))
                near = sorted([by_edge[edge] for edge in edges if edge in by_edge])
            else:
                near = [high for high, other in ends if (mask & other).bit_count() >= shared]
            if shared > 2 and mask.bit_count() > self.dimension:
                near = [high for high in near if self._alone(mask & tight[high])]
            if (count := count + len(near)) > 64:
                checkpoint()
                _require_room(count, len(self.vertices[0]) - 1)
            for high in near:
                yield low, high

    def _alone(self, common: int) -> bool:
        checkpoint()
        return sum(mask & common == common for mask in self.tight) == 2

    def _sides(self) -> list[int]:
        """For each constraint, the set of vertices at which it is tight."""
        sides = [0] * len(self.constraints)
        for vertex, mask in enumerate(self.tight):
            for index in _bits(mask):
                sides[index] |= 1 << vertex
        return sides

    def _face(self, face: int) -> "Polytope":
        facets = _largest_parts(face, self._sides())
        vertices = [self.vertices[vertex] for vertex in _bits(face)]
        return Polytope(
            fmpz_mat(vertices).rank() - 1,
            vertices,
            [
                sum((facet >> vertex & 1) << place for place, facet in enumerate(facets))
                for vertex in _bits(face)
            ],
            tuple(self.constraints[index] for index in facets.values()),
        )

    def reduced(self) -> "Polytope":
        """The same polytope, with exactly one constraint for each facet."""
        return self._face((1 << len(self.vertices)) - 1)

    def facets(self) -> list[frozenset[Vertex]]:
        """The vertices of each facet."""
        facets = _largest_parts((1 << len(self.vertices)) - 1, self._sides())
        return [frozenset(self.vertices[vertex] for vertex in _bits(facet)) for facet in facets]

    def inequalities(self) -> list[Form]:
        """One form for each facet, in lowest terms and at least zero on the polytope."""
        return list(map(_lowest_terms, self.reduced().constraints))

    def simplices(self) -> Iterator[tuple[int, ...]]:
        """A triangulation, each simplex as `dimension` + 1 indices of vertices."""
        sides = self._sides()

        def cones(face: int) -> Iterator[tuple[int, ...]]:
            checkpoint()
            apex = next(_bits(face))
            if face == 1 << apex:
                yield (apex,)
            for facet in _largest_parts(face, sides):
                if not facet >> apex & 1:
                    for base in cones(facet):
                        yield (apex, *base)

        return cones((1 << len(self.vertices)) - 1)

    def volume(self) -> Rational:
        """The volume in those coordinates that vary. A single point has volume 1."""
        axes = [index for index, (lo, hi) in enumerate(self.box()) if lo != hi]
        if len(axes) > self.dimension:
            return ZERO
        rows = [[vertex[axis] for axis in (*axes, -1)] for vertex in self.vertices]
        total = ZERO
        for simplex in self.simplices():
            corners = [rows[index] for index in simplex]
            total += Rational(abs(int(fmpz_mat(corners).det())), prod(row[-1] for row in corners))
        return total / factorial(self.dimension)
