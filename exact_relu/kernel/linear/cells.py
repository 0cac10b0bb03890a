"""The exact walk over the cells on which a network is affine.

The cells are the leaves of a binary tree. A node is a polytope on which all layers before some
layer are affine. It is cut by the middle one of that layer's neurons that take both signs on it.
A neuron that does not is active if it is positive somewhere.

Theorem. The cells cover the root, have its dimension, and have distinct activation patterns. For
the halves of a node cover it, and a neuron is positive inside one half and negative in the other.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, compress
from operator import mul
from typing import NamedTuple, TypeAlias

from exact_relu.kernel.affine import Affine
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.errors import OutOfBudget
from exact_relu.kernel.limits import MAX_CELL_VALUES
from exact_relu.kernel.linear.lanes import Forms, IntegerLayer, PackedLayer
from exact_relu.kernel.linear.polytope import Form, Polytope, members
from exact_relu.kernel.numbers import ONE, Point

Path: TypeAlias = bytes
"""The way from the root to a node: 0 where the cutting neuron is inactive, 1 where active."""
Neuron: TypeAlias = tuple[int, Form, list[int]]
"""A neuron's number, counted through all the layers, its form, and its values at the vertices."""


def require_few_values(count: int) -> None:
    if count > MAX_CELL_VALUES:
        raise OutOfBudget(f"a layer takes over {MAX_CELL_VALUES:,} numbers on one cell, the limit")


class Node(NamedTuple):
    """A polytope on which the neurons of `layer`, scaled, have these `forms`.

    Bit i of `pattern` is set if neuron i is known to be active. Those `crossing` take both signs.
    """

    path: Path
    polytope: Polytope
    layer: int
    forms: Forms | None
    pattern: int
    crossing: list[Neuron]

    @property
    def cut(self) -> Neuron:
        return self.crossing[len(self.crossing) // 2]


class Cell:
    """A leaf: a polytope of the root's dimension with one activation pattern."""

    def __init__(self, walk: "Walk", leaf: Node) -> None:
        self.polytope, self.pattern, self.path = leaf.polytope, leaf.pattern, leaf.path
        self._walk, self._leaf = walk, leaf

    @cached_property
    def maps(self) -> list[Point]:
        """For each output, (a1, ..., an, b) such that it is a.x + b on the cell."""
        forms, scales = self._walk.next_forms(self._leaf), self._walk.scaled(-1).scales
        return [tuple([entry / scale for entry in forms[i]]) for i, scale in enumerate(scales)]


def _sorted_out(pattern: int, neurons: Iterable[Neuron]) -> tuple[int, list[Neuron]]:
    """The pattern with those of the neurons that are active, and those that are crossing."""
    crossing = []
    for neuron in neurons:
        if max(neuron[2]) > 0:
            if min(neuron[2]) < 0:
                crossing.append(neuron)
            else:
                pattern |= 1 << neuron[0]
    return pattern, crossing


class Walk:
    """The tree of cells of these layers on a polytope. A node with no `crossing` is a leaf."""

    def __init__(self, layers: Sequence[Affine], domain: Polytope) -> None:
        self.layers, self.domain = tuple(layers), domain
        self.starts = [0, *accumulate(layer.outputs for layer in layers[:-1])]
        """The number of each layer's first neuron. The last is the number of neurons."""
        self._scaled: dict[int, IntegerLayer] = {}
        self._latest: dict[int, tuple[Forms, int, Forms]] = {}
        """For each layer, the inputs and the set of active ones that it last had, and its forms."""

    def __reduce__(self) -> tuple:
        return Walk, (self.layers, self.domain)

    def scaled(self, index: int) -> IntegerLayer:
        """A layer in integers, made on first use. Counting cells never needs the last."""
        while (done := len(self._scaled)) <= index % len(self.layers):
            scales = self._scaled[done - 1].scales if done else [ONE] * self.layers[0].inputs
            self._scaled[done] = IntegerLayer(self.layers[done], scales)
        return self._scaled[index % len(self.layers)]

    @cached_property
    def first_forms(self) -> Forms:
        packed = PackedLayer(self.scaled(0), size := self.layers[0].inputs + 1, 1)
        return Forms(packed, [[band[k] for k in range(size)] for band in packed.bands])

    def next_forms(self, node: Node) -> Forms:
        """The forms of the layer after the node's, if its crossing neurons were inactive."""
        index, inputs, size = node.layer + 1, node.forms, self.layers[0].inputs + 1
        require_few_values(self.layers[index].outputs * size)
        if inputs is None:
            return self.first_forms
        # Neighbours differ in few neurons, so start from the latest forms if the inputs are theirs.
        earlier, before, forms = self._latest.get(index, (None, 0, None))
        if forms is None or earlier is not inputs:
            if forms is None or (packed := forms.layer).largest < inputs.largest:
                packed = PackedLayer(self.scaled(index), size, 16 * inputs.largest)
            before, forms = 0, Forms(packed, packed.biases)
        active = node.pattern >> self.starts[node.layer]
        forms = forms.switched(inputs, active & ~before, before & ~active)
        self._latest[index] = inputs, active, forms
        return forms

    def root(self, domain: Polytope | None = None) -> Node:
        """The top of the tree, on the walk's own polytope or on another."""
        return self._settled(Node(b"", domain or self.domain, -1, None, 0, []))

    def _settled(self, node: Node) -> Node:
        """Go on through the layers until a neuron crosses the polytope or none is left."""
        while not node.crossing and (layer := node.layer + 1) + 1 < len(self.layers):
            checkpoint()
            polytope, forms, start = node.polytope, self.next_forms(node), self.starts[layer]
            require_few_values(self.layers[layer].outputs * len(polytope.vertices))
            always, ever, known = -1, 0, forms.layer.signs
            for vertex in polytope.vertices:
                sure, possible = known.get(vertex) or forms.signs_at(vertex)
                always, ever = always & sure, ever | possible
            doubtful = members((ever ^ always) % (1 << self.layers[layer].outputs))
            exact = [(start + i, form := forms[i], polytope.values(form)) for i in doubtful]
            signs = _sorted_out(node.pattern | always << start, exact)
            node = Node(node.path, polytope, layer, forms, *signs)
        return node

    def children(self, node: Node, sides: Iterable[int] = (0, 1)) -> list[Node]:
        """The two halves of a node that is not a leaf, or those on the given sides."""
        checkpoint()
        neuron, cut, heights = node.cut
        halves, children = node.polytope.halves(cut, heights), []
        kept = [height <= 0 for height in heights], [height >= 0 for height in heights]
        new = halves[0].vertices[sum(kept[0]) :]
        others = [
            (number, form, old, [sum(map(mul, form, vertex)) for vertex in new])
            for number, form, old in node.crossing
            if number != neuron
        ]
        for side in sides:
            values = [(n, f, [*compress(old, kept[side]), *more]) for n, f, old, more in others]
            signs = _sorted_out(node.pattern | side << neuron, values)
            child = Node(node.path + bytes([side]), halves[side], node.layer, node.forms, *signs)
            children.append(self._settled(child))
        return children

    def cells(self, top: Node | None = None) -> Iterator[Cell]:
        """The leaves under a node, by default the root, in the order of their paths."""
        pending = [top or self.root()]
        while pending:
            if (node := pending.pop()).crossing:
                pending += self.children(node, (1, 0))
            else:
                yield Cell(self, node)
