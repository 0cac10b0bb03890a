"""Excluding failures by multipliers, case by case.

Theorem. The *facts* are a failure's rows, and then h and h - z for each neuron h = relu(z). Where
the failure happens, all are at least 0. A *case* says for some neurons which of their two facts is
0, and the two cases of a neuron cover every input. So a sum of multiples of facts, negative only
on those that the case makes 0, is at least 0 wherever the failure happens in that case. It is
positive if a strict row has a positive multiplier. An upper bound on the sum that contradicts
this excludes the failure.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import in_chunks, memoized
from exact_relu.kernel.errors import require
from exact_relu.kernel.graph.block import Graph
from exact_relu.kernel.graph.nodes import Relu
from exact_relu.kernel.graph.tensor import Array, approximately
from exact_relu.kernel.linear.failures import AnyMultipliers, Bounding, Cases, Exactly, Failure
from exact_relu.kernel.linear.relaxation import BATCH, Lines, Relaxation, Twins
from exact_relu.kernel.numbers import ZERO, Rational
from exact_relu.kernel.trees import replay

rationals: Callable[[Array], Array] = np.frompyfunc(Rational, 1, 1)


@memoized(1)
def graph_of(block: Block, flat: bool) -> Graph:
    if isinstance(block, Graph) and not flat:
        return block
    from exact_relu.kernel.linear.neuron_graph import NeuronGraph

    return NeuronGraph(block.layers).graph()


def neurons_of(graph: Graph) -> dict[int, range]:
    """For the value of each ReLU node, the numbers of its neurons."""
    sizes = {v: node.size for v, node in enumerate(graph.nodes, 1) if isinstance(node, Relu)}
    ends = accumulate(sizes.values())
    return {v: range(end - size, end) for (v, size), end in zip(sizes.items(), ends, strict=True)}


def twins_of(graph: Graph, pairs: Sequence[tuple[int, int]]) -> Twins:
    require(len({n for pair in pairs for n in pair}) == 2 * len(pairs), "twins share a neuron")
    twins = {
        value: np.array(own).T - neurons.start
        for value, neurons in neurons_of(graph).items()
        if (own := [pair for pair in pairs if pair[0] in neurons and pair[1] in neurons])
    }
    require(sum(own.shape[1] for own in twins.values()) == len(pairs), "twins are not in one layer")
    return {value: (later, earlier) for value, (later, earlier) in twins.items()}


def centres_and_radii(boxes: Sequence[Box]) -> tuple[Array, Array]:
    lo, hi = np.array(boxes, dtype=object).transpose(2, 0, 1)
    return (lo + hi) / 2, (hi - lo) / 2


def relaxed(graph: Graph, bounding: Bounding, boxes: Sequence[Box]) -> Relaxation:
    sides = centres_and_radii(boxes)
    centre, radius = sides if bounding.exact else map(approximately, sides)
    twins = twins_of(graph, bounding.twins)
    kind = getattr(graph, "Relaxation", Relaxation)  # An inexact graph has its own.
    return kind(graph, twins, centre, radius, frozenset(bounding.loose)).built()


def exactly(relaxation: Relaxation, boxes: Sequence[Box]) -> Relaxation:
    """The same lines in rationals. They were rounded outward, so they hold as they stand."""
    if relaxation.exact:
        return relaxation
    require(np.isfinite(relaxation.noise[-1]).all(), "a value may be infinite or undefined")
    lines = {
        value: Lines(*[array if array.dtype == bool else rationals(array) for array in own])
        for value, own in relaxation.lines.items()
    }
    noise = [np.zeros(array.shape, object) for array in relaxation.noise]
    centre, radius = centres_and_radii(boxes)
    return replace(relaxation, centre=centre, radius=radius, noise=noise, lines=lines)


class Leaf(NamedTuple):
    """A sum of facts, on the box with this number. The signs of its multipliers are allowed."""

    box: int
    failure: Failure
    multipliers: AnyMultipliers


@np.errstate(all="ignore")
def closed(relaxation: Relaxation, leaves: Sequence[Leaf]) -> list[bool]:
    """Whether each leaf excludes its failure. The relaxation has a row for each, or one for all."""
    graph, neurons = relaxation.graph, neurons_of(relaxation.graph)
    count = 2 * sum(map(len, neurons.values()))
    ends = np.zeros((len(leaves), 1, graph.inputs + graph.outputs), relaxation.centre.dtype)
    facts, constants = np.zeros((len(leaves), 1, count), ends.dtype), []

    def fill(row: Array, entries: Mapping[int, Rational | int]) -> None:
        values = list(entries.values())
        row[list(entries)] = values if relaxation.exact else approximately(values)

    for index, (_, failure, multipliers) in enumerate(leaves):
        rows, first = failure.rows, failure.rows.outputs
        fill(facts[index, 0], {fact - first: m for fact, m in multipliers if fact >= first})
        # The rows are added up exactly, as they may cancel.
        total, constant = dict[int, Rational](), ZERO
        for fact, m in (pair for pair in multipliers if pair[0] < first):
            constant += m * rows.bias[fact]
            for column, weight in rows.rows[fact]:
                total[column] = total.get(column, ZERO) + m * weight
        fill(ends[index, 0], total)
        constants.append(constant)
    x, y = np.split(ends, [graph.inputs], axis=2)
    terms = [(0, x), (len(graph.nodes), y)]
    for value, own in neurons.items():
        on_h, on_gap = (facts[:, :, 2 * own.start + side : 2 * own.stop : 2] for side in (0, 1))
        terms += [(value, on_h + on_gap), (graph.nodes[value - 1].sources[0], -on_gap)]
    # A float and a rational are compared exactly.
    return [
        bound < -constant or (bound == -constant and failure.is_strict(multipliers))
        for (_, failure, multipliers), constant, [bound] in zip(
            leaves, constants, relaxation.upper(terms).tolist(), strict=True
        )
    ]


def exclude(
    block: Block,
    bounding: Bounding,
    parts: Sequence[tuple[Box, Sequence[tuple[Failure, Cases]]]],
) -> None:
    """Raise `InvalidCertificate` unless on each box, each tree of cases excludes its failure."""
    graph, boxes = graph_of(block, bounding.flat), [box for box, _ in parts]
    count = sum(map(len, neurons_of(graph).values()))
    leaves: dict[bool, list[Leaf]] = {False: [], True: []}
    for index, (_, trees) in enumerate(parts):
        for failure, cases in trees:
            for hint, zeros in _leaves(cases, failure.rows.outputs, count):
                multipliers = hint.exactly if isinstance(hint, Exactly) else hint
                _require_signs(multipliers, zeros, failure.rows.outputs + 2 * count)
                leaves[isinstance(hint, Exactly)].append(Leaf(index, failure, multipliers))
    relaxation = relaxed(graph, bounding, boxes)
    for in_rationals, own in leaves.items():
        task = partial(_require_closed, relaxation, boxes if in_rationals else None)
        list(in_chunks(task, own, max(16, 16 * BATCH // graph.traffic), "checking cases"))


def _leaves(cases: Cases, rows: int, neurons: int) -> Iterator[tuple[Any, int]]:
    """Each leaf with its case, in which bit i is set if fact i is 0."""

    def branch(hint: object, zeros: int) -> list[int] | None:
        if not isinstance(hint, int):
            return None
        require(0 <= hint < neurons, f"there is no neuron {hint}")
        require(not zeros >> rows + 2 * hint & 3, f"neuron {hint} is decided twice")
        return [zeros | 1 << rows + 2 * hint + side for side in (0, 1)]

    return replay(cases, 0, branch)


def _require_signs(multipliers: AnyMultipliers, zeros: int, facts: int) -> None:
    listed = dict(multipliers)
    require(len(listed) == len(multipliers), "a fact has two multipliers")
    require(all(0 <= fact < facts for fact in listed), "there is no such fact")
    require(all(m >= 0 or zeros >> fact & 1 for fact, m in multipliers), "a multiplier is negative")


def _require_closed(relaxation: Relaxation, boxes: list[Box] | None, leaves: list[Leaf]) -> None:
    """In rationals, if the exact `boxes` are given."""
    own = relaxation.take(np.array([leaf.box for leaf in leaves]))
    own = own if boxes is None else exactly(own, [boxes[leaf.box] for leaf in leaves])
    require(all(closed(own, leaves)), "multipliers leave a failure open")
