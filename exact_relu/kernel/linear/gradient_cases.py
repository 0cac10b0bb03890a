"""Bounding the gradients on a box, case by case.

Theorem. A *case* has a box and gives some neurons a side, 1 or -1. It holds in the box where each
of their arguments times its side is at least 0. The halves of a box cover it, as do the two sides
of a neuron, so some leaf's case holds on an open part of each cell. There the ranges of
relaxation.py hold even if they are cut off at 0 as the case says, and they give neurons their
signs. So the cell's gradient is within the bound of gradients.py.

And there, a sum of positive multiples of arguments times their sides is at least 0. A bound below 0
on such a sum shows that the case has no open part. So does the bound 0, which makes every term 0,
if the gradient of the first term is not 0.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from exact_relu.kernel.box import Box, free_inputs
from exact_relu.kernel.budget import in_chunks
from exact_relu.kernel.errors import require
from exact_relu.kernel.graph.block import Graph
from exact_relu.kernel.graph.tensor import Array, approximately
from exact_relu.kernel.limits import MAX_HALVINGS
from exact_relu.kernel.linear.dual import centres_and_radii, exactly, neurons_of
from exact_relu.kernel.linear.gradients import Signs, Zonotope, gradients, require_few_terms
from exact_relu.kernel.linear.relaxation import BATCH, Lines, Relaxation
from exact_relu.kernel.linear.split import halves
from exact_relu.kernel.linear.steepness import Hint, Multipliers, Norm
from exact_relu.kernel.numbers import ONE, Rational
from exact_relu.kernel.trees import replay

Multiples = dict[int, Rational]


class Case(NamedTuple):
    box: Box
    sides: dict[int, int]
    halvings: int = 0


@dataclass
class CaseRelaxation(Relaxation):
    """Lines that hold in some cases. The `signs` are their sides, and then what the ranges show."""

    signs: Signs = field(default_factory=dict)

    def _lines(self, value: int, z: int, lo: Array, hi: Array) -> Lines:
        lo[(self.signs[value] > 0) & (lo < 0)] *= 0
        hi[(self.signs[value] < 0) & (hi > 0)] *= 0
        self.signs[value] = np.select([hi <= 0, lo >= 0], [-1, 1])
        return super()._lines(value, z, lo, hi)

    def signs_of(self, index: int) -> Signs:
        return {value: own[[index]] for value, own in self.signs.items()}


class Gradients:
    """The gradients of a graph on a box, measured in the norm `dual`. Ranges may be `exact`."""

    def __init__(self, graph: Graph, box: Box, dual: Norm, exact: bool) -> None:
        require_few_terms(graph, graph.outputs)
        self.graph, self.dual, self.exact, self.free = graph, dual, exact, free_inputs(box)
        self.whole, self.neurons = Case(box, {}), neurons_of(graph)
        self.count = sum(map(len, self.neurons.values()))
        self.batch = max(1, 16 * BATCH // ((self.count + graph.outputs) * max(graph.sizes)))
        self._squares: dict[bytes, Rational] = {}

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
        return CaseRelaxation(self.graph, {}, centre, radius, signs=sides).built()

    def of_outputs(self, signs: Signs, cases: int, exact: bool) -> Zonotope:
        c = np.eye(self.graph.outputs, dtype=int) * np.full((cases, 1, 1), ONE if exact else 1.0)
        return gradients(self.graph, signs, len(self.graph.nodes), c, self.free)

    def exact_square(self, relaxation: CaseRelaxation, index: int) -> Rational:
        """One case's bound with no rounding. It depends only on the signs, which boxes share."""
        signs = relaxation.signs_of(index)
        if (key := b"".join(own.tobytes() for own in signs.values())) not in self._squares:
            self._squares[key] = self.of_outputs(signs, 1, True).squared_norms(self.dual).max()
        return self._squares[key]

    def terms(self, rows: Sequence[Multiples], exact: bool) -> list[tuple[int, Array]]:
        """For each row, the sum of these multiples of the neurons' arguments."""
        nodes, multiples = self.graph.nodes, self._by_node(rows, exact)
        return [(nodes[value - 1].sources[0], c[:, None]) for value, c in multiples.items()]

    def is_empty(self, relaxation: CaseRelaxation, index: int, case: Case, row: Multiples) -> bool:
        """Whether the sum shows, with no rounding, that this case has no open part."""
        lines = exactly(relaxation.take(np.array([index])), [case.box])
        if bound := lines.upper(self.terms([row], True)).item():
            return bound < 0
        [first] = [term for term in self.terms([{next(iter(row)): ONE}], True) if term[1].any()]
        found = gradients(self.graph, relaxation.signs_of(index), *first, self.free)
        return bool((abs(found.centre) > found.radius).any())

    def check(self, tree: Sequence[Hint], square: Rational) -> None:
        """Raise `InvalidCertificate` unless the tree shows that no squared gradient is larger."""
        leaves = list(replay(tree, self.whole, self.branch))
        bounded = [case for hint, case in leaves if hint == "bound"]
        empty = [(case, signed(case, hint)) for hint, case in leaves if isinstance(hint, tuple)]
        list(in_chunks(partial(self._require_low, square), bounded, self.batch, "checking cases"))
        list(in_chunks(self._require_empty, empty, self.batch, "checking empty cases"))

    # In these two, floats only save time: what they do not show is worked out exactly.
    def _require_low(self, square: Rational, cases: list[Case]) -> None:
        relaxation = self.relaxed(cases)
        bounds = self.of_outputs(relaxation.signs, len(cases), False).squared_norms(self.dual)
        for index, bound in enumerate(bounds.max(axis=1).tolist()):
            holds = bound <= square or self.exact_square(relaxation, index) <= square
            require(holds, "a case's gradient may be too large")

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
