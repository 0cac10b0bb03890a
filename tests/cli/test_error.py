import json
from pathlib import Path

import pytest

import exact_relu as xr


@pytest.fixture
def files(certify):
    [x] = xr.inputs(1)
    xr.save(xr.Network.of([x], [abs(x)]), "abs.json")
    xr.save(xr.Network.of([x], [x, xr.relu(x)]), "pair.json")


def test_the_error_is_printed_saved_and_checked(certify, files):
    outcome = certify(
        "error", "abs.json", "--target", "v^2", "--domain", "v=-1:1", "-o", "proof.json", "--json"
    )
    assert outcome.status == 0
    assert [outcome.json[key] for key in ("kind", "lower", "upper")] == ["sup_error", "1/4", "1/4"]
    assert (
        certify(
            "check", "proof.json", "--target", "v*v", "--domain", "0:1", "--bound", "1/4"
        ).status
        == 0
    )
    for option in ("--target v^3", "--domain 0:2", "--bound 0.2"):
        assert certify("check", "proof.json", *option.split()).status == 4


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("abs.json --target -x --domain -1:0 --bound 0", 0),
        ("abs.json --target x --domain -1:1 --bound 1", 1),
        ("abs.json --target 0*log(x) --domain -2:-1", 2),
        ("abs.json --domain 0:1", 2),
        ("abs.json --target x --domain 0:1 -o abs.json", 2),
        ("abs.json --against pair.json --domain 0:1", 2),
        ("abs.json --target sin(x) --domain 0:1 --timeout 0", 3),
        ("pair.json --target x;relu(x) --domain -1:1 --bound 0", 0),
        ("pair.json --output 1 --against abs.json --domain 0:1 --bound 0", 0),
        ("abs.json --target 0 --domain -1:1 --norm 1 --bound 1", 0),
        ("abs.json --target 0 --domain -1:1 --norm 2 --bound 0.8", 1),
    ],
)
def test_the_exit_status_is_the_verdict(certify, files, arguments, status):
    outcome = certify("error", *arguments.split())
    assert outcome.status == status
    assert outcome.err.count("certify:") == (status == 2)


def test_a_spline_with_a_false_weight_or_bound_is_invalid(certify):
    build = "approx sin(pi*x) --domain 0:1 --eps 1e-6 --method spline -o sin.json --json"
    assert certify(*build.split()).json["network"]["width"] <= 612
    assert certify("check", "sin.json").status == 0
    weight, bound = (json.loads(Path("sin.json").read_text()) for _ in range(2))
    entry = weight["claim"]["network"]["layers"][-1]["weights"][590]
    entry[2] = str(xr.rational(entry[2]) + xr.rational("1e-4"))
    bound["claim"].update(lower="0", upper="9.8e-7")
    for document in (weight, bound):
        Path("false.json").write_text(json.dumps(document))
        assert certify("check", "false.json").status == 4
