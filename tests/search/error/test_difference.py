import pytest
import z3
from smt import real, satisfiable, seeded_network, smt_outputs
from support import shared

import exact_relu as xr
from exact_relu.kernel.linear.difference import difference, within
from exact_relu.kernel.numbers import ONE, Rational
from exact_relu.search.error.difference import largest_difference


def largest(first, second, reach=ONE, **options):
    box = ((-reach, reach),) * first.inputs

    def checked(found):
        if found.proof is not None:
            found.proof.establish(within(difference(first.block, second.block), box, found.upper))
        return found

    return largest_difference(first.block, second.block, box, checked, **options)


def rewritten(network, change):
    """`change(weights, bias, index)` gives each layer's new weights and bias."""
    return xr.Network.from_arrays(
        change([[dict(row).get(c, 0) for c in range(a.inputs)] for row in a.rows], a.bias, index)
        for index, a in enumerate(network.layers)
    )


def rounded(network, steps):
    def near(row):
        return [Rational(round(value * steps), steps) for value in row]

    return rewritten(network, lambda weights, bias, _: (list(map(near, weights)), near(bias)))


def leaves(found):
    return sum(not isinstance(node, int) for node in found.proof.steps[0].tree)


@pytest.mark.parametrize("seed", range(12))
def test_z3_finds_no_larger_difference(seed):
    sizes = [[2, 4, 3, 1], [3, 4, 2, 2], [6, 2, 2, 1]][seed % 3]
    first = seeded_network(seed, sizes, denominator=9, reach=1)
    second = rounded(first, 32) if seed % 4 else seeded_network(seed, [sizes[0], 3, sizes[-1]])
    found = largest(first, second)
    pairs = zip(first(found.point), second(found.point), strict=True)
    assert found.lower == found.upper == max(abs(a - b) for a, b in pairs)

    def larger(inputs):
        pairs = zip(smt_outputs(first, inputs), smt_outputs(second, inputs), strict=True)
        return z3.Or([z3.Abs(a - b) > real(found.upper) for a, b in pairs])

    assert not satisfiable([(-1, 1)] * sizes[0], larger)


def test_neurons_in_another_order_and_scale_are_equivalent_at_once():
    def change(weights, bias, index):
        if index:
            weights = [[Rational(weight, 3) for weight in reversed(row)] for row in weights]
        if index < 3:
            weights, bias = (
                [[3 * w for w in row] for row in weights[::-1]],
                [3 * b for b in bias[::-1]],
            )
        return weights, bias

    network = seeded_network(0, [20, 30, 30, 30, 3], denominator=100)
    found = largest(network, rewritten(network, change), bound=Rational(0))
    assert (found.upper, leaves(found)) == (0, 1)


def test_two_ways_to_take_a_maximum_are_equivalent():
    def greater(a, b):
        return a + xr.relu(b - a)

    a, b, c, d = inputs = xr.inputs(4)
    chain = xr.Network.of(inputs, [greater(greater(greater(d, b), a), c)])
    tree = xr.Network.of(inputs, [greater(greater(a, b), greater(c, d))])
    assert largest(chain, tree).upper == 0


def test_nearly_equal_networks_are_not_bounded_apart():
    network = seeded_network(0, [30, 20, 20, 1], denominator=1001, reach=1)
    found = largest(network, rounded(network, 2**40), bound=Rational(1, 10**7))
    assert (found.upper, leaves(found)) == (Rational(1, 10**7), 1)
    assert all(len(cases) == 1 for cases in found.proof.steps[0].tree[0])


def test_a_bound_is_proved_if_attained_and_refuted_just_below():
    first = seeded_network(1, [2, 10, 10, 1], denominator=99)
    second = rounded(first, 256)
    exact = largest(first, second).upper
    assert largest(first, second, bound=exact).upper == exact
    refuted = largest(first, second, bound=exact - Rational(1, 10**300))
    assert refuted.proof is None and refuted.lower > exact - Rational(1, 10**300)
    assert largest(first, second, bound=xr.rational("1e400")).proof
    loose = largest(first, second, rtol=ONE / 10)
    assert loose.lower <= exact <= loose.upper <= loose.lower * 11 / 10


def test_the_two_pendulum_files_differ_by_the_known_amount():
    first, second = (xr.load(shared(f"networks/single_pendulum.{e}")) for e in ("onnx", "nnet"))
    found = largest(first, second)
    assert found.lower == found.upper == pytest.approx(1.40833e-5, rel=1e-5)


def test_networks_of_different_sizes_are_refused():
    with pytest.raises(xr.InputError, match="2 inputs to 1 outputs"):
        largest(seeded_network(0, [2, 1]), seeded_network(0, [2, 2]))
