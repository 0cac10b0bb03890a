from fractions import Fraction
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import fraction, reference_outputs

from exact_relu import Network, OutOfBudget, inputs, parallel, rational, relu, repeat, sequence
from exact_relu.kernel.linear.pieces import Line, exact_pieces

weights = st.integers(-4, 4) | st.fractions(-4, 4, max_denominator=5)


@st.composite
def networks(draw):
    def vector(size):
        return draw(st.lists(weights, min_size=size, max_size=size))

    widths = [1, *draw(st.lists(st.integers(1, 4), max_size=3)), 1]
    return Network.from_arrays(
        [([vector(a) for _ in range(b)], vector(b)) for a, b in pairwise(widths)]
    )


def interpolated(knots, values, x):
    points = list(zip(map(fraction, knots), map(fraction, values), strict=True))
    for (a, fa), (b, fb) in pairwise(points):
        if a <= x <= b:
            return fa + (fb - fa) * (x - a) / (b - a)
    return points[0][1]


def pieces(network, lo, hi, **options):
    return exact_pieces(network.block, (rational(lo), rational(hi)), **options)


def tent():
    [x] = inputs(1)
    return Network.of([x], [2 * relu(x) - 4 * relu(x - "1/2")])


@given(networks())
def test_pieces_are_the_network_and_are_maximal(network):
    [(knots, values)] = pieces(network, -5, 5)
    for x in [*map(fraction, knots), *(Fraction(n, 7) for n in range(-35, 36))]:
        assert [interpolated(knots, values, x)] == reference_outputs(network, [x])
    slopes = [(d - c) / (b - a) for (a, c), (b, d) in pairwise(zip(knots, values, strict=True))]
    assert all(left != right for left, right in pairwise(slopes))


@given(networks(), networks(), st.integers(-9, 3), st.integers(0, 12))
def test_the_sweep_is_right_at_every_integer(first, second, lo, length):
    [x], (a, b) = inputs(1), inputs(2)
    both = parallel(repeat(first, 2), second)
    network = sequence(Network.of([x], [x, x / 3]), both, Network.of([a, b], [relu(a - b)]))
    line = Line.of_integers(lo, lo + length)
    [(start, shape)] = line.through(network.block, [line.variable])
    knots, values, _ = shape.graph
    assert all(knot == int(knot) for knot in knots)
    for n in range(lo, lo + length + 1):
        assert [fraction(start) + interpolated(knots, values, n)] == reference_outputs(network, [n])


def test_a_narrow_spike_is_found():
    [x] = inputs(1)
    t = 10**9 * x
    [(knots, values)] = pieces(Network.of([x], [relu(t) - 2 * relu(t - 1) + relu(t - 2)]), -1, 1)
    assert knots == (-1, 0, Fraction(1, 10**9), Fraction(2, 10**9), 1)
    assert values == (0, 0, 1, 0, 0)


def test_a_point_is_one_knot():
    assert pieces(tent(), "1/4", "1/4") == [((Fraction(1, 4),), (Fraction(1, 2),))]


@pytest.mark.slow
def test_a_hundred_thousand_layers():
    step = Network.from_arrays([([[1]], [-1]), ([[1]], [0])])
    assert pieces(repeat(step, 100_000), 0, 100_001) == [((0, 100_000, 100_001), (0, 0, 1))]


def test_knots_and_layers_are_charged_to_a_budget():
    assert len(pieces(repeat(tent(), 8), 0, 1)[0].knots) == 2**8 + 1
    with pytest.raises(OutOfBudget, match="1,000 knots"):
        pieces(repeat(tent(), 60), 0, 1, limit=1000)
    with pytest.raises(OutOfBudget, match="layers"):
        pieces(repeat(tent(), 10**18), 0, 1)
