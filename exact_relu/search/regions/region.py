"""One activation region, whose geometry the kernel works out on demand."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from math import factorial, gcd, prod
from operator import mul

from flint import fmpz_mat

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box, free_inputs
from exact_relu.kernel.judgement import Constraints
from exact_relu.kernel.linear.cells import Cell, Walk
from exact_relu.kernel.linear.faces import facet_vertices, triangulation
from exact_relu.kernel.linear.polytope import Form, Polytope, Vertex, integer_form
from exact_relu.kernel.linear.subtrees import Trail, walk_on
from exact_relu.kernel.numbers import ONE, ZERO, Point, Rational


def facets(polytope: Polytope) -> dict[Form, frozenset[Vertex]]:
    """Each facet's form, in lowest terms and at least zero on the polytope, with its vertices."""
    found = {}
    for index, vertices in facet_vertices(polytope).items():
        divisor = gcd(*(form := polytope.constraints[index]))
        found[tuple(entry // divisor for entry in form)] = vertices
    return found


def volume_of(polytope: Polytope) -> Rational:
    """The volume in those coordinates that vary. A single point has volume 1."""
    axes = [k for k, axis in enumerate(zip(*polytope.points(), strict=True)) if len(set(axis)) > 1]
    rows = [[int(vertex[k]) for k in (*axes, -1)] for vertex in polytope.vertices]
    total = ZERO
    for simplex in triangulation(polytope):
        if len(corners := [rows[vertex] for vertex in simplex]) > len(axes):
            total += Rational(abs(int(fmpz_mat(corners).det())), prod(row[-1] for row in corners))
    return total / factorial(len(axes))


class Atlas:
    """Finds the cells of a block on a box. A cell has coordinates only for the free inputs."""

    def __init__(self, block: Block, box: Box, where: Constraints = ()) -> None:
        self.block, self.box, self.where, self.free = block, box, where, free_inputs(box)

    @cached_property
    def walk(self) -> Walk:
        return walk_on(self.block, self.box, self.where)

    @cached_property
    def _trail(self) -> Trail:
        return Trail(self.walk)

    def cell_with(self, bits: int) -> Cell:
        return Cell(self.walk, self._trail.follow(lambda node: bits >> node.cut[0] & 1))

    def cell_around(self, point: Point) -> Cell:
        vertex = integer_form((point[index] for index in self.free), ONE)
        leaf = self._trail.follow(lambda node: int(sum(map(mul, node.cut[1], vertex)) > 0))
        return Cell(self.walk, leaf)

    def point(self, coordinates: Sequence[Rational]) -> Point:
        """The point of the box whose free inputs have these values."""
        given = dict(zip(self.free, coordinates, strict=True))
        return tuple(given.get(index, lo) for index, (lo, _) in enumerate(self.box))

    def row(self, form: Sequence[Rational | int]) -> Point:
        """An affine function of the free inputs, as one of all the inputs."""
        given = dict(zip(self.free, form, strict=False))
        coefficients = (given.get(index, ZERO) for index in range(len(self.box)))
        return tuple(map(Rational, (*coefficients, form[-1])))


class Region:
    """A closed convex cell of the domain on which the network has one activation pattern.

    Bit i of `bits` says whether neuron i, counted through all the layers, is active.
    """

    def __init__(self, atlas: Atlas, bits: int) -> None:
        self.atlas, self.bits = atlas, bits

    @cached_property
    def cell(self) -> Cell:
        """The kernel's cell, in the coordinates of the inputs that are not pinned."""
        return self.atlas.cell_with(self.bits)

    @property
    def pattern(self) -> tuple[str, ...]:
        """A string for each ReLU layer, with "1" for each active neuron and "0" for the others."""
        starts = self.atlas.walk.starts
        flags = f"{self.bits:0{starts[-1]}b}"[::-1]
        return tuple(flags[start:end] for start, end in pairwise(starts))

    @property
    def affine_map(self) -> list[Point]:
        """For each output, (a1, ..., an, b) such that the output is a.x + b on the region."""
        return list(map(self.atlas.row, self.cell.maps))

    @property
    def vertices(self) -> list[Point]:
        """In increasing order, or counterclockwise if the region is a polygon."""
        points = sorted(self.cell.polytope.points())
        if self.cell.polytope.dimension == 2:
            (x0, y0), *others = points
            others.sort(key=lambda p: (1, ZERO) if p[0] == x0 else (0, (p[1] - y0) / (p[0] - x0)))
            points[1:] = others
        return list(map(self.atlas.point, points))

    @property
    def inequalities(self) -> list[Point]:
        """For each facet, (a1, ..., an, b) such that a.x + b >= 0. Pinned inputs have none."""
        return list(map(self.atlas.row, facets(self.cell.polytope)))

    @property
    def volume(self) -> Rational:
        """The exact volume, in the inputs that are not pinned."""
        return volume_of(self.cell.polytope)

    @property
    def centre(self) -> Point:
        """The mean of the vertices, which lies in no other region."""
        return self.atlas.point(self.cell.polytope.centre())

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Region):
            return NotImplemented
        mine, theirs = self.atlas, other.atlas
        same = (mine.block, mine.box, mine.where) == (theirs.block, theirs.box, theirs.where)
        return same and self.bits == other.bits

    def __hash__(self) -> int:
        return hash(self.bits)

    def __repr__(self) -> str:
        pattern = " ".join(self.pattern)
        return f"<Region {pattern if len(pattern) <= 80 else pattern[:77] + '...'}>"
