"""Small files that would take minutes or gigabytes to read are refused by every reader."""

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
