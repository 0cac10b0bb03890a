from fractions import Fraction
from math import ceil, comb, log2

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import document_of, reference_outputs, replay

from exact_relu import InputError, InvalidCertificate, gadgets

numbers = st.fractions(-5, 5, max_denominator=3)


@given(st.lists(numbers, min_size=1, max_size=14), st.data())
def test_sorting_and_order_statistics_agree_with_python(values, data):
    count, rank = len(values), data.draw(st.integers(1, len(values)))
    assert reference_outputs(gadgets.sorter(count), values) == sorted(values)
    picked = gadgets.order_statistic(count, rank)
    assert reference_outputs(picked, values) == [sorted(values)[-rank]]
    assert gadgets.prove(picked).certificate.claim.ranks == (rank,)


@pytest.mark.parametrize("count", [*range(1, 20), 33, 64])
def test_every_count_is_proved_within_the_size_of_proposition_5(count):
    levels = ceil(log2(count))
    for network, ranks, depth in [
        (gadgets.sorter(count), range(count, 0, -1), comb(levels + 1, 2)),
        (gadgets.order_statistic(count, count // 2 + 1), [count // 2 + 1], comb(levels + 1, 2)),
        (gadgets.maximum(count), [1], levels),
        (gadgets.minimum(count), [count], levels),
    ]:
        assert network.width <= 2 * count and network.depth <= depth
        result = gadgets.prove(network)
        assert result and result.certificate.claim.ranks == tuple(ranks)


def test_max_min_has_the_size_of_lemma_6():
    network = gadgets.max_min()
    assert (network.width, network.depth, network([-3, -2])) == (4, 1, [-2, -3])


@given(st.dictionaries(numbers, numbers, min_size=1, max_size=8), numbers, numbers)
def test_a_piecewise_linear_function_has_the_size_of_proposition_2(points, left, right):
    network = gadgets.piecewise_linear(points, slopes=(left, right))
    assert network.width <= 5 and network.depth <= len(points)
    first, *_, last = sorted(points) * 2
    assert reference_outputs(network, [first - 9]) == [points[first] - 9 * left]
    assert reference_outputs(network, [last + 9]) == [points[last] + 9 * right]
    assert all(reference_outputs(network, [x]) == [y] for x, y in points.items())
    assert gadgets.prove(network)


def test_outer_segments_go_on_and_width_buys_depth():
    network = gadgets.piecewise_linear([(n, n * n) for n in range(11)], width=7)
    assert (network.depth, network.width) == (3, 7)
    assert [network([x]) for x in (-1, "5/2", 11)] == [[-1], [Fraction(13, 2)], [119]]


def test_an_altered_piecewise_linear_network_is_invalid():
    document = document_of(gadgets.prove(gadgets.piecewise_linear([(0, 0), (1, 2), (3, 1)])))
    blocks = document["claim"]["network"]["blocks"]
    bend = next(block for block in blocks if len(block.get("layers", ())) == 2)
    bend["layers"][0]["bias"] = ["-2"]
    with pytest.raises(InvalidCertificate):
        replay(document)


@pytest.mark.parametrize(
    "gadget",
    [
        lambda: gadgets.square(10),
        lambda: gadgets.product(10),
        lambda: gadgets.read_digit(3, "1/100"),
        lambda: gadgets.bit_extractor(20),
        lambda: gadgets.lookup_network({3: 1}, 9),
        lambda: gadgets.median(7),
    ],
)
def test_one_call_gives_any_gadget_s_certificate(gadget):
    assert replay(document_of(gadgets.prove(gadget()))).verdict == "proved"


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: gadgets.sorter(0), "whole number from 1"),
        (lambda: gadgets.sorter(10**9), "at most 4,096"),
        (lambda: gadgets.order_statistic(3, 4), "no rank 4 among 3"),
        (lambda: gadgets.median(4), "no middle one"),
        (lambda: gadgets.piecewise_linear([]), "list of points"),
        (lambda: gadgets.piecewise_linear([(0, 1), (0, 2)]), "two points have x = 0"),
        (lambda: gadgets.piecewise_linear([(0, 1)], slopes=1), "to the left"),
        (lambda: gadgets.piecewise_linear([(0, 1)], width=4), "from 5"),
    ],
)
def test_a_bad_request_is_a_clear_error(build, message):
    with pytest.raises(InputError, match=message):
        build()
