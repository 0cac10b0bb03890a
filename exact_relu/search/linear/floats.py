"""A question in floats. Points and boxes lie in [0, 1]^d, which stands for the free inputs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import prod
from typing import Any

import numpy as np
from msgspec.structs import replace

from exact_relu.kernel.affine import Row
from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box, free_inputs
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.errors import InvalidCertificate
from exact_relu.kernel.graph.block import Graph, relu
from exact_relu.kernel.graph.nodes import Convolution, Dense, Node, Relu
from exact_relu.kernel.graph.tensor import Array, approximately
from exact_relu.kernel.linear.dual import graph_of, neurons_of, twins_of
from exact_relu.kernel.linear.failures import Bounding, Failure
from exact_relu.kernel.linear.relaxation import Relaxation
from exact_relu.search.linear.limits import is_limit, shared_limits

HUGE = 1e300
LIMIT_SLACK, PROJECTIONS = 2.0**-36, 40
ENTRY_COST = 24
"""How many products in a matrix cost as much as handling one entry of a vector."""
MOST_FLAT_WEIGHTS = 200_000
TWIN_DISTANCE, TWIN_SHARE = 1 / 8, 3 / 4
WIDEST_TWIN_LAYER = 2048


def _costs(graph: Graph) -> list[int]:
    """For each value, about how many products' worth of work one point takes up to there."""
    costs = [0]
    for node in graph.nodes:
        products = prod(node.weights.shape[1:]) if isinstance(node, Dense | Convolution) else 0
        costs.append(costs[-1] + node.size * products + ENTRY_COST * (node.inputs + node.size))
    return costs


def _fill(matrix: Array, rows: Sequence[Row]) -> None:
    for index, row in enumerate(rows):
        matrix[index, [column for column, _ in row]] = approximately([w for _, w in row])


def bands_of(relaxation: Relaxation) -> dict[int, Any]:
    """By value, the bands of an inexact graph's curves."""
    return getattr(relaxation, "bands", {})


def slack_of(relaxation: Relaxation) -> dict[int, Array]:
    """By value, how far a run may move it."""
    return getattr(relaxation, "slack", {})


