"""A line or a plane through the inputs of a network."""

from typing import Any

from exact_relu.kernel.errors import InputError
from exact_relu.network.core import Network, NetworkLike, as_network
from exact_relu.network.dense import dense_layer
from exact_relu.network.points import as_point


def slice_through(network: NetworkLike, origin: Any, *points: Any) -> Network:
    """The network at origin + t1*(p1 - origin) + t2*(p2 - origin) + ..., as one of t1, t2, ...

    It has the same neurons, so the patterns of its regions are the network's own.

    >>> x, y, z = xr.inputs(3)
    >>> line = slice_through(xr.Network.of([x, y, z], [abs(x + y + z)]), [-1, 0, 0], [1, 1, 1])
    >>> print(*xr.regions(line, domain=(0, 1)).pieces()[0].knots)
    0 1/4 1
    """
    network = as_network(network)
    if not points:
        raise InputError("a slice needs two points for a line, or three for a plane")
    start, *ends = exact = [as_point(point) for point in (origin, *points)]
    for point in exact:
        if len(point) != network.inputs:
            raise InputError(f"a slice's point has {len(point)} values for {network.inputs} inputs")
    steps = ([end[axis] - value for end in ends] for axis, value in enumerate(start))
    first, *others = network.layers
    return Network.from_layers([first.after(dense_layer(steps, start)), *others])
