"""The maximum, minimum and spike networks as Pan, Hutter and Bölcskei print them."""

from collections.abc import Iterable, Sequence
from itertools import product

from exact_relu.build.kuhn import uniform_lattice
from exact_relu.kernel.affine import Affine, Row, within_weights
from exact_relu.kernel.constructions.lattice import Lattice
from exact_relu.kernel.numbers import ONE, ZERO, Rational
from exact_relu.network.algebra import identity, select, sparse_sequence, whole
from exact_relu.network.combine import parallel, sequence
from exact_relu.network.core import Network


def _flat(network: Network) -> Network:
    return Network.from_layers(network.layers)


def _negation(count: int) -> Network:
    return Network.from_layers(
        [Affine(count, tuple(((i, -ONE),) for i in range(count)), (ZERO,) * count)]
    )


def printed_maximum(count: int) -> Network:
    """The largest input, by pairs after padding to a power of two. Lemma C.2.

    >>> print(*printed_maximum(3)([-2, "1/2", -7]))
    1/2
    """
    count = within_weights(14 * whole(count, "the number of inputs")) // 14
    pair = Network.from_arrays([([[1, 0], [-1, 0], [-1, 1]], None), ([[1, -1, 1]], None)])
    rounds = count.bit_length()
    doubled = 2**rounds - count
    padding = select(count, sorted([*range(doubled), *range(count)]))
    return _flat(sequence(padding, *(parallel(*[pair] * 2**k) for k in reversed(range(rounds)))))


def printed_minimum(count: int) -> Network:
    """The smallest input, as -max(-z). Lemma C.2."""
    largest = printed_maximum(count)
    return _flat(sequence(_negation(count), largest, _negation(1)))


def spike(dimension: int) -> Network:
    """relu(1 + min(z, 0) - max(z, 0)): 1 at the origin and 0 at other integer points. Lemma 5.1.

    >>> print(*spike(2)(["1/4", "-1/4"]))
    1/2
    """
    largest = printed_maximum(dimension)
    axes = range(dimension)
    signs = sequence(
        select(dimension, [*axes, *axes]), parallel(identity(dimension), _negation(dimension))
    )
    peak = Network.from_arrays([([[1, 0], [0, 1]], None), ([[-1, -1]], [1]), ([[1]], None)])
    return _flat(sparse_sequence(signs, sequence(parallel(largest, largest), peak)))


def lattice_spikes(lattice: Lattice, kept: Iterable[int] = ()) -> Network:
    """The spike of each node of a uniform lattice, and then the inputs that are `kept`."""
    dimension, kept = len(lattice.shape), list(kept)
    shifts: list[list[tuple[Row, Rational]]] = []
    for axis, knots in enumerate(lattice.knots):
        scale = 1 / (knots[1] - knots[0])
        shifts.append([(((axis, scale),), -scale * knot) for knot in knots])
    one = _flat(sequence(identity(dimension, depth=1), spike(dimension)))
    within_weights(lattice.size * one.nonzeros)
    neurons = [neuron for node in product(*shifts) for neuron in node]
    rows, bias = zip(*neurons, *((((axis, ONE),), ZERO) for axis in kept), strict=True)
    carries = [identity(len(kept))] if kept else []
    fan = Network.from_layers([Affine(dimension, rows, bias)])
    return sequence(fan, parallel(*[one] * lattice.size, *carries))


def partition_of_unity(radii: Sequence[int]) -> Network:
    """A spike at each integer point n with |n_l| <= radii[l]. They sum to 1 there. Lemma 3.6."""
    box = tuple((-ONE * whole(radius, "a radius"), ONE * radius) for radius in radii)
    return lattice_spikes(uniform_lattice(box, [2 * radius for radius in radii]))
