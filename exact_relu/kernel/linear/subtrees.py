"""The tree of cells of a box, in subtrees that workers can take.

A task is a list of paths. It walks a bounded part of the subtrees there, and gives back the paths
of the rest. So every leaf is reached exactly once, however large the tasks are.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from exact_relu.kernel.affine import Affine
from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box, free_inputs
from exact_relu.kernel.budget import spread
from exact_relu.kernel.errors import require
from exact_relu.kernel.judgement import Constraints
from exact_relu.kernel.linear.cells import Cell, Node, Path, Walk
from exact_relu.kernel.linear.constraints import NO_INTERIOR, free_forms
from exact_relu.kernel.linear.polytope import Polytope, integer_form
from exact_relu.kernel.numbers import ONE, ZERO, Point

T = TypeVar("T")

TASK_CUTS = 4000
TASKS_AT_ONCE = 64


def on_free_inputs(block: Block, box: Box) -> tuple[tuple[Affine, ...], Box]:
    """The layers and the box, with every pinned input replaced by its value."""
    places = {index: place for place, index in enumerate(free_inputs(box))}
    if len(places) == len(box):
        return block.layers, box
    rows = tuple(((places[i], ONE),) if i in places else () for i in range(len(box)))
    pins = tuple(ZERO if i in places else lo for i, (lo, _) in enumerate(box))
    first, *others = block.layers
    return (first.after(Affine(len(places), rows, pins)), *others), tuple(box[i] for i in places)


def cut_down(box: Box, forms: Iterable[Point]) -> Polytope:
    """The part of the box where each (a1, ..., an, b) is at least 0. It must have an interior."""
    polytope = Polytope.of_box(box)
    for *slopes, constant in forms:
        heights = polytope.values(form := integer_form(slopes, constant))
        if min(heights) < 0:
            require(max(heights) > 0, NO_INTERIOR)
            polytope = polytope.halves(form, heights)[1]
    return polytope


def walk_on(block: Block, box: Box, where: Constraints) -> Walk:
    """The cells of a domain, in its free inputs."""
    layers, free = on_free_inputs(block, box)
    return Walk(layers, cut_down(free, free_forms(block, box, where)))


class Trail:
    """Finds nodes from the root. It remembers the last way down, so neighbours share the work."""

    def __init__(self, walk: Walk) -> None:
        self._walk, self._nodes = walk, list[Node]()

    def follow(self, side_at: Callable[[Node], int | None]) -> Node:
        """Go down to the side that `side_at` names, until it names none or a leaf is reached."""
        nodes = self._nodes = self._nodes or [self._walk.root()]
        node, depth = nodes[0], 0
        while node.crossing and (side := side_at(node)) is not None:
            depth += 1
            if depth == len(nodes) or nodes[depth].path[-1] != side:
                nodes[depth:] = self._walk.children(node, [side])
            node = nodes[depth]
        return node

    def at(self, path: Path) -> Node:
        return self.follow(lambda node: path[len(node.path)] if node.path != path else None)


def explore(
    walk: Walk, paths: list[Path], answer: Callable[[Node], T | None]
) -> tuple[list[T], list[Path]]:
    """One task's worth of the answers under these paths, and the paths that are left.

    A node with no answer is cut, so every leaf must have one.
    """
    pending, answers, cuts = list(map(Trail(walk).at, paths))[::-1], [], 0
    quota = TASK_CUTS if any(paths) else TASK_CUTS // 8 + 1  # Workers wait for the first task.
    while pending and cuts < quota:
        if (found := answer(node := pending.pop())) is None:
            pending += walk.children(node, (1, 0))
            cuts += 1 + len(node.polytope.vertices) // 32
        else:
            answers.append(found)
    return answers, [node.path for node in reversed(pending)]


def cells_under(walk: Walk, paths: list[Path]) -> tuple[list[Cell], list[Path]]:
    return explore(walk, paths, lambda node: None if node.crossing else Cell(walk, node))


def in_tasks(
    task: Callable[[list[Path]], tuple[T, list[Path]]], paths: Sequence[Path] = (b"",)
) -> Iterator[T]:
    """Cover the subtrees at `paths` on the job's workers, with results in no useful order.

    A task does a bounded part of its subtrees, and returns a result and the paths that are left.
    """

    def dealt(left: Sequence[Path], hands: int) -> list[list[Path]]:
        return [list(left[first::hands]) for first in range(min(hands, len(left)))]

    waiting = dealt(paths, TASKS_AT_ONCE // 4)
    while waiting:
        batch, waiting = waiting[-TASKS_AT_ONCE:], waiting[:-TASKS_AT_ONCE]
        # A short path is likely to have much work under it, which should not start last.
        batch.sort(key=lambda own: min(map(len, own)))
        for result, left in spread(task, batch):
            yield result
            waiting += dealt(left, min(8, -(-TASKS_AT_ONCE // len(batch))))
