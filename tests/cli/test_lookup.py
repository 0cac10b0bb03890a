from pathlib import Path

import pytest

import exact_relu as xr


@pytest.mark.parametrize("method", ["compact", "paper"])
def test_a_column_is_built_certified_and_checked(certify, method):
    values = [(n * n * 7 + n) % 5 - 2 for n in range(120)]
    Path("t.csv").write_text("\n".join(map(str, values)))
    built = certify("lookup", "t.csv", "--method", method, "-o", "t.json", "--json")
    assert (built.status, built.json["kind"], built.json["count"]) == (0, "lookup", 120)
    assert certify("check", "t.json", "--json").json == built.json
    assert xr.load("t.json")([77]) == [values[76]]


@pytest.mark.parametrize("text", ["3,-4\n2^100,5\n", "Value;Index\n-4;3\n5;2^100\n"])
def test_sparse_rows_take_a_length(certify, text):
    Path("t.csv").write_text(text)
    assert certify("lookup", "t.csv", "--length", "2^100", "-o", "t.json").status == 0
    assert certify("check", "t.json", "--json").json["count"] == 2**100
    assert xr.load("t.json").evaluate([[3], [4], [2**100]]) == [[-4], [0], [5]]


def test_entries_typed_on_one_line_are_a_column(certify):
    Path("t.csv").write_text("3, 0, -1, 4\n")
    assert certify("lookup", "t.csv", "--json").json["count"] == 4


def test_a_header_and_a_length_are_the_zero_vector(certify):
    Path("t.csv").write_text("index,value\n")
    assert certify("lookup", "t.csv", "--length", 9, "--json").json["network"]["nonzeros"] == 0
    assert certify("lookup", "t.csv").status == 2
    Path("t.csv").write_text("")
    assert "the file is empty" in certify("lookup", "t.csv", "--length", 9).err


def test_a_blank_line_is_not_an_entry_and_is_pointed_out(certify):
    Path("t.csv").write_text("3\n\n4\n\n")
    printed = certify("lookup", "t.csv").out
    assert "from 1 to 2," in printed and "Left out of t.csv: blank line 2." in printed


def test_a_non_integer_entry_names_its_row(certify):
    Path("t.csv").write_text("1\n2\n2.5\n")
    outcome = certify("lookup", "t.csv", "-o", "t.json")
    assert outcome.status == 2 and not Path("t.json").exists()
    assert outcome.err == "certify: t.csv: line 3: the entry 2.5 is not an integer\n"


def test_a_given_network_is_refuted_by_one_changed_entry(certify):
    xr.lookup([5, 0, -1, 8]).save("net.json")
    Path("t.csv").write_text("5\n0\n-2\n8\n")
    outcome = certify("lookup", "t.csv", "--network", "net.json", "-o", "no.json", "--json")
    assert (outcome.status, outcome.json["counterexample"]) == (1, ["3"])
    assert certify("check", "no.json").status == 1


def test_a_sweep_says_nothing_of_the_real_interval(certify):
    xr.lookup([5, 0, -1, 8]).save("t.json")
    assert certify("check", "t.json", "--domain", "1:4").status == 4
