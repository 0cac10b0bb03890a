"""The forms of commands, JSON and Python calls that outside programs rely on."""

import json
import re
import shlex
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import sympy

import exact_relu as xr

pytestmark = pytest.mark.usefixtures("samples")

SIZES = ("inputs", "outputs", "depth", "width", "nonzeros")
JOBS = [
    "approx x^2 --domain -1:1 --eps 0.1 --norm 2 --method spline",
    "approx x --domain 0:1 --eps 0.3 --smoothness 1 --integrability inf --method compact",
    "lookup entries.csv --length 3 --method paper",
    "bits 1e1 --take 3",
    "system leak.toml --eps 0.1 --method state",
    "values abs.json data.csv --tol 0",
    "error abs.json --target -x --domain -1:0 --bound 0",
    "error abs.json --against abs.json --domain v=-1:1 --norm 1",
    "quantize abs.json --m 2 --eps 1/4",
    "quantize abs.json --to fixed:3 --domain -1:1",
    "regions abs.json --domain -1:1",
    "range abs.json --domain -1/3:2^-60 --output 0 --units raw",
    "robust abs.json --points entries.csv --clip -3:3",
    "lipschitz abs.json --domain -1:1 --norm L2",
    "monotone abs.json --domain 0:1 --increasing 0",
    "property abs.json far.vnnlib",
    "entropy --exponential 1 1 --eps 1e-6",
    "entropy --polynomial 1 2 --eps 1e-3 --amplitude 2",
]


def require_types(printed):
    numbers = [printed[key] for key in ("lower", "upper") if key in printed]
    numbers += printed.get("counterexample", [])
    assert all(re.fullmatch(r"-?\d+(/\d+)?", number) for number in numbers)
    counts = [printed[key] for key in ("count", "bits") if key in printed]
    if "network" in printed:
        counts += [printed["network"][size] for size in SIZES]
    assert all(type(count) is int for count in counts)


@pytest.mark.parametrize("job", JOBS)
def test_a_job_prints_one_object_and_writes_what_check_accepts(certify, job):
    outcome = certify(*job.split(), "--json", "-o", "out.json")
    assert (outcome.status, outcome.json["verdict"]) == (0, "proved")
    require_types(outcome.json)
    stored = json.loads(Path("out.json").read_text())
    assert stored["format"] == "exact-relu-certificate/2"
    assert stored["claim"]["kind"] == outcome.json["kind"]
    checked = certify("check", "out.json", "--json")
    assert checked.status == 0
    assert checked.json.items() <= outcome.json.items()
    if "network" in outcome.json:
        assert certify("info", "out.json", "--json").json["network"] == outcome.json["network"]


@pytest.mark.parametrize("job", JOBS)
def test_a_job_without_time_is_undecided_and_writes_nothing(certify, job):
    outcome = certify(*job.split(), "--json", "-o", "out.json", "--timeout", 0)
    assert (outcome.status, outcome.json["verdict"]) == (3, "undecided")
    require_types(outcome.json)
    assert not Path("out.json").exists()


@pytest.mark.parametrize("job", ["eval abs.json --points entries.csv", "paper C.5"])
def test_the_other_commands_print_an_object_when_time_runs_out(certify, job):
    outcome = certify(*job.split(), "--json", "--timeout", 0)
    assert (outcome.status, outcome.json["verdict"]) == (3, "undecided")


def test_a_refutation_is_a_certificate_with_its_own_status(certify):
    job = "error abs.json --target -x --domain -1:1 --bound 1 --json -o out.json"
    outcome = certify(*job.split())
    [point] = map(Fraction, outcome.json["counterexample"])
    assert outcome.status == 1 and abs(point) + point > 1
    assert certify("check", "out.json").status == 1
    assert certify("check", "out.json", "--target", "x").status == 4


@pytest.mark.parametrize("formula", ["-x^2", "-cos(x)", "-log(2 + x)", "-tanh(x)"])
def test_a_formula_may_start_with_a_minus(certify, formula):
    rest = shlex.split("--domain -1:1 --eps 0.1 --method spline")
    for job in ([formula, *rest], [*rest, formula], [*rest, "--", formula]):
        assert f"from {formula} on [-1, 1]" in certify("approx", *job).out


@pytest.mark.parametrize("point", ["-1/3", "(-1/3)", "[ 1/3 ]"])
def test_a_point_may_be_negative_or_in_brackets(certify, point):
    assert certify("eval", "abs.json", "--at", point, "--json").json["values"] == [["1/3"]]


def test_long_numbers_are_printed_in_full(certify):
    assert certify("eval", "abs.json", "--at=1e5000", "--json").json["values"] == [
        ["1" + "0" * 5000]
    ]


def test_the_module_is_the_same_program():
    job = "error abs.json --target x --domain -1:1 --bound 1 --json"
    done = subprocess.run([sys.executable, "-m", "exact_relu", *job.split()], capture_output=True)
    assert (done.returncode, json.loads(done.stdout)["verdict"]) == (1, "refuted")


def test_help_lists_every_command_in_whole_sentences(certify):
    listed = re.findall(r"^  (\w+)  +(.*)", certify("-h").out, re.MULTILINE)
    assert {job.split()[0] for job in JOBS} < dict(listed).keys()
    for name, summary in listed:
        assert not summary.endswith("...")
        assert certify(name, "--help").out.startswith(f"Usage: certify {name} ")


def test_python_takes_text_numpy_and_sympy():
    net = xr.Network.from_arrays([(np.array([[1, 0], [-1, 1]]), np.zeros(2)), ([[1, 1]], [0])])
    assert net([1, "1/3"]) == net(np.float32([1, 0.5])) == [1]
    assert net.evaluate(np.array([[1, 2], [-1, 0.5]])) == [[2], [1.5]]
    x, y = sympy.symbols("x y")
    assert xr.prove_error(net, sympy.Max(x, y), domain=np.array([0, 1]), bound=0)
    assert xr.prove_error(net, [([(1, 2), (0, 1)], x), ([(0, 1), (1, 2)], y)], bound=0)
    regions = xr.regions(net, domain=[(-1, 1), (0, 2)])
    assert len(regions) == len(list(regions)) == len(regions.graph()) == 3
    assert regions.to_sympy().subs({x: 1, y: 2}) == 2


def test_auto_builds_a_constant_from_one_weight():
    assert xr.approximate("-1", domain=(-1, 1), eps=0.01).network.nonzeros == 1
