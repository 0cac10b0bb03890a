"""Constraints between inputs, and relative errors."""

from fractions import Fraction

import numpy as np
import pytest
import z3
from oracle.networks import Net, real, smt_box, somewhere
from support import document_of, fraction, reference_outputs, replay

import exact_relu as xr

x, y = xr.inputs(2)
SUM = xr.Network.of([x, y], [xr.relu(x) + 2 * xr.relu(y)])
UNIT = (0, 1)


def random_network(seed, *sizes):
    random = np.random.default_rng(seed)
    shapes = zip(sizes[1:], sizes, strict=False)
    return xr.Network.from_arrays(
        (random.integers(-8, 9, shape) / 8, random.integers(-4, 5, shape[0]) / 8)
        for shape in shapes
    )


@pytest.mark.parametrize("seed", range(12))
def test_a_range_with_constraints_agrees_with_z3(seed):
    inputs, sign = 2 + seed % 4, "<=" if seed % 3 else "="
    network = random_network(seed, inputs, 6, 5, 1)
    result = xr.prove_range(network, (-1, 1), where=[f"x0 + 2*x1 {sign} 1/3", "x1 - x0 <= 1"])
    xs, inside = smt_box([(-1, 1)] * inputs)
    slack = real("1/3") - xs[0] - 2 * xs[1]
    given = inside, xs[1] - xs[0] <= 1, slack >= 0 if sign == "<=" else slack == 0
    [output] = Net(document_of(result)["claim"]["network"]).smt(xs)
    lower, upper = real(result.lower), real(result.upper)
    assert not somewhere(*given, z3.Or(output < lower, output > upper))
    assert somewhere(*given, output == lower)
    assert somewhere(*given, output == upper)


@pytest.mark.parametrize(
    "where",
    [
        "x + y <= 1",
        "1 >= y + x",
        "2*x < 2 - 2*y",
        "x0 + x1 \N{LESS-THAN OR EQUAL TO} 1",
        ["1e5*x + 1e5*y <= 1e5"],
    ],
)
def test_a_constraint_means_the_same_however_it_is_written(where):
    stored = xr.prove_range(SUM, UNIT, where="x + y <= 1")
    assert xr.prove_range(SUM, UNIT, where=where).upper == 2
    assert xr.prove_range(SUM, UNIT, where=where, certificate=stored).upper == 2


def test_names_chains_and_single_inputs():
    result = xr.prove_range(SUM, "a=0:1,b=0:1", where=["1/2 <= a + b <= 1", "4*b <= 1"])
    assert (result.lower, result.upper) == (Fraction(1, 2), Fraction(5, 4))
    assert "[0, 1] x [0, 0.25]" in result.statement
    assert "among the inputs with 0.5 <= a + b and a + b <= 1" in result.statement


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ("x + y", "not a comparison"),
        ("x*y <= 1", "not linear"),
        ("abs(x - y) <= 1", "not linear"),
        ("1 <= 2", "does not depend"),
        ("x + w <= 1", "unknown name"),
        ("x + y >= 3", "no input"),
        ("x >= 2", "no input"),
        (["x + y <= 1/2", "x - y >= 3/4"], "no input"),
    ],
)
@pytest.mark.parametrize("options", [{}, {"within": (0, 9)}, {"arithmetic": "float32"}])
def test_a_bad_constraint_is_refused(where, cause, options):
    with pytest.raises(xr.InputError, match=cause):
        xr.prove_range(SUM, UNIT, where=where, **options)


JOBS = {
    "range": lambda **own: xr.prove_range(SUM, UNIT, **own),
    "within": lambda **own: xr.prove_range(SUM, UNIT, within=(0, 2), **own),
    "runs": lambda **own: xr.prove_range(SUM, UNIT, arithmetic="float32", **own),
    "rounding": lambda **own: xr.prove_rounding(SUM, UNIT, arithmetic="float32", **own),
    "formula": lambda **own: xr.prove_error(SUM, "x^2", domain=UNIT, bound="2.1", **own),
    "linear": lambda **own: xr.prove_error(SUM, "x", domain=UNIT, bound=2, **own),
    "against": lambda **own: xr.prove_error(SUM, against=xr.affine([[0, 0]]), domain=UNIT, **own),
}


@pytest.mark.parametrize("job", JOBS)
def test_a_proof_with_constraints_answers_no_wider_question(job):
    stored = JOBS[job](where="x + y <= 1")
    assert stored
    assert JOBS[job](where="x + y <= 1", certificate=stored)
    for wider in (None, "x + y <= 3/2", "x - y <= 1"):
        with pytest.raises(xr.InvalidCertificate):
            JOBS[job](where=wider, certificate=stored)


def test_a_refutation_outside_the_constraints_refutes_nothing():
    stored = JOBS["within"]()
    assert stored.verdict == "refuted"
    with pytest.raises(xr.InvalidCertificate):
        JOBS["within"](where="x + y <= 1", certificate=stored)


def test_a_counterexample_meets_the_constraints():
    result = xr.prove_error(SUM, "x^2", domain=UNIT, bound="1.1", where="x + 3*y = 2")
    a, b = result.counterexample
    assert a + 3 * b == 2
    assert a + 2 * b - a * a > Fraction(11, 10)
    false = document_of(result)
    false["claim"]["counterexample"] = ["0", "1"]
    with pytest.raises(xr.InvalidCertificate, match="not in the domain"):
        replay(false)


def test_a_relative_error_is_enclosed():
    # (x + 2 y) / (1 + x^2) is greatest at x = sqrt(5) - 2 and y = 1, and the error is 1 at 0.
    result = xr.prove_error(SUM, "1 + x^2", domain=UNIT, relative=True)
    assert result.lower <= 5**0.5 / 2 <= result.upper <= result.lower * (1 + 2**-20)
    assert "relative distance" in result.statement


@pytest.mark.parametrize("seed", range(4))
def test_a_relative_error_holds_at_samples(seed):
    network = random_network(seed, 3, 8, 8, 1)
    result = xr.prove_error(network, "-2 - x*y + z/2", domain=(-1, 1), relative=True, rtol="0.01")
    for a, b, c in np.random.default_rng(seed).integers(-4, 5, (60, 3)) * Fraction(1, 4):
        wanted = -2 - a * b + c / 2
        assert abs(reference_outputs(network, (a, b, c))[0] / wanted - 1) <= fraction(result.upper)


def test_a_relative_bound_and_an_absolute_one_do_not_answer_each_other(tmp_path):
    def ask(relative, **own):
        return xr.prove_error(SUM, "8 + x", domain=UNIT, bound=8, relative=relative, **own)

    for relative in (False, True):
        with pytest.raises(xr.InvalidCertificate, match="error is not"):
            ask(not relative, certificate=ask(relative))
    ask(True).save(path := tmp_path / "relative.json")
    assert xr.check(path, bound=8, relative=True)
    with pytest.raises(xr.InvalidCertificate, match="not absolute"):
        xr.check(path, bound=8)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"target": "x - 1/3", "relative": True}, "never 0"),
        ({"target": "1", "relative": True, "norm": 2}, "L_p"),
        ({"target": "1", "where": "x <= y", "norm": 1}, "L_p"),
    ],
)
def test_an_error_that_has_no_meaning_is_refused(options, cause):
    with pytest.raises(xr.InputError, match=cause):
        xr.prove_error(SUM, domain=UNIT, **options)


def test_a_relative_error_against_a_network_that_is_zero_somewhere_is_not_proved():
    result = xr.prove_error(SUM, against=SUM, domain=UNIT, relative=True, bound=1, timeout=5)
    assert result.verdict == "undecided"
