"""VNN-COMP's result files and lists of instances."""

import csv
import gzip
import json
import re
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import exact_relu as xr
from exact_relu.formats.vnncomp import write_result
from exact_relu.kernel.budget import checkpoint, time_left
from exact_relu.kernel.errors import OutOfBudget
from exact_relu.prove import instances
from exact_relu.prove import property as proving

SAT = "sat\n((X_0 -1)\n (Y_0 1))\n"


@pytest.fixture(autouse=True)
def folder(samples):
    Path("near.vnnlib").write_text(
        "(declare-const X_0 Real) (declare-const Y_0 Real)"
        "(assert (>= X_0 -1)) (assert (<= X_0 0.5)) (assert (>= Y_0 1))"
    )
    Path("list.csv").write_text("abs.json,far.vnnlib,30\nabs.json,near.vnnlib,20\n")
    Path("out.txt").write_text(SAT)


def raising(error):
    def call(*arguments, **options):
        raise error

    return call


@pytest.mark.parametrize(
    ("job", "status", "written"),
    [
        ("abs.json far.vnnlib", 0, "unsat\n"),
        ("abs.json near.vnnlib", 1, SAT),
        ("abs.json near.vnnlib --timeout 0", 3, "timeout\n"),
        ("absent.onnx far.vnnlib", 2, "error\n"),
        ("abs.json data.csv", 2, "error\n"),
        ("abs.json", 2, "error\n"),
        ("list.csv", 2, "error\n"),
        ("abs.json far.vnnlib --timeout soon", 2, "error\n"),
        ("abs.json far.vnnlib --timeout", 2, "error\n"),
        ("abs.json far.vnnlib --tiemout 3", 2, "error\n"),
        ("abs.json far.vnnlib --workers 0", 2, "error\n"),
        ("abs.json far.vnnlib -o abs.json", 2, "error\n"),
    ],
)
@pytest.mark.parametrize("option", [["--result", "out.txt"], ["--result=out.txt"]])
@pytest.mark.parametrize("before", ["unsat\n", "no_result_in_file\n"])
def test_the_result_is_that_of_this_run(certify, job, status, written, option, before):
    Path("out.txt").write_text(before)
    assert certify("property", *job.split(), *option).status == status
    assert Path("out.txt").read_text() == written


@pytest.mark.parametrize(
    ("error", "written"),
    [
        (OutOfBudget("too large"), "unknown\n"),
        (KeyboardInterrupt(), "error\n"),
        (KeyError(), "error\n"),
    ],
)
def test_a_search_that_stops_leaves_no_verdict(certify, monkeypatch, error, written):
    monkeypatch.setattr(proving, "decide", raising(error))
    certify("property", "abs.json", "far.vnnlib", "--result", "out.txt")
    assert Path("out.txt").read_text() == written


def test_the_time_can_run_out_in_loading(certify, monkeypatch):
    monkeypatch.setattr(proving, "load", lambda *arguments: checkpoint())
    assert (
        certify("property", "abs.json", "far.vnnlib", "--result=out.txt", "--timeout=0").status == 3
    )
    assert Path("out.txt").read_text() == "timeout\n"


