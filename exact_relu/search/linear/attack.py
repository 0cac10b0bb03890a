"""Looking for points at which failures happen, by projected gradient steps in floats."""

import numpy as np

from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.graph.block import joined
from exact_relu.kernel.graph.nodes import Linear
from exact_relu.kernel.graph.tensor import Array
from exact_relu.search.linear.floats import FloatProblem

GRID = 2.0**30
"""Points are multiples of its inverse, which keeps their exact values short."""
FIRST_STEP, LAST_STEP = 0.3, 0.002
"""As shares of the reach."""


def gradients(problem: FloatProblem, values: list[Array], rows: Array) -> Array:
    """At each point, the gradient in the free inputs of the function with these weights on rows."""
    graph, vectors = problem.graph, dict(problem.terms(rows))
    for value, node in reversed(list(enumerate(graph.nodes, 1))):
        if (c := vectors.pop(value, None)) is not None:
            linear, start = isinstance(node, Linear), 0
            c = node.transpose(c) if linear else problem.pulled_back(node, joined(values, node), c)
            for source in node.sources:
                own = c[:, start : (start := start + graph.sizes[source])]
                vectors[source] = vectors[source] + own if source in vectors else own
    return vectors[0][:, problem.free]


@np.errstate(all="ignore")
def attack(
    problem: FloatProblem, points: Array, ways: Array, steps: int, reach: Array | float
) -> tuple[Array, Array]:
    """From each point, raise the least row of its failure. Gives the best points and their rows."""
    everyone, members = np.arange(len(points)), problem.members[ways]
    best, scores = points.copy(), np.full(len(points), -np.inf)
    for step in np.geomspace(FIRST_STEP, LAST_STEP, steps):
        checkpoint()
        points = problem.projected(points)
        values = problem.values(problem.inputs_at(points))
        own = problem.counted(problem.rows_at(values))[everyone, ways]
        better = own.min(axis=1) > scores
        best[better], scores[better] = points[better], own.min(axis=1)[better]
        rows = np.zeros((len(points), len(problem.constants)))
        rows[everyone, members[everyone, own.argmin(axis=1)]] = 1
        moves = np.sign(np.nan_to_num(gradients(problem, values, rows)))
        points = np.clip(np.round((points + step * reach * moves) * GRID) / GRID, 0, 1)
    return best, scores
