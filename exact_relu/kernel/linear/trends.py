"""Which outputs can fall as one input rises, from signs alone. Nothing is rounded.

Theorem. A derivative is a sum, over the paths from the input, of products of weights and slopes.
It is at least 0 if no path has a negative product. So a network with positive weights is monotone,
and a region that only dead neurons reach is flat.
"""

import numpy as np

from exact_relu.kernel.budget import checkpoint, memoized
from exact_relu.kernel.graph.block import Graph, joined
from exact_relu.kernel.graph.nodes import Linear
from exact_relu.kernel.graph.tensor import Array
from exact_relu.kernel.linear.gradients import Slopes, summed


@memoized(1)
def _weight_signs(graph: Graph) -> dict[int, Array]:
    """They come from the exact weights, as a tiny one is 0 in floats."""
    return {
        value: np.array(np.sign(node.weights.rationals), float)  # type: ignore[attr-defined]
        for value, node in enumerate(graph.nodes, 1)
        if isinstance(node, Linear)
    }


def can_fall(graph: Graph, slopes: Slopes, cases: int, axis: int, sign: int) -> Array:
    """By case and output: whether a path from this input, times the sign, may be negative."""
    moved = np.tile(np.arange(graph.inputs) == axis, (cases, 1))
    rising, falling = [moved & (sign > 0)], [moved & (sign < 0)]
    for value, node in enumerate(graph.nodes, 1):
        checkpoint()
        up, down = 1.0 * joined(rising, node), 1.0 * joined(falling, node)
        if isinstance(node, Linear):
            # These count terms, so floats hold them exactly.
            signs = _weight_signs(graph)[value]
            both = node.with_weights(up + down, abs(signs)).reshape(cases, -1)
            lead = node.with_weights(up - down, signs).reshape(cases, -1)
            up, down = both + lead, both - lead
        else:
            flips, keeps = slopes[value][0] < 0, slopes[value][1] > 0
            up, down = (summed(a * keeps + b * flips, node) for a, b in ((up, down), (down, up)))
        rising.append(up > 0)
        falling.append(down > 0)
    return falling[-1]
