import json
from fractions import Fraction
from pathlib import Path

import pytest


def test_the_certificate_is_about_what_was_asked(certify):
    outcome = certify("approx", "sin(pi*x)", "--domain", "0:1", "--eps", "1e-6", "-o", "sin.json")
    assert outcome.status == 0 and "method: polynomial" in outcome.out
    pins = "--target", "sin(pi*x)", "--domain", "0:1", "--bound", "1e-6"
    assert certify("check", "sin.json", *pins).status == 0
    document = json.loads(Path("sin.json").read_text())
    document["claim"].update(lower="0", upper="1e-8")
    Path("sin.json").write_text(json.dumps(document))
    assert certify("check", "sin.json").status == 4


def test_json_has_the_bounds_and_the_sizes(certify):
    printed = certify("approx", "-x^2", "--domain", "-1:1", "--eps", "2^-10", "--json").json
    assert (printed["verdict"], printed["kind"]) == ("proved", "sup_error")
    assert Fraction(printed["lower"]) <= Fraction(printed["upper"]) <= Fraction(1, 1024)
    assert set(printed["network"]) == {"inputs", "outputs", "depth", "width", "nonzeros"}


def test_paper_takes_n_in_place_of_eps(certify):
    outcome = certify("approx", "x^2", "--domain", "0:1", "--n", "5", "--norm", "2")
    assert outcome.status == 0 and "L_2 distance" in outcome.out and "depth" in outcome.out


def test_workers_do_not_change_the_certificate(certify):
    job = "approx", "sqrt(x)", "--domain", "0:1", "--eps", "0.02", "--method", "compact"
    assert certify(*job, "-o", "one.json").status == 0
    assert certify(*job, "-o", "two.json", "--workers", "2").status == 0
    assert Path("one.json").read_bytes() == Path("two.json").read_bytes()


def test_no_time_gives_no_verdict_and_no_file(certify):
    job = "approx", "sin(x)", "--domain", "0:1", "--eps", "1e-3"
    assert certify(*job, "--timeout", "0", "-o", "out.json").status == 3
    assert not Path("out.json").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("sin(x) --domain 0:1", "eps"),
        ("sin(x) --domain 0:1 --eps -1", "eps"),
        ("sin(x) --domain 0:1 --eps small", "eps"),
        ("sin(x) --domain 0:1 --eps 0", "not piecewise linear"),
        ("sin(x) --domain 0:1 --eps 1e-9999", "limit"),
        ("sin(x) --domain 1:0 --eps 1", "empty"),
        ("0*log(x) --domain -2:-1 --eps 1", "logarithm"),
        ("exp(exp(exp(9))) --domain 0:1 --eps 1", "formula"),
        ("2^99999999999 --domain 0:1 --eps 1", "limit"),
        ("x999999 --domain 0:1 --eps 1", "limit"),
        ("x*z --domain 0:1,0:1 --eps 1", "only 2"),
        ("x --domain 0:1 --eps 1 --method best", "method"),
        ("x --domain 0:1 --eps 1 --norm 1/2", "norm"),
        ("x --domain 0:1 --eps 1 --integrability 0", "integrability"),
        ("x --domain 0:1 --eps 1 --smoothness 0", "smoothness"),
        ("x --domain 0:1 --n 7 --method spline", "only the method `paper`"),
        ("x --domain 0:1 --n 1e30", "limit"),
        ("x*y --domain 0:1 --eps 1 --method spline", "one input"),
        ("x --domain 0:1 --eps 1 --method paper --smoothness 1 --integrability 1", "embedding"),
        ("x*y --domain 0:1 --eps 1 --method compact --smoothness 1 --integrability 2", "embedding"),
        ("sqrt(x) --domain 0:1 --eps 1e-30", "would fit"),
    ],
)
def test_bad_input_gets_one_line(certify, arguments, cause):
    outcome = certify("approx", *arguments.split())
    [line] = [line for line in outcome.err.splitlines() if line.startswith("certify:")]
    assert outcome.status == 2 and cause in line
