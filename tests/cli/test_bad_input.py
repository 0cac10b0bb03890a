"""A slip gets one line that names it, and costs nothing."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import exact_relu as xr

pytestmark = pytest.mark.usefixtures("samples")

READERS = [
    "lookup {}",
    "system {} --eps 1",
    "values {} data.csv",
    "values abs.json {}",
    "error abs.json --against {} --domain 0:1",
    "quantize {} --to float16",
    "regions {} --domain 0:1",
    "range {} --domain 0:1",
    "lipschitz {} --domain 0:1",
    "robust {} --points entries.csv",
    "property abs.json {}",
    "check {}",
    "eval abs.json --points {}",
    "info {}",
    "convert {} out.json",
    "report {} -o out.html",
    "export {} -o out.tex",
]


def require_refusal(certify, job, cause):
    before = {path: path.is_file() and path.read_bytes() for path in Path().iterdir()}
    outcome = certify(*job.split())
    assert (outcome.status, outcome.out) == (2, "")
    [line] = outcome.err.splitlines()
    assert cause in line
    assert before == {path: path.is_file() and path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize("job", READERS)
def test_an_unusable_file_is_named(certify, job):
    Path("folder").mkdir()
    Path("empty.json").touch()
    Path("picture.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0")
    for name in ("absent.json", "folder", "empty.json", "picture.png"):
        require_refusal(certify, job.format(name), f"{name}: ")


@pytest.mark.parametrize(
    ("job", "cause"),
    [
        ("range abs.json --domian 0:1", "--domian"),
        ("lookup --lenght 3 entries.csv", "--length"),
        ("check abs.json --jsn", "--json"),
        ("range abs.json --domain 0:1 -o --json", "-o needs a value"),
        ("range abs.json --domain", "--domain needs a value"),
        ("entropy --exponential 1 --eps 0.1", "--exponential needs 2 values"),
        ("range abs.json --domain 0:1 -o .", "this is a folder"),
        ("range abs.json --domain 0:1 -o abs.json", "would be overwritten"),
        ("range abs.json --domain 0:1 -o absent/out.json", "does not exist"),
        ("paper C.5 -o abs.json", "this is not a folder"),
        ("range abs.json --domain 0:1 --workers 0", "--workers is from 1"),
        ("range abs.json --domain 0:1,0:1", "2 ranges"),
        ("check abs.json", "this is a network"),
        ("check abs.json --output 0", "--network"),
        ("check abs.json --target sin(", "formula 'sin('"),
        ("values abs.json abs.json", "a table is"),
        ("values abs.json data.csv --tol x", "tol: 'x'"),
        ("lipschitz abs.json --domain 0:1 --bound -1", "bound: -1 is negative"),
        ("bits 2.5", "whole number"),
        ("system leak.toml --eps 1e-99999", "limit"),
    ],
)
def test_a_slip_is_named(certify, job, cause):
    require_refusal(certify, job, cause)


def program(job, **options):
    command = [sys.executable, "-m", "exact_relu", *job.split()]
    return subprocess.run(command, stderr=subprocess.PIPE, text=True, **options)


def test_a_closed_pipe_is_not_a_refutation():
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as pipe:
        done = program("info abs.json", stdout=pipe)
    assert done.returncode == 2
    assert done.stderr.startswith("certify: cannot write") and done.stderr.count("\n") == 1


def test_a_terminal_need_not_have_every_letter():
    plain = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = program("convert abs.json größe.json", stdout=subprocess.PIPE, env=plain)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith("wrote gr")


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        ("regions", [(0, 1)]),
        ("prove_range", [(0, 1)]),
        ("prove_lipschitz", [(0, 1)]),
        ("prove_error", ["x"]),
        ("prove_values", ["data.csv"]),
        ("prove_lookup", ["entries.csv"]),
        ("prove_bits", [3]),
        ("slice_through", [0, 1]),
        ("save", ["out.json"]),
        ("deepen", [3]),
        ("repeat", [3]),
        *((name, []) for name in ("quantize", "prove_size", "prove_order", "prove_contract")),
    ],
)
def test_the_path_of_a_missing_network_is_named(function, arguments):
    with pytest.raises(xr.InputError, match=r"absent\.json"):
        getattr(xr, function)("absent.json", *arguments)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda net: xr.repeat(net, 2.5), "whole number"),
        (lambda net: net.output(0.5), "whole number"),
        (lambda net: net.recurrent(0.5), "whole number"),
        (lambda net: xr.extract_bits(8, 2.5), "whole number"),
        (lambda net: xr.prove_range(xr.prove_size(net), (0, 1)), r"use its \.network"),
        (lambda net: xr.prove_range(net, (0, 1), timeout=None), "seconds"),
        (lambda net: xr.regions(net, [[(0, 1)], [(2, 3)]]), "union of boxes"),
        (lambda net: xr.prove_error(net, abs, domain=(0, 1)), "not a Python function"),
        (lambda net: xr.prove_property(net, 5), "path of a file"),
        (lambda net: xr.check("abs.json", network=5), "expected a Network"),
        (lambda net: xr.write_report(net, "out.html"), "expected a Result"),
        (lambda net: xr.load(net), "path of a file"),
        (lambda net: xr.Network("abs.json"), r"xr\.load"),
    ],
)
def test_a_value_of_the_wrong_type_is_named(call, cause):
    with pytest.raises(xr.InputError, match=cause):
        call(xr.load("abs.json"))