@pytest.mark.parametrize(
    ("job", "cause"),
    [
        ("abs.json far.vnnlib --result far.vnnlib", "is an input"),
        ("abs.json empty.txt --result empty.txt", "is an input"),
        ("abs.json far.vnnlib --from=out.txt --result link.txt", "is an input"),
        ("abs.json far.vnnlib --result notes.txt", "not a result"),
        ("abs.json far.vnnlib --result new.onnx", "not a .onnx file"),
        ("abs.json far.vnnlib -o out.txt", "a result, not a certificate"),
        ("list.csv --result list.csv", "is an input"),
        ("list.csv --result data.csv", "not a table of results"),
        ("list.csv -o new.json", "for one property"),
        ("list.csv --timeout -1", "at least 0"),
    ],
)
def test_a_result_replaces_only_a_result(certify, job, cause):
    Path("empty.txt").touch()
    Path("link.txt").symlink_to("out.txt")
    Path("notes.txt").write_text("unsat\nwas what the other tool said\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    outcome = certify("property", *job.split())
    assert outcome.status == 2 and cause in outcome.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_floats_read_back_as_themselves():
    generator = np.random.default_rng(0)
    for kind in (np.float32, np.float64):
        floats = (generator.normal(size=200) * 10.0 ** generator.integers(-44, 37, 200)).astype(
            kind
        )
        write_result(
            "out.txt", "sat", [*map(xr.rational, floats), Fraction(1, 10)], [Fraction(1, 3)]
        )
        *pairs, tenth, third = re.findall(r"\((\w+) (-?[\d.]+)\)", Path("out.txt").read_text())
        assert [name for name, _ in pairs] == [f"X_{index}" for index in range(200)]
        assert [float(text) for _, text in pairs] == floats.tolist()
        assert (tenth, third) == (("X_200", "0.1"), ("Y_0", "0.33333333333333333"))


def test_a_benchmark_runs_past_bad_instances(certify):
    Path("bench/onnx").mkdir(parents=True)
    Path("bench/onnx/abs.json.gz").write_bytes(gzip.compress(Path("abs.json").read_bytes()))
    Path("bench/instances.csv").write_text(
        "\ufeffonnx,vnnlib,timeout\r\n"
        "onnx/abs.json,../far.vnnlib,0\r\n"
        "onnx/absent.onnx,../far.vnnlib,30\r\n\r\n"
        "./onnx/abs.json, ../near.vnnlib, 30.0,\r\n"
        "onnx/abs.json.gz,../far.vnnlib,30"
    )
    answers = ["timeout", "error", "sat", "unsat"]
    outcome = certify("property", "bench/instances.csv", "--result", "results.csv")
    assert outcome.status == 3
    assert [line.split()[0] for line in outcome.out.splitlines()] == answers
    assert "absent.onnx: No such file" in outcome.out

    outcome = certify("property", "bench/instances.csv", "--result", "results.csv", "--json")
    objects = list(map(json.loads, outcome.out.splitlines()))
    assert [each["instance"]["result"] for each in objects] == answers
    assert "absent.onnx" in objects[1]["error"] and objects[2]["counterexample"] == ["-1"]
    rows = csv.DictReader(Path("results.csv").read_text().splitlines())
    assert [row["result"] for row in rows] == answers


@pytest.mark.parametrize(("options", "limits"), [([], [1800, 20]), (["--timeout", 25], [25, 20])])
def test_each_instance_has_its_own_time(certify, monkeypatch, options, limits):
    Path("list.csv").write_text("abs.json,far.vnnlib,1800\nabs.json,near.vnnlib,20\n")
    decide, seen = proving.decide, []
    monkeypatch.setattr(proving, "decide", lambda *a: seen.append(time_left()) or decide(*a))
    assert certify("property", "list.csv", *options).status == 1
    assert seen == pytest.approx(limits, abs=2)


def test_an_interrupted_table_has_only_the_rows_of_this_run(certify, monkeypatch):
    assert certify("property", "list.csv", "--result", "results.csv").status == 1
    monkeypatch.setattr(instances, "prove_property", raising(KeyboardInterrupt()))
    assert certify("property", "list.csv", "--result", "results.csv").status == 130
    assert Path("results.csv").read_text() == "network,property,result,seconds\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no instance"),
        ("abs.json;far.vnnlib;30", "line 1: expected network,property,timeout"),
        ("abs.json,far.vnnlib,soon\nabs.json,far.vnnlib,3", "line 1: 'soon' is not"),
        ("abs.json,far.vnnlib,3\n\nabs.json,far.vnnlib,nan", "line 3: 'nan' is not"),
    ],
)
def test_a_bad_list_is_refused_before_any_work(certify, text, cause):
    Path("list.csv").write_text(text)
    outcome = certify("property", "list.csv")
    assert (outcome.status, outcome.out) == (2, "") and cause in outcome.err


def test_a_small_property_loads_no_slow_library_that_it_does_not_need():
    code = (
        "import sys; from exact_relu.cli import run; run(['property', 'abs.json', 'far.vnnlib'])\n"
        "print({'pydantic', 'sympy', 'numba', 'onnx'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.startswith("proved") and printed.endswith("set()\n")
