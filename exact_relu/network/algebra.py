"""Wiring, sums, widening and deepening. Each keeps the blocks and hints of its operands."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

from exact_relu.kernel.affine import Affine, within_weights, within_width
from exact_relu.kernel.blocks import deepened_layers
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.numbers import ONE, ZERO, Point
from exact_relu.network.arguments import whole
from exact_relu.network.combine import parallel, sequence
from exact_relu.network.core import Network, NetworkLike, as_network, as_part


def affine(weights: Any, bias: Any = None) -> Network:
    """x -> W x + b, a network of depth 0. W has a row for each output."""
    return Network.from_arrays([(weights, bias)])


def select(inputs: int, columns: Iterable[int]) -> Network:
    """The network of depth 0 that copies these of its inputs, counted from 0, in this order."""
    picked = [whole(column, "a column", least=0) for column in columns]
    return Network.from_layers([Affine.select(whole(inputs, "the number of inputs"), picked)])


def identity(size: int = 1, depth: int = 0) -> Network:
    """x -> x, as relu(x) - relu(-x) if `depth` is not 0. Siegel (2023), Lemma 4."""
    size, depth = whole(size, "the number of inputs"), whole(depth, "the depth", least=0)
    within_weights(2 * size * depth)
    wires = Network.from_layers([Affine.identity(size)])
    return Network.from_layers(deepened_layers(wires.block, depth))


def passing(network: NetworkLike, before: int = 0, after: int = 0) -> Network:
    """`network`, with other values carried past it on either side. Siegel (2023), Lemma 5."""
    network = as_part(network)
    left, right = ([identity(size)] if size else [] for size in (before, after))
    return parallel(*left, network, *right) if before or after else network


def _require_alike(networks: tuple[Network, ...], size: str) -> int:
    if not networks:
        raise InputError("at least one network is needed")
    sizes = sorted({getattr(part, size) for part in parallel(*networks).block.parts})
    if len(sizes) > 1:
        raise InputError(f"the networks must agree, but have {sizes[0]} and {sizes[1]} {size}")
    return sizes[0]


def fan_out(*parts: NetworkLike) -> Network:
    """x -> (f(x), g(x), ...). Widths add. Pan et al., Lemma C.4, with one shared input."""
    networks = tuple(map(as_part, parts))
    inputs = _require_alike(networks, "inputs")
    return sequence(select(inputs, [*range(inputs)] * len(networks)), parallel(*networks))


def _adder(size: int) -> Network:
    rows = tuple(((index, ONE), (size + index, ONE)) for index in range(size))
    return Network.from_layers([Affine(2 * size, rows, (ZERO,) * size)])


def sum_of(*parts: NetworkLike) -> Network:
    """x -> f(x) + g(x) + ..., a term at a time. Siegel (2023), Proposition 1.

    Depths add. With d inputs and k outputs, the width is at most the widest term's plus 2d + 2k.
    """
    networks = tuple(map(as_part, parts))
    d, k = _require_alike(networks, "inputs"), _require_alike(networks, "outputs")
    if len(networks) == 1:
        return networks[0]
    first, *middle, last = networks
    copy, add = select(d + k, [*range(d), *range(d + k)]), passing(_adder(k), before=d)
    wire, total = identity(d), identity(k)
    steps = [step for term in middle for step in (copy, parallel(wire, term, total), add)]
    return sequence(fan_out(wire, first), *steps, parallel(last, total), _adder(k))


def sparse_sequence(*parts: NetworkLike) -> Network:
    """`sequence` with a layer of carries at each joint, so that no weights are multiplied.

    Two networks give at most twice their non-zeros together. Pan et al., Lemma C.3.
    """
    networks = tuple(map(as_part, parts))
    joined = [part for f in networks for part in (f, identity(f.outputs, depth=1))]
    return sequence(*joined[:-1])


def widen(network: NetworkLike, width: int) -> Network:
    """The same function, every layer padded to `width` by zero neurons. Siegel (2023), Lemma 1."""
    network = as_network(network)
    width = within_width(whole(width, "the width", least=network.width))
    within_weights(width * network.depth)
    sizes = [1, *(width - layer.outputs for layer in network.layers[:-1]), 1]
    idle = Network.from_layers(Affine(a, ((),) * b, (ZERO,) * b) for a, b in pairwise(sizes))
    return sequence(
        select(network.inputs, [*range(network.inputs), 0]),
        parallel(network, idle),
        select(network.outputs + 1, range(network.outputs)),
    )


def _shift(bias: Point) -> Network:
    return Network.from_layers([Affine(len(bias), Affine.identity(len(bias)).rows, bias)])


def deepen(network: NetworkLike, depth: int) -> Network:
    """The same function at a greater depth. Pan et al., Lemma C.5.

    The last bias moves to the new last layer: carried with the outputs, it would count twice.
    """
    network = as_network(network)
    extra = whole(depth, "the depth", least=network.depth) - network.depth
    if not extra:
        return network
    bias = network.layers[-1].bias
    without_bias = _shift(tuple(-value for value in bias))
    return sequence(network, without_bias, identity(network.outputs, extra), _shift(bias))
