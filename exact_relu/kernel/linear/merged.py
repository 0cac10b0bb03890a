"""Layers with fewer cells on a box, that compute the same function there.

Only the distinct neurons that an output needs are kept. Those, and the inputs less their lower
ends, are not negative on the box. So later layers carry them through ReLUs that cut no cell.
"""

from collections.abc import Sequence

from exact_relu.kernel.affine import Affine, Row, within_weights
from exact_relu.kernel.box import Box
from exact_relu.kernel.linear.neuron_graph import NeuronGraph
from exact_relu.kernel.numbers import ONE, ZERO


def _layer(rows: Sequence[Row], variables: Sequence[int]) -> Affine:
    """These functions of the variables, of which variable 0 is the constant 1."""
    columns = {variable: column for column, variable in enumerate(variables)}
    weights = tuple(tuple((columns[v], weight) for v, weight in row if v) for row in rows)
    return Affine(len(variables), weights, tuple(dict(row).get(0, ZERO) for row in rows))


def merged(layers: Sequence[Affine], box: Box) -> list[Affine]:
    size, same = len(box), Affine.identity(len(box)).rows
    up, down = (Affine(size, same, tuple(sign * lo for lo, _ in box)) for sign in (1, -1))
    graph = NeuronGraph([layers[0].after(up), *layers[1:]])
    within_weights(len(graph.groups) * sum(map(len, graph.groups), size))
    variables, found = list(range(1, size + 1)), []
    for group in graph.groups:
        found.append(_layer([*(((v, ONE),) for v in variables), *group.values()], variables))
        variables += group
    first, *others = *found, _layer(graph.outputs, variables)
    return [first.after(down), *others]
