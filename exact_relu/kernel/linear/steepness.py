"""Norms, and the gradients of a network on all the cells of a box."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import Literal, NamedTuple, TypeAlias

from exact_relu.kernel.blocks import Block, Layers
from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import progress
from exact_relu.kernel.linear.cells import Path, Walk
from exact_relu.kernel.linear.pieces import exact_pieces
from exact_relu.kernel.linear.polytope import Polytope
from exact_relu.kernel.linear.subtrees import cells_under, in_tasks, on_free_inputs
from exact_relu.kernel.numbers import Index, Point, Rational

Norm: TypeAlias = Literal["1", "2", "inf"]
Multipliers: TypeAlias = tuple[tuple[Index, Rational], ...]
Hint: TypeAlias = Index | Literal["bound"] | Multipliers
"""A node of a tree of cases, as gradient_cases.py defines it."""

DUAL: dict[Norm, Norm] = {"1": "inf", "2": "2", "inf": "1"}


def squared_norm(vector: Sequence[Rational], norm: Norm) -> Rational:
    """Norms are compared by their squares, which are rational."""
    if norm == "2":
        return sum(entry * entry for entry in vector)
    return (sum(map(abs, vector)) if norm == "1" else max(map(abs, vector), default=0)) ** 2


class Steep(NamedTuple):
    """An output's gradient with its squared norm, and a point that has it, in the free inputs."""

    square: Rational
    gradient: Point
    point: Point


def _steeper_under(
    walk: Walk, dual: Norm, square: Rational, paths: list[Path]
) -> tuple[tuple[int, list[Steep]], list[Path]]:
    cells, left = cells_under(walk, paths)
    each = [(squared_norm(row[:-1], dual), row[:-1], cell) for cell in cells for row in cell.maps]
    found = [Steep(own, row, cell.polytope.centre()) for own, row, cell in each if own > square]
    return (len(cells), found), left


def steeper(block: Block, domain: Box, dual: Norm, square: Rational) -> Iterator[Steep]:
    """Each cell or piece on which a squared gradient is above `square`."""
    layers, box = on_free_inputs(block, domain)
    if len(box) == 1:
        for line in exact_pieces(Layers(layers), box[0]):
            for (lo, left), (hi, right) in pairwise(zip(*line, strict=True)):
                if (slope := (right - left) / (hi - lo)) ** 2 > square:
                    yield Steep(slope**2, (slope,), ((lo + hi) / 2,))
        return
    walk, total = Walk(layers, Polytope.of_box(box)), 0
    for count, found in in_tasks(partial(_steeper_under, walk, dual, square)):
        progress("checking gradients", total := total + count)
        yield from found
