"""Networks read from their JSON as the specification defines them, in `Fraction`."""

from fractions import Fraction
from functools import cached_property, reduce

import numpy as np
import z3

from oracle.graphs import graph_layers


def number(value):
    return Fraction(str(value))


def numbers(values):
    return [number(value) for value in values]


def box_of(ranges):
    return [tuple(numbers(ends)) for ends in ranges]


def within(box, point):
    pairs = zip(box, point, strict=False)
    return len(box) == len(point) and all(lo <= value <= hi for (lo, hi), value in pairs)


def real(value):
    return z3.RealVal(str(value))


def smt_relu(value):
    return z3.If(value > 0, value, real(0))


def somewhere(*conditions):
    """Whether z3 can satisfy the conditions."""
    solver = z3.SimpleSolver()
    solver.set(rlimit=10**7)
    verdict = solver.check(*conditions)
    assert verdict != z3.unknown
    return verdict == z3.sat


def smt_box(box):
    """Variables, and the condition that they are in the box."""
    xs = z3.RealVector("x", len(box))
    sides = [z3.And(real(lo) <= x, x <= real(hi)) for x, (lo, hi) in zip(xs, box, strict=True)]
    return xs, z3.And(sides)


def smt_ranges(ranges, xs):
    """That the values are in ranges as a claim writes them, with null for an infinite end."""
    sides = list(zip(xs, ranges, strict=True))
    above = [x >= real(number(lo)) for x, (lo, _) in sides if lo is not None]
    return z3.And(above + [x <= real(number(hi)) for x, (_, hi) in sides if hi is not None])


# A layer is a matrix of `Fraction`s whose last column is the bias.
def _matrix(rows, columns):
    return np.full((rows, columns + 1), Fraction(0))


def _read(inputs, forms):
    layers = []
    for form in forms:
        layers.append(layer := _matrix(len(form["bias"]), inputs))
        layer[:, -1], inputs = numbers(form["bias"]), len(layer)
        for row, column, weight in form["weights"]:
            layer[row, column] = number(weight)
    return layers


def _after(second, first):
    both = _matrix(len(second), first.shape[1] - 1)
    both[:, -1] = second[:, -1]
    for row, column in zip(*second[:, :-1].nonzero(), strict=True):
        both[row] += second[row, column] * first[column]
    return both


def _chained(first, second):
    return [*first[:-1], _after(second[0], first[-1]), *second[1:]]


def _extended(layers, count):
    if len(layers) == count:
        return layers
    size = len(layers[-1])
    split, copy, join = (
        _matrix(2 * size, size),
        _matrix(2 * size, 2 * size),
        _matrix(size, 2 * size),
    )
    for i in range(2 * size):
        split[i, i // 2] = join[i // 2, i] = Fraction((-1) ** i)
        copy[i, i] = Fraction(1)
    return _chained(layers, [split, *[copy] * (count - len(layers) - 1), join])


def _direct_sum(maps):
    whole = _matrix(sum(map(len, maps)), sum(part.shape[1] - 1 for part in maps))
    row = column = 0
    for part in maps:
        rows, columns = len(part), part.shape[1] - 1
        whole[row : row + rows, column : column + columns] = part[:, :-1]
        whole[row : row + rows, -1] = part[:, -1]
        row, column = row + rows, column + columns
    return whole


class Net:
    def __init__(self, form):
        self.inputs, self.state = form["inputs"], form.get("state", 0)
        self._blocks = form.get("blocks", [{"block": "layers", **form}])

    def _depth(self, block):
        if block["block"] == "layers":
            return len(block["layers"]) - 1
        if block["block"] == "graph":
            return len(graph_layers(block)) - 1
        if block["block"] == "repeat":
            return block["times"] * self._depth(self._blocks[block["body"]])
        depths = [self._depth(self._blocks[part]) for part in block["parts"]]
        return sum(depths) if block["block"] == "sequence" else max(depths)

    def _flat(self, block):
        if block["block"] == "layers":
            return _read(block["inputs"], block["layers"])
        if block["block"] == "graph":
            return graph_layers(block)
        if block["block"] == "repeat":
            return reduce(_chained, [self._flat(self._blocks[block["body"]])] * block["times"])
        parts = [self._flat(self._blocks[part]) for part in block["parts"]]
        if block["block"] == "sequence":
            return reduce(_chained, parts)
        extended = [_extended(part, max(map(len, parts))) for part in parts]
        return list(map(_direct_sum, zip(*extended, strict=True)))

    @cached_property
    def layers(self):
        return self._flat(self._blocks[-1])

    @cached_property
    def _rows(self):
        return [
            [([(c, w) for c, w in enumerate(row[:-1]) if w], row[-1]) for row in layer]
            for layer in self.layers
        ]

    @cached_property
    def _floats(self):
        return [layer.astype(float) for layer in self.layers]

    @property
    def depth(self):
        return self._depth(self._blocks[-1])

    @property
    def width(self):
        return max(map(len, self.layers[:-1]), default=0)

    @property
    def nonzeros(self):
        return len(weights_of(self.layers))

    def __call__(self, values, relu=lambda value: max(value, 0), constant=Fraction):
        assert len(values) == self.inputs
        for index, rows in enumerate(self._rows):
            values = list(map(relu, values)) if index else values
            values = [
                sum((constant(w) * values[c] for c, w in row), constant(b)) for row, b in rows
            ]
        return values

    def smt(self, variables):
        return self(variables, smt_relu, real)

    def in_floats(self, values):
        """The outputs, roughly, for an array with a row for each input."""
        for index, layer in enumerate(self._floats):
            values = layer[:, :-1] @ (np.maximum(values, 0) if index else values) + layer[:, -1:]
        return values

    def gradients(self, box, admits=None):
        """The outputs' gradients in the inputs that are not pinned, once for each region."""
        return [forms[:, :-1] for _, forms in self.regions(box, admits)[1]]

    def regions(self, box, admits=None):
        """The domain's conditions, and each region's own, with its affine map."""
        free = [i for i, (lo, hi) in enumerate(box) if lo < hi]
        xs, start = z3.RealVector("x", len(free)), _matrix(len(box), len(free))
        start[:, -1] = [0 if lo < hi else lo for lo, hi in box]
        start[free, range(len(free))] = Fraction(1)
        ends = [box[i] for i in free]
        inside = [z3.And(real(lo) < x, x < real(hi)) for x, (lo, hi) in zip(xs, ends, strict=True)]
        if admits:
            given = dict(zip(free, xs, strict=True))
            inside.append(admits([given.get(i, real(lo)) for i, (lo, _) in enumerate(box)]))
        regions = [(inside, _after(self.layers[0], start))]
        for layer in self.layers[1:]:
            for neuron in range(layer.shape[1] - 1):
                regions = [part for region in regions for part in _sides(xs, neuron, *region)]
            regions = [(sides, _after(layer, forms)) for sides, forms in regions]
        return inside, [(sides[len(inside) :], forms) for sides, forms in regions]


def _sides(xs, neuron, sides, forms):
    """The open parts of a region on which one neuron is active and inactive."""
    *slopes, level = forms[neuron]
    inactive = forms.copy()
    inactive[neuron] = Fraction(0)
    if not any(slopes):
        return [(sides, forms if level > 0 else inactive)]
    value = sum(
        (real(slope) * x for slope, x in zip(slopes, xs, strict=True) if slope), real(level)
    )
    parts = ([*sides, value > 0], forms), ([*sides, value < 0], inactive)
    return [part for part in parts if somewhere(*part[0])]


def weights_of(layers):
    return [weight for layer in layers for weight in layer.flat if weight]
