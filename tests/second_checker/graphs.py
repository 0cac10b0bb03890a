"""Graphs and their flattenings: docs/spec/graph.md."""

import re
from base64 import b64decode
from fractions import Fraction
from itertools import product
from math import prod
from string import ascii_lowercase

from .affine import ONE, combine, mix, unit
from .verdicts import afford, well_formed

FLOATS = {"float16": (5, 10), "bfloat16": (8, 7), "float32": (8, 23), "float64": (11, 52)}


class Graph:
    """The entries of all values are numbered, the inputs first. A node is (is_relu, {entry: x}).

    In a ReLU node x is an earlier entry. In a linear node it lists (earlier entry or ONE, weight).
    `outputs` are the entries of the last node, and `levels` has the level of each entry.
    """

    def __init__(self, inputs):
        self.inputs, self.outputs = inputs, range(inputs)
        self.nodes, self.levels = [], [0] * inputs

    def add(self, is_relu, entries, level):
        self.outputs = range(self.outputs.stop, self.outputs.stop + len(entries))
        self.nodes.append((is_relu, dict(zip(self.outputs, entries, strict=True))))
        self.levels += [level] * len(entries)
        return self.outputs

    def neurons(self):
        """(h, z) for each neuron h = relu(z), in order."""
        return [pair for is_relu, node in self.nodes if is_relu for pair in node.items()]


def _indices(shape):
    afford(prod(shape))
    return product(*map(range, shape))


def _float(bits, exponent_bits, fraction_bits):
    rest, f = divmod(bits, 2**fraction_bits)
    sign, e = divmod(rest, 2**exponent_bits)
    well_formed(e < 2**exponent_bits - 1, "a float is finite")
    exponent = max(e, 1) - (2 ** (exponent_bits - 1) - 1) - fraction_bits
    return (-1) ** sign * (2**fraction_bits + f if e else f) * Fraction(2) ** exponent


def _entries(kind, data):
    well_formed(isinstance(data, list) == (kind == "rational"), "data have their type's form")
    if kind == "rational":
        return data
    well_formed(len(data) % 4 == 0 and re.fullmatch("[A-Za-z0-9+/]*={0,2}", data), "base64")
    raw, size = b64decode(data), int(kind.lstrip(ascii_lowercase)) // 8
    well_formed(len(raw) % size == 0, "data hold whole entries")
    words = [
        int.from_bytes(raw[start : start + size], "little", signed=kind.startswith("int"))
        for start in range(0, len(raw), size)
    ]
    return [_float(word, *FLOATS[kind]) if kind in FLOATS else Fraction(word) for word in words]


def _tensor(form):
    """The shape, and the entry at each index."""
    shape, entries = form["shape"], _entries(form["type"], form["data"])
    well_formed(len(entries) == prod(shape) > 0, "data fill their shape")
    return shape, dict(zip(_indices(shape), entries, strict=True))


def _broadcast(form, shape):
    own, entries = _tensor(form)
    missing = len(shape) - len(own)
    fits = missing >= 0 and all(a in (1, b) for a, b in zip(own, shape[missing:], strict=True))
    well_formed(fits, "a tensor broadcasts")
    return [
        entries[tuple(i % length for i, length in zip(index[missing:], own, strict=True))]
        for index in _indices(shape)
    ]


# Each of these gives the length of x, and the rows of its node as lists of (place in x, weight).


def _scale(node, size):
    return size, [[pair] for pair in enumerate(_broadcast(node["weights"], node["shape"]))]


def _sum(node, size):
    shape, w = _tensor(node["weights"])
    well_formed(len(shape) == 1, "a sum's weights are a list")
    return len(w) * size, [[(k * size + i, w[k,]) for (k,) in w] for i in range(size)]


