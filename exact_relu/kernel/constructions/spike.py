"""Recognising the spike function from a block's weights.

The spike is relu(1 - spread(z)), where spread(z) = max(z, 0) - min(z, 0). The spread is linear on
each cone in which z_1, ..., z_d and 0 have a fixed order. Such a cone is spanned by a chain of
rays, one for each set S of the d + 1 values that are on top, and the spread is 1 on every ray.

Theorem. Let a block have no bias before its last neuron, and let no earlier neuron take both signs
on the rays of one cone. Then those neurons are linear on each cone. If the last neuron has the bias
1 and the argument 0 on every ray, that argument is 1 - spread(z) on each cone, and so everywhere.
"""

from collections.abc import Sequence

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.limits import MAX_SPIKE_INPUTS
from exact_relu.kernel.numbers import ONE, ZERO, Rational


def is_spike(block: Block) -> bool:
    """Whether the block is shown to be the spike function on all of its space."""
    size = block.inputs
    if block.outputs != 1 or not block.depth or size > MAX_SPIKE_INPUTS:
        return False
    *inner, peak, last = block.layers
    if any(any(layer.bias) for layer in inner) or peak.bias != (ONE,):
        return False
    # The bits of `top` are the members of S. The last bit stands for the value 0.
    rays = [
        [(top >> axis & 1) - (top >> size) + ZERO for axis in range(size)]
        for top in range(1, 2 ** (size + 1) - 1)
    ]
    for layer in inner:
        rays = [layer(ray) for ray in rays]
        if any(_changes_sign(neuron, size + 1) for neuron in zip(*rays, strict=True)):
            return False
        rays = [[max(value, ZERO) for value in ray] for ray in rays]
    passes_peak = last.rows == (((0, ONE),),) and not last.bias[0]
    return passes_peak and all(peak(ray) == [ZERO] for ray in rays)


def _changes_sign(on_rays: Sequence[Rational], members: int) -> bool:
    """Whether the signs at two rays of one cone, that is at two nested sets, are opposite."""
    checkpoint()
    # For each set, in the order of its bits, the signs that it and its subsets take.
    signs_within: list[set[int]] = [set()]
    for top, value in enumerate(on_rays, 1):
        smaller = [
            signs_within[top ^ 1 << member] for member in range(members) if top >> member & 1
        ]
        signs = set[int]().union(*smaller)
        if sign := (value > 0) - (value < 0):
            if -sign in signs:
                return True
            signs.add(sign)
        signs_within.append(signs)
    return False
