"""Small files that would take minutes or gigabytes to read are refused by every reader."""

import json
from decimal import Decimal

import pytest
from fuzz import cpu_limit

import exact_relu as xr
from exact_relu.formats.systems import read_system
from exact_relu.formats.vnnlib import read_vnnlib

POWERS = [f"{n}*2^16000000" for n in range(1, 2001)]


def refuses(reason, read, *arguments):
    with cpu_limit(), pytest.raises(xr.InputError, match=reason):
        read(*arguments)


def test_an_nnet_file_of_huge_powers(tmp_path):
    path = tmp_path / "powers.nnet"
    path.write_text("\n".join(["1,2000,1", "2000,1", *"00000", ",".join(POWERS), "0"]))
    refuses("line 8: the powers in this file", xr.load, path)


def test_a_table_or_a_layer_that_repeats_one_huge_power(tmp_path):
    (tmp_path / "t.csv").write_text("3^9000000\n" * 2000)
    refuses("the powers in this file", xr.read_table, tmp_path / "t.csv")
    layer = {"weights": [[row, 0, "3^9000000"] for row in range(2000)], "bias": ["0"] * 2000}
    network = {"format": "exact-relu-network/1", "inputs": 1, "layers": [layer]}
    (tmp_path / "n.json").write_text(json.dumps(network))
    refuses("the powers in this file", xr.load, tmp_path / "n.json")


def test_huge_numbers_from_python():
    refuses("in the inputs", xr.identity().evaluate, [2**16000000] * 2000)
    refuses("in the weights", xr.affine, [[2**16000000] * 2000])


def test_one_huge_weight_and_many_points():
    refuses("in the outputs", xr.affine([["2^16000000"]]).evaluate, range(1, 2000))


def test_huge_points_in_a_wide_layer():
    huge = xr.rational("2^16000000")
    refuses("in one layer", xr.affine([[3]] * 2000).evaluate, [huge] * 16)
    refuses("in one layer", xr.affine([[1] * 2000]).evaluate, [[1 / huge] + [1] * 1999] * 16)


def test_a_state_that_grows_for_a_long_time():
    growing = xr.affine([[1, 2**64], [1, 2**64]]).recurrent(1)
    refuses("in the outputs", growing.simulate, [1] * 200_000)


def test_a_property_of_huge_powers():
    text = f"(assert (<= 0 (+ {' '.join(POWERS)})))"
    refuses("line 1: the powers in this file", read_vnnlib, text, xr.affine([[1]]))


def test_a_property_of_square_brackets_that_never_close():
    refuses("is not a number", read_vnnlib, f"(assert (<= 0 {'[ ' * 100_000}))", xr.affine([[1]]))


def test_a_number_whose_huge_factors_cancel():
    assert xr.rational("2^16000000/2^16000000") == 1
    refuses("factors", xr.rational, "*".join(["2^16000000/2^16000000"] * 2000))


def test_a_path_with_a_null_character():
    system = {"input": {"u": "0:1"}, "memory": {"weights": "2^-t"}, "traces": {"files": "a\0b"}}
    refuses("null character", read_system, system)


def test_a_long_filter_that_is_used_many_times():
    system = {"filter": {"f": [1] * 9000}, "output": {"y": "+".join("f" * 9000)}}
    refuses("written out", read_system, {"input": {"u": "0:1"}, **system})


def test_a_filter_of_huge_powers():
    taps = [Decimal(f"{n}e5000000") for n in range(1, 2001)]
    system = {"input": {"u": "0:1"}, "filter": {"f": taps}, "output": {"y": "f"}}
    refuses("limit", read_system, system)
