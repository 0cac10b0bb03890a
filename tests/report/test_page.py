import hashlib
import html
import json
import re
import shlex
import shutil
from importlib.metadata import version
from pathlib import Path

import onnx
import pytest
from gallery import FOLDER, GALLERY

import exact_relu as xr
from exact_relu.plots import slices
from exact_relu.plots.canvas import Picture

x, y = xr.inputs(2)
NETWORK = xr.Network.of([x, y], [xr.relu(x) + xr.relu(y), xr.relu(x - y)])


@pytest.fixture(autouse=True)
def few_samples(monkeypatch):
    monkeypatch.setattr(slices, "MOST_SAMPLES", 20)


@pytest.fixture
def run(certify, monkeypatch):
    """Run a command line. Pictures are sampled, but not painted, which takes most of the time."""
    monkeypatch.setattr(Picture, "png", lambda picture: b"")
    return lambda line: certify(*shlex.split(line))


def sha256(path):
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def shown_command():
    [line] = re.findall(r"(?s)>certify (check .*?)</pre>", Path("page.html").read_text("utf-8"))
    return html.unescape(line)


def row_with(text):
    [row] = (row for row in re.findall("<tr>.*", Path("page.html").read_text()) if text in row)
    return row


@pytest.mark.parametrize("name", GALLERY)
def test_the_command_checks_this_claim_and_no_other(name, run):
    """A certificate also serves as the file of its network."""
    stored = '-it\'s $a "<b>".json'
    for copy in stored, "net.json":
        shutil.copy(FOLDER / f"{name}.json", copy)
    pin = "--network net.json" * ("network" in GALLERY[name]["claim"])
    status = run(f"report {shlex.quote('./' + stored)} {pin} -o page.html").status
    assert status < 2 and "There is no picture" not in Path("page.html").read_text()
    assert pin in shown_command() and run(shown_command()).status == status
    shutil.copy(FOLDER / ("range.json" if name == "size" else "size.json"), stored)
    assert run(shown_command()).status == 4


@pytest.mark.parametrize(
    ("question", "pins"),
    [
        ("range model.onnx --domain u=0:1,v=0:1 --arithmetic float16", ""),
        ("range model.onnx --domain u=0:1,v=0:1 --within 0:1 --where 'u + v <= 1'", ""),
        ("rounding model.onnx --domain u=0:1,v=0:1 --output 1 --bound 1", "--output 1"),
        ("lipschitz model.onnx --domain u=0:1,v=0:1", ""),
        ("error model.onnx --against b/model.onnx --domain u=0:1,v=0:1", "--against b/model.onnx"),
    ],
)
def test_a_page_names_the_model_that_it_was_checked_against(question, pins, run):
    Path("b").mkdir()
    xr.save(NETWORK, "model.onnx")
    xr.save(xr.identity(2), "b/model.onnx")
    assert run(f"{question} -o c.json").status == 0
    assert run(f"report c.json --network model.onnx {pins} -o page.html").status == 0
    assert "model.onnx" in row_with(sha256("model.onnx")) and "Checked" in row_with("<td>Model")
    assert "<td>v</td>" in row_with("<td>x1") and row_with(sha256("c.json"))
    assert f"exact-relu {version('exact-relu')}" in Path("page.html").read_text()
    assert run(shown_command()).status == 0
    shutil.copy("b/model.onnx", "model.onnx")
    assert run(shown_command()).status == 4
    assert run(f"report c.json --network model.onnx {pins} -o other.html").status == 4
    assert not Path("other.html").exists()


def test_external_weights_and_packed_files_are_hashed_as_they_are_stored(run):
    xr.save(NETWORK, "whole.onnx")
    apart = {"save_as_external_data": True, "location": "weights.data", "size_threshold": 0}
    onnx.save(onnx.load("whole.onnx"), "model.onnx", **apart)
    run("range whole.onnx --domain 0:1 -o c.json.gz")
    assert run("report c.json.gz --network model.onnx -o page.html").status == 0
    for name in "model.onnx", "weights.data", "c.json.gz":
        assert name in (row := row_with(sha256(name))) and "Checked" in row
    assert "Not checked" in row_with("whole.onnx")


