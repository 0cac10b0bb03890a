from fractions import Fraction

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from support import document_of, reference_outputs, replay, shared

import exact_relu as xr


def line(weight, bias=0):
    return xr.Network.from_arrays([([[weight]], [bias])])


def rounded(value, to):
    return xr.quantize(line(value), to=to).network(1)[0]


@pytest.mark.parametrize(
    ("weight", "eps", "verdict"),
    [
        ("1/16", "1/4", "proved"),
        ("1/32", "1/4", "refuted"),
        ("-16", "1/4", "proved"),
        ("257/16", "1/4", "refuted"),
        ("1/64", "0.249", "proved"),
        ("9", "1/3", "proved"),
        ("10", "1/3", "refuted"),
        ("1/3", "1/3", "refuted"),
    ],
)
def test_the_definition_at_its_edges(weight, eps, verdict):
    assert xr.quantize(line(weight), m=2, eps=eps).verdict == verdict
    assert xr.quantize(line(0, weight), m=2, eps=eps).verdict == verdict


def test_the_weights_in_question_are_those_of_the_flat_layers():
    assert not xr.quantize(xr.sequence(line("1/4"), line("1/4")), m=1, eps="1/4")


def test_the_papers_map_rounds_up():
    result = xr.quantize(line("0.3", "-0.7"), m=1, eps="1/4", domain=(0, 1))
    assert result.network == line("1/2", "-1/2")
    assert result.lower == result.upper == Fraction(2, 5)
    assert xr.quantize(result.network, m=1, eps="1/4")


@given(st.floats(-65519, 65519), st.integers(0, 160))
@example(1 + 2**-11, 0)
@example(1 + 3 * 2**-11, 0)
@example(-1.0, 25)
@example(3.0, 150)
@example(65519.0, 0)
def test_floats_round_as_numpy_rounds_them(value, shift):
    value *= 2.0**-shift
    assert rounded(value, "float16") == Fraction(float(np.float16(value)))
    assert rounded(value, "FLOAT32") == Fraction(float(np.float32(value)))


def test_other_formats():
    assert rounded("1/3", "bfloat16") == Fraction(171, 512)
    assert rounded("0.1", "float64") == Fraction(0.1)
    assert [rounded(x, "fixed:1") for x in ("1/4", "3/4", "-3/4", "1e30")] == [0, 1, -1, 10**30]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"to": "float16"}, "65520, which overflows float16"),
        ({"m": 1, "eps": "1/4", "domain": (0, 1)}, "overflows"),
        ({"to": "int8"}, "the format is"),
        ({"m": 1}, "both m and eps"),
        ({"m": 1, "eps": "1/4", "to": "float32"}, "either"),
        ({"m": 0, "eps": "1/4"}, "whole number from 1"),
        ({"m": 1, "eps": "1/2"}, "strictly between"),
        ({"m": 10**11, "eps": "1/4"}, "limit"),
        ({"to": "float32", "bound": 1}, "needs a domain"),
    ],
)
def test_overflow_and_bad_options_are_refused(options, cause):
    with pytest.raises(xr.InputError, match=cause):
        xr.quantize(line(65520), **options)


def test_the_distance_in_two_dimensions():
    network = xr.Network.from_arrays([([["1.1", "0.9"]], [0]), ([[1]], [0])])
    result = xr.quantize(network, to="fixed:0", domain=(-1, 1))
    assert result.lower == result.upper == Fraction(1, 5)
    assert "Only weights and biases are rounded" in repr(result)
    assert xr.quantize(network, to="fixed:0", domain=(-1, 1), bound="0.19").verdict == "refuted"


def test_a_recurrent_network_stays_recurrent():
    step = xr.Network.from_arrays([([[0, 1], [1, "0.9"]], None)]).recurrent(1)
    assert xr.quantize(step, to="float16").network.state == 1
    assert xr.quantize(step, to="float16", domain=(0, 1), step=True).network.state == 1


def test_the_learned_index_gets_a_float16_rounding_error():
    network = xr.load(shared("networks/lindex.onnx"))
    result = xr.quantize(network, to="float16", domain=(0, 1))
    assert result and result.lower == result.upper
    point = result.certificate.witness.point
    [one], [other] = (reference_outputs(net, point) for net in (network, result.network))
    assert abs(one - other) == result.upper
    grid = np.linspace(0, 1, 200)[:, None]
    pairs = zip(network.evaluate(grid), result.network.evaluate(grid), strict=True)
    assert 0 < max(abs(a - b) for [a], [b] in pairs) <= result.upper


def as_json(network):
    return document_of(xr.quantize(network, m=1, eps="1/4"))["claim"]["network"]


@pytest.mark.parametrize(
    ("weight", "options", "change"),
    [
        ("1/16", {"m": 2, "eps": "1/4"}, {"m": 1}),
        ("1/16", {"m": 2, "eps": "1/4"}, {"m": 0}),
        ("16", {"m": 2, "eps": "1/4"}, {"eps": "1/3"}),
        ("1", {"m": 2, "eps": "1/4"}, {"eps": "1/2"}),
        ("1/16", {"m": 1, "eps": "1/4"}, {"m": 2}),
        ("1/16", {"m": 1, "eps": "1/4"}, {"counterexample": ["1/32"]}),
        ("1/16", {"m": 1, "eps": "1/4"}, {"counterexample": []}),
        ("1/16", {"m": 1, "eps": "1/4"}, {"layer": 1}),
        ("1/3", {"to": "fixed:2"}, {"change": "1/13"}),
        ("1/3", {"to": "fixed:2"}, {"to": "fixed:1"}),
        ("65536", {"to": "float32"}, {"to": "float16"}),
        ("1/3", {"to": "fixed:2"}, {"original": as_json(line("1/3", 1))}),
        ("1/3", {"to": "fixed:2"}, {"network": as_json(line(0))}),
        ("1", {"to": "fixed:2"}, {"original": as_json(xr.parallel(line(1), line(1)))}),
    ],
)
def test_an_altered_claim_is_rejected(weight, options, change):
    document = document_of(xr.quantize(line(weight), **options))
    replay(document)
    document["claim"] |= change
    with pytest.raises(xr.InvalidCertificate):
        replay(document)
