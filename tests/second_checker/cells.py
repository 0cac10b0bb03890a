"""The polytopes on which a network is affine: docs/spec/regions.md.

A polytope is a list of vertices. Each is a point, with the set of constraints that are zero there.
"""

from itertools import product

from .affine import combine, unit, value_at
from .verdicts import afford


def cut(polytope, form):
    """The part of a polytope where an affine form is >= 0."""
    constraint = object()
    valued = [(point, zeros, value_at(form, point)) for point, zeros in polytope]
    part = [(p, zeros if v else zeros | {constraint}) for p, zeros, v in valued if v >= 0]
    above, below = [v for v in valued if v[2] > 0], [v for v in valued if v[2] < 0]
    for (p, p_zeros, u), (q, q_zeros, v) in product(above, below):
        shared = p_zeros & q_zeros
        # An edge in n dimensions lies on at least n - 1 constraints, which is quicker to test.
        if len(shared) >= len(p) - 1 and sum(shared <= zeros for _, zeros in polytope) == 2:
            point = [(u * b - v * a) / (u - v) for a, b in zip(p, q, strict=True)]
            part.append((point, shared | {constraint}))
    return part


def cells(block, box):
    """Each cell, with the outputs on it as affine forms in the inputs."""
    afford(4 ** sum(lo < hi for lo, hi in box))
    corners = [(point, set(enumerate(point))) for point in product(*map(set, box))]
    pending = [(corners, 0, block.layers[0], [])]
    while pending:
        polytope, depth, arguments, neurons = pending.pop()
        if depth == len(block.layers) - 1:
            yield polytope, arguments
        elif len(neurons) == len(arguments):
            following = [combine(row, neurons) for row in block.layers[depth + 1]]
            pending.append((polytope, depth + 1, following, []))
        else:
            z = arguments[len(neurons)]
            values = [value_at(z, point) for point, _ in polytope]
            if min(values) < 0 < max(values):
                negated = {key: -weight for key, weight in z.items()}
                sides = [(cut(polytope, negated), {}), (cut(polytope, z), z)]
            else:
                sides = [(polytope, z if max(values) > 0 else {})]
            pending += [(side, depth, arguments, [*neurons, h]) for side, h in sides]


def is_excluded(failure, polytope, outputs):
    """Whether no point of a cell makes all the rows of a failure true."""
    values = [unit(index) for index in range(len(polytope[0][0]))] + outputs
    rows = [(combine(row, values), strict) for row, strict in failure]
    for row, _ in rows:
        polytope = cut(polytope, row)
    return not polytope or any(
        strict and all(value_at(row, point) == 0 for point, _ in polytope) for row, strict in rows
    )
