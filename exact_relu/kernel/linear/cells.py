"""The exact walk over the cells on which a network is affine.

The cells are the leaves of a binary tree. A node is a polytope on which all layers before some
layer are affine. It is cut by the middle one of that layer's neurons that take both signs on it.
A neuron that does not is active if it is positive somewhere.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, product
from math import gcd, lcm
from operator import mul
from typing import NamedTuple, TypeAlias, TypeVar

from flint import fmpz_mat

from exact_relu.kernel.affine import Affine
from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box, free_inputs
from exact_relu.kernel.budget import checkpoint, spread
from exact_relu.kernel.errors import OutOfBudget
from exact_relu.kernel.limits import MAX_CELL_VALUES
from exact_relu.kernel.linear.polytope import Form, Polytope
from exact_relu.kernel.numbers import ONE, ZERO, Point, Rational, within_size

T = TypeVar("T")
Path: TypeAlias = bytes
"""The way from the root to a node: 0 where the cutting neuron is inactive, 1 where active."""

TASK_CUTS = 4000
TASKS_AT_ONCE = 64


def require_few_values(count: int) -> None:
    if count > MAX_CELL_VALUES:
        raise OutOfBudget(f"a layer takes over {MAX_CELL_VALUES:,} numbers on one cell, the limit")


class IntegerLayer:
    """A layer in which each neuron is multiplied by its own positive scale, to clear fractions."""

    def __init__(self, layer: Affine, input_scales: Sequence[Rational]) -> None:
        self.rows: list[list[tuple[int, int]]] = []
        self.scales: list[Rational] = []
        biases = []
        for row, bias in zip(layer.rows, layer.bias, strict=True):
            checkpoint()
            terms = [(column, weight / input_scales[column]) for column, weight in row]
            scale = Rational(
                lcm(bias.denominator, *(weight.denominator for _, weight in terms)),
                gcd(bias.numerator, *(weight.numerator for _, weight in terms)) or 1,
            )
            self.scales.append(within_size(scale))
            self.rows.append([(column, int(weight * scale)) for column, weight in terms])
            biases.append(int(bias * scale))
        # The biases are far longer than the weights, and would slow a product that held both.
        self.bias = fmpz_mat(layer.outputs, 1, biases)
        self.dense = None
        if 0 < layer.outputs * layer.inputs <= 32 * layer.nonzeros:
            self.dense = fmpz_mat(layer.outputs, layer.inputs)
            for index, entries in enumerate(self.rows):
                for column, entry in entries:
                    self.dense[index, column] = entry

    def after(self, rows: Sequence[Sequence[int]]) -> fmpz_mat:
        """`times`, with the row of the constant last."""
        return self.times(fmpz_mat(rows[:-1]), fmpz_mat(rows[-1:]))

    def times(self, forms: fmpz_mat, one: fmpz_mat) -> fmpz_mat:
        """The layer's forms, from a row for each of its inputs and the row of the constant 1."""
        if self.dense is not None:
            return self.dense * forms + self.bias * one
        axes = forms.transpose().tolist() or [[]] * one.ncols()
        sums = [sum([w * axis[column] for column, w in row]) for row in self.rows for axis in axes]
        return fmpz_mat(len(self.rows), len(axes), sums) + self.bias * one