def _dense(node, size):
    shape, w = _tensor(node["weights"])
    well_formed(len(shape) == 2 and node["shape"][-1:] == shape[:1], "a dense node's shape")
    outputs, inputs = shape
    return inputs * size // outputs, [
        [(r * inputs + k, w[m, k]) for k in range(inputs)]
        for r, m in _indices([size // outputs, outputs])
    ]


def _gather(node, size):
    shape, j = _tensor(node["indices"])
    well_formed(shape == [size] and "int" in node["indices"]["type"], "indices are integers")
    well_formed(all(-1 <= place < node["length"] for place in j.values()), "indices are in x")
    return node["length"], [[(int(place), 1)] if place >= 0 else [] for place in j.values()]


def _convolution(node, _):
    (kernel, w), shape, image = _tensor(node["weights"]), node["shape"], node["image"]
    steps = [node["strides"], node["dilations"], node["pads"]]
    axes = {len(shape) - 2, len(kernel) - 2, len(image) - 1, *map(len, steps)}
    well_formed(len(axes) == 1 and kernel[0] == shape[1], "a convolution's shapes fit")
    well_formed(0 not in image + steps[0] + steps[1], "a convolution's counts are at least 1")
    groups, rest = divmod(image[0], kernel[1])
    well_formed(rest == 0 and shape[1] % groups == 0, "the groups are whole")
    places = {index: place for place, index in enumerate(_indices([shape[0], *image]))}

    def row(n, o, *p):
        for c, *k in _indices(kernel[1:]):
            at = [pi * s + ki * d - pad for pi, ki, s, d, pad in zip(p, k, *steps, strict=True)]
            if (index := (n, o * groups // shape[1] * kernel[1] + c, *at)) in places:
                yield places[index], w[o, c, *k]

    return len(places), [list(row(*index)) for index in _indices(shape)]


LINEAR = {
    "scale": _scale,
    "sum": _sum,
    "dense": _dense,
    "gather": _gather,
    "convolution": _convolution,
}


def read_graph(form):
    well_formed(form["inputs"] > 0, "a network has an input")
    afford(form["inputs"])
    graph = Graph(form["inputs"])
    values = [graph.outputs]
    for node in form["nodes"]:
        sources, shape, size = node["sources"], node["shape"], prod(node["shape"])
        well_formed(sources and max(sources) < len(values), "a node reads earlier values")
        well_formed(size > 0 and len(shape) <= 32, "a node has a shape")
        afford(size)
        x = [entry for source in sources for entry in values[source]]
        level = max(graph.levels[entry] for entry in x)
        if node["node"] == "relu":
            well_formed(len(sources) == 1 and len(x) == size, "a ReLU has its one source's size")
            values.append(graph.add(True, x, level + 1))
            continue
        length, rows = LINEAR[node["node"]](node, size)
        well_formed(len(x) == length, "a node reads as many entries as it needs")
        bias = _broadcast(node["bias"], shape) if node.get("bias") else [0] * size
        rows = [[(ONE, b)] + [(x[i], w) for i, w in row] for b, row in zip(bias, rows, strict=True)]
        values.append(graph.add(False, rows, level))
    return graph


def flatten_graph(graph):
    forms = {entry: unit(entry) for entry in [ONE, *range(graph.inputs)]}
    for is_relu, node in graph.nodes:
        for y, x in node.items():
            forms[y] = unit(y) if is_relu else mix((w, forms[entry]) for entry, w in x)
    rows, layers = [forms[y] for y in graph.outputs], []
    for level in range(max(graph.levels), 0, -1):
        own = {h: z for h, z in graph.neurons() if graph.levels[h] == level}
        arguments = [forms[z] for z in own.values()]
        places = {h: unit(place) for place, h in enumerate(own)}
        for variable in sorted(set().union(*rows) - {ONE, *own}):
            places[variable] = unit(len(arguments))
            arguments.append(unit(variable))
            if variable < graph.inputs:
                places[variable][len(arguments)] = Fraction(-1)
                arguments.append({variable: Fraction(-1)})
        layers.insert(0, [combine(row, places) for row in rows])
        rows = arguments
    return [rows, *layers]
