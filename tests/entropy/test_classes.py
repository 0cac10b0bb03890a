import oracle
import pytest
import sympy
from support import altered, document_of, replay

import exact_relu as xr
from exact_relu import entropy
from exact_relu.kernel.entropy.growth import Decay
from exact_relu.kernel.formulas.formula import Formula

GROWTHS = [
    ("exp(-sqrt(t))", 1, "3", "log(2)^2/3"),
    ("exp(-t^2)", 1, "3/2", "2*sqrt(log(2))/3"),
    ("exp(-t*(1 + 3*t))", 1, "3/2", "2*sqrt(log(2))/(3*sqrt(3))"),
    ("exp(-t^(1/3))", 1, "4", "log(2)^3/4"),
    ("3*exp(-t/2)", 1, "2", "log(2)"),
    ("2^-t/(1 + t)", 1, "2", "1/2"),
    ("2^-t + exp(-t)", 1, "2", "1/2"),
    ("3^-t + exp(-t)", 1, "2", "log(2)/2"),
    ("2^-t/(1 + t) + 4^(-t/2)", 1, "2", "1/2"),
    ("2^-t*exp(-t)", 1, "2", "log(2)/(2*(1 + log(2)))"),
    ("1, 1/2, 1/(2^t - 1)", 1, "2", "1/2"),
    ("1/(1 + t^2)", 2, "1", "1/2"),
    ("1/(2 + t)^2", 2, "1", "1/2"),
    ("1/(1 + t)^(3/2)", 2, "1", "2/3"),
    ("1/(1 + t + t^3)", 2, "1", "1/3"),
    ("1/((1 + t)*log(e + t))", 2, "1", "1"),
    ("1/(1 + sqrt(t)) + 1/(1 + t^2)", 2, "1", "2"),
    ("(1 + t)^-pi", 2, "1", "1/pi"),
    ("exp(-log(1 + t)^2)", 2, "1/2", "1/sqrt(log(2))"),
    ("a*exp(-b*t)", 1, "2", "log(2)/(2*b)"),
    ("q/(1 + t^p)", 2, "1", "1/p"),
]


@pytest.mark.parametrize(("weights", "order", "type", "dimension"), GROWTHS)
def test_the_growth_is_what_a_sum_over_the_lags_approaches(weights, order, type, dimension):
    document = document_of(entropy.prove_growth(weights))
    claim = document["claim"]
    assert (claim["order"], claim["type"], claim["dimension"]) == (order, type, dimension)
    assert oracle.is_true(document)


@pytest.mark.parametrize(
    ("weights", "like"),
    [
        ("1/cosh(t)", "exp(-t)"),
        ("(1 + t)*exp(-t)", "exp(-t)"),
        ("(1 + t/4)^2/exp(t/2)", "exp(-t/2)"),
        ("1, 1, t*2^(1 - t)", "2^-t"),
        ("sigmoid(-t) + softplus(-2*t)", "exp(-t)"),
        ("exp(-relu(t - 3))", "exp(-t)"),
        ("exp(-1/atan(2/(1 + t)))", "exp(-t/2)"),
        ("exp(-1/erf(1/(1 + t)))", "exp(-sqrt(pi)*t/2)"),
        ("min(1, 2/(1 + t), 2^-t)", "2^-t"),
        ("max(1/(1 + t), 2^-t)", "1/(1 + t)"),
        ("exp(-2*log(1 + t)) + 1/(1 + t^2)", "1/(1 + t^2)"),
        ("exp(-t^2) + 1/(1 + sqrt(t))", "1/(1 + sqrt(t))"),
        ("2^-log2(1 + t)", "1/(1 + t)"),
    ],
)
def test_weights_that_are_alike_far_out_grow_alike(weights, like):
    assert entropy.class_growth(weights) == entropy.class_growth(like)


@pytest.mark.parametrize(
    ("weights", "eps", "gap"),
    [
        ("exp(-sqrt(t))", "2^-1000", 0.03),
        ("1/(2 + t)^2", "2^-300", 0.03),
        ("1/log(e + t)", "1/64", 0.4),
    ],
)
def test_the_bounds_at_a_small_eps_are_near_the_dimension(weights, eps, gap):
    result = xr.entropy_bounds(weights, eps, amplitude="1/4" if "log" in weights else 1)
    dimension = float(entropy.class_growth(weights).dimension)
    assert [float(result.lower), float(result.upper)] == pytest.approx([dimension] * 2, gap)


