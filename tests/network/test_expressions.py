from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import reference_outputs

import exact_relu as xr
from exact_relu import InputError, Network, inputs, relu
from exact_relu.network.expressions import apply_affine, network_of, neuron

small = st.integers(-3, 3)
programs = st.lists(st.tuples(st.integers(0, 99), st.integers(0, 99), small, small, st.booleans()))


def run(program, values, rectify):
    values = list(values)
    for i, j, weight, bias, bends in program:
        value = values[i % len(values)] * weight - values[-1 - j % len(values)] + bias
        values.append(rectify(value) if bends else value)
    return values[-5:]


@given(programs, st.lists(st.fractions(-9, 9, max_denominator=7), min_size=3, max_size=3))
def test_the_layers_compute_what_was_written(program, point):
    variables = inputs(3)
    network = Network.of(variables, run(program, variables, relu))
    assert reference_outputs(network, point) == run(program, point, lambda v: max(v, 0))


def test_equal_neurons_are_shared():
    x, y = inputs(2)
    network = Network.of([x, y], [relu(x + y - 1), 2 * relu(y - 1 + x)])
    assert (network.width, network([2, 3])) == (1, [4, 8])


def test_a_neuron_is_carried_by_one_neuron_and_a_signed_value_by_two():
    [x] = inputs(1)
    deep = relu(relu(relu(x - 1) - 1) - 1)
    assert Network.of([x], [deep, relu(x)]).width == 2
    assert Network.of([x], [deep, x]).width == 3


def test_a_running_sum_is_accumulated_and_depth_needs_no_recursion():
    [x] = inputs(1)
    value, terms = x, []
    for step in range(3000):
        value = relu(value - 1)
        terms.append(value * (-1) ** step)
    network = Network.of([x], [sum(terms), sum(reversed(terms[-50:]))])
    assert (network.depth, network.width) == (3000, 5)
    assert network([10]) == [9 - 8 + 7 - 6 + 5 - 4 + 3 - 2 + 1, 0]


def test_dependent_sums_are_carried_as_their_variables():
    x, y = inputs(2)
    assert Network.of([x, y], [relu(x - 1), x + y, x - y, x + 2 * y, y]).width == 5


def test_neurons_that_cancel_cost_no_layer():
    [x] = inputs(1)
    bend = relu(x)
    assert Network.of([x], [(x + bend) - bend, 3]) == Network.from_arrays([([[1], [0]], [0, 3])])


def test_kept_neurons_stay_though_equal_constant_or_unused():
    network = Network.from_arrays(
        [([[1], [1], [0]], [0, 0, 2]), ([[0, 0, 0], [0, 1, 1]], [-1, 0]), ([[1, 0]], [0])]
    )
    variables = values = inputs(1)
    keep = []
    for depth, layer in enumerate(network.layers[:-1], 1):
        values = [neuron(value, depth) for value in apply_affine(layer, values)]
        keep += values
    assert network_of(variables, apply_affine(network.layers[-1], values), keep) == network


def test_a_network_applies_to_expressions_and_numbers():
    x, y = inputs(2)
    biggest = Network.of([x, y], [x + relu(y - x)])
    clipped = Network.of(x, -biggest([-biggest([x, "1/3"])[0], -2])[0])
    assert [clipped([v]) for v in (0, 1, 5)] == [[Fraction(1, 3)], [1], [2]]


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda x, y: x * y, "cannot multiply two variables"),
        (lambda x, y: 1 / x, "cannot divide by a variable"),
        (lambda x, y: x / 0, "division by zero"),
        (lambda x, y: x**2, "cannot raise"),
        (lambda x, y: max(x, y), "no value to compare"),
        (lambda x, y: x + float("nan"), "not a finite number"),
        (lambda x, y: Network.of([x], [relu(y)]), "not among the inputs"),
        (lambda x, y: Network.of([x, x], [x]), "listed twice"),
        (lambda x, y: Network.of([x, 2 * y], [x]), "input 1 is not a bare variable"),
        (lambda x, y: Network.of([x], []), "at least one input and one output"),
        (lambda x, y: Network.of([x], [x])([x, y]), "has 1 inputs, but got 2"),
        (lambda x, y: xr.inputs(0), "whole number from 1"),
        (lambda x, y: xr.inputs(10**12), "the limit"),
    ],
)
def test_what_is_not_a_network_is_a_clear_error(write, message):
    with pytest.raises(InputError, match=message):
        write(*inputs(2))
