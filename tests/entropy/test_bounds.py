from fractions import Fraction
from itertools import count, takewhile
from math import ceil, prod

import mpmath
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from support import document_of, replay

import exact_relu as xr
from exact_relu import entropy
from exact_relu.kernel.entropy import covering
from exact_relu.kernel.entropy.accuracy import Accuracy
from exact_relu.kernel.entropy.bounds import QUANTITIES
from exact_relu.kernel.formulas.balls import precision


@pytest.mark.parametrize(
    ("weights", "k", "lower", "upper"),
    [
        ("exp(-t)", 10, "0.39990032", "0.67121860"),
        ("exp(-t)", 100, "0.35166968", "0.37297310"),
        ("exp(-t)", 10**6, "0.346574090", "0.346576170"),
        ("(1+t)^-2", 10, "0.65208093", "0.80487169"),
        ("(1+t)^-2", 100, "0.516444457", "0.531008197"),
        ("(1+t)^-2", 10**6, "0.500001644", "0.500003101"),
    ],
)
def test_the_ratios_match_reference_values_to_the_last_digit(weights, k, lower, upper):
    result = xr.entropy_bounds(weights, f"2^-{k}")
    assert result and replay(document_of(result))
    for found, digits in (result.lower, lower), (result.upper, upper):
        assert f"{float(found):.{len(digits) - 2}f}" == digits


