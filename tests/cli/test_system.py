import json
from pathlib import Path

LEAKY = '[input]\nu = "-1:1"\n[state]\nh = "{}"\n[output]\ny = "h"\n'


def test_a_certificate_is_written_checked_and_run(certify):
    Path("s.toml").write_text(LEAKY.format("tanh(h/4 + u/2)"))
    built = certify(
        "system", "s.toml", "--eps", "1/8", "--method", "compact", "-o", "c.json", "--json"
    )
    assert built.status == 0 and built.json["verdict"] == "proved" and built.json["bits"] > 0
    checked = certify("check", "c.json", "--bound", "1/8", "--domain", "-1:1", "--json")
    assert checked.status == 0 and checked.json | {"notes": built.json["notes"]} == built.json
    assert certify("check", "c.json", "--bound", "1/100").status == 4
    assert certify("check", "c.json", "--domain", "-2:1").status == 4
    Path("u.csv").write_text("1\n0\n")
    assert len(certify("eval", "c.json", "--sequence", "u.csv", "--json").json["values"]) == 2
    document = json.loads(Path("c.json").read_text())
    document["claim"]["network"]["layers"][-1]["bias"][0] = "1"
    Path("c.json").write_text(json.dumps(document))
    assert certify("check", "c.json").status == 4


def test_the_bits_are_shown_beside_the_formula_and_the_lower_bound(certify):
    Path("s.toml").write_text(LEAKY.format("h/4 + u^2/4") + '[memory]\nweights = "2^-t"\n')
    out = certify("system", "s.toml", "--eps", "1/16", "--method", "compact").out
    assert "formula (116)" in out and "needs at least 1,023" in out


def test_a_system_that_does_not_forget_writes_no_certificate(certify):
    Path("s.toml").write_text(LEAKY.format("h + u"))
    outcome = certify("system", "s.toml", "--eps", "0.1", "-o", "c.json")
    assert outcome.status == 3 and "not shown to forget" in outcome.out
    assert not Path("c.json").exists()


def test_bad_input_is_one_line_and_the_system_file_is_never_overwritten(certify):
    Path("s.toml").write_text(text := LEAKY.format("h/2 + w"))
    for arguments in (["s.toml"], ["absent.toml"], ["s.toml", "-o", "s.toml"]):
        outcome = certify("system", *arguments, "--eps", "0.1")
        assert outcome.status == 2 and outcome.err.count("\n") == 1 and ".toml" in outcome.err
    assert Path("s.toml").read_text() == text
