"""An output replaces only an earlier output of its own kind, and never an input."""

import json
import os
from pathlib import Path

import onnx
import pytest

import exact_relu as xr
from exact_relu.formats.files import guarding_inputs

TRACES = (
    '[input]\nu = "-1:1"\n[traces]\nfiles = ["run"]\ntolerance = "0.01"\n'
    '[memory]\nweights = "2^-t"\n'
)


@pytest.fixture(autouse=True)
def folder(samples):
    net = xr.load("abs.json")
    xr.save(net, "model.onnx")
    xr.save(net, "other.json")
    xr.prove_range(net, (0, 1)).save("cert.json")
    external = {"save_as_external_data": True, "location": "weights", "size_threshold": 0}
    onnx.save(onnx.load("model.onnx"), "split.onnx", **external)
    os.link("cert.json", "hard.json")
    os.link("data.csv", "data.json")
    Path("soft.json").symlink_to("cert.json")
    Path("soft.png").symlink_to("abs.json")
    Path("model.json").symlink_to("model.onnx")
    Path("settings.json").write_text('{"epochs": 3}')
    Path("index.html").write_text("<!doctype html><p>Home</p>")
    Path("traces.toml").write_text(TRACES)
    Path("run").write_text("u,y\n1,0.5\n0,0.25\n")


def contents():
    return {path: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize(
    ("job", "cause"),
    [
        ("quantize abs.json --to float16 --domain 0:1 -o model.onnx", "not a certificate"),
        ("bits 3 -o new.onnx", "not a .onnx file"),
        ("bits 3 -o new.NPZ.gz", "not a .npz file"),
        ("bits 3 -o new.pt", "not a .pt file"),
        ("bits 3 -o new.html", "not a .html file"),
        ("bits 3 -o other.json", "a network, not a certificate"),
        ("bits 3 -o settings.json", "not a certificate"),
        ("bits 3 -o model.json", "not a certificate"),
        ("system traces.toml --eps 1 -o run", "would be overwritten"),
        ("range split.onnx --domain 0:1 -o weights", "would be overwritten"),
        ("values abs.json data.csv -o data.json", "would be overwritten"),
        ("range cert.json --domain 0:1 -o cert.json", "is an input"),
        ("range cert.json --domain 0:1 -o hard.json", "is an input"),
        ("range cert.json --domain 0:1 -o soft.json", "is an input"),
        ("error abs.json --against soft.json --domain 0:1 -o hard.json", "is an input"),
        ("convert model.json model.onnx", "is an input"),
        ("convert abs.json cert.json", "a certificate, not a network"),
        ("regions abs.json --domain 0:1 --plot soft.png", "is an input"),
        ("regions abs.json --domain 0:1 --plot new.json", "ends in .png"),
        ("regions abs.json --domain 0:1 --export new.csv", "not a .csv file"),
        ("regions abs.json --domain 0:1 --export cert.json", "not a regions export"),
        ("regions abs.json --domain 0:1 --export new.json -o new.png", "not a .png file"),
        ("report cert.json -o new.json", "not a .json file"),
        ("report cert.json -o index.html", "not a report"),
    ],
)
def test_a_command_refuses_before_any_work(certify, job, cause):
    before = contents()
    outcome = certify(*job.split())
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert cause in outcome.err
    assert contents() == before


@pytest.mark.parametrize("name", ["new.onnx", "model.onnx", "other.json", "run"])
def test_the_library_refuses_too(name):
    net, before = xr.load("abs.json"), contents()
    result, found = xr.prove_range(net, (0, 1)), xr.regions(net, (0, 1))
    for save in (result.save, found.save, found.save_plot, lambda to: xr.write_report(result, to)):
        with pytest.raises(xr.InputError, match=name):
            save(name)
    assert contents() == before


def test_a_job_cannot_write_what_it_has_read_even_unannounced():
    with guarding_inputs():
        result = xr.check("cert.json")
        with pytest.raises(xr.InputError, match="is an input"):
            result.save("hard.json")
    result.save("hard.json")


@pytest.mark.parametrize("name", ["cert.json", "empty.json", "proof", "eps_0.5", "a.cert", "a.gz"])
def test_a_certificate_replaces_an_earlier_one(certify, name):
    reformatted = json.dumps(json.loads(Path("cert.json").read_text()), indent=2, sort_keys=True)
    Path("cert.json").write_text(reformatted)
    Path("empty.json").touch()
    for end in (2, 3):
        assert certify("range", "abs.json", "--domain", f"0:{end}", "-o", name).status == 0
        assert xr.check(name).upper == end


@pytest.mark.parametrize(
    "job",
    [
        "convert abs.json new.json",
        "regions abs.json --domain 0:1 --export new.json",
        "report cert.json -o new.html",
        f"bits 3 -o {os.devnull}",
    ],
)
def test_a_command_can_be_run_again(certify, job):
    assert [certify(*job.split()).status for _ in range(2)] == [0, 0]
