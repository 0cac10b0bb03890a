import random
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import reference_outputs

import exact_relu as xr
from exact_relu.network.homogeneous import Evaluator

NUMBERS = st.one_of(
    st.integers(-2, 2),
    st.integers(-(2**100), 2**100),
    st.fractions(max_denominator=50),
    st.floats(-1e9, 1e9, width=32).map(Fraction),
)


@pytest.fixture(params=["limbs", "rows"])
def either_method(request, monkeypatch):
    monkeypatch.setattr(Evaluator, "prefers_limbs", lambda *_: request.param == "limbs")


@pytest.mark.usefixtures("either_method")
@given(
    st.lists(st.integers(1, 5), min_size=2, max_size=5),
    st.lists(NUMBERS, min_size=3),
    st.integers(),
)
def test_a_batch_equals_fractions_point_by_point(sizes, pool, seed):
    def draw(rows, columns):
        return [choose.choices(pool, k=columns) for _ in range(rows)]

    choose = random.Random(seed)
    network = xr.Network.from_arrays((draw(m, n), draw(1, m)[0]) for n, m in pairwise(sizes))
    points = draw(17, sizes[0])
    assert network.evaluate(points) == [reference_outputs(network, point) for point in points]


@pytest.mark.usefixtures("either_method")
@pytest.mark.parametrize("kind", [np.float16, np.float32, np.float64])
def test_floats_are_their_binary_values(kind):
    limits = np.finfo(kind)
    special = [0, -0.0, 0.1, -3, limits.max, limits.smallest_subnormal, -limits.eps, 1024]
    points = np.array([(a, b) for a in special for b in special], kind)
    identity = xr.Network.from_arrays([(np.eye(2), None)])
    assert identity.evaluate(points) == [list(map(Fraction, row)) for row in points.tolist()]


@pytest.mark.usefixtures("either_method")
@pytest.mark.parametrize(("size", "bits"), [(8193, 20), (3, 25), (63, 23), (31, 46), (255, 220)])
def test_the_largest_sums_are_not_rounded(size, bits):
    full = 2**bits - 1
    network = xr.Network.from_arrays([([[full] * size, [-full] * size], [full, -full])])
    total = size * full**2 + full
    assert network.evaluate([[full] * size] * 16) == [[total, -total]] * 16


def test_a_deep_network_whose_values_stay_short():
    tent = xr.Network.from_arrays([([["1/3"], ["1/3"]], [0, "-1/6"]), ([[6, -12]], [0])])
    points = [Fraction(k, 17) for k in range(17)]
    expected = points
    for _ in range(3000):
        expected = [min(2 * x, 2 - 2 * x) for x in expected]
    assert xr.repeat(tent, 3000).evaluate(points) == [[x] for x in expected]


def test_weights_with_no_useful_common_denominator():
    network = xr.Network.from_arrays([([[Fraction(1, 2**61 + k)] for k in range(60)], None)])
    assert network.evaluate(range(20))[19] == [Fraction(19, 2**61 + k) for k in range(60)]


def test_more_points_than_one_chunk_keep_their_order():
    network = xr.Network.from_arrays([([[1], [-1]], None), ([[1, 2]], None)])
    points = np.arange(-2500.0, 2500.0)[:, None]
    assert network.evaluate(points) == [[max(x, -2 * x)] for x in range(-2500, 2500)]
    assert network.evaluate([]) == []


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        ([[1, 2], [3]], "point 1: the network has 2 inputs"),
        (np.full((20, 2), np.nan), "point 0: nan is not a finite number"),
        (np.zeros((20, 3)), "point 0: the network has 2 inputs"),
        (7, "a row for each point"),
    ],
)
def test_a_bad_point_is_named(points, cause):
    with pytest.raises(xr.InputError, match=cause):
        xr.Network.from_arrays([([[1, 1]], None)]).evaluate(points)
