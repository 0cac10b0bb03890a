"""The Kuhn interpolant of a table, at one neuron and three weights for each node.

The interpolant is a weighted sum of orthants (see `kernel.constructions.lattice`). An orthant is
the smaller of two orthants A and B on fewer axes, and min(A, B) = A - relu(A - B).
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from math import prod
from operator import sub
from typing import TypeAlias

from exact_relu.kernel.affine import Affine, Row, sparse_row
from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.constructions.lattice import Lattice
from exact_relu.kernel.numbers import ONE, ZERO, Rational
from exact_relu.network.core import Network

Level: TypeAlias = dict[int, tuple[int, int]]
"""For each orthant that a layer makes, the two of which it is the smaller. The second may be 0."""


def uniform_lattice(box: Box, cells: Sequence[int]) -> Lattice:
    """Equal cells from each end of the box to the other. A range that is a point has none."""
    return Lattice(
        [
            [lo + (hi - lo) * j / count for j in range(count + 1)] if lo < hi else [lo]
            for (lo, hi), count in zip(box, cells, strict=True)
        ]
    )


def orthant_weights(lattice: Lattice, table: Sequence[Rational]) -> list[Rational]:
    """The weight of each orthant in the interpolant: the table, differenced along each axis."""
    values = list(table)
    for count, stride in zip(lattice.shape, lattice.strides, strict=True):
        checkpoint()
        for start in range(0, lattice.size if count > 1 else 0, count * stride):
            run = values[start : start + count * stride]
            values[start + stride : start + count * stride] = map(sub, run[stride:], run)
    return values


def kuhn_network(
    lattice: Lattice, table: Sequence[Rational], carried: Iterable[tuple[int, Rational]] = ()
) -> Network:
    """The interpolant of `table`, then an output relu(x_l + c) for each (l, c) in `carried`.

    >>> square = uniform_lattice([(ZERO, ONE), (ZERO, ONE)], [1, 1])
    >>> print(*kuhn_network(square, [ZERO, ZERO, ZERO, ONE])(["1/3", "1/2"]))
    1/3
    """
    weights = {n: c for n, c in enumerate(orthant_weights(lattice, table)) if c}
    constant = weights.pop(0, ZERO)
    levels, ramps = _levels(lattice.shape, list(weights))
    hinges, forms = _hinges(lattice, ramps)
    carries = [(((axis, ONE),), shift) for axis, shift in carried]
    rows, bias = zip(*(hinges + carries or [((), ZERO)]), strict=True)
    layers = [Affine(len(lattice.shape), rows, bias)]

    def add_layer(rows: list[Row], bias: Sequence[Rational] = ()) -> None:
        width = layers[-1].outputs
        rows += [((column, ONE),) for column in range(width - len(carries), width)]
        layers.append(Affine(width, tuple(rows), (*bias, *[ZERO] * (len(rows) - len(bias)))))

    for level in levels:
        checkpoint()
        neurons, forms = _minima(level, forms)
        add_layer(neurons)
    total: dict[int, Rational] = {}
    for node, weight in weights.items():
        for column, sign in forms[node]:
            total[column] = total.get(column, ZERO) + weight * sign
    add_layer([sparse_row(total)], [constant])
    return Network.from_layers(layers)


def kuhn_nonzeros(shape: Sequence[int]) -> int:
    """An upper bound on the non-zero weights of `kuhn_network`, which most tables come near."""
    shape = [count for count in shape if count > 1]
    if len(shape) <= 1:
        return 3 * prod(shape) + 1
    groups = [shape]
    weights = 2 * sum(shape)
    for depth, _ in enumerate(_cuts(shape)):
        weights += sum(map(prod, groups)) * (4 if depth else 3)
        groups = [half for group in groups for half in _halves(group) if half]
        weights += sum(map(prod, groups)) * (0 if depth else 6)
    return weights


def _halves(shape: Sequence[int]) -> tuple[list[int], list[int]]:
    cuts = range(1, max(len(shape), 2))
    cut = min(cuts, key=lambda cut: prod(shape[:cut]) + prod(shape[cut:]))
    return list(shape[:cut]), list(shape[cut:])


def _cuts(shape: Sequence[int]) -> list[list[int]]:
    """For each round of halving the axes, the strides at which the groups are cut."""
    groups, rounds = [([count for count in shape if count > 1], 1)], []
    while groups := [(group, stride) for group, stride in groups if len(group) > 1]:
        cut = [(*_halves(group), stride) for group, stride in groups]
        rounds.append([stride * prod(right) for _, right, stride in cut])
        groups = [half for a, b, stride in cut for half in ((a, stride * prod(b)), (b, stride))]
    return rounds


def _levels(shape: Sequence[int], needed: list[int]) -> tuple[list[Level], list[int]]:
    """The layers of minima that make the `needed` orthants, and the ramps that they start from."""
    levels: list[Level] = []
    for strides in _cuts(shape):
        level = {node: (node, 0) for node in needed}
        for stride in strides:
            level |= {n: (n - low, low) for n in needed if 0 < (low := n % stride) < n}
        needed = sorted({part for pair in level.values() for part in pair} - {0})
        pairs = sum(1 for _, low in level.values() if low)
        if pairs:
            levels.append(level)
        if pairs > len(needed) and len(levels) == 1:
            # One neuron for each half saves two weights in every pair.
            levels.append({node: (node, 0) for node in needed})
    return levels[::-1], needed


def _hinges(
    lattice: Lattice, ramps: list[int]
) -> tuple[list[tuple[Row, Rational]], dict[int, Row]]:
    """The first layer's neurons, and each ramp as a difference of two of them."""
    neurons: list[tuple[Row, Rational]] = []
    forms: dict[int, Row] = {}
    needed = set(ramps)
    for axis, (knots, stride) in enumerate(zip(lattice.knots, lattice.strides, strict=True)):
        scale = 1 / min((b - a for a, b in pairwise(knots)), default=ONE)
        for j in range(1, len(knots)):
            if j * stride in needed:
                new = (
                    knots[j : j + 1]
                    if j > 1 and (j - 1) * stride in needed
                    else knots[j - 1 : j + 1]
                )
                neurons += [(((axis, scale),), -scale * knot) for knot in new]
                slope = 1 / (scale * (knots[j] - knots[j - 1]))
                forms[j * stride] = (len(neurons) - 2, slope), (len(neurons) - 1, -slope)
    return neurons, forms


def _minima(level: Level, forms: Mapping[int, Row]) -> tuple[list[Row], dict[int, Row]]:
    """A layer's neurons, and each orthant of the level in terms of them."""
    kept = {high: column for column, high in enumerate(sorted({a for a, _ in level.values()}))}
    neurons = [forms[high] for high in kept]
    negated = {node: tuple((c, -w) for c, w in form) for node, form in forms.items()}
    made: dict[int, Row] = {}
    minus = -ONE
    for node, (high, low) in level.items():
        made[node] = ((kept[high], ONE),)
        if low:
            made[node] += ((len(neurons), minus),)
            neurons.append(tuple(sorted(forms[high] + negated[low])))
    return neurons, made
