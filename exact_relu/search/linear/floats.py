"""The kernel's affine forms in floats, for many boxes at once.

Boxes are parts of [0, 1]^d, which stands for the free inputs of the whole box. A set of forms is
an array indexed by symbol (the constant first), box and neuron.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from exact_relu.kernel.affine import Row
from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.linear.cells import free_inputs
from exact_relu.kernel.linear.failures import Failure
from exact_relu.kernel.linear.neuron_graph import Circuit, substituted
from exact_relu.kernel.linear.star import SLOPE_BITS
from exact_relu.kernel.numbers import ONE
from exact_relu.search.linear.question import Question

Array: TypeAlias = NDArray
ROUNDING = 2.0**-38
"""How far a result is taken to be off, relative to the terms that were summed last."""
HUGE = 1e300
MAX_ENTRIES = 2**24
TWIN_DISTANCE = 1 / 8


class Rows:
    """Rows of a circuit, as a dense matrix on each group of variables that they use."""

    def __init__(self, rows: Sequence[Row], starts: Sequence[int]) -> None:
        checkpoint()
        entries = list(chain.from_iterable(rows))
        places = np.repeat(np.arange(len(rows)), list(map(len, rows)))
        columns = np.array([column for column, _ in entries], dtype=int)
        weights = np.array([float(weight) for _, weight in entries])
        groups = np.searchsorted(starts, columns, side="right") - 1
        self.bias = np.zeros(len(rows))
        self.bias[places[groups < 0]] = weights[groups < 0]
        self.matrices: dict[int, Array] = {}
        for group in sorted(set(groups.tolist()) - {-1}):
            shape, inside = (starts[group + 1] - starts[group], len(rows)), groups == group
            self.matrices[group] = matrix = np.zeros(shape)
            matrix[columns[inside] - starts[group], places[inside]] = weights[inside]

    def at(self, values: Sequence[Array]) -> Array:
        start = np.tile(self.bias, (len(values[0]), 1))
        return sum((values[group] @ matrix for group, matrix in self.matrices.items()), start)

    def of(self, forms: Sequence[Array]) -> Array:
        total = np.zeros((*forms[-1].shape[:2], len(self.bias)))
        total[0] = self.bias
        for group, matrix in self.matrices.items():
            symbols, boxes, width = forms[group].shape
            product = forms[group].reshape(symbols * boxes, width) @ matrix
            total[:symbols] += product.reshape(symbols, boxes, -1)
        return total

    def magnitudes(self, norms: Sequence[Array]) -> Array:
        start = np.tile(abs(self.bias), (len(norms[0]), 1))
        return sum((norms[group] @ abs(matrix) for group, matrix in self.matrices.items()), start)


@lru_cache(maxsize=1)
def _layers(circuit: Circuit) -> tuple[list[int], list[Rows]]:
    """Where each group of variables starts, and the neurons' rows."""
    starts = np.cumsum([1, circuit.inputs, *map(len, circuit.layers)]).tolist()
    return starts, [Rows(rows, starts) for rows in circuit.layers]


@dataclass
class Unsettled:
    """A layer's neurons that have symbols, by box. Boxes with fewer are padded with height 0."""

    neurons: Array
    arguments: Array
    """Indexed by box, neuron and symbol. The layer's own symbols come next."""
    slopes: Array
    heights: Array
    """0 for a neuron that is relaxed together with its twin."""

    def take(self, boxes: Array) -> "Unsettled":
        return Unsettled(*(array[boxes] for array in vars(self).values()))


@dataclass
class Stars:
    layers: list[Unsettled]
    rows: Array
    """The failures' rows, indexed by box, row and symbol."""
    errors: Array
    unsettled: Array


