from fractions import Fraction
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import document_of, replay

import exact_relu as xr
from exact_relu.entropy import Net, Packing, Weights, is_regular_path, regular_path
from exact_relu.entropy.bounds import packing_bound

HISTORIES = st.lists(st.fractions(-1, 1, max_denominator=24), min_size=4, max_size=4)


def norm(x, y):
    padded = zip([*x, 0, 0, 0, 0][:4], [*y, 0, 0, 0, 0][:4], strict=True)
    return max(abs(xr.rational(a) - xr.rational(b)) / 2**t for t, (a, b) in enumerate(padded))


@given(st.lists(st.integers(0, 2), min_size=1, max_size=4))
def test_the_path_is_regular_and_has_the_origin_in_its_middle(radii):
    path = regular_path(radii)
    assert is_regular_path(path, radii) and not any(path[len(path) // 2])


def test_a_jump_a_repeat_or_a_missing_point_is_not_regular():
    path = regular_path([1, 1])
    for broken in sorted(path), [*path[:-1], path[-3]], path[:-1], [*path[:-1], (0, 2)]:
        assert not is_regular_path(broken, [1, 1])


@given(HISTORIES, st.lists(HISTORIES, max_size=10), st.sampled_from(["1", "3/2", "3"]))
def test_the_net_is_within_eps_of_the_steepest_systems(apex, histories, s):
    def system(x):
        return norm(x, apex) - norm((), apex)

    net = Net("2^-t", "3/5", s=s)
    element = net.decode(net.encode(system))
    assert all(abs(element(x) - system(x)) <= net.eps for x in [apex, [1, -1, 1, 1], *histories])


@given(HISTORIES)
def test_an_element_is_the_sum_of_its_spikes(history):
    net = Net("2^-t", "1/2")
    element = net.decode([n * n % 7 % 2 for n in range(net.code_length)])

    def spike(node):
        z = [xr.rational(x) * r - n for x, r, n in zip(history, net.radii, node, strict=False)]
        return max(1 + min(*z, 0) - max(*z, 0), 0)

    assert element(history) == sum(value * spike(node) for node, value in element.values.items())


def test_the_net_has_the_papers_lattice_and_one_bit_a_point():
    net = Net("exp(-t)", "1/8")
    assert (net.code_length + 1, net.base) == (33 * 13 * 7, 2)
    assert Net("2^-t", 3).decode([])([1]) == 0


def test_a_system_outside_the_class_or_a_bad_code_is_refused():
    net = Net("2^-t", "1/2")
    for system, cause in (lambda x: 3 * x[0], "too fast"), (lambda x: 1, "at rest"):
        with pytest.raises(xr.InputError, match=cause):
            net.encode(system)
    for code in [0], [2] * net.code_length:
        with pytest.raises(xr.InputError, match="digits"):
            net.decode(code)


@given(HISTORIES, HISTORIES, st.lists(st.integers(0, 1), min_size=14, max_size=14))
def test_the_packings_systems_are_in_the_class(x, y, bits):
    system = Packing("2^-t", "9/20").system([*bits, *bits, 1])
    assert system([0]) == 0 and abs(system(x) - system(y)) <= norm(x, y)


@pytest.mark.parametrize(("text", "eps"), [*product(["2^-t", "exp(-t)"], ["0.7", "1", "3"])])
def test_the_packings_have_the_size_of_the_bound(text, eps):
    packing = Packing(text, eps)
    bits = packing_bound(Weights(text), xr.rational(1), xr.rational(eps))
    assert replay(document_of(packing.prove_histories())).count == bits + 1
    assert replay(document_of(packing.prove_systems())).count == 2**bits


def doubled(rows):
    return [[str(2 * Fraction(value)) for value in row] for row in rows]


@pytest.mark.parametrize(
    ("part", "key", "change"),
    [
        ("claim", "eps", lambda _: "1"),
        ("claim", "count", lambda count: count + 1),
        ("claim", "weights", lambda _: "3^-t"),
        ("claim", "amplitude", lambda _: "0.9"),
        ("witness", "histories", lambda rows: [rows[1], *rows[1:]]),
        ("witness", "histories", lambda rows: [rows[0][:1], *rows[1:]]),
        ("witness", "histories", lambda _: []),
        ("witness", "bits", lambda _: 0),
    ],
)
def test_an_altered_packing_is_invalid(part, key, change):
    packing = Packing("2^-t", "3/4")
    for result in packing.prove_histories(), packing.prove_systems():
        document = document_of(result)
        document[part][key] = change(document[part][key])
        with pytest.raises(xr.InvalidCertificate):
            replay(document)


@pytest.mark.parametrize(
    "change",
    [
        doubled,
        lambda rows: [rows[1], *rows[1:]],
        lambda rows: [[str(Fraction(value) + 5) for value in row] for row in rows],
    ],
)
def test_systems_that_are_steep_equal_or_not_zero_at_rest_are_invalid(change):
    document = document_of(Packing("2^-t", "3/4").prove_systems())
    document["witness"]["tables"] = change(document["witness"]["tables"])
    with pytest.raises(xr.InvalidCertificate):
        replay(document)
