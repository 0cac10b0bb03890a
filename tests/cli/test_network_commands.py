from pathlib import Path

import pytest

import exact_relu as xr

THIRDS = xr.Network.from_arrays([([[1, 1], [-1, 0]], None), ([["1/3", 0], [0, 1]], [0, 2])])
DELAY = xr.Network.from_arrays([([[1, 0], [0, 1], [1, 0]], None)]).recurrent(1)


@pytest.fixture(autouse=True)
def files(certify):
    xr.save(THIRDS, "net.json")
    xr.save(DELAY, "delay.json")
    Path("points.csv").write_text("x;y\n0,5;0,5\n-1;0\n")
    Path("signal.csv").write_text("u\n5\n7\n")
    Path("data.csv").write_text("1,0,1/3,2\n-1,0,0,3.5\n")


def test_eval(certify):
    assert certify("eval", "net.json", "--at", "-1,2").out == "1/3, 3\n"
    outcome = certify("eval", "net.json", "--points", "points.csv", "--json")
    assert outcome.json["values"] == [["1/3", "2"], ["0", "3"]]
    assert certify("eval", "net.json", "--at", "-1,2", "--output", 1).out == "3\n"


def test_eval_over_time(certify):
    assert certify("eval", "delay.json", "--sequence", "signal.csv").out == "5, 0\n7, 5\n"
    assert certify("eval", "delay.json", "--sequence", "signal.csv", "--output", 1).out == "0\n5\n"


def test_info(certify):
    sizes = {"inputs": 2, "outputs": 2, "depth": 1, "width": 2, "nonzeros": 6}
    assert certify("info", "net.json", "--json").json == {
        "network": sizes,
        "neurons": 2,
        "magnitude": "2",
    }
    certify("convert", "delay.json", "delay.bits")
    bits = certify("info", "delay.json", "--json").json["bits"]
    assert f"length={bits} ".encode() in Path("delay.bits").read_bytes()


def test_values_and_their_certificates(certify):
    assert certify("values", "net.json", "data.csv", "--tol", "0.5", "-o", "yes.json").status == 0
    outcome = certify("values", "net.json", "data.csv", "-o", "no.json", "--json")
    assert (outcome.status, outcome.json["counterexample"]) == (1, ["-1", "0"])
    assert certify("check", "yes.json", "--network", "net.json", "--bound", "1/2").status == 0
    assert certify("check", "yes.json", "--bound", "0.49").status == 4
    assert certify("check", "no.json").status == 1


def test_a_rounded_network_is_extracted_from_its_certificate(certify):
    options = "--to", "fixed:2", "--domain", "-1:1", "-o", "q.json", "--json"
    assert certify("quantize", "net.json", *options).json["upper"] == "1/6"
    assert certify("convert", "q.json", "q.onnx").status == 0
    assert certify("eval", "q.onnx", "--at", "1,0").out == "0.25, 2\n"
    assert certify("check", "q.json", "--network", "q.onnx").status == 0
    assert certify("quantize", "q.onnx", "--m", 1, "--eps", "1/4").status == 0
    assert certify("quantize", "net.json", "--m", 1, "--eps", "1/4").status == 1


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("eval net.json", "give one of"),
        ("eval net.json --at 1", "--at: the network has 2 inputs"),
        ("eval net.json --points data.csv", "data.csv: expected 2 columns"),
        ("eval net.json --sequence signal.csv", "no state"),
        ("eval delay.json --sequence signal.csv --output 2", "no output 2"),
        ("info net.json --units metres", "raw or physical"),
        ("convert net.json net.onnx", "net.onnx: the weight 1/3 is not a binary float"),
        ("convert net.json net.txt", "is written as"),
        ("convert net.json net.json", "would be overwritten"),
        ("values net.json data.csv -o data.csv", "would be overwritten"),
        ("values net.json absent.csv", "absent.csv: No such file"),
        ("quantize net.json", "give either"),
    ],
)
def test_bad_usage_gets_one_line_and_writes_nothing(certify, command, cause):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    outcome = certify(*command.split())
    assert outcome.status == 2 and cause in outcome.err and outcome.err.count("\n") == 1
    assert before == {path: path.read_bytes() for path in Path().iterdir()}
