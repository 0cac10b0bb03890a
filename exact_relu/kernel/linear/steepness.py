"""Measures of a gradient, and the gradients of a network on all the cells of a domain."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import Literal, NamedTuple, TypeAlias

from exact_relu.kernel.blocks import Block, Layers
from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import checkpoint, progress
from exact_relu.kernel.judgement import Constraints
from exact_relu.kernel.linear.cells import Path, Walk
from exact_relu.kernel.linear.pieces import exact_pieces
from exact_relu.kernel.linear.polytope import Polytope, point_of
from exact_relu.kernel.linear.subtrees import cells_under, in_tasks, walk_on
from exact_relu.kernel.numbers import ZERO, Index, Point, Rational

Norm: TypeAlias = Literal["1", "2", "inf"]
Multipliers: TypeAlias = tuple[tuple[Index, Rational], ...]
Hint: TypeAlias = Index | Literal["bound"] | Multipliers
"""A node of a tree of cases, as gradient_cases.py defines it."""

DUAL: dict[Norm, Norm] = {"1": "inf", "2": "2", "inf": "1"}


def squared_norm(vector: Sequence[Rational], norm: Norm) -> Rational:
    """Norms are compared by their squares, which are rational."""
    if norm == "2":
        return sum((entry * entry for entry in vector), ZERO)
    sizes = map(abs, vector)
    return (sum(sizes, ZERO) if norm == "1" else max(sizes, default=ZERO)) ** 2


class Length(NamedTuple):
    """The square of a gradient's norm."""

    norm: Norm

    @property
    def places(self) -> slice:
        return slice(None)

    def of(self, gradient: Sequence[Rational]) -> Rational:
        return squared_norm(gradient, self.norm)


class Fall(NamedTuple):
    """How fast a function, times the sign, falls along the free input at this place."""

    place: int
    sign: int

    @property
    def places(self) -> slice:
        return slice(self.place, self.place + 1)

    def of(self, gradient: Sequence[Rational]) -> Rational:
        return -self.sign * gradient[self.place]


Measure: TypeAlias = Length | Fall
"""What is bounded of a gradient in the free inputs. It depends only on the entries at `places`."""


class Steep(NamedTuple):
    """An output's gradient with its measure, and a point that has it, in the free inputs."""

    size: Rational
    gradient: Point
    point: Point


def _inside(polytope: Polytope) -> Point:
    """The vertices' mean, weighted by their denominators so that it takes only integers."""
    checkpoint()
    return point_of(tuple(map(sum, zip(*polytope.vertices, strict=True))))


def _steeper_under(
    walk: Walk, measure: Measure, level: Rational, paths: list[Path]
) -> tuple[tuple[int, list[Steep]], list[Path]]:
    cells, left = cells_under(walk, paths)
    each = [(measure.of(row[:-1]), row[:-1], cell) for cell in cells for row in cell.maps]
    found = [Steep(own, row, _inside(cell.polytope)) for own, row, cell in each if own > level]
    return (len(cells), found), left


def steeper(
    block: Block, box: Box, where: Constraints, measure: Measure, level: Rational
) -> Iterator[Steep]:
    """Each cell or piece on which a gradient's measure is above the level."""
    walk, total = walk_on(block, box, where), 0
    if walk.domain.dimension == 1:
        [start], [end] = sorted(walk.domain.points())
        for line in exact_pieces(Layers(walk.layers), (start, end)):
            for (lo, left), (hi, right) in pairwise(zip(*line, strict=True)):
                if (size := measure.of(gradient := ((right - left) / (hi - lo),))) > level:
                    yield Steep(size, gradient, ((lo + hi) / 2,))
        return
    for count, found in in_tasks(partial(_steeper_under, walk, measure, level)):
        progress("checking gradients", total := total + count)
        yield from found
