from fractions import Fraction

import pytest
from support import shared

import exact_relu as xr
from exact_relu.formats.networks import units_differ


def identity(lo="0", hi="10", means="2,7", ranges="4,3", rest="1,\n0,\n"):
    return f"// A comment\n1,1,1,1,\n1,1,\n0,\n{lo},\n{hi},\n{means},\n{ranges},\n{rest}"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "net.NNet"


def test_the_header_clamps_and_normalises(path):
    path.write_text(identity())
    assert xr.load(path).evaluate([6, 20, -1]) == [[10], [13], [Fraction(11, 2)]]
    assert xr.load(path, units="raw")(20) == [20]
    assert units_differ(path)


@pytest.mark.parametrize(
    ("lo", "hi", "expected"),
    [("-inf", "10", [-20, 10]), ("0", "Inf", [0, 20]), ("-inf", "inf", [-20, 20])],
)
def test_an_infinite_bound_leaves_its_side_free(path, lo, hi, expected):
    path.write_text(identity(lo, hi, "0,0", "1,1"))
    assert xr.load(path).evaluate([-20, 20]) == [[value] for value in expected]
    assert units_differ(path) == (expected != [-20, 20])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (identity(ranges="0,1"), "line 8: a range is 0"),
        (identity(lo="11"), "least value is above"),
        (identity(lo="inf"), "'inf' is not a number"),
        (identity(means="2"), "line 7: the means: found 1 numbers, expected 2"),
        (identity(rest="1,2\n0\n"), "line 9: a row of layer 0: found 2"),
        (identity(rest="1\n"), "ends before a bias"),
        (identity(rest="1\n0\n5\n"), "line 11: more numbers follow"),
        ("1,999999999,999999999,1\n999999999,999999999\n", "limit"),
        ("", "ends before"),
    ],
)
def test_a_damaged_file_gets_its_line_and_cause(path, text, cause):
    path.write_text(text)
    with pytest.raises(xr.InputError, match=cause):
        xr.load(path)


def test_a_header_with_spare_numbers_gives_only_the_bare_layers(path):
    path.write_text(identity("-1,0,0", "1,5,5", "0,0,0,0", "1,1,1,1", "3,\n1,\n"))
    assert xr.load(path, units="raw")(2) == [7]
    assert units_differ(path)
    with pytest.raises(xr.InputError, match=r"units are unclear.*--units raw"):
        xr.load(path)


def test_published_files_match_their_onnx_twins():
    def twins(name):
        return [xr.load(shared(f"networks/{name}.{end}"), "raw") for end in ("nnet", "onnx")]

    text, binary = twins("marabou_fc_2-2-3")
    assert text == binary
    text, binary = twins("acasxu_1_1")
    assert xr.quantize(text, to="float32").network == binary
    text, binary = twins("single_pendulum")
    assert 0 < abs(text([1, 0])[0] - binary([1, 0])[0]) < 1e-4
    assert not units_differ(shared("networks/single_pendulum.nnet"))


def test_a_published_header_means_what_the_format_says():
    path = shared("networks/hcas_pra0_tau00.nnet")
    scaled = [(56000 + Fraction("278.628049")) / 112000, 0, 1 / Fraction("6.283185")]
    raw = xr.load(path, "raw")(scaled)
    expected = [y * Fraction("17.479225") - Fraction("0.242819") for y in raw]
    assert xr.load(path)([60000, 0, 1]) == expected
