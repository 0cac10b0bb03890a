"""`--from` and the options of `check` accept the answer to the question asked, and no other."""

import shlex
from fractions import Fraction
from pathlib import Path

import pytest

import exact_relu as xr

SYSTEM = '[input]\nu = "0:1"\nv = "0:10"\n[output]\ny = "{}"\n'


@pytest.fixture
def run(certify, samples):
    xr.save(xr.affine([[1, 1]]), "sum.json")
    xr.save(xr.affine([[1, -1]]), "difference.json")
    xr.save(xr.affine([[0, 0]]), "zero.json")
    xr.save(xr.affine([["1/3"], [2]]), "two.json")
    far, leak = Path("far.vnnlib").read_text(), Path("leak.toml").read_text()
    files = {
        "farther.vnnlib": far.replace("Y_0 2", "Y_0 3"),
        "near.vnnlib": far.replace("Y_0 2", "Y_0 1"),
        "square.toml": SYSTEM.format("u^2 + v"),
        "respelled.toml": SYSTEM.format("v+u*u"),
        "swapped.toml": SYSTEM.format("v^2 + u"),
        "wider.toml": leak.replace("0:10", "0:11"),
        "faster.toml": leak.replace("0.95^t", "0.5^t"),
        "gentle.toml": leak + 'gain = "0.001"\n',
        "other.csv": "3\n1\n-2\n",
        "longer.csv": "3\n0\n-2\n0\n",
        "naturals.csv": "1\n2\n3\n",
        "more.csv": "x,y\n-1.5,1.5\n2,2\n3,4\n",
    }
    for name, text in files.items():
        Path(name).write_text(text)
    return lambda line: certify(*shlex.split(line))


# A command, and then changes to it: the old text, the new text, and the exit status with --from.
QUESTIONS = {
    "approx t^2 --domain t=0:1 --eps 0.01": [
        ("t^2", "t*t", 0),
        ("0:1", "0:1/2", 0),
        ("0:1", "0:2", 4),
        ("t^2", "t^3", 4),
        ("0.01", "0.001", 4),
        ("0.01", "0.01 --norm 2", 4),
    ],
    "approx x^2 --domain 0:1 --eps 0.01 --norm 2": [("--norm 2", "", 4)],
    "approx sin(x) --domain 0:pi --eps 0.01": [("0:pi", "0:3", 0), ("0:pi", "0:3.1416", 4)],
    "lookup entries.csv": [
        ("entries", "other", 4),
        ("entries", "longer", 4),
        ("csv", "csv --width 1", 4),
    ],
    "lookup entries.csv --network abs.json": [
        ("entries", "other", 1),
        ("entries", "naturals", 4),
        ("--network abs.json", "", 4),
    ],
    "bits 4 --take 2": [("4", "5", 4), ("--take 2", "", 4)],
    "system square.toml --eps 0.1": [
        ("square", "respelled", 0),
        ("square", "swapped", 4),
        ("0.1", "1e-9", 4),
    ],
    "system leak.toml --eps 0.1": [
        ("leak", "wider", 4),
        ("leak", "faster", 4),
        ("leak", "gentle", 4),
    ],
    "values abs.json data.csv": [("data", "more", 4)],
    "values abs.json more.csv": [("more", "data", 4), ("csv", "csv --tol 1", 4)],
    "error sum.json --against sum.json --domain 0:1": [("against sum", "against zero", 4)],
    "error abs.json --target x^2 --domain 0:1": [
        ("0:1", "0:1/4", 4),
        ("0:1", "0:1 --bound 0.3", 0),
    ],
    "error abs.json --target 0 --domain 0:10 --bound 1": [
        ("0:10", "0:20", 1),
        ("0:10", "0:1", 4),
        ("--bound 1", "", 4),
    ],
    "error zero.json --target x --domain 0:1,0:1e-30 --norm 2 --bound 1e-12": [
        ("0:1e-30", "0:0", 4)
    ],
    "quantize two.json --to float16": [("float16", "bfloat16", 4), ("two", "abs", 4)],
    "quantize two.json --to fixed:2 --domain 0:1": [(":2", ":3", 4), ("0:1", "0:1 --output 0", 4)],
    "quantize abs.json --m 1 --eps 1/4": [("1/4", "1/8", 4), ("abs", "sum", 4)],
    "quantize two.json --m 1 --eps 1/4": [("two", "abs", 4)],
    "regions abs.json --domain -1:1": [("-1:1", "0:1", 4)],
    "regions abs.json --domain -pi:pi": [("-pi:pi", "-3:3", 4)],
    "range two.json --domain 0:1 --output 0": [
        ("put 0", "put 1", 4),
        ("0:1", "0:1/2", 4),
        ("0:1", "0:1/2 --within 0:1", 0),
    ],
    "range abs.json --domain -pi:pi": [("-pi:pi", "-3:3", 4)],
    "range abs.json --domain -1:1 --within 0:1": [
        ("0:1", "-inf:2", 0),
        ("0:1", "0:0.9", 4),
        ("--within 0:1", "", 4),
    ],
    "range abs.json --domain -1:1 --within 0.1:inf": [("0.1:inf", "0:1", 4), ("-1:1", "0.5:1", 4)],
    "lipschitz sum.json --domain 0:1 --norm 1": [
        ("--norm 1", "--bound 1", 4),
        ("norm 1", "norm 1 --bound 1", 0),
    ],
    "monotone abs.json --domain 0:1 --increasing 0": [
        ("0:1", "0.5:1", 0),
        ("0:1", "-1:1", 4),
        ("increasing", "decreasing", 4),
    ],
    "property abs.json far.vnnlib": [("far", "farther", 0), ("far", "near", 4)],
    "property abs.json near.vnnlib": [("near", "far", 4)],
    "entropy --exponential 1 1 --eps 1/8": [
        ("--exponential 1 1 --eps 1/8", "--weights exp(-t) --eps 0.125", 0),
        ("1/8", "1/9", 4),
        ("1 1", "1 2", 4),
        ("1/8", "1/8 --amplitude 2", 4),
        ("1/8", "1/8 --s 2", 4),
        ("1/8", "1/8 --order 1 --type 3", 4),
    ],
}