class FloatCircuit:
    """A circuit and the rows of some failures. Raises OverflowError if floats cannot hold them."""

    def __init__(self, circuit: Circuit, box: Box, ways: Sequence[Failure]) -> None:
        self.free = free_inputs(box)
        width = max([circuit.inputs, *map(len, circuit.layers), sum(len(w.strict) for w in ways)])
        self.entries = width * (1 + len(self.free) + circuit.neurons // 2)
        """Roughly how many numbers a layer's forms take on one box."""
        if max(self.entries, width**2 // 4) > MAX_ENTRIES:
            raise OverflowError("a layer is too wide to hold densely")
        self.origin = np.array([float(lo) for lo, _ in box])
        self.extent = np.array([float(box[i][1] - box[i][0]) for i in self.free])
        self.starts, self.layers = _layers(circuit)
        variables = [((1 + i, ONE),) for i in range(circuit.inputs)] + circuit.outputs
        rows = [
            substituted(row, bias, variables)
            for way in ways
            for row, bias in zip(way.rows.rows, way.rows.bias, strict=True)
        ]
        self.rows = Rows(rows, self.starts)
        ends = np.cumsum([len(way.strict) for way in ways])
        counts = np.diff(ends, prepend=0)[:, None]
        self.members = ends[:, None] - counts + np.minimum(np.arange(counts.max()), counts - 1)
        """Each failure's rows, the last repeated to give all the same number."""
        self.twins: list[tuple[Array, Array]] = []

    def arguments(self, points: Array) -> list[Array]:
        """Each layer's arguments at these points, and lastly the failures' rows."""
        inputs = np.tile(self.origin, (len(points), 1))
        inputs[:, self.free] += points * self.extent
        values, arguments = [inputs], []
        for layer in self.layers:
            arguments.append(layer.at(values))
            values.append(np.maximum(arguments[-1], 0))
        return [*arguments, self.rows.at(values)]

    def scores(self, points: Array) -> Array:
        """By point and failure: its least row, which is positive where it happens."""
        return self.arguments(points)[-1][:, self.members].min(axis=2)

    @np.errstate(all="ignore")
    def promises(self, question: Question, way: int, box: Box, symbols: Array) -> bool:
        """Whether the failure seems to happen at the point of a part that has these symbols."""
        lows, highs = np.array([box[index] for index in self.free], dtype=float).reshape(-1, 2).T
        point = (lows + (highs - lows) * (1 + symbols) / 2 - self.origin[self.free]) / self.extent
        return float(self.scores(point[None])[0, way]) > question.levels()[way]

    def pair_twins(self, points: Array) -> dict[int, int]:
        """Give a neuron as its twin an earlier one whose argument is close at these points."""
        twins: dict[int, int] = {}
        for start, values in zip(self.starts[1:], self.arguments(points)[:-1], strict=False):
            pairs = _closest_pairs(values)
            self.twins.append(
                (np.array([*pairs], dtype=int), np.array([*pairs.values()], dtype=int))
            )
            first = start - self.starts[1]
            twins |= {first + later: first + earlier for later, earlier in pairs.items()}
        return twins

    def stars(self, lows: Array, highs: Array) -> Stars:
        inputs = np.zeros((1 + len(self.free), len(lows), len(self.origin)))
        inputs[0] = self.origin
        inputs[0][:, self.free] += (lows + highs) / 2 * self.extent
        inputs[1 + np.arange(len(self.free)), :, self.free] = ((highs - lows) / 2 * self.extent).T
        forms, norms = [inputs], [abs(inputs).sum(axis=0)]
        layers, unsettled = [], np.zeros(len(lows), dtype=int)
        for index, layer in enumerate(self.layers):
            checkpoint()
            arguments = layer.of(forms)
            centres, radii = arguments[0], abs(arguments[1:]).sum(axis=0)
            lo, hi = centres - radii, centres + radii
            outputs, relaxed = _activate(arguments, lo, hi, *self.twins[index])
            relaxed.neurons += self.starts[index + 1] - self.starts[1]
            forms.append(outputs)
            norms.append(np.where(hi > 0, hi - np.minimum(lo, 0), 0))
            layers.append(relaxed)
            unsettled += ((lo < 0) & (hi > 0)).sum(axis=1)
        rows = self.rows.of(forms).transpose(1, 2, 0)
        return Stars(layers, rows, ROUNDING * self.rows.magnitudes(norms), unsettled)


def _closest_pairs(values: Array) -> dict[int, int]:
    """Disjoint pairs of columns that are nearly equal, as a map from the later to the earlier."""
    checkpoint()
    products = values.T @ values
    squares = np.diag(products)
    distances = (squares + squares[:, None] - 2 * products) / (len(values) * values.var(axis=0))
    later, earlier = np.nonzero(np.tril(distances < TWIN_DISTANCE**2, -1))
    order = np.argsort(distances[later, earlier], kind="stable")[: 64 * values.shape[1]]
    pairs, taken = {}, set[int]()
    for pair in zip(later[order].tolist(), earlier[order].tolist(), strict=True):
        if taken.isdisjoint(pair):
            taken.update(pair)
            pairs[pair[0]] = pair[1]
    return pairs


def _activate(
    arguments: Array, lo: Array, hi: Array, later: Array, earlier: Array
) -> tuple[Array, Unsettled]:
    """The forms of the neurons' outputs, as `Star` derives them."""
    crossing, steps = (lo < 0) & (hi > 0), 2**SLOPE_BITS
    slopes = np.where(crossing, np.floor(steps * hi / (hi - lo) + 0.5) / steps, hi > 0)
    heights = np.where(crossing, np.maximum(-slopes * lo, (1 - slopes) * hi), 0)
    symbols, count = len(arguments), crossing.sum(axis=1).max()
    boxes = np.arange(len(lo))[:, None]
    neurons = np.argsort(~crossing, axis=1, kind="stable")[:, :count]
    own = symbols + np.arange(count), boxes, neurons
    outputs = np.zeros((symbols + count, *lo.shape))
    np.multiply(arguments, slopes, out=outputs[:symbols])
    outputs[0] += heights / 2
    outputs[own] = spans = heights[boxes, neurons] / 2
    if len(later):
        differences = arguments[:, :, later] - arguments[:, :, earlier]
        gaps = abs(differences).sum(axis=0)
        paired = gaps < heights[:, later]
        joined = outputs[:, :, earlier]
        joined[:symbols] += differences / 2
        outputs[:, :, later] = np.where(paired, joined, outputs[:, :, later])
        heights[:, later] = np.where(paired, gaps, heights[:, later])
        outputs[own] = heights[boxes, neurons] / 2
        heights[:, later] *= ~paired
        spans = heights[boxes, neurons] / 2
    taken = arguments.transpose(1, 2, 0)[boxes, neurons]
    return outputs, Unsettled(neurons, taken, slopes[boxes, neurons], 2 * spans)
