"""Bounding the gradients on a box, case by case.

Theorem. A *case* has a box and gives some neurons a side, 1 or -1. It holds in the box where each
of their arguments times its side is at least 0. The halves of a box cover it, as do the two sides
of a neuron, so every point is in some leaf's case. There the ranges of relaxation.py hold even if
they are cut off at 0 as the case says, and they give neurons their signs and curves their slopes.
So almost everywhere in the case, the gradient is within the bounds of gradients.py and trends.py.
For where an argument is 0, so almost everywhere is its gradient, and then any slope will do.

And there, a sum of positive multiples of arguments times their sides is at least 0. A bound below 0
on such a sum shows that the case is *empty*: it has no volume. So does the bound 0, which makes
every term 0, if the gradient of the first term is not 0.

A constraint on the inputs is one more neuron, which has the side 1 in every case.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from exact_relu.kernel.box import Box, free_inputs
from exact_relu.kernel.budget import in_chunks
from exact_relu.kernel.errors import require
from exact_relu.kernel.graph.block import Graph
from exact_relu.kernel.graph.nodes import Dense, Linear, Relu, Scale
from exact_relu.kernel.graph.tensor import Array, Tensor, approximately
from exact_relu.kernel.judgement import Constraints
from exact_relu.kernel.limits import MAX_HALVINGS
from exact_relu.kernel.linear.constraints import limits_of
from exact_relu.kernel.linear.dual import centres_and_radii, exactly, neurons_of
from exact_relu.kernel.linear.gradients import Slopes, Zonotope, gradients, require_few_terms
from exact_relu.kernel.linear.relaxation import BATCH, Lines, Relaxation
from exact_relu.kernel.linear.split import halves
from exact_relu.kernel.linear.steepness import Fall, Hint, Measure, Multipliers
from exact_relu.kernel.linear.trends import can_fall
from exact_relu.kernel.numbers import ONE, ZERO, Rational
from exact_relu.kernel.trees import replay

Multiples = dict[int, Rational]


class Case(NamedTuple):
    box: Box
    sides: dict[int, int]
    halvings: int = 0


@dataclass
class CaseRelaxation(Relaxation):
    """Lines that hold in some cases. The `signs` are their sides, and then what the ranges show."""

    signs: dict[int, Array] = field(default_factory=dict)
    """For each ReLU node's value, by case and neuron: 1 if active, -1 if inactive, 0 if open."""

    def _lines(self, value: int, z: int, lo: Array, hi: Array) -> Lines:
        lo[(self.signs[value] > 0) & (lo < 0)] *= 0
        hi[(self.signs[value] < 0) & (hi > 0)] *= 0
        self.signs[value] = np.select([hi <= 0, lo >= 0], [-1, 1])
        return super()._lines(value, z, lo, hi)

    @cached_property
    def slopes(self) -> Slopes:
        return {value: 1 * np.stack([own > 0, own >= 0]) for value, own in self.signs.items()}

    def slopes_of(self, index: int) -> Slopes:
        return {value: own[:, [index]] for value, own in self.slopes.items()}

    @property
    def finite(self) -> Array:
        """By case: whether every value is defined, and every slope is bounded."""
        return np.full(len(self.centre), True)


def _with_limits(graph: Graph, where: Constraints) -> tuple[Graph, int]:
    """The graph with a last neuron for each limit, which nothing reads; and their number."""
    limits, last = limits_of(where, graph).rows, len(graph.nodes)
    if not limits.rows:
        return graph, 0
    entries = tuple(row.get(i, ZERO) for row in map(dict, limits.rows) for i in range(graph.inputs))
    shape = (limits.outputs,)
    weights = Tensor("rational", (*shape, graph.inputs), entries)
    nodes = (
        Dense(
            sources=(0,), shape=shape, weights=weights, bias=Tensor("rational", shape, limits.bias)
        ),
        Relu(sources=(last + 1,), shape=shape),
        Scale(sources=(last,), shape=(graph.outputs,), weights=Tensor("int8", (), b"\1")),
    )
    return type(graph)(graph.inputs, graph.nodes + nodes, graph.type), limits.outputs


