import random
from fractions import Fraction
from itertools import product

import pytest
from support import fraction, reference_outputs

from exact_relu.build.kuhn import kuhn_network, kuhn_nonzeros
from exact_relu.build.spikes import partition_of_unity, printed_maximum, printed_minimum, spike
from exact_relu.kernel.constructions.lattice import Lattice
from exact_relu.kernel.constructions.reading import Reading
from exact_relu.kernel.constructions.spike import is_spike
from exact_relu.kernel.numbers import Rational

SHAPES = [(1,), (5,), (2, 2), (4, 1, 3), (1, 1, 4), (3, 4, 2), (3, 2, 2, 3), (2, 3, 1, 2, 2, 3)]


def by_barycentres(knots, table, point):
    """Walk from the cell's lowest corner, along the axes in the order of the point's offsets."""
    corner, shares = [], []
    for axis, x in zip(knots, point, strict=True):
        x = min(max(x, axis[0]), axis[-1])
        corner.append(max((j for j in range(len(axis) - 1) if axis[j] <= x), default=0))
        low, high = axis[corner[-1]], axis[min(corner[-1] + 1, len(axis) - 1)]
        shares.append((x - low) / (high - low) if low < high else 0)
    value = table[tuple(corner)]
    for axis in sorted(range(len(knots)), key=lambda axis: -shares[axis]):
        if shares[axis]:
            before = table[tuple(corner)]
            corner[axis] += 1
            value += shares[axis] * (table[tuple(corner)] - before)
    return value


def random_lattice(shape, draw):
    knots = [[Rational(t, 7) for t in sorted(draw.sample(range(-9, 9), count))] for count in shape]
    indices = product(*map(range, shape))
    return Lattice(knots), {n: Rational(draw.randint(-3, 3), 2) for n in indices}


def random_point(draw, size):
    return [Fraction(draw.randint(-40, 40), 24) for _ in range(size)]


@pytest.mark.parametrize("shape", SHAPES)
def test_the_network_is_the_interpolant_inside_and_outside_its_lattice(shape):
    draw = random.Random(len(shape))
    lattice, table = random_lattice(shape, draw)
    network = kuhn_network(lattice, list(table.values()))
    knots = [list(map(fraction, axis)) for axis in lattice.knots]
    exact = {node: fraction(value) for node, value in table.items()}
    for _ in range(25):
        point = random_point(draw, len(shape))
        assert reference_outputs(network, point) == [by_barycentres(knots, exact, point)]
    assert network.nonzeros <= kuhn_nonzeros(shape)
    wide = ((Rational(-5), Rational(5)),) * len(shape)
    assert Reading(network.block, lattice, wide).table(0) == list(table.values())


def test_a_large_lattice_costs_about_three_weights_a_node():
    draw = random.Random(0)
    lattice = Lattice([list(map(Rational, range(count))) for count in (21, 9, 7, 5)])
    table = [Rational(draw.randrange(10**9)) for _ in range(lattice.size)]
    nonzeros = kuhn_network(lattice, table).nonzeros
    assert nonzeros <= kuhn_nonzeros(lattice.shape) <= 1.2 * nonzeros
    assert nonzeros < 3.25 * lattice.size


@pytest.mark.parametrize("count", range(1, 10))
def test_the_printed_maximum_and_minimum_have_the_sizes_of_lemma_c2(count):
    point = random_point(random.Random(count), count)
    for network, expected in (printed_maximum(count), max), (printed_minimum(count), min):
        assert reference_outputs(network, point) == [expected(point)]
        assert network.depth == count.bit_length()
        assert network.nonzeros <= 14 * count - 9 and network.width <= 3 * count
        assert {abs(w) for layer in network.layers for row in layer.rows for _, w in row} == {1}


@pytest.mark.parametrize("size", range(1, 7))
def test_the_spike_has_the_sizes_of_lemma_5_1_and_is_recognised(size):
    network, draw = spike(size), random.Random(size)
    for _ in range(20):
        z = [x / 3 for x in random_point(draw, size)]
        assert reference_outputs(network, z) == [max(0, 1 + min(0, *z) - max(0, *z))]
    assert network.depth + 1 == size.bit_length() + 4
    assert network.nonzeros <= 60 * size - 28 and network.width <= 6 * size
    assert is_spike(network.block)


def test_the_spikes_are_a_partition_of_unity_on_their_box():
    network, draw = partition_of_unity([2, 1]), random.Random(0)
    for _ in range(20):
        x, y = random_point(draw, 2)
        values = reference_outputs(network, [x, y / 2])
        assert len(values) == 15 and min(values) >= 0 and sum(values) == 1
    assert sum(network([0, "3/2"])) == Rational(1, 2)
