"""A question in floats. Points and boxes lie in [0, 1]^d, which stands for the free inputs."""

from collections.abc import Sequence
from math import prod

import numpy as np

from exact_relu.kernel.box import Box, free_inputs
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.errors import InvalidCertificate
from exact_relu.kernel.graph.block import Graph
from exact_relu.kernel.graph.nodes import Convolution, Dense
from exact_relu.kernel.graph.tensor import Array, approximately
from exact_relu.kernel.linear.dual import neurons_of, twins_of
from exact_relu.kernel.linear.failures import Failure
from exact_relu.kernel.linear.relaxation import Relaxation

HUGE = 1e300
TWIN_DISTANCE = 1 / 8
WIDEST_TWIN_LAYER = 2048


class FloatProblem:
    """A graph on a box, with the rows of some failures."""

    def __init__(self, graph: Graph, box: Box, ways: Sequence[Failure]) -> None:
        self.graph, self.neurons = graph, neurons_of(graph)
        self.free = free_inputs(box)
        self.origin = approximately([lo for lo, _ in box])
        self.extent = approximately([box[index][1] - box[index][0] for index in self.free])
        rows = [row for way in ways for row in way.rows.rows]
        matrix = np.zeros((len(rows), graph.inputs + graph.outputs))
        for index, row in enumerate(rows):
            matrix[index, [column for column, _ in row]] = approximately([w for _, w in row])
        self.on_inputs, self.on_outputs = np.split(matrix, [graph.inputs], axis=1)
        self.constants = approximately([bias for way in ways for bias in way.rows.bias])
        ends = np.cumsum([len(way.strict) for way in ways])
        counts = np.diff(ends, prepend=0)[:, None]
        self.members = ends[:, None] - counts + np.minimum(np.arange(counts.max()), counts - 1)
        """Each failure's rows, the last repeated to give all the same number."""
        self.products = graph.traffic + sum(
            node.size * prod(node.weights.shape[1:])
            for node in graph.nodes
            if isinstance(node, Dense | Convolution)
        )
        """About how much arithmetic one point takes."""
        self.pairs: tuple[tuple[int, int], ...] = ()
        self.twins = twins_of(graph, self.pairs)

    def inputs_at(self, points: Array) -> Array:
        inputs = np.tile(self.origin, (len(points), 1))
        inputs[:, self.free] += points * self.extent
        return inputs

    def rows_at(self, values: Sequence[Array]) -> Array:
        """By point: every row of every failure, from the graph's values there."""
        return values[0] @ self.on_inputs.T + values[-1] @ self.on_outputs.T + self.constants

    @np.errstate(all="ignore")
    def scores(self, points: Array) -> Array:
        """By point and failure: its least row, which is positive where it happens."""
        rows = self.rows_at(self.graph.values(self.inputs_at(points)))
        return np.nan_to_num(rows[:, self.members].min(axis=2), nan=-np.inf)

    def terms(self, rows: Array) -> list[tuple[int, Array]]:
        """The function with these weights on the rows, but for its constant."""
        return [(0, rows @ self.on_inputs), (len(self.graph.nodes), rows @ self.on_outputs)]

    def relaxed(self, lows: Array, highs: Array) -> Relaxation:
        """Raises OverflowError if the values are beyond floats."""
        radius = np.zeros((len(lows), len(self.origin)))
        radius[:, self.free] = (highs - lows) / 2 * self.extent
        centre = self.inputs_at((lows + highs) / 2)
        try:
            return Relaxation(self.graph, self.twins, centre, radius).built()
        except InvalidCertificate as error:
            raise OverflowError(str(error)) from None

    @np.errstate(all="ignore")
    def pair_twins(self, points: Array) -> None:
        """Give a neuron as its twin an earlier one whose argument is close at these points."""
        values = self.graph.values(self.inputs_at(points))
        self.pairs = tuple(
            (neurons[later], neurons[earlier])
            for value, neurons in self.neurons.items()
            if len(neurons) <= WIDEST_TWIN_LAYER
            for later, earlier in _closest_pairs(values[self.graph.nodes[value - 1].sources[0]])
        )
        self.twins = twins_of(self.graph, self.pairs)


def _closest_pairs(values: Array) -> list[tuple[int, int]]:
    """Disjoint pairs of columns that are nearly equal, the later one first."""
    checkpoint()
    products = values.T @ values
    squares = np.diag(products)
    distances = (squares + squares[:, None] - 2 * products) / (len(values) * values.var(axis=0))
    later, earlier = np.nonzero(np.tril(distances < TWIN_DISTANCE**2, -1))
    order = np.argsort(distances[later, earlier], kind="stable")[: 64 * values.shape[1]]
    pairs, taken = [], set[int]()
    for pair in zip(later[order].tolist(), earlier[order].tolist(), strict=True):
        if taken.isdisjoint(pair):
            taken.update(pair)
            pairs.append(pair)
    return pairs