class Gradients:
    """The gradients of a graph on a domain, and what is measured of them. Ranges may be `exact`."""

    def __init__(
        self, graph: Graph, box: Box, where: Constraints, measure: Measure, exact: bool
    ) -> None:
        graph, limits = _with_limits(graph, where)
        require_few_terms(graph, graph.outputs)
        self.graph, self.measure, self.exact, self.free = graph, measure, exact, free_inputs(box)
        self.neurons = neurons_of(graph)
        self.count = sum(map(len, self.neurons.values()))
        self.whole = Case(box, dict.fromkeys(range(self.count - limits, self.count), 1))
        rows = graph.outputs + sum(n.inputs for n in graph.nodes if not isinstance(n, Linear))
        self.batch = max(1, 16 * BATCH // (rows * max(graph.sizes)))
        self._exact_bounds: dict[bytes, Array] = {}

    def branch(self, hint: Hint, case: Case) -> list[Case] | None:
        """The inputs are numbered first, and then the neurons."""
        if not isinstance(hint, int):
            return None
        require(0 <= hint < self.graph.inputs + self.count, f"there is no input or neuron {hint}")
        if (neuron := hint - self.graph.inputs) >= 0:
            require(neuron not in case.sides, f"neuron {neuron} is decided twice")
            return [case._replace(sides=case.sides | {neuron: side}) for side in (-1, 1)]
        require(case.halvings < MAX_HALVINGS, f"a box is halved over {MAX_HALVINGS} times")
        return [Case(half, case.sides, case.halvings + 1) for half in halves(case.box, hint)]

    def _by_node(self, rows: Sequence[dict], exact: bool) -> dict[int, Array]:
        """Arrays with a row for each of these maps from neurons to numbers."""
        array = np.zeros((len(rows), self.count), object if exact else float)
        for row, own in zip(array, rows, strict=True):
            row[list(own)] = list(own.values()) if exact else approximately(list(own.values()))
        return {value: array[:, own.start : own.stop] for value, own in self.neurons.items()}

    def relaxed(self, cases: Sequence[Case]) -> CaseRelaxation:
        boxes = centres_and_radii([case.box for case in cases])
        centre, radius = boxes if self.exact else map(approximately, boxes)
        sides = self._by_node([case.sides for case in cases], False)
        kind = getattr(self.graph, "CaseRelaxation", CaseRelaxation)  # An inexact one has its own.
        return kind(self.graph, {}, centre, radius, signs=sides).built()

    def of_outputs(self, slopes: Slopes, cases: int, exact: bool) -> Zonotope:
        graph = self.graph
        c = np.eye(graph.outputs, dtype=int) * np.full((cases, 1, 1), ONE if exact else 1.0)
        return gradients(graph, slopes, len(graph.nodes), c, self.free, self.measure.places)

    def bounds(self, relaxation: CaseRelaxation) -> tuple[Array, Zonotope]:
        """In floats, by case and output: at least the measure. Also the gradients themselves."""
        slopes, cases = relaxation.slopes, len(relaxation.centre)
        bounds = (found := self.of_outputs(slopes, cases, False)).bounds(self.measure)
        if isinstance(fall := self.measure, Fall):
            bounds[~can_fall(self.graph, slopes, cases, self.free[fall.place], fall.sign)] = 0
        return np.where(relaxation.finite[:, None], bounds, np.inf), found

    def exact_bounds(self, relaxation: CaseRelaxation, index: int) -> Array:
        """One case's bounds with no rounding. They depend only on the signs, which boxes share."""
        slopes = relaxation.slopes_of(index)
        if (key := b"".join(own.tobytes() for own in slopes.values())) not in self._exact_bounds:
            [self._exact_bounds[key]] = self.of_outputs(slopes, 1, True).bounds(self.measure)
        return self._exact_bounds[key]

    def sharpened(self, relaxation: CaseRelaxation, index: int, bounds: Array) -> Rational | float:
        """The greatest of a case's float bounds, each lowered to the exact one if it has one."""
        exact = self.exact_bounds(relaxation, index) if self.graph.is_exact else bounds.tolist()
        return max(map(min, exact, bounds.tolist()))

    def terms(self, rows: Sequence[Multiples], exact: bool) -> list[tuple[int, Array]]:
        """For each row, the sum of these multiples of the neurons' arguments."""
        nodes, multiples = self.graph.nodes, self._by_node(rows, exact)
        return [(nodes[value - 1].sources[0], c[:, None]) for value, c in multiples.items()]

    def is_empty(self, relaxation: CaseRelaxation, index: int, case: Case, row: Multiples) -> bool:
        """Whether the sum shows that this case is empty. An exact graph is not rounded."""
        lines: Relaxation = relaxation.take(np.array([index]))
        if not self.graph.is_exact:
            return lines.upper(self.terms([row], False)).item() < 0
        lines = exactly(lines, [case.box])
        if bound := lines.upper(self.terms([row], True)).item():
            return bound < 0
        [first] = [term for term in self.terms([{next(iter(row)): ONE}], True) if term[1].any()]
        found = gradients(self.graph, relaxation.slopes_of(index), *first, self.free)
        return bool((abs(found.centre) > found.radius).any())

    def check(self, tree: Sequence[Hint], level: Rational) -> None:
        """Raise `InvalidCertificate` unless the tree shows that no gradient's measure is larger."""
        leaves = list(replay(tree, self.whole, self.branch))
        bounded = [case for hint, case in leaves if hint == "bound"]
        empty = [(case, signed(case, hint)) for hint, case in leaves if isinstance(hint, tuple)]
        list(in_chunks(partial(self._require_low, level), bounded, self.batch, "checking cases"))
        list(in_chunks(self._require_empty, empty, self.batch, "checking empty cases"))

    # In these two, floats only save time: what they do not show is worked out exactly.
    def _require_low(self, level: Rational, cases: list[Case]) -> None:
        relaxation = self.relaxed(cases)
        for index, bounds in enumerate(self.bounds(relaxation)[0]):
            holds = (
                float(bounds.max()) <= level or self.sharpened(relaxation, index, bounds) <= level
            )
            require(holds, "a case's gradient may be beyond the claim")

    def _require_empty(self, leaves: list[tuple[Case, Multiples]]) -> None:
        cases, rows = zip(*leaves, strict=True)
        relaxation = self.relaxed(cases)
        for index, [bound] in enumerate(relaxation.upper(self.terms(rows, self.exact))):
            holds = bound < 0 or self.is_empty(relaxation, index, *leaves[index])
            require(holds, "multipliers do not show that a case is empty")


def signed(case: Case, multipliers: Multipliers) -> Multiples:
    allowed = multipliers and all(neuron in case.sides and m > 0 for neuron, m in multipliers)
    require(allowed, "multipliers must be positive, and on neurons that have a side")
    return {neuron: m * case.sides[neuron] for neuron, m in multipliers}