@pytest.mark.parametrize("line", QUESTIONS)
def test_from_answers_only_the_question_that_is_asked(run, line):
    proved = run(f"{line} -o cert.json")
    replayed = run(f"{line} --from cert.json")
    assert replayed.status == proved.status < 2
    assert replayed.out.splitlines()[0] == proved.out.splitlines()[0]
    for old, new, status in QUESTIONS[line]:
        assert old in line
        assert run(f"{line.replace(old, new)} --from cert.json").status == status, new


def test_from_prints_the_answer_on_the_domain_that_was_asked_about(run):
    run("error abs.json --target x^2 --domain 0:1 -o cert.json")
    asked = "error abs.json --target t*t --domain t=0:0.1 --bound 1 --from cert.json"
    assert "from t*t on (t) in [0, 0.1] is at most 0.25" in run(asked).out
    assert run(f"{asked} --json").json["lower"] == "0"


def test_a_builder_must_say_what_error_a_certificate_is_to_show(run):
    run("error zero.json --target x --domain 0:1 -o cert.json")
    asked = "approx x --domain 0:1,0:1 --from cert.json"
    assert [run(f"{asked} {size}").status for size in ("--n 1000", "--eps 1")] == [2, 0]


def test_from_checks_the_proof_too(run):
    run("range abs.json --domain -1:1 --within 0:1 -o cert.json")
    text = Path("cert.json").read_text()
    Path("false.json").write_text(text.replace('[["-1","1"]]', '[["-2","1"]]'))
    Path("cut.json").write_text(text[:-9])
    asked = "range abs.json --domain -2:1 --within 0:1 --from"
    assert [run(f"{asked} {name}.json").status for name in ("false", "cut", "absent")] == [4, 2, 2]


def test_a_counterexample_for_one_network_does_not_refute_a_builder(run):
    assert run("error abs.json --target x^2 --domain 0:1 --bound 0.1 -o cert.json").status == 1
    assert run("approx x^2 --domain 0:1 --eps 0.1 --from cert.json").status == 4


PINS = {
    "system square.toml --eps 0.1": {
        "--domain v=0:1,u=0:10": 4,
        "--domain v=0:10,u=0:1": 0,
        "--domain a=0:1,b=0:1": 4,
    },
    "error zero.json --target x --domain 0:1,0:1e-30 --norm 2": {
        "--domain 0:1,0:0 --bound 1e-12 --norm 2": 4,
        "--domain 0:1,0:1e-31 --bound 1e-12 --norm 2": 0,
        "--target x --bound 1": 4,
    },
    "lipschitz sum.json --domain 0:1 --norm 1": {"--bound 1": 4, "--bound 1 --norm 1": 0},
    "error sum.json --against sum.json --domain 0:1": {
        "--network sum.json --bound 0": 4,
        "--network sum.json --bound 0 --against difference.json": 4,
        "--network sum.json --bound 0 --against sum.json": 0,
    },
    "error abs.json --target 0 --domain 0:10 --bound 1": {
        "--domain 0:1 --bound 1000": 4,
        "--domain 0:1": 4,
        "--bound 1000": 4,
        "--bound 1/2": 1,
    },
    "error zero.json --target sin(pi*t) --domain t=0:1,pi=0:0": {
        "--target sin(pi*t)": 4,
        "--target sin(pi*t) --domain t=0:1,pi=0:0": 0,
    },
    "range difference.json --domain 0:0,0:1000": {
        "--bound 1": 4,
        "--bound 1000": 0,
        "--within -inf:1": 0,
        "--within -1:1": 4,
    },
    "regions abs.json --domain -1:1": {"--domain 0:1": 4},
    "property abs.json near.vnnlib": {"--property far.vnnlib": 4, "--bound 5": 4},
}


@pytest.mark.parametrize("line", PINS)
def test_the_options_of_check_pin_the_question(run, line):
    run(f"{line} -o cert.json")
    assert {pins: run(f"check cert.json {pins}").status for pins in PINS[line]} == PINS[line]


