"""Folded networks agree with their listed pieces, and hints that are false are refused."""

from itertools import pairwise
from random import Random

import pytest

import exact_relu as xr
from exact_relu.kernel.error.folded_integral import FoldedIntegral, U
from exact_relu.kernel.linear.carries import carries
from exact_relu.kernel.linear.folded_slopes import extreme_slopes, folded_count
from exact_relu.kernel.linear.folding import Stretch, foldings
from exact_relu.kernel.linear.piece_count import listed_count
from exact_relu.kernel.linear.pieces import exact_pieces
from exact_relu.kernel.numbers import ONE, ZERO, Rational

relu = xr.relu


def random_network(random):
    """Zigzags in a row, with two running sums that are carried in any of several ways."""

    def number():
        return Rational(random.randint(-4, 4), random.choice([1, 2, 3]))

    def zigzag(t):
        knots = sorted(random.sample([Rational(i, 6) for i in range(1, 6)], random.randint(1, 2)))
        points = [(x, Rational(random.randint(0, 2), 2)) for x in (0, *knots, 1)]
        slopes = [(d - b) / (c - a) for (a, b), (c, d) in pairwise(points)]
        bends = zip(knots, pairwise(slopes), strict=True)
        start = points[0][1] + slopes[0] * random.choice([t, relu(t)])
        return start + sum((new - old) * relu(t - knot) for knot, (old, new) in bends)

    [x] = xr.inputs(1)
    t, sums = x, [x, x * number()]
    ways = lambda s: s, relu, abs, lambda s: relu(s + 50) - 50, lambda s: s + relu(-s - 50)
    for _ in range(random.randint(1, 5)):
        t = zigzag(t)
        sums = [random.choice(ways)(s) + number() * t + number() for s in sums]
    network = xr.Network.of([x], [sums[0] + number() * sums[1], t][: random.randint(1, 2)])
    beside = xr.fan_out(xr.Network.of([x], [abs(x - number())]), network)
    return random.choice([network, beside, xr.deepen(network, network.depth + 3)])


def steady_neurons(network, interval):
    """By listing the pieces of every neuron."""
    for depth, carried in enumerate(carries(network.layers)[:-1]):
        start = xr.Network.from_layers(network.layers[: depth + 1])
        for neuron, (_, values) in enumerate(exact_pieces(start.block, interval)):
            if neuron not in carried and (min(values) >= 0 or max(values) <= 0):
                yield depth, neuron, int(min(values) >= 0)


def integral(pieces, slope, p):
    """Of |f - slope x|^p, piece by piece."""
    total = ZERO
    for (a, left), (b, right) in pairwise(zip(*pieces, strict=True)):
        u, v = left - slope * a, right - slope * b
        mean = (v * abs(v) ** p - u * abs(u) ** p) / (p + 1) / (v - u) if u != v else abs(u) ** p
        total += (b - a) * mean
    return total


def check_against_the_sweep(seed):
    network = random_network(random := Random(seed))
    ends = sorted(Rational(n, 10) for n in random.sample(range(-2, 13), random.randint(2, 3)))
    stretches = [
        Stretch(hi, tuple(h for h in steady_neurons(network, (lo, hi)) if random.random() < 0.8))
        for lo, hi in pairwise(ends)
    ]
    interval = ends[0], ends[-1]
    folded = list(foldings(network.block, (interval,), stretches))
    listed = exact_pieces(network.block, interval)
    assert folded_count(folded) == listed_count(network.layers, interval)
    slopes = [
        (v - u) / (b - a) for own in listed for (a, u), (b, v) in pairwise(zip(*own, strict=True))
    ]
    found = [slope for slope, _, _ in extreme_slopes(folded)]
    assert (min(found), max(found)) == (min(slopes), max(slopes))
    output, slope, p = random.randrange(len(listed)), Rational(seed % 3), random.randint(1, 3)
    for sign in ONE, -ONE:
        value, at = max(own.greatest(network.depth, ((output, sign),)) for own in folded)
        assert value == max(sign * v for v in listed[output].values) == sign * network(at)[output]
    for grid in ZERO, Rational(1, 4):
        hint = FoldedIntegral((), 64, grid / 64, grid)
        enclosures = [hint.integral(own, output, U * -slope, p) for own in folded]
        lo, hi = map(sum, zip(*enclosures, strict=True))
        assert lo <= integral(listed[output], slope, p) <= hi and (grid or lo == hi)


@pytest.mark.parametrize("seed", range(30))
def test_a_folded_network_agrees_with_its_listed_pieces(seed):
    check_against_the_sweep(seed)


@pytest.mark.parametrize(
    ("later", "is_pair"),
    [
        ([[[1, -1]]], True),
        ([[[1, 1]]], False),
        ([[[2, 0], [0, 1]], [[1, -2]]], True),
        ([[[2, 0], [0, 1]], [[1, -1]]], False),
        ([[[-1, 0], [0, -1]], [[1, -1]]], False),
        ([[[1, 0], [0, 1]]], False),
    ],
)
def test_opposite_neurons_are_a_pair_only_if_nothing_sees_their_sum(later, is_pair):
    network = xr.Network.from_arrays([(weights, None) for weights in ([[1], [-1]], *later)])
    assert carries(network.layers)[0] == ({0: 1, 1: 0} if is_pair else {})


@pytest.mark.parametrize(
    ("stretches", "cause"),
    [
        ([(1, [(0, 0, 1)])], "not steady"),
        ([(1, [(0, 0, 0)])], "not steady"),
        ([(0, [(0, 0, 1)]), (1, [])], "not steady"),
        ([(1, [(0, 0, 2)])], "no such"),
        ([(1, [(0, 1, 1)])], "no such"),
        ([(1, [(1, 0, 1)])], "no such"),
        ([(0, [(0, 0, 0), (0, 0, 0)]), (1, [])], "a gain already"),
        ([(0, [])], "do not tile"),
        ([(2, []), (1, [])], "do not tile"),
        ([], "do not tile"),
    ],
)
def test_a_false_hint_is_refused(stretches, cause):
    [x] = xr.inputs(1)
    hints = [Stretch(Rational(end), tuple(steady)) for end, steady in stretches]
    with pytest.raises(xr.InvalidCertificate, match=cause):
        list(foldings(xr.Network.of([x], [relu(x)]).block, ((-ONE, ONE),), hints))