def is_sparse(block: Block) -> bool:
    """Whether it is a graph of matrices that are mostly zeros, as a constructed network's are."""
    if not isinstance(block, Graph) or not all(isinstance(n, Dense | Relu) for n in block.nodes):
        return False
    matrices = [node.weights.stored for node in block.nodes if isinstance(node, Dense)]
    nonzeros = sum(map(np.count_nonzero, matrices))
    return int(nonzeros) <= min(MOST_FLAT_WEIGHTS, sum(matrix.size for matrix in matrices) // 8)


@dataclass
class Thrifty(Relaxation):
    """Skips each node whose ranges would cost more than the budget, and notes it."""

    budget: int = 0
    skipped: list[int] = field(default_factory=list)

    def _tighten(self, z: int, lo: Array, hi: Array, wanted: Array, entries: list[Array]) -> None:
        if len(entries) == 1 and 2 * int(wanted.sum()) * _costs(self.graph)[z] > self.budget:
            self.skipped.append(len(self.noise))
        else:
            super()._tighten(z, lo, hi, wanted, entries)


class FloatProblem:
    """A graph on a box, with the rows of some failures."""

    plain: type[Relaxation] = Relaxation
    thrifty: type[Thrifty] = Thrifty

    def __init__(self, block: Block, box: Box, ways: Sequence[Failure], flat: bool = True) -> None:
        """With `flat`, a sparse graph is flattened."""
        self.bounding = Bounding(flat=flat and block.is_exact and is_sparse(block))
        self.graph = graph = graph_of(block, self.bounding.flat)
        self.neurons = neurons_of(graph)
        self.free = free_inputs(box)
        self.origin = approximately([lo for lo, _ in box])
        self.extent = approximately([box[index][1] - box[index][0] for index in self.free])
        rows = [row for way in ways for row in way.rows.rows]
        matrix = np.zeros((len(rows), graph.inputs + graph.outputs))
        _fill(matrix, rows)
        self.on_inputs, self.on_outputs = np.split(matrix, [graph.inputs], axis=1)
        self.constants = approximately([bias for way in ways for bias in way.rows.bias])
        ends = np.cumsum([len(way.strict) for way in ways])
        counts = np.diff(ends, prepend=0)[:, None]
        self.members = ends[:, None] - counts + np.minimum(np.arange(counts.max()), counts - 1)
        """Each failure's rows, the last repeated to give all the same number."""
        flags = np.array([flag for way in ways for flag in is_limit(way, graph.inputs)], bool)
        self.limits = flags[self.members]
        """Which of those rows speak only of inputs. A failure's level is that of its other rows."""
        self._reach = abs(self.on_inputs[:, self.free]) @ self.extent
        walls = shared_limits(ways, graph.inputs).rows
        matrix = np.zeros((walls.outputs, graph.inputs))
        _fill(matrix, walls.rows)
        slopes, levels = (
            matrix[:, self.free] * self.extent,
            matrix @ self.origin + approximately(walls.bias),
        )
        norms = abs(slopes).sum(axis=1) + 1e-300
        self._walls = slopes / norms[:, None], levels / norms
        self.box = box
        self.whole: Relaxation | None = None
        """The relaxation of the whole box, once there is one."""
        self.cost = 1 + _costs(graph)[-1]
        self.twins = twins_of(graph, ())

    def inputs_at(self, points: Array) -> Array:
        inputs = np.tile(self.origin, (len(points), 1))
        inputs[:, self.free] += points * self.extent
        return inputs

    def values(self, inputs: Array) -> list[Array]:
        return self.graph.values(inputs, self.bend)

    def bend(self, node: Node, read: Array) -> Array:
        """The value of a node that is not linear."""
        return relu(node, read)

    def pulled_back(self, node: Node, read: Array, c: Array) -> Array:
        """The gradient of c . value in what the node reads, for a node that is not linear."""
        return c * (read > 0)

    def rows_at(self, values: Sequence[Array]) -> Array:
        """By point: every row of every failure, from the graph's values there."""
        return values[0] @ self.on_inputs.T + values[-1] @ self.on_outputs.T + self.constants

    @np.errstate(all="ignore")
    def scores(self, points: Array) -> Array:
        """By point and failure: its least row, which is positive where it happens."""
        rows = self.counted(self.rows_at(self.values(self.inputs_at(points))))
        return np.nan_to_num(rows.min(axis=2), nan=-np.inf)

    def counted(self, rows: Array, slack: float = LIMIT_SLACK) -> Array:
        """By point, failure and row. A limit that is met is huge, and any other is far below."""
        rows = rows[:, self.members]
        if not self.limits.any():
            return rows
        met = rows >= -slack * self._reach[self.members]
        return np.where(self.limits, np.where(met, HUGE, -HUGE / 2), rows)

    def projected(self, points: Array) -> Array:
        """Nearby points that meet the limits that all failures share, if a few steps find them."""
        slopes, levels = self._walls
        for _ in range(PROJECTIONS if len(levels) else 0):
            if (values := points @ slopes.T + levels).min() >= -LIMIT_SLACK / 2:
                break
            steps = slopes[values.argmin(axis=1)]
            steps = steps * np.where(steps > 0, points < 1, points > 0)  # Faces stop some inputs.
            shortfall = np.maximum(-values.min(axis=1), 0) / ((steps**2).sum(axis=1) + 1e-300)
            points = np.clip(points + steps * shortfall[:, None], 0, 1)
        return points

    def terms(self, rows: Array) -> list[tuple[int, Array]]:
        """The function with these weights on the rows, but for its constant."""
        return [(0, rows @ self.on_inputs), (len(self.graph.nodes), rows @ self.on_outputs)]

    def relaxed(self, lows: Array, highs: Array, budget: int | None = None) -> Relaxation:
        """With a budget, first choose the loose nodes. Raises OverflowError beyond floats."""
        radius = np.zeros((len(lows), len(self.origin)))
        radius[:, self.free] = (highs - lows) / 2 * self.extent
        centre = self.inputs_at((lows + highs) / 2)
        try:
            if budget is None:
                loose = self.bounding.loose
                return self.plain(self.graph, self.twins, centre, radius, loose).built()
            relaxation = self.thrifty(self.graph, self.twins, centre, radius, budget=budget)
            self.bounding = replace(self.bounding, loose=tuple(relaxation.built().skipped))
            return relaxation
        except InvalidCertificate as error:
            raise OverflowError(str(error)) from None

    @np.errstate(all="ignore")
    def pair_twins(self, points: Array) -> None:
        """Give a neuron as its twin an earlier one whose argument is close at these points."""
        values = self.values(self.inputs_at(points))
        pairs = tuple(
            (neurons[later], neurons[earlier])
            for value, neurons in self.neurons.items()
            if len(neurons) <= WIDEST_TWIN_LAYER
            for later, earlier in _closest_pairs(values[self.graph.nodes[value - 1].sources[0]])
        )
        # In two copies of one network nearly all neurons pair up. Chance pairs only cost time.
        if 2 * len(pairs) < TWIN_SHARE * sum(map(len, self.neurons.values())):
            return
        self.bounding, self.twins = replace(self.bounding, twins=pairs), twins_of(self.graph, pairs)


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