class Node(NamedTuple):
    """A polytope on which neuron i of `layer`, scaled, is row i of `forms` times (x1, ..., xn, 1).

    Bit i of `pattern` is set if neuron i, counted through all layers, is known to be active.
    `crossing` has the number, form and vertex values of each neuron that takes both signs.
    """

    path: Path
    polytope: Polytope
    layer: int
    forms: fmpz_mat
    pattern: int
    crossing: list[tuple[int, Form, list[int]]]

    @property
    def cut(self) -> tuple[int, Form, list[int]]:
        return self.crossing[len(self.crossing) // 2]


class Cell:
    """A leaf: a polytope of full dimension with one activation pattern."""

    def __init__(self, walk: "Walk", leaf: Node) -> None:
        self.polytope, self.pattern, self.path = leaf.polytope, leaf.pattern, leaf.path
        self._walk, self._leaf = walk, leaf

    @cached_property
    def maps(self) -> list[Point]:
        """For each output, (a1, ..., an, b) such that it is a.x + b on the cell."""
        forms = self._walk.next_forms(self._leaf).tolist()
        scales = self._walk.scaled(self._leaf.layer + 1).scales
        return [
            tuple([int(entry) / scale for entry in form])
            for form, scale in zip(forms, scales, strict=True)
        ]

    def values(self) -> list[Point]:
        """The outputs at each vertex, in the order of `polytope.vertices`."""
        return [
            tuple([sum(map(mul, row, vertex)) / vertex[-1] for row in self.maps])
            for vertex in self.polytope.vertices
        ]


class Walk:
    """The tree of cells of these layers on a polytope. A node with no `crossing` is a leaf."""

    def __init__(self, layers: Sequence[Affine], domain: Polytope) -> None:
        self.layers, self.domain = tuple(layers), domain
        self.starts = [0, *accumulate(layer.outputs for layer in layers[:-1])]
        """The number of each layer's first neuron. The last is the number of neurons."""
        self._scaled: list[IntegerLayer] = []

    def scaled(self, index: int) -> IntegerLayer:
        """A layer in integers, made on first use. Counting cells never needs the last."""
        while (done := len(self._scaled)) <= index:
            scales = self._scaled[done - 1].scales if done else [ONE] * self.layers[0].inputs
            self._scaled[done : done + 1] = [IntegerLayer(self.layers[done], scales)]
        return self._scaled[index]

    def __reduce__(self) -> tuple:
        return Walk, (self.layers, self.domain)

    def entrance(self) -> Node:
        """The root before its first layer has been looked at."""
        return Node(b"", self.domain, -1, None, 0, [])

    def root(self, domain: Polytope | None = None) -> Node:
        """The top of the tree, on the walk's own polytope or on another."""
        return self._settle(self.entrance()._replace(polytope=domain or self.domain))

    def next_forms(self, node: Node) -> fmpz_mat:
        """The forms of the layer after the node's, all of whose neurons must be decided."""
        size = self.layers[0].inputs + 1
        layer = self.scaled(node.layer + 1)
        require_few_values(len(layer.rows) * size)
        if node.layer < 0:
            forms = fmpz_mat(len(layer.rows), size)
            for neuron, row in enumerate(layer.rows):
                for column, entry in [*row, (size - 1, layer.bias[neuron, 0])]:
                    forms[neuron, column] = entry
            return forms
        forms, width = fmpz_mat(node.forms), node.forms.nrows()
        flags = f"{node.pattern >> self.starts[node.layer]:0{width}b}"[::-1]
        for place in product([i for i in range(width) if flags[i] == "0"], range(size)):
            forms[place] = 0
        return layer.times(forms, fmpz_mat([[0] * (size - 1) + [1]]))

    def _settle(self, node: Node) -> Node:
        """Go on through the layers until a neuron crosses the polytope or none is left."""
        path, polytope = node.path, node.polytope
        while not node.crossing and node.layer + 2 < len(self.layers):
            checkpoint()
            layer = node.layer + 1
            require_few_values(self.layers[layer].outputs * len(polytope.vertices))
            forms, start = self.next_forms(node), self.starts[layer]
            active, crossing = 0, []
            for i, values in enumerate((forms * fmpz_mat(polytope.vertices).transpose()).tolist()):
                if max(values) <= 0:
                    continue
                if min(values) >= 0:
                    active |= 1 << i
                else:
                    form = tuple([int(forms[i, k]) for k in range(forms.ncols())])
                    crossing.append((start + i, form, list(map(int, values))))
            node = Node(path, polytope, layer, forms, node.pattern | active << start, crossing)
        return node

    def children(self, node: Node, sides: Iterable[int] = (0, 1)) -> list[Node]:
        """The two halves of a node that is not a leaf, or those on the given sides."""
        checkpoint()
        neuron, cut, heights = node.cut
        others = [entry for entry in node.crossing if entry[0] != neuron]
        halves = node.polytope.halves(cut, heights)
        below = [index for index, height in enumerate(heights) if height <= 0]
        above = [index for index, height in enumerate(heights) if height >= 0]
        new = halves[0].vertices[len(below) :]
        fresh = [[sum(map(mul, form, vertex)) for vertex in new] for _, form, _ in others]
        children = []
        for side in sides:
            kept, pattern, crossing = above if side else below, node.pattern | side << neuron, []
            for (other, form, old), added in zip(others, fresh, strict=True):
                values = [old[index] for index in kept] + added
                if max(values) <= 0:
                    continue
                if min(values) >= 0:
                    pattern |= 1 << other
                else:
                    crossing.append((other, form, values))
            path = node.path + bytes([side])
            child = Node(path, halves[side], node.layer, node.forms, pattern, crossing)
            children.append(self._settle(child))
        return children

    def reach(self, paths: Iterable[Path]) -> Iterator[Node]:
        """The nodes at these paths."""
        return map(Trail(self).at, paths)

    def cells(self, top: Node | None = None) -> Iterator[Cell]:
        """The leaves under a node, by default the root, in the order of their paths."""
        pending = [top or self.root()]
        while pending:
            node = pending.pop()
            if node.crossing:
                pending += self.children(node, (1, 0))
            else:
                yield Cell(self, node)

    def explore(
        self, paths: list[Path], skip: Callable[[Node], bool] | None = None
    ) -> tuple[list[Cell], list[Path]]:
        """One task's worth of the leaves under these paths, and the paths that are left."""
        pending, found, cuts = list(self.reach(paths))[::-1], [], 0
        quota = TASK_CUTS if any(paths) else TASK_CUTS // 8 + 1  # Workers wait for the first task.
        while pending and cuts < quota:
            node = pending.pop()
            if not node.crossing:
                found.append(Cell(self, node))
            elif skip is None or not skip(node):
                pending += self.children(node, (1, 0))
                cuts += 1 + len(node.polytope.vertices) // 32
        return found, [node.path for node in reversed(pending)]


class Trail:
    """Finds nodes from the root. It remembers the last way down, so neighbours share the work."""

    def __init__(self, walk: Walk) -> None:
        self._walk = walk
        self._nodes: list[Node] = []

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


def on_free_inputs(block: Block, box: Box) -> tuple[tuple[Affine, ...], Box]:
    """The layers and the box, with every pinned input replaced by its value."""
    places = {index: place for place, index in enumerate(free_inputs(box))}
    if len(places) == len(box):
        return block.layers, box
    rows = tuple(((places[i], ONE),) if i in places else () for i in range(len(box)))
    pins = tuple(ZERO if i in places else lo for i, (lo, _) in enumerate(box))
    first, *others = block.layers
    return (first.after(Affine(len(places), rows, pins)), *others), tuple(box[i] for i in places)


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
