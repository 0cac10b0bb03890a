from itertools import product
from math import comb, e, log2

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import document_of, replay

import exact_relu as xr
from exact_relu import entropy
from exact_relu.build.lookup import lookup_depth
from exact_relu.build.shatter import shatter
from exact_relu.entropy.signs import _farthest

[X] = xr.inputs(1)
THRESHOLDS = [xr.Network.of([X], [s * (12 * X - j)]) for s in (1, -1) for j in range(13)]


def assert_invalid(result, part, **changes):
    document = document_of(result)
    replay(document)
    document[part].update(changes)
    with pytest.raises(xr.InvalidCertificate):
        replay(document)


@given(st.integers(1, 300), st.integers(0, 150))
def test_hamming_balls_are_sums_of_binomials_under_the_entropy_estimate(length, radius):
    size = sum(comb(length, i) for i in range(radius + 1))
    assert entropy.hamming_ball(length, radius) == entropy.sauer_shelah(length, radius) == size
    if 0 < 2 * radius <= length:
        p, result = radius / length, entropy.prove_hamming_bound(length, radius)
        assert result.lower == size
        assert log2(result.upper) == pytest.approx(-length * (p * log2(p) + (1 - p) * log2(1 - p)))


@pytest.mark.parametrize(
    "changes",
    [{"lower": "55"}, {"upper": "100"}, {"radius": 11}, {"radius": 9, "lower": "1023"}],
)
def test_an_altered_ball_is_invalid(changes):
    assert_invalid(entropy.prove_hamming_bound(10, 2), "claim", **changes)


@pytest.mark.parametrize(("w", "n", "m"), [(2, 500, 500), (3, 10**5, 400), (3, 400, 10**5)])
def test_the_least_depth_agrees_with_a_direct_count(w, n, m):
    tables = log2(max(2**k * comb(n, k) * comb(m, k) for k in range(min(n, m) + 1)))

    def capacity(depth):
        sizes = [1, *[w] * depth, 1]
        parameters = sum((sizes[i] + 1) * sizes[i + 1] for i in range(depth + 1))
        polynomials = n * (w * depth + 2 * m) * 2 ** (w * depth)
        return parameters * log2(4 * e * (depth + 1) * polynomials / parameters)

    depth = int(entropy.least_depth(w, n, m).lower)
    assert capacity(depth - 1) < tables < capacity(depth)


def test_the_least_depth_is_below_what_is_built_and_grows_like_a_square_root():
    table = {n: n * n % 3 - 1 for n in range(1, 2001)}
    assert 0 < entropy.least_depth(17, 2000, 2000).lower < lookup_depth(table, 2000)
    small, large = (entropy.least_depth(17, 2**k, 2**k).lower for k in (400, 402))
    assert float(large / small) == pytest.approx(2)
    assert entropy.least_depth(1, 2, 1).lower == 0


@pytest.mark.parametrize(
    ("part", "changes"),
    [
        ("claim", {"lower": "23"}),
        ("claim", {"lower": "45/2"}),
        ("claim", {"width": 30}),
        ("claim", {"width": 0}),
        ("claim", {"norm": "1000"}),
        ("witness", {"support": "1000001"}),
        ("witness", {"support": "5"}),
    ],
)
def test_an_altered_least_depth_is_invalid(part, changes):
    assert_invalid(entropy.least_depth(17, 10**6, 10**6), part, **changes)


def test_lookups_shatter_and_a_missing_pattern_or_a_smaller_size_is_invalid():
    result = shatter(5, width=3)
    document = document_of(result)
    assert result.count == 5
    networks = document["witness"]["networks"]
    assert_invalid(result, "witness", networks=[*networks[1:], networks[1]])
    assert_invalid(result, "claim", depth=document["claim"]["depth"] - 1)
    assert_invalid(result, "claim", width=1)
    assert_invalid(result, "claim", points=[["1"]] * 5)
    assert_invalid(result, "claim", points=[["1", "2"]])


def test_thresholds_shatter_two_points_and_not_three():
    points = ["1/8", "3/8", "5/8"]
    assert entropy.prove_shattering(THRESHOLDS, points[:2])
    assert entropy.prove_shattering(THRESHOLDS, points).verdict == "undecided"
    assert entropy.vc_dimension(THRESHOLDS, points) == 2


@given(st.integers(1, 7), st.lists(st.integers(0, 127), min_size=1, max_size=12))
def test_the_farthest_pattern_is_the_one_that_brute_force_finds(length, numbers):
    patterns = {number % 2**length for number in numbers}
    distances = [min((a ^ b).bit_count() for b in patterns) for a in range(2**length)]
    pattern, distance = _farthest(patterns, length)
    assert distances[pattern] == distance == max(distances)


def test_every_network_misses_the_hard_function_by_its_height():
    x, y = xr.inputs(2)
    planes = [
        xr.Network.of([x, y], [a * x + b * y + c]) for a, b, c in product((-2, 0, 1), repeat=3)
    ]
    hard = entropy.hard_function(planes, 3, smoothness=2)
    centres = hard.result.certificate.claim.points
    for plane in planes:
        assert sum(abs(hard(c) - plane(c)[0]) >= 1 for c in centres) >= hard.result.count > 2
    assert hard(["1/3", "1/2"]) == hard([1, 1]) == 0
    assert abs(hard(["1/12", "1/2"])) == xr.rational("9/16")
    assert_invalid(hard.result, "claim", count=hard.result.count + 1)
    assert_invalid(hard.result, "claim", signs=[0] * 9)
    assert_invalid(hard.result, "claim", signs=[2] * 9)


@pytest.mark.parametrize(
    "call",
    [
        lambda: entropy.hamming_ball(10**9, 10**8),
        lambda: entropy.prove_hamming_bound(10, 6),
        lambda: entropy.least_depth(0, 5, 5),
        lambda: entropy.hard_function(THRESHOLDS, 26),
        lambda: entropy.hard_function([], 3),
        lambda: entropy.vc_dimension(THRESHOLDS, [(1, 2)]),
        lambda: shatter(40),
    ],
)
def test_sizes_out_of_range_are_refused(call):
    with pytest.raises(xr.InputError):
        call()