def brute_force(weight, amplitude, eps, s=1):
    def xs(reach):
        return list(
            takewhile(lambda x: x > 1, (reach * amplitude * weight(t) / eps for t in count()))
        )

    def lattice(reach):
        return prod(
            2 * int(mpmath.ceil(x) if type(x) is mpmath.mpf else ceil(x)) + 1 for x in xs(reach)
        )

    def grid(reach):
        return prod(int(mpmath.ceil(x) if type(x) is mpmath.mpf else ceil(x)) for x in xs(reach))

    size = len(xs(2)) ** 2 * prod(6 * x for x in xs(2))
    values = grid(1) - 1, lattice(4), grid(2) - 1, lattice(2 * (s + 1) // s), size
    return dict(zip(QUANTITIES, values, strict=False))


def assert_encloses(bound, value):
    if type(value) is int and not bound.logs:
        assert bound.lower <= value <= bound.upper
        return
    value = mpmath.mpf(value.numerator) / value.denominator if type(value) is Fraction else value
    for _ in range(bound.logs):
        value = mpmath.log(max(value, 1), 2)
    assert float(bound.lower) * (1 - 1e-14) <= value <= float(bound.upper) * (1 + 1e-14)


RATIONAL = {
    "2^-t": lambda t: Fraction(1, 2**t),
    "0.75*0.9^t": lambda t: Fraction(3, 4) * Fraction(9, 10) ** t,
    "(1+t)^-3": lambda t: Fraction(1, (1 + t) ** 3),
    "1/(2 + t^2)": lambda t: Fraction(1, 2 + t * t),
    "1, 1, 1/(1+t)^2": lambda t: Fraction(1, (1 + t) ** 2 if t > 1 else 1),
}


@given(st.sampled_from(sorted(RATIONAL)), st.integers(1, 6), st.integers(1, 600), st.integers(1, 2))
def test_small_cases_are_the_exact_integers(text, halves, inverse, s):
    amplitude, eps = Fraction(halves, 2), Fraction(4, inverse)
    facts = xr.entropy_bounds(text, eps, amplitude=amplitude, s=s).facts
    for name, value in brute_force(RATIONAL[text], amplitude, eps, s).items():
        assert_encloses(facts[name], value)
        assert name == "connections" or facts[name].lower == facts[name].upper


@pytest.mark.parametrize(
    ("text", "weight"),
    [
        ("exp(-t)", lambda t: mpmath.exp(-t)),
        ("exp(-t/50)/2", lambda t: mpmath.exp(-mpmath.mpf(t) / 50) / 2),
        ("exp(-9*t)", lambda t: mpmath.exp(-9 * t)),
        ("(1+t)^-1.5", lambda t: mpmath.mpf(1 + t) ** -1.5),
        ("(1+t)^-7/3", lambda t: mpmath.mpf(1 + t) ** -7 / 3),
        ("(1+t)^-0.9", lambda t: mpmath.mpf(1 + t) ** (-mpmath.mpf(9) / 10)),
    ],
)
@pytest.mark.parametrize("inverse", ["3.01", "7.7", "61.3", "600.1"])
def test_the_closed_forms_and_the_blocks_contain_brute_force(text, weight, inverse):
    weights, factor = entropy.Weights(text), xr.rational(inverse)
    xs = list(takewhile(lambda x: x > 1, (mpmath.mpf(inverse) * weight(t) for t in count())))
    for shape in (1, 0), (2, 1), None:
        factors = (6 * x if shape is None else shape[0] * mpmath.ceil(x) + shape[1] for x in xs)
        log = mpmath.fsum(mpmath.log(f, 2) for f in factors)
        log += 0 if shape else 2 * mpmath.log(len(xs), 2)
        with precision(128):
            closed = covering._closed(weights.form, covering.ball(factor).log(), shape)
            for found in closed, covering._by_blocks(weights, factor, shape):
                lo, hi = map(float, found.iterated(1))
                assert lo - 1e-9 <= log <= hi + 1e-9


@pytest.mark.parametrize(
    ("weights", "eps", "bits"),
    [
        ("exp(-t)", "1/32", 3839),
        ("2^-t", "1/8", 63),
        ("2^-t", "1/16", 1023),
        ("(1+t)^-2", "1/16", 127),
    ],
)
def test_the_lower_bound_matches_reference_values(weights, eps, bits):
    assert xr.entropy_bounds(weights, eps).facts["below"].lower == bits


def test_an_integer_too_long_to_multiply_out_is_enclosed():
    bound = xr.entropy_bounds("2^-t", "2^-1000").facts["below"]
    assert bound.logs == 1 and bound.upper - bound.lower < 5
    assert_encloses(bound, 2 ** (1000 * 1001 // 2) - 1)


@pytest.mark.parametrize(
    ("weights", "eps", "horizon"),
    [("2^-t", "2^-29", 28), ("(1+t)^-5", "1/3125", 3), ("exp(-t)", "2^-1000000", 693147)],
)
def test_the_stated_horizon_is_exact(weights, eps, horizon):
    assert xr.entropy_bounds(weights, eps).facts["below"].horizon == horizon


@pytest.mark.parametrize("eps", ["10^-(10^100)", "1e-99999999999", "exp(-1e30)", "1/2^(10^50000)"])
def test_the_bounds_close_on_the_dimension_however_small_eps_is(eps):
    for weights, dimension in ("exp(-3*t)", mpmath.ln2 / 6), ("(1+t)^-4", 0.25):
        facts = xr.entropy_bounds(weights, eps).facts
        for name in "lower", "upper", "bit_ratio":
            assert float(facts[name]) == pytest.approx(float(dimension), rel=1e-9)


@pytest.mark.parametrize(
    "text", ["2^-(3)", "2^(-3)", "0.5^(3)", "1/2^(3)", "(1/2)^3", "2 ** -(6/2)", "4*2^(-(5))"]
)
def test_eps_may_be_written_in_many_ways(text):
    assert Accuracy(text).bracket() == (xr.rational("1/8"),) * 2


def test_memory_that_barely_fades_is_enclosed_too():
    result = xr.entropy_bounds(entropy.Weights.polynomial(1, "1e-100"), "2^-1000000")
    assert [float(result.lower), float(result.upper)] == pytest.approx([1e100, 1.000002e100])


def test_an_irrational_eps_at_a_tie_gives_an_enclosure():
    bound = xr.entropy_bounds("exp(-t)", "exp(-3)").facts["below"]
    assert bound.lower <= 21 * 8 * 3 - 1 <= bound.upper < 2100 and bound.horizon is None


def test_mpmath_agrees_with_the_kernel():
    for weights in "0.9^t", "(1+t)^-1.5":
        result = xr.entropy_bounds(weights, "2^-20000", amplitude=3)
        ends = entropy.asymptotic_ratio(weights, "2^-20000", amplitude=3, digits=60)
        assert [*map(float, ends)] == pytest.approx(
            [float(result.lower), float(result.upper)], 1e-14
        )


def test_the_limits_are_those_of_the_paper():
    b, p = sympy.symbols("b p", positive=True)
    exponential, polynomial = (row.growth for row in entropy.system_classes())
    assert exponential == entropy.Growth(1, 2, 1 / (2 * b * sympy.log(sympy.E, 2)))
    assert polynomial == entropy.Growth(2, 1, 1 / p)
    assert entropy.class_growth("2^-t").dimension == sympy.S.Half


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (("below", "lower"), "48"),
        (("above", "upper"), "89374"),
        (("packing", "horizon"), 3),
        (("packing", "horizon"), 1),
        (("packing", "horizon"), -1),
        (("packing", "horizon"), -2),
        (("covering", "logs"), 1),
        (("covering", "logs"), 10**9),
        (("connections", "upper"), "396435"),
        (("bit_scale", "lower"), "22117221"),
        (("ratio", "lower"), "0.6172"),
        (("ratio", "upper"), "1.9013"),
        (("ratio", "bit_ratio"), "2.71"),
        (("ratio", "type"), 1),
        (("ratio", "order"), 2),
        (("eps",), "1/9"),
        (("weights",), "2^-t"),
        (("amplitude",), "-1"),
        (("s",), "2"),
        (("s",), "0"),
    ],
)
def test_an_altered_certificate_is_invalid(path, value):
    document = document_of(xr.entropy_bounds("exp(-t)", "1/8"))
    (document["claim"][path[0]] if path[1:] else document["claim"])[path[-1]] = value
    with pytest.raises(xr.InvalidCertificate):
        replay(document)


def test_the_command_writes_a_certificate_that_checks(certify):
    outcome = certify("entropy", "--polynomial", 1, 2, "--eps", "2^-100", "--json", "-o", "c.json")
    assert outcome.status == 0 and outcome.json["dimension"] == "1/2"
    assert Fraction(1, 2) < Fraction(outcome.json["lower"]) < Fraction(outcome.json["upper"])
    assert certify("check", "c.json", "--json").json["upper"] == outcome.json["upper"]


@pytest.mark.parametrize("eps", ["1", "5", "10^(10^30)"])
def test_when_no_lag_counts_the_bound_is_trivial(certify, eps):
    arguments = "entropy", "--exponential", 1, 1, "--eps", eps
    assert "trivial" in certify(*arguments).out
    assert certify(*arguments, "--json").json["lower"] == "0"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--exponential 2 1 --eps 0.1", "a must lie in (0, 1]"),
        ("--exponential 1 0 --eps 0.1", "b must be positive"),
        ("--exponential 1 -1 --eps 0.1", "b must be positive"),
        ("--polynomial 0 1 --eps 0.1", "q must lie"),
        ("--polynomial 1 -2 --eps 0.1", "p must be positive"),
        ("--geometric 1 1 --eps 0.1", "ratio"),
        ("--exponential 1 1 --eps 0", "eps must be positive"),
        ("--exponential 1 1 --eps -2^-(10^9)", "eps"),
        ("--exponential 1 1 --eps 2^-1e9/2", "brackets"),
        ("--exponential 1 1 --eps tiny", "eps: "),
        ("--exponential 1 1 --eps 0.1 --amplitude 0", "amplitude"),
        ("--exponential 1 1 --eps 0.1 --s 0.5", "s must"),
        ("--exponential 1 1 --eps 0.1 --order 1", "both"),
        ("--exponential 1 1 --polynomial 1 1 --eps 0.1", "one of"),
        ("--eps 0.1", "one of"),
        ("--weights 1/(2+t^2) --eps 2^-100000", "needs exponential"),
        ("--weights 1/log(3+t) --eps 0.001", "limit"),
    ],
)
def test_parameters_out_of_range_are_one_line_errors(certify, arguments, cause):
    outcome = certify("entropy", *arguments.split())
    assert outcome.status == 2 and cause in outcome.err and outcome.err.count("\n") == 1


@pytest.mark.parametrize(
    "weights",
    ["exp(-t)", "exp(-t/6)", "exp(-2*t/3)", "0.95^t", "(1/2)^(3*t)", "4^(-t/2)", "(1+t)^-2.5"],
)
def test_the_stated_dimension_is_the_limit_that_sympy_finds(weights):
    result, growth = xr.entropy_bounds(weights, "1/8"), entropy.class_growth(weights)
    assert result.facts["dimension"] == str(growth.dimension)
    assert f"order {growth.order}, type {growth.type}" in str(result)
