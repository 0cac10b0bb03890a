"""A network as affine polynomials on cells, in batches that workers can take."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import checkpoint, spread
from exact_relu.kernel.error.patches import affine_of
from exact_relu.kernel.errors import require
from exact_relu.kernel.formulas.balls import Unenclosed, above, ball, precision
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.series import expansion, value_of
from exact_relu.kernel.linear.cells import Path, Walk
from exact_relu.kernel.linear.pieces import exact_pieces
from exact_relu.kernel.linear.polytope import Polytope
from exact_relu.kernel.linear.subtrees import cells_under, in_tasks
from exact_relu.kernel.numbers import ZERO, Point, Rational
from exact_relu.kernel.polynomial import Polynomial

T = TypeVar("T")

NEIGHBOURS = 16
"""The specification's size for the groups of pieces that share a rough bound on curvature."""
PIECES_IN_A_BATCH = 256 * NEIGHBOURS


class Part(NamedTuple):
    """Output `outputs[position]` is `polynomial` on `cell`.

    The name is "position:place", and the place is a piece's number or a cell's path.
    """

    name: str
    position: int
    polynomial: Polynomial
    cell: Box | Polytope


class PieceBatch(Sequence[Part]):
    """Consecutive pieces of one output, from piece number `start`. Each is made when asked for."""

    def __init__(self, position: int, start: int, knots: Point, values: Point) -> None:
        self.position, self.start = position, start
        self.knots, self.values = (knots, values) if len(knots) > 1 else (knots * 2, values * 2)

    def __len__(self) -> int:
        return len(self.knots) - 1

    def __getitem__(self, index: Any) -> Any:
        lo, hi, value = ZERO + self.knots[index], ZERO + self.knots[index + 1], self.values[index]
        slope = (self.values[index + 1] - value) / (hi - lo) if lo < hi else ZERO
        line, name = affine_of((slope, value - slope * lo)), f"{self.position}:{self.start + index}"
        return Part(name, self.position, line, ((lo, hi),))

    def rough_bounds(self, formula: Formula, bits: int) -> list[Rational | float]:
        """For each piece, a quick bound on its distance from the formula, or infinity.

        On [a, b] the error is its chord plus K (x - a)(b - x), where K is a value of f''/2.
        Neighbours share an enclosure of K, and the error at the knot between them.
        """
        require(formula.variables in ((), (0,)), "the formula has too many variables")
        bounds: list[Rational | float] = []
        smooth = partial(value_of, formula)
        with precision(bits):
            for start in range(0, len(self), NEIGHBOURS):
                checkpoint()
                xs = list(map(ball, self.knots[start : start + NEIGHBOURS + 1]))
                try:
                    bend = expansion(smooth, xs[0].union(xs[-1]), 3)[2].union(0) / 4
                    ys = self.values[start : start + NEIGHBOURS + 1]
                    errors = [ball(y) - smooth(x) for x, y in zip(xs, ys, strict=True)]
                    bounds += [
                        above(abs(left.union(right) + bend * (b - a) * (b - a)))
                        for (a, left), (b, right) in pairwise(zip(xs, errors, strict=True))
                    ]
                except Unenclosed:
                    bounds += [math.inf] * (len(xs) - 1)
        return bounds


def over_parts(
    block: Block, box: Box, outputs: Sequence[int], task: Callable[[Sequence[Part]], T]
) -> Iterator[T]:
    """The results of `task` on batches of parts, which cover the box once for each of `outputs`."""
    if block.inputs > 1:
        walk = Walk(block.layers, Polytope.of_box(box))
        return in_tasks(partial(_on_cells, task, walk, outputs))
    pieces = exact_pieces(block, box[0])
    batches = (
        PieceBatch(position, start, knots[start:stop], values[start:stop])
        for position, (knots, values) in enumerate(pieces[output] for output in outputs)
        for start in range(0, max(len(knots) - 1, 1), PIECES_IN_A_BATCH)
        for stop in [start + PIECES_IN_A_BATCH + 1]
    )
    return spread(task, batches)


def _on_cells(
    task: Callable[[Sequence[Part]], T], walk: Walk, outputs: Sequence[int], paths: list[Path]
) -> tuple[T, list[Path]]:
    cells, left = cells_under(walk, paths)
    parts = [
        Part(
            f"{position}:{''.join(map(str, cell.path))}",
            position,
            affine_of(cell.maps[output]),
            cell.polytope,
        )
        for cell in cells
        for position, output in enumerate(outputs)
    ]
    return task(parts), left