def test_python_gets_a_fractional_type_and_positive_symbols():
    b = sympy.Symbol("b", positive=True)
    dimension = 2 * sympy.sqrt(sympy.log(2) / b) / 3
    assert entropy.class_growth("exp(-b*t^2)") == entropy.Growth(1, sympy.Rational(3, 2), dimension)


@pytest.mark.parametrize(
    "changes",
    [
        {"order": 2},
        {"type": "3"},
        {"dimension": "1/(2*b)"},
        {"dimension": "log(2)/(2*a)"},
        {"dimension": "log(2)/(2*b) + 1e-300"},
        {"dimension": "log(2)/(2*b) + 1/t"},
        {"weights": "a*exp(-b*t*log(e + t))"},
        {"weights": "a*exp(-b*t) + exp(-a*t)"},
        {"weights": "a*exp(-b*t^(1 + 1e-30))"},
        # These leave the exponential only beyond t = 10^9.
        {"weights": "a*exp(-b*min(t, 10^9 + sqrt(t)))"},
        {"weights": "a*exp(-b*t) + 1e-300*exp(-b*t*(1 - 1e-9))"},
        {"weights": "a*exp(-b*max(t, 2*t - 10^9))"},
    ],
    ids=str,
)
def test_a_false_growth_is_invalid(changes):
    document = document_of(entropy.prove_growth("a*exp(-b*t)"))
    assert replay(altered(document, {"claim.dimension": "1/(2*b*log2(e))"}))
    with pytest.raises(xr.InvalidCertificate):
        replay(document | {"claim": document["claim"] | changes})


@pytest.mark.parametrize(
    "formula",
    ["(t + 1) - t", "exp(t + 1) - exp(t)", "exp(t^2 + t)/exp(t^2)", "log(1 + 1/t)", "sin(t)"],
)
def test_there_is_no_leading_term_where_the_next_one_decides(formula):
    with pytest.raises(xr.InvalidCertificate):
        Decay("2^-t").describe(Formula(formula, ["t"]))


@pytest.mark.parametrize(
    ("weights", "has_none"),
    [("exp(-exp(t))", True), ("exp(-t*log(e + t))", True), ("exp(-t^pi)", False)],
)
def test_what_no_rule_covers_is_undecided(certify, weights, has_none):
    outcome = certify("entropy", "--weights", weights)
    assert outcome.status == 3 and "proved" not in outcome.out
    assert ("computed: no order and type" in outcome.out) == has_none
    with pytest.raises(xr.InputError, match="no order and type were found"):
        entropy.class_growth(weights)


@pytest.mark.parametrize(
    ("weights", "cause"),
    [
        ("1/2+2^-t", "tend to 0"),
        ("(2+sin(t))/(1+t)^2", "never increase"),
        ("exp(-t*(t-5))", "never increase"),
        ("t*exp(-b*t)", "at b = 1"),
        ("1/2,2^(1-t)", "w[1] must be at most w[0]"),
        ("2^-n", "unknown name"),
        ("exp(-eps*t)", "needs the name eps"),
        ("1/t", "division by zero"),
        ("2^-t --order 1 --type 2", "give --eps"),
    ],
)
def test_what_is_no_weight_sequence_is_a_one_line_error(certify, weights, cause):
    outcome = certify("entropy", "--weights", *weights.split())
    assert outcome.status == 2 and cause in outcome.err and outcome.err.count("\n") == 1


def test_a_stored_growth_answers_only_for_its_own_weights(certify):
    written = certify("entropy", "--weights", "exp(-b*t^2)", "-o", "c.json", "--json")
    assert (written.status, written.json["order"], written.json["type"]) == (0, 1, "3/2")
    statuses = {"exp(-b * t**2)": 0, "exp(-c*t^2)": 4, "exp(-t^2)": 4, "1, exp(-b*t^2)": 4}
    for weights, status in statuses.items():
        assert certify("entropy", "--weights", weights, "--from", "c.json").status == status
    assert certify("entropy", "--weights", "2^-t", "--eps", "1/8", "--from", "c.json").status == 4
