import json
import subprocess
import sys
from pathlib import Path

import pytest

import exact_relu as xr
from exact_relu.formats import files


@pytest.fixture
def stored(certify):
    xr.extract_bits(4).save("bits.json")
    document = json.loads(Path("bits.json").read_text())
    document["claim"]["take"] = 3
    Path("false.json").write_text(json.dumps(document))


def test_unreadable_and_invalid_have_different_statuses(certify, stored):
    Path("cut.json").write_text(Path("bits.json").read_text()[:-20])
    statuses = [certify("check", name).status for name in ["bits.json", "cut.json", "false.json"]]
    assert statuses == [0, 2, 4]


def test_one_invalid_certificate_among_several_decides_the_status(certify, stored):
    assert certify("check", "bits.json", "false.json", "bits.json").status == 4


def test_the_verdicts_are_the_same_without_assertions(stored):
    command = [sys.executable, "-O", "-m", "exact_relu", "check"]
    assert subprocess.run([*command, "bits.json"], capture_output=True).returncode == 0
    assert subprocess.run([*command, "false.json"], capture_output=True).returncode == 4


def test_a_certificate_is_pinned_to_its_network(stored):
    assert xr.check("bits.json", network=xr.extract_bits(4).network)
    with pytest.raises(xr.InvalidCertificate, match="not about the given network"):
        xr.check("bits.json", network=xr.extract_bits(5, 4).network)


@pytest.mark.parametrize("option", [{"target": "x"}, {"domain": "0:1"}, {"bound": 1}])
def test_an_option_that_the_claim_does_not_speak_of_is_not_ignored(stored, option):
    with pytest.raises(xr.InvalidCertificate):
        xr.check("bits.json", **option)


def test_a_check_that_runs_out_of_time_is_undecided(certify, stored):
    assert certify("check", "bits.json", "--timeout", 0).status == 3


def test_a_full_disk_leaves_the_earlier_file_whole(certify, stored, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    before = Path("bits.json").read_bytes()
    monkeypatch.setattr(files.os, "fsync", full)
    outcome = certify("bits", 5, "-o", "bits.json")
    assert (outcome.status, outcome.err) == (2, "certify: bits.json: No space left on device\n")
    assert Path("bits.json").read_bytes() == before
    assert sorted(path.name for path in Path().iterdir()) == ["bits.json", "false.json"]


def test_a_bound_on_an_average_does_not_pass_for_a_bound_everywhere(certify):
    xr.prove_error(xr.identity(1), "x^2", domain=(0, 1), norm=1).save("mean.json")
    for norm, status in ([], 4), (["--norm", 2], 4), (["--norm", 1], 0):
        assert certify("check", "mean.json", "--bound", "0.2", *norm).status == status
