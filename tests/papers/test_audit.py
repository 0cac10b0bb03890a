import re
import runpy
from pathlib import Path

import pytest
from support import ROOT, document_of, replay, shared

import exact_relu as xr
from exact_relu.papers import catalogue, siegel_printed
from exact_relu.papers.catalogue import PAPERS, Paper, select
from exact_relu.papers.rows import Row, Standing, at_most, computes, proves, refutes

ROWS = [row for _, row in select("")]
SLOW = {"Theorem 1", "Lemma 3.6", "Lemma 4.2", "Lemma 4.5", "Lemma 5.2"}


@pytest.mark.parametrize("name", [row.name for row in ROWS if row.name not in SLOW])
def test_a_row_has_its_expected_status(name):
    audit = xr.audit(name)
    assert audit and [entry.row.name for entry in audit.entries] == [name]


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row.name)
def test_a_status_has_the_evidence_that_it_needs(row):
    kinds = {check.expected for check in row.checks}
    needed = "computed" if row.standing is Standing.COMPUTED else "proved"
    assert row.standing is Standing.OPEN or needed in kinds
    assert bool(row.reason) == (row.standing is not Standing.WHOLE)
    assert row.notes or "refuted" not in kinds
    assert row.errata or "refuted" not in row.status


@pytest.mark.parametrize(
    ("name", "words", "label"),
    [
        ("Lemma 7", "2(b - 1)^l", "scan"),
        ("Theorem 3", "(3.42)", "scan"),
        ("Proposition 3", "(2.21)", "remark"),
    ],
)
def test_a_paper_is_blamed_neither_for_the_scan_nor_for_a_loose_bound(certify, name, words, label):
    [row] = certify("paper", name, "--json").json["rows"]
    assert [note["label"] for note in row["notes"] if words in note["text"]] == [label]
    refuted = [found["check"] for found in row["findings"] if found["outcome"] == "refuted"]
    assert not any(words in text for text in refuted + row["errata"])


@pytest.mark.parametrize("name", ["Proposition 2", "Lemma C.5"])
def test_a_result_that_is_right_as_printed_has_no_errata(name):
    [(_, row)] = select(name)
    assert not row.errata and row.status == "proved for the stated instances"


def test_the_instance_of_theorem_one_is_far_better_than_a_constant():
    [(_, row)] = select("Theorem 1")
    [check] = [check for check in row.checks if "sin" in check.label]
    error, *others = check.run()
    assert error and all(others) and error.upper <= 0.0065 and "0.0065" in check.label


def test_every_refutation_replays_from_its_file():
    for check in (check for row in ROWS for check in row.checks if check.expected == "refuted"):
        found = check.run()
        for result in [found] if isinstance(found, xr.Result) else found:
            assert replay(document_of(result)).verdict == "refuted", check.label


@pytest.mark.parametrize(
    ("key", "file"), [("siegel", "siegel.txt"), ("pan", "pan-hutter-boelcskei.txt")]
)
def test_every_numbered_result_has_a_row(key, file):
    text = shared(f"papers/{file}").read_text(encoding="utf-8")
    heading = r"^((?:Lemma|Proposition|Theorem|Corollary|Algorithm) [A-C0-9]+(?:\.[0-9]+)?)"
    names = {row.name for row in PAPERS[key].rows if not row.name.startswith(("Table", "Def"))}
    assert set(re.findall(heading, text, re.MULTILINE)) == names


def test_the_printed_networks_give_the_wrong_values_worked_by_hand():
    gap = xr.rational("1/100")
    assert siegel_printed.square(1, ["2.26"])(["1/2"]) == [xr.rational("3/2")]
    assert siegel_printed.lookup({1: -1}, 1, 1, ["3.6"])([1]) == [1]
    assert siegel_printed.cell_index(2, 2, gap, ("4.9",))(["3/4"]) == [2]
    assert siegel_printed.cell_index(3, 2, gap, ("4.13",))(["1/3"]) == [2]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("lemma 7", ["Lemma 7"]),
        ("siegel:prop-3", ["Proposition 3"]),
        ("Thm5.3", ["Theorem 5.3"]),
        ("c.3", ["Lemma C.3"]),
        ("pan 3.10", ["Corollary 3.10"]),
        ("(4.9)", ["Lemma 7"]),
        ("Siegel 6", ["Lemma 6", "Proposition 6"]),
        ("Pan et al. tables", ["Table 1", "Table 2"]),
    ],
)
def test_rows_are_found_by_the_names_people_use(name, expected):
    assert [row.name for _, row in select(name)] == expected


@pytest.mark.parametrize("name", ["Lemma 99", "pan Lemma 7", "everything", "(9.9)"])
def test_an_unknown_name_is_a_usage_error(certify, name):
    outcome = certify("paper", name)
    assert outcome.status == 2 and "no result is called" in outcome.err


@pytest.mark.parametrize(
    "check",
    [
        proves("a false inequality", lambda: [at_most(1, 2), at_most(2, 1)]),
        refutes("a true inequality", lambda: at_most(1, 2)),
        proves("a truth value is no certificate", lambda: True),
        proves("nothing is no certificate", list),
        computes("a false value", lambda: [True, False]),
    ],
    ids=lambda check: check.label,
)
def test_a_check_that_comes_out_otherwise_fails_the_audit(certify, monkeypatch, check):
    row = Row("Lemma 1", "a test", "", Standing.INSTANCES, (check,))
    monkeypatch.setitem(catalogue.PAPERS, "siegel", Paper("A paper", (row,)))
    outcome = certify("paper", "siegel", "--json")
    assert outcome.status == 1 and not outcome.json["as_expected"]
    assert "proved" not in outcome.json["rows"][0]["status"]


def test_without_time_the_audit_is_undecided(certify):
    outcome = certify("paper", "Lemma", "7", "--timeout", 0)
    assert outcome.status == 3 and "NOT AS EXPECTED" in outcome.out


def test_the_written_certificates_have_the_verdicts_in_their_names(certify):
    assert certify("paper", "C.5", "-o", "out").status == 0
    statuses = {path.name: certify("check", path).status for path in Path("out").iterdir()}
    assert statuses == {
        "pan-lemma-c.5-1-refuted.json": 1,
        "pan-lemma-c.5-2-proved.json": 0,
        "pan-lemma-c.5-3-proved.json": 0,
    }


def test_the_page_is_up_to_date():
    script = runpy.run_path(str(ROOT / "scripts" / "write_papers_page.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["page"]()


@pytest.mark.parametrize(("left", "right"), [("pi", "22/7"), ("1", "1"), ("exp(1e-60)", "1")])
def test_an_inequality_cannot_be_passed_off_as_its_opposite(left, right):
    document = document_of(at_most(left, right))
    kind = replay(document).kind
    assert (kind == "inequality") == (left != "exp(1e-60)")
    document["claim"]["kind"] = "inequality_broken" if kind == "inequality" else "inequality"
    with pytest.raises(xr.InvalidCertificate):
        replay(document)


@pytest.mark.parametrize("left", ["x", "0*log(-1)"])
def test_an_inequality_needs_two_defined_numbers(left):
    document = document_of(at_most(0, 1))
    document["claim"]["left"] = left
    with pytest.raises(xr.InvalidCertificate):
        replay(document)
