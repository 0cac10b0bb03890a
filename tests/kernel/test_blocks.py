import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import fraction, reference_outputs

import exact_relu as xr
from exact_relu.formats.documents import write_json
from exact_relu.kernel.document import Reader, parse_json
from exact_relu.kernel.network_json import read_network

ABS = xr.Network.from_arrays([([[1], [-1]], [0, 0]), ([[1, 1]], [0])])
small = st.integers(-3, 3)


@st.composite
def networks(draw, inputs, outputs, nesting=3):
    shape = draw(st.sampled_from(["layers", "sequence", "parallel", "repeat"][: 1 + 3 * nesting]))
    if shape == "sequence":
        middle = draw(st.integers(1, 3))
        ends = [(inputs, middle), (middle, outputs)]
        return xr.sequence(*(draw(networks(*pair, nesting - 1)) for pair in ends))
    if shape == "parallel" and min(inputs, outputs) > 1:
        ends = [(1, outputs - 1), (inputs - 1, 1)]
        return xr.parallel(*(draw(networks(*pair, nesting - 1)) for pair in ends))
    if shape == "repeat" and inputs == outputs:
        return xr.repeat(draw(networks(inputs, inputs, nesting - 1)), draw(st.integers(1, 4)))
    sizes = [inputs, *draw(st.lists(st.integers(1, 3), max_size=2)), outputs]
    return xr.Network.from_arrays(
        ([[draw(small) for _ in range(m)] for _ in range(n)], [draw(small) for _ in range(n)])
        for m, n in zip(sizes, sizes[1:], strict=False)  # noqa: RUF007
    )


def read(document):
    return xr.Network(read_network(parse_json(document), Reader()))


@given(networks(3, 3), st.lists(st.fractions(-4, 4, max_denominator=7), min_size=3, max_size=3))
def test_blocks_compute_what_their_flattening_does(network, point):
    assert list(map(fraction, network(point))) == reference_outputs(network, point)
    assert len(network.layers) == network.depth + 1
    assert read(write_json(network.block)) == network


def test_sizes_count_relu_layers_and_non_zero_entries():
    both = xr.parallel(xr.repeat(ABS, 2), ABS)
    assert both.sizes() == {"inputs": 2, "outputs": 2, "depth": 2, "width": 4, "nonzeros": 16}


def test_a_network_100_000_layers_deep_works():
    deep = xr.Network.from_layers(xr.repeat(ABS, 100_000).layers)
    assert deep.depth == 100_000
    assert deep(["-1/3"]) == [xr.rational("1/3")]


def test_a_repeat_too_long_to_unroll_is_refused():
    endless = xr.repeat(ABS, 10**18)
    for unrolling in (lambda: endless.layers, lambda: endless([1])):
        with pytest.raises(xr.InputError, match="limit"):
            unrolling()


def test_values_that_outgrow_the_limit_are_refused():
    grow = xr.Network.from_arrays([([["2^1000000"]], [0]), ([[1]], [0])])
    with pytest.raises(xr.InputError, match="bits"):
        xr.repeat(grow, 1000)([1])


def test_rows_of_unequal_length_are_refused():
    with pytest.raises(xr.InputError, match="equal length"):
        xr.Network.from_arrays([([[1, 2], [3]], [0, 0])])


def test_a_recurrent_network_starts_from_zero():
    running_sum = xr.Network.from_arrays([([[1, 1], [1, 1]], [0, 0])]).recurrent(1)
    assert running_sum.simulate([1, 2, 3]) == [[1], [3], [6]]


def flat(weights=((0, 0, "1"),), bias=("0",), **fields):
    layers = [{"weights": weights, "bias": bias}]
    return json.dumps({"format": "exact-relu-network/1", "inputs": 1, "layers": layers} | fields)


def test_a_json_decimal_does_not_pass_through_a_float():
    assert read(flat([[0, 0, 0.1]]))([10]) == [1]


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        (flat([[0, 0, "1"], [0, 0, "0"]]), "given twice"),
        (flat([[-1, 0, "1"]]), ">= 0"),
        (flat([[0, False, "1"]]), "bool"),
        (flat([[0, 1, "1"]]), "outside"),
        (flat([[0, 0]]), "length"),
        (flat([[0, 0, "1/0"]]), "zero"),
        (flat([[0, 0, "1 0"]]), "not a number"),
        (flat([[0, 0, True]]), "expected a number"),
        (flat([[0, 0, float("nan")]]), "finite"),
        (flat(colour="red"), "unknown field"),
        (flat(inputs=10**12), "limit"),
        (flat(state=1), "state"),
        (flat(format="exact-relu-network/3"), "exact-relu-network/3"),
        (flat().replace('"inputs": 1', '"inputs": 1, "inputs": 1'), "given twice"),
        (flat([], [f"{k}e1000000" for k in range(1, 1000)]), "expand"),
        ("[" * 100_000 + "]" * 100_000, "nested"),
        (
            '{"format": "exact-relu-network/1", "inputs": 1,'
            ' "blocks": [{"block": "sequence", "parts": [0]}]}',
            "not earlier",
        ),
    ],
    ids=lambda value: value[:12],
)
def test_a_malformed_network_is_refused_with_its_cause(document, cause):
    with pytest.raises(xr.InputError, match=cause):
        read(document)
