"""Blocks and their flattenings: docs/certificates.md, "Networks"."""

from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from itertools import pairwise

from .affine import ONE, combine, unit, value_at
from .graphs import flatten_graph, read_graph
from .verdicts import afford, require, well_formed


@dataclass(eq=False)
class Block:
    """`content` is the layers, the graph or the number of copies, for the kinds that have one."""

    kind: str
    inputs: int
    outputs: int
    parts: list = field(default_factory=list)
    content: object = None

    @cached_property
    def layers(self):
        """The flattening. A layer lists an affine form in the layer before for each of its rows."""
        if self.kind == "layers":
            return self.content
        if self.kind == "graph":
            return flatten_graph(self.content)
        if self.kind == "parallel":
            return _direct_sum(self.parts)
        first, *others = self.in_turn()
        layers = list(first.layers)
        for part in others:
            layers[-1] = [combine(row, layers[-1]) for row in part.layers[0]]
            layers += part.layers[1:]
            afford(len(layers))
        return layers

    def in_turn(self):
        """The parts of a sequence, or the copies of a repeat's body."""
        times = self.content if self.kind == "repeat" else 1
        afford(times)
        return self.parts * times

    def inner_blocks(self):
        """The distinct blocks, in the order that a depth-first walk finishes them."""
        return list(dict.fromkeys([b for part in self.parts for b in part.inner_blocks()] + [self]))

    def __call__(self, point):
        require(len(point) == self.inputs, "a point has a number for each input")
        for layer in self.layers[:-1]:
            point = [max(value_at(row, point), 0) for row in layer]
        return [value_at(row, point) for row in self.layers[-1]]


def _extended(layers, length):
    if len(layers) == length:
        return layers
    *hidden, last = layers
    pairs = [{key: sign * w for key, w in row.items()} for row in last for sign in (1, -1)]
    copy = [unit(index) for index in range(len(pairs))]
    subtract = [{2 * k: Fraction(1), 2 * k + 1: Fraction(-1)} for k in range(len(last))]
    return [*hidden, pairs, *[copy] * (length - len(layers) - 1), subtract]


def _direct_sum(parts):
    length = max(len(part.layers) for part in parts)
    layers, offsets = [[] for _ in range(length)], [0] * length
    for part in parts:
        width = part.inputs
        for index, layer in enumerate(_extended(part.layers, length)):
            layers[index] += [
                {key if key == ONE else key + offsets[index]: w for key, w in row.items()}
                for row in layer
            ]
            offsets[index] += width
            width = len(layer)
    return layers


def _read_layers(inputs, forms):
    layers, width = [], inputs
    for form in forms:
        rows = [{ONE: bias} for bias in form["bias"]]
        for row, column, weight in form["weights"]:
            well_formed(row < len(rows) and column < width, "a weight is inside its matrix")
            well_formed(column not in rows[row], "no position is listed twice")
            rows[row][column] = weight
        layers.append([{key: w for key, w in row.items() if w} for row in rows])
        width = len(rows)
    well_formed(layers and inputs and width, "a network has a layer, an input and an output")
    afford(inputs)
    return Block("layers", inputs, width, content=layers)


def _read_block(form, earlier):
    kind = form["block"]
    if kind == "layers":
        return _read_layers(form["inputs"], form["layers"])
    if kind == "graph":
        graph = read_graph(form)
        return Block(kind, graph.inputs, len(graph.outputs), content=graph)
    positions = [form["body"]] if kind == "repeat" else form["parts"]
    well_formed(positions and max(positions) < len(earlier), "a block has parts, all earlier")
    parts = [earlier[position] for position in positions]
    if kind == "parallel":
        return Block(kind, sum(p.inputs for p in parts), sum(p.outputs for p in parts), parts)
    well_formed(form.get("times") != 0, "a repeat has a copy")
    joints = pairwise(parts * 2 if kind == "repeat" else parts)
    well_formed(all(a.outputs == b.inputs for a, b in joints), "each part fits the next")
    return Block(kind, parts[0].inputs, parts[-1].outputs, parts, form.get("times"))


def read_network(form):
    well_formed(("layers" in form) != ("blocks" in form), "a network has layers or blocks")
    blocks = []
    for block in form.get("blocks", [form | {"block": "layers"}]):
        blocks.append(_read_block(block, blocks))
    well_formed(blocks and blocks[-1].inputs == form["inputs"], "the inputs are the last block's")
    if any(block.kind == "graph" for block in blocks):
        well_formed(form["format"] == "exact-relu-network/2", "a graph needs format 2")
    step = blocks[-1]
    if "state" not in form:
        return step
    well_formed(form["state"] < min(step.inputs, step.outputs), "the state is not everything")
    return Block("sequence", step.inputs, step.outputs, [step])
