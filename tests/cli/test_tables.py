"""Every command that reads a table refuses a damaged row, and names what it leaves out."""

from pathlib import Path

import pytest

import exact_relu as xr

TRACES = '[input]\nu = "-9:9"\n[traces]\nfiles = ["t.csv"]\n[memory]\nweights = "8^-t"\n'


@pytest.fixture(autouse=True)
def _files(certify):
    xr.save(xr.identity(), "id.json")
    xr.save(xr.affine([[1, 1], [1, 1]]).recurrent(1), "sum.json")
    Path("run.toml").write_text(TRACES)


@pytest.mark.parametrize(
    ("command", "text"),
    [
        ("values id.json t.csv", "x,y\n\N{EN DASH}3,\N{EN DASH}999\n3,3\n"),
        ("lookup t.csv", "name,value\na,#N/A\nb,5\n"),
        ("lookup t.csv", "value\n-\n5\n7\n"),
        ("eval sum.json --sequence t.csv", "time,u\n10:00,NaN\n10:10,3\n"),
        ("eval id.json --points t.csv", "x\npi/2\n3\n"),
        ("system run.toml --eps 1", "u,y\n-,-\n1,1\n"),
    ],
)
def test_a_damaged_first_row_is_refused(certify, command, text):
    Path("t.csv").write_text(text)
    outcome = certify(*command.split())
    assert (outcome.status, outcome.out) == (2, "") and "t.csv: line 2, column" in outcome.err


@pytest.mark.parametrize(
    ("command", "text", "named"),
    [
        ("values id.json t.csv", ",0,1\n0,3,3\n", "the row numbers in column 1"),
        ("values id.json t.csv", "Run 7\n3,4\n", "the title on line 1"),
        ("lookup t.csv", "name,value\na,5\n", "the text in column 1"),
        ("lookup t.csv --length 5", "index,value\n", "the header 'index, value' on line 1"),
        ("system run.toml --eps 1", "t,u,y\n0,1,1\n", "unused column 1"),
        ("system run.toml --eps 1", "t,y\n1,1\n", "the input is 't'"),
    ],
)
def test_a_result_names_what_was_left_out(certify, command, text, named):
    Path("t.csv").write_text(text)
    assert named in certify(*command.split()).out
    assert named in " ".join(certify(*command.split(), "--json").json["notes"])


@pytest.mark.parametrize("header", ["t,u", "y,t"])
def test_a_column_is_not_taken_for_a_signal_that_a_trace_lacks(certify, header):
    Path("t.csv").write_text(f"{header}\n0,1\n")
    outcome = certify("system", "run.toml", "--eps", "1")
    assert outcome.status == 2 and "a header that names 'u' and 'y'" in outcome.err


@pytest.mark.parametrize("command", ["eval id.json --points", "eval sum.json --sequence"])
def test_eval_keeps_its_notes_out_of_the_values(certify, command):
    Path("t.csv").write_text("time,u\n10:00,3\n")
    note = "Left out of t.csv: the header 'time, u' on line 1; the text in column 1."
    outcome = certify(*command.split(), "t.csv")
    assert outcome.out == "3\n" and note in outcome.err
    assert certify(*command.split(), "t.csv", "--json").json["notes"] == [note]
