from fractions import Fraction
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from exact_relu import InputError, Network
from exact_relu.formats.bitstring import decode, encode, from_bytes, printed_bit_count, to_bytes
from exact_relu.kernel.weights.bit_count import bit_count
from exact_relu.network.precision import least_precision

IDENTITY = ([[1]], [0])
AWKWARD = {
    "a diagonal weight": [([[0, 1], [1, 1]], [0, 0])],
    "a bias in that weight's row": [([[0, 1], [1, 0]], [0, 1])],
    "one weight": [IDENTITY],
    "as many layers as weights": [IDENTITY, IDENTITY],
    "more layers than weights": [IDENTITY, ([[0]], [0]), ([[0]], [0])],
    "more inputs than weights": [([[1, 1, 1, 0, 0]], [0])],
    "the largest weights": [([[16, -16]], ["-1/16"])],
    "no weights": [([[0]], [0])],
}


@st.composite
def quantized(draw):
    precision = draw(st.integers(2, 9))
    widths = draw(st.lists(st.integers(1, 5), min_size=2, max_size=5))
    top = 4**precision
    codes = st.one_of(st.sampled_from([0, 0, top, -top]), st.integers(-top, top))

    def vector(size):
        return [Fraction(draw(codes), 2**precision) for _ in range(size)]

    shapes = pairwise(widths)
    layers = [([vector(columns) for _ in range(rows)], vector(rows)) for columns, rows in shapes]
    return Network.from_arrays(layers), precision


@given(quantized())
def test_decoding_undoes_encoding_and_the_kernel_counts_the_bits(case):
    network, precision = case
    bits = encode(network, precision)
    assert decode(bits) == network == from_bytes(to_bytes(network))
    least = least_precision(network.block)
    assert len(bits) == bit_count(network.block, precision or least)
    assert len(bits) >= bit_count(network.block, least)


@pytest.mark.parametrize("name", AWKWARD)
def test_networks_that_the_printed_layout_loses_come_back(name):
    network = Network.from_arrays(AWKWARD[name])
    assert decode(encode(network, 4)) == network


def test_the_layout_is_the_documented_one():
    network = Network.from_arrays([([["-1/4", 0]], [4])])
    spaced = "110 10 01 10 01  01 01 00  01 01 01  110  0 1111  1 0000"
    assert encode(network) == spaced.replace(" ", "")
    assert decode(spaced) == network


def test_every_proper_prefix_is_reported_as_cut_short():
    bits = encode(Network.from_arrays([([[1, -3], [0, "1/8"]], [2, 0]), ([[1, 1]], [1])]))
    for length in range(len(bits)):
        with pytest.raises(InputError, match="cut short"):
            decode(bits[:length])


def test_a_file_keeps_the_state_and_notices_lost_or_extra_bytes():
    network = Network.from_arrays([([[1, 2], [3, 4]], [0, 1])]).recurrent(1)
    data = to_bytes(network)
    assert from_bytes(data) == network
    assert from_bytes(data).state == 1
    for broken, cause in [(data[:-1], "cut short"), (data + b"0", "follow"), (data[3:], "line 1")]:
        with pytest.raises(InputError, match=cause):
            from_bytes(broken)


@pytest.mark.parametrize(
    ("bits", "cause"),
    [
        ("10 1 1 1 1  1 1 1  110 00011 0", "more bits follow"),
        ("10 1 1 1 1  0 1 1  110 00011", "outside"),
        ("10 1 1 1 1  1 0 1  110 00011", "outside"),
        ("110 01 01 01 01  01 01 10  110 00011", "outside"),
        ("110 10 01 01 01  01 01 01  01 01 01  110 00011 00011", "earlier one"),
        ("0", "field width"),
        ("10 2", "not 0 or 1"),
        ("1" * 40 + "0" + "0" * 79 + "1" + "1" * 80 + "110", "limit"),
        ("1" * 40 + "0" + "1" * 80, "cut short"),
    ],
)
def test_a_malformed_bitstring_names_its_fault(bits, cause):
    with pytest.raises(InputError, match=cause):
        decode(bits)


@pytest.mark.parametrize(
    ("weight", "least"), [("1/3", None), (1, 2), ("3/32", 5), (16, 4), ("-65/4", 5)]
)
def test_the_least_precision_covers_the_grid_and_the_range(weight, least):
    network = Network.from_arrays([([[1]], [weight])])
    assert least_precision(network.block) == least
    with pytest.raises(InputError, match=r"binary fractions|precision"):
        encode(network, (least or 9) - 1)


def test_the_printed_length_is_the_sum_of_its_six_segments():
    assert printed_bit_count(5, 4) == 6 + 3 + 6 * 3 + 3 * 3 * 5 + 5 + 5 * 9
