import json
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

import exact_relu as xr


@pytest.fixture
def files(certify):
    x, y = xr.inputs(2)
    xr.save(xr.Network.of([x, y], [abs(x) + 2 * xr.relu(y)]), "net.json")
    [t] = xr.inputs(1)
    xr.save(
        xr.repeat(xr.Network.of([t], [2 * xr.relu(t) - 4 * xr.relu(t - "1/2")]), 60), "saw.json"
    )


pytestmark = pytest.mark.usefixtures("files")


def test_a_count_is_proved_only_with_a_certificate(certify):
    computed = certify("regions", "net.json", "--domain", "-1:1")
    assert computed.status == 0 and computed.out.startswith(
        "computed: the network has 4 activation"
    )
    assert "proved" not in computed.out
    assert (
        certify("regions", "net.json", "--domain", "-1:1", "--json").json["verdict"] == "computed"
    )
    proved = certify("regions", "net.json", "--domain", "-1:1", "-o", "c.json", "--json").json
    assert (proved["verdict"], proved["kind"], proved["count"]) == ("proved", "regions", 4)
    assert certify("check", "c.json", "--json").json == proved


def test_a_slice_is_counted_exported_and_drawn(certify):
    line = "--through", "-1,-2", "--through", "1,1"
    outputs = "--export", "r.json", "--plot", "r.PNG", "--json"
    facts = certify("regions", "net.json", *line, "--domain", "0:1", *outputs).json
    assert (facts["count"], facts["pieces"]) == (3, [3])
    regions = json.loads(Path("r.json").read_text())["regions"]
    assert sorted(region["volume"] for region in regions) == ["1/2", "1/3", "1/6"]
    assert Path("r.PNG").read_bytes().startswith(b"\x89PNG")


def test_the_budget_ends_a_count_and_writes_nothing(certify):
    outputs = "-o", "c.json", "--export", "r.json", "--json"
    outcome = certify("regions", "saw.json", "--domain", "0:1", "--timeout", "0.5", *outputs)
    assert (outcome.status, outcome.json["verdict"]) == (3, "undecided")
    assert outcome.json["count"] > 0
    assert not Path("c.json").exists() and not Path("r.json").exists()


def test_an_interrupt_stops_a_count_cleanly():
    command = [sys.executable, "-m", "exact_relu", "regions", "saw.json", "--domain", "0:1"]
    # A shell's background jobs ignore the signal, and their children would inherit that.
    listen = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        [*command, "--timeout", "8"], stderr=subprocess.PIPE, text=True, preexec_fn=listen
    ) as process:
        assert process.stderr.readline().startswith("regions: ")
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 130


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--domain", "1:0"], "empty"),
        (["--domain", "0:1,0:1,0:1"], "3 ranges for 2 inputs"),
        (["--domain", "0:1", "--export", "net.json"], "overwritten"),
        (["--domain", "0:1", "--export", "a.json", "-o", "a.json"], "different files"),
        (["--domain", "0:1", "--plot", "a.txt"], ".png"),
        (["--domain", "0:1", "--through", "0,0"], "two points"),
    ],
)
def test_bad_input_gets_one_line(certify, arguments, message):
    outcome = certify("regions", "net.json", *arguments)
    assert outcome.status == 2 and message in outcome.err and outcome.err.count("\n") == 1


def test_a_lipschitz_constant_is_proved_and_a_smaller_bound_refuted(certify):
    question = "lipschitz", "net.json", "--domain", "-1:1", "-o", "c.json", "--json"
    facts = certify(*question).json
    assert (facts["verdict"], facts["lower"], facts["upper"]) == ("proved", "3", "3")
    assert certify("check", "c.json", "--bound", "3").status == 0
    assert certify("check", "c.json", "--bound", "2.9").status == 4
    assert certify(*question, "--norm", "1").json["upper"] == "2"
    assert certify(*question, "--norm", "2", "--bound", "2.237").status == 0
    refuted = certify(*question, "--norm", "2", "--bound", "2.236")
    assert refuted.status == certify("check", "c.json").status == 1
    assert len(refuted.json["counterexample"]) == len(refuted.json["second_point"]) == 2