def test_a_label_is_shown_as_unchecked_text_without_its_folder(run):
    Path("private").mkdir()
    xr.save(NETWORK, "private/model.onnx")
    run("range private/model.onnx --domain 0:1 -o c.json")
    document = json.loads(Path("c.json").read_text())
    assert document["sources"] == [{"name": "model.onnx", "sha256": sha256("private/model.onnx")}]
    document["sources"] = [{"name": "<i>other.onnx", "sha256": "<i>"}]
    Path("c.json").write_text(json.dumps(document))
    run("report c.json -o page.html")
    assert "Not checked" in row_with("other.onnx") and "No file was" in row_with("<td>Model")
    page = Path("page.html").read_text()
    assert "<i>" not in page and page.count("other.onnx") == 1


def test_a_label_lists_every_file_that_was_read(run, samples):
    run("property abs.json far.vnnlib -o c.json")
    sources = json.loads(Path("c.json").read_text())["sources"]
    assert sources == [
        {"name": name, "sha256": sha256(name)} for name in ("abs.json", "far.vnnlib")
    ]


@pytest.mark.parametrize("scope", ["--domain 0:1", "--domain 0:1,0:2 --step"])
def test_one_output_of_a_recurrent_model_is_checked_as_it_was_proved(scope, run):
    xr.save(xr.Network.of([x, y], [x, x + y, x + y / 2]).recurrent(1), "model.json")
    assert run(f"range model.json {scope} --output 1 --within -1:4 -o c.json").status == 0
    assert run("report c.json --network model.json --output 0 -o page.html").status == 4
    assert run("report c.json --network model.json --output 1 -o page.html").status == 0
    assert ("one step" in row_with("<td>Model")) == ("--step" in scope)
    assert run(shown_command()).status == 0


def test_a_result_is_reported_with_its_certificates_whole_claim(run):
    xr.save(NETWORK, "model.onnx")
    stored = xr.prove_range(NETWORK, (0, 2), within=(-1, 5), arithmetic="float32")
    narrow = xr.prove_range(
        NETWORK, (0, 1), within=(-1, 9), arithmetic="float32", certificate=stored
    )
    xr.write_report(narrow, "page.html", "c.json", network="model.onnx")
    narrow.save("c.json")
    assert "on [0, 2]^2, all 2 outputs stay in [-1, 5]" in Path("page.html").read_text()
    assert "float32" in row_with("Arithmetic") and row_with(sha256("c.json"))
    assert run(shown_command()).status == 0


def test_a_long_counterexample_is_whole_only_in_the_full_claim(run):
    xr.write_report(xr.prove_range(xr.affine([[1] * 30]), (7, 7), within=(0, 1)), "page.html")
    page = html.unescape(Path("page.html").read_text())
    assert "at (7, 7, 7, 7, 7, 7, ...)" in page and json.dumps(["7"] * 30) in page


def test_a_slip_in_the_options_is_named(run):
    xr.prove_size(NETWORK).save("c.json")
    for line, cause in ("report -o page.html --output 0", "--network"), ("check --claim 1f", "64"):
        outcome = run(f"{line} c.json")
        assert outcome.status == 2 and cause in outcome.err


def test_the_page_is_self_contained_and_keeps_a_file_name_as_text(certify):
    name = "<b>&it.json"
    xr.prove_regions(xr.Network.of([x, y], [xr.relu(x) + xr.relu(y)]), domain=(-1, 1)).save(name)
    assert certify("report", name, "-o", "page.html").status == 0
    page = Path("page.html").read_text()
    assert "4 activation regions" in page and "<b>&" not in page
    assert hashlib.sha256(Path(name).read_bytes()).hexdigest() in page
    assert re.findall(r'(?:src|href)="(\w+):', page) == ["data"]


def test_an_invalid_certificate_gets_no_page_and_is_not_overwritten(certify):
    xr.extract_bits(4).save("bits.json")
    assert certify("report", "bits.json", "-o", "bits.json").status == 2
    Path("false.json").write_text(Path("bits.json").read_text().replace('"take":4', '"take":3'))
    assert certify("report", "false.json", "-o", "page.html").status == 4
    assert not Path("page.html").exists()
