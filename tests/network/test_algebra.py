from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import reference_outputs

import exact_relu as xr
from exact_relu import InputError, Network
from exact_relu.network.algebra import affine, passing, select, sparse_sequence

numbers = st.integers(-3, 3)
points = st.lists(st.fractions(-9, 9, max_denominator=5), min_size=2, max_size=2)


@st.composite
def networks(draw, inputs=2, outputs=2):
    def vector(size):
        return draw(st.lists(numbers, min_size=size, max_size=size))

    widths = [inputs, *draw(st.lists(st.integers(1, 4), max_size=3)), outputs]
    return Network.from_arrays(
        [([vector(a) for _ in range(b)], vector(b)) for a, b in pairwise(widths)]
    )


@given(points, st.integers(0, 3))
def test_the_identity_takes_two_neurons_a_value(point, depth):
    network = xr.identity(2, depth)
    assert reference_outputs(network, point) == point
    assert (network.depth, network.width) == (depth, 4 if depth else 0)


@given(networks(), points)
def test_values_pass_a_network_at_two_neurons_each(f, point):
    network = passing(f, before=1, after=2)
    assert reference_outputs(network, [-7, *point, 8, -9]) == [-7, *f(point), 8, -9]
    assert network.depth == f.depth and network.width <= f.width + 6


@given(st.lists(networks(), min_size=1, max_size=4), points)
def test_a_sum_adds_depths_and_has_the_width_of_proposition_1(terms, point):
    network = xr.sum_of(*terms)
    assert reference_outputs(network, point) == [sum(f(point)[i] for f in terms) for i in (0, 1)]
    assert network.depth == sum(f.depth for f in terms)
    assert network.width <= max(f.width for f in terms) + 2 * 2 + 2 * 2


@given(networks(), networks(outputs=1), points)
def test_a_fan_out_shares_its_input_and_at_equal_depth_adds_no_weight(f, g, point):
    network = xr.fan_out(f, g)
    assert reference_outputs(network, point) == f(point) + g(point)
    assert f.depth != g.depth or network.nonzeros == f.nonzeros + g.nonzeros


@given(networks(), st.integers(0, 2), points)
def test_widening_pads_every_layer_and_adds_no_weight(f, extra, point):
    network = xr.widen(f, f.width + extra)
    assert reference_outputs(network, point) == f(point)
    assert [layer.outputs for layer in network.layers[:-1]] == [f.width + extra] * f.depth
    assert network.nonzeros == f.nonzeros


@given(networks(), st.integers(0, 3), points)
def test_deepening_has_the_size_of_lemma_c5(f, extra, point):
    network = xr.deepen(f, f.depth + extra)
    assert reference_outputs(network, point) == f(point)
    assert network.depth == f.depth + extra
    assert network.nonzeros <= f.nonzeros + 2 * max(f.width, 2) + 2 * 2 * extra


def test_deepening_does_not_double_the_bias():
    assert xr.deepen(affine([[1]], [1]), 1).nonzeros == 5


@given(networks(), networks(), points)
def test_a_sparse_sequence_at_most_doubles_the_weights_and_multiplies_none(f, g, point):
    network = sparse_sequence(f, g)
    assert reference_outputs(network, point) == g(f(point))
    assert network.depth == f.depth + g.depth + 1
    assert network.nonzeros <= 2 * (f.nonzeros + g.nonzeros)
    assert all(abs(w) <= 3 for layer in network.layers for row in layer.rows for _, w in row)


def test_hints_survive_so_that_a_deep_part_is_still_proved():
    square = xr.gadgets.square(60)
    network = xr.deepen(xr.widen(xr.sum_of(square, square), 12), 200)
    assert xr.prove_contract(
        network,
        given=lambda x: [xr.between(0, x, 1)],
        shows=lambda x, y: [xr.between("-2^-100", y - 2 * x * x, "2^-100")],
    )


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: xr.sum_of(), "at least one network"),
        (lambda: xr.sum_of(xr.identity(1), select(1, [0, 0])), "1 and 2 outputs"),
        (lambda: xr.fan_out(xr.identity(1), xr.identity(2)), "1 and 2 inputs"),
        (lambda: xr.fan_out([xr.identity(1)]), "expected a Network or a path, got a list"),
        (lambda: xr.widen(xr.identity(2, 1), 3), "width is a whole number from 4, not 3"),
        (lambda: xr.deepen(xr.identity(2, 3), 2), "depth is a whole number from 3, not 2"),
        (lambda: xr.identity(1, 10**12), "the limit"),
        (lambda: xr.identity(1.5), "whole number"),
        (lambda: select(2, [2]), "outside"),
    ],
)
def test_a_misfit_is_a_clear_error(build, message):
    with pytest.raises(InputError, match=message):
        build()
