"""A network as affine polynomials on cells, in batches that workers can take."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import spread
from exact_relu.kernel.cells import Path, Walk, in_tasks
from exact_relu.kernel.numbers import ZERO, Point
from exact_relu.kernel.patches import affine_of
from exact_relu.kernel.pieces import exact_pieces
from exact_relu.kernel.polynomial import Atom, Polynomial
from exact_relu.kernel.polytope import Polytope

T = TypeVar("T")

PIECES_IN_A_BATCH = 4096


class Part(NamedTuple):
    """Output `outputs[position]` is `polynomial` on `cell`.

    The name is "position:place", and the place is a piece's number or a cell's path.
    """

    name: str
    position: int
    polynomial: Polynomial
    cell: Box | Polytope


def over_parts(
    block: Block, box: Box, outputs: Sequence[int], task: Callable[[list[Part]], T]
) -> Iterator[T]:
    """The results of `task` on batches of parts, which cover the box once for each of `outputs`."""
    if block.inputs > 1:
        walk = Walk(block.layers, Polytope.of_box(box))
        return in_tasks(partial(_on_cells, task, walk, outputs))
    pieces = exact_pieces(block, box[0])
    batches = (
        (position, start, knots[start:stop], values[start:stop])
        for position, (knots, values) in enumerate(pieces[output] for output in outputs)
        for start in range(0, max(len(knots) - 1, 1), PIECES_IN_A_BATCH)
        for stop in [start + PIECES_IN_A_BATCH + 1]
    )
    return spread(partial(_on_pieces, task), batches)


def _on_pieces(task: Callable[[list[Part]], T], batch: tuple[int, int, Point, Point]) -> T:
    position, start, knots, values = batch
    x, parts = (Atom("x", 0),), []
    for left in range(max(len(knots) - 1, 1)):
        right = min(left + 1, len(knots) - 1)
        lo, hi = knots[left], knots[right]
        slope = (values[right] - values[left]) / (hi - lo) if lo < hi else ZERO
        line = Polynomial({x: slope, (): values[left] - slope * lo})
        parts.append(Part(f"{position}:{start + left}", position, line, ((ZERO + lo, ZERO + hi),)))
    return task(parts)


def _on_cells(
    task: Callable[[list[Part]], T], walk: Walk, outputs: Sequence[int], paths: list[Path]
) -> tuple[T, list[Path]]:
    cells, left = walk.explore(paths)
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