def test_python_takes_a_certificate_wherever_it_proves():
    top, shallow = xr.gadgets.maximum(3), xr.identity(1, depth=1)
    nested = {(0, 1): "x", (2, 3): "x + 1"}
    pairs = [
        (xr.prove_order, (top, 1), (top, 2)),
        (xr.prove_order, (top, 2), (top, 1)),
        (xr.prove_error, (shallow, nested), (shallow, nested | {(2, 3): "x"})),
        (xr.prove_bits, (xr.gadgets.bit_extractor(3), 3), (xr.gadgets.bit_extractor(3), 3, 2)),
        (xr.prove_size, (top,), (shallow,)),
        (xr.gadgets.prove, (xr.gadgets.square(60),), (xr.gadgets.square(59),)),
        (xr.shatter, (2,), (3,)),
        (xr.entropy.prove_hamming_bound, (10, 3), (10, 2)),
        (xr.entropy.least_depth, (2, 1000, 1000), (3, 1000, 1000)),
    ]
    for prove, own, other in pairs:
        stored = prove(*own)
        assert repr(prove(*own, certificate=stored)) == repr(stored)
        with pytest.raises(xr.InvalidCertificate):
            prove(*other, certificate=stored)


def test_a_contract_answers_one_that_assumes_more_and_shows_less():
    def ask(top, bound, **stored):
        given, shows = lambda x: [xr.between(0, x, top)], lambda x, y: [xr.between(0, y, bound)]
        return xr.prove_contract(xr.identity(1), given, shows, **stored)

    proved, refuted = ask(2, 2), ask(2, 1)
    assert (
        "0 <= x0 <= 1, the outputs y satisfy 0 <= y0 <= 3"
        in ask(1, 3, certificate=proved).statement
    )
    assert ask(3, 1, certificate=refuted).verdict == "refuted"
    for top, bound, stored in (3, 2, proved), (2, 1, proved), (1, 1, refuted), (2, 2, refuted):
        with pytest.raises(xr.InvalidCertificate):
            ask(top, bound, certificate=stored)


def test_claims_that_are_shortened_alike_differ_in_full(run):
    def deep(scale):
        network = xr.identity(1)
        nested = lambda x: xr.frac(xr.frac(xr.frac(xr.frac(xr.frac(x * scale) / 2) / 2) / 2) / 2)  # noqa: E731
        return xr.prove_contract(network, shows=lambda x, y: [xr.equal(nested(y), 0)])

    first, second = deep(Fraction(1, 3)), deep(Fraction(1, 3) + Fraction(1, 10**30))
    assert first.in_full() != second.in_full()
    first.save("cert.json")
    run("report cert.json -o page.html")
    whole = run("check cert.json --full").out, run("check cert.json --json").out
    assert all("frac(1/3*y0)" in text for text in (*whole, Path("page.html").read_text()))


def test_the_full_claim_tells_networks_apart():
    first, second = (xr.prove_size(xr.affine([[weight]])) for weight in (1, 2))
    assert first.statement == second.statement and first.in_full() != second.in_full()


def test_a_proof_shows_an_admissible_input_or_says_that_it_found_none(run):
    def contract(top):
        given = lambda x: [xr.between(1, x, None), xr.between(None, x, top)]  # noqa: E731
        xr.prove_contract(xr.identity(1), given, lambda x, y: [xr.equal(y, 1)]).save("cert.json")
        return run("check cert.json").out

    def spec(least):
        Path("cut.vnnlib").write_text(
            "(declare-const X_0 Real) (declare-const X_1 Real) (declare-const Y_0 Real)"
            "(assert (and (>= X_0 0) (<= X_0 1) (>= X_1 0) (<= X_1 1) (>= Y_0 5)))"
            f"(assert (>= (+ X_0 X_1) {least}))"
        )
        return run("property sum.json cut.vnnlib").out

    assert "such as (1)" in contract(1) and "No input that meets" in contract(0)
    assert "such as (1, 1)" in spec(2) and "No input that meets" in spec(3)


def test_an_admissible_input_is_found_on_a_line():
    def given(x, y):
        return [xr.equal(3 * x + y, 1), xr.equal(x, y)]

    result = xr.prove_contract(xr.affine([[3, 1]]), given, lambda x, y, z: [xr.equal(z, 1)])
    assert result and "such as (0.25, 0.25)" in result.notes[0]


def test_traces_must_be_the_same_rows_with_the_same_gain(certify):
    def ask(last, gain, **stored):
        Path("run.csv").write_text(f"u,y\n0,0\n1,0.5\n0,{last}\n")
        memory = {"weights": "2^-t", "gain": gain}
        system = {"input": {"u": "0:1"}, "traces": {"files": ["run.csv"]}, "memory": memory}
        return xr.approximate_system(system, "0.2", **stored)

    stored = ask("0.25", 1)
    assert ask("1/4", 1, certificate=stored)
    for changed in ("0.26", 1), ("0.25", 2):
        with pytest.raises(xr.InvalidCertificate):
            ask(*changed, certificate=stored)
