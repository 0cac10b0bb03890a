import math
import random
from fractions import Fraction
from itertools import product

import mpmath
import pytest
import sympy
from support import document_of, fraction, reference_outputs, replay

import exact_relu as xr
from exact_relu.build.approximants.job import Job
from exact_relu.build.approximants.paper import Space, plan_paper
from exact_relu.build.approximate import METHODS
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.numbers import ONE, ZERO, Rational
from exact_relu.network.domain import as_domain

FITTING = ["spline", "polynomial", "simplex", "compact", "paper"]


def flat_errors(result, function, points):
    """The errors of the flattened layers, with none of the product's arithmetic."""
    return [
        abs(float(reference_outputs(result.network, point)[0]) - function(*map(float, point)))
        for point in points
    ]


def awkward_places(result, axis, count):
    """Both ends, and for every copy the edges and insides of a few gaps."""
    lo, hi = map(fraction, result.certificate.claim.domain[axis])
    places, draw = [], random.Random(axis)
    for copy in result.certificate.witness.proof.steps[-1].copies:
        start, end = map(fraction, copy.grid.frame[axis])
        step, cells = (end - start) / copy.grid.cells, copy.grid.cells
        for j in {1, *(draw.randint(1, cells) for _ in range(count))}:
            depths = 0, Fraction(1, 2), Fraction(draw.randint(1, 96), 97), 1
            places += [start + (j - depth * fraction(copy.grid.gap)) * step for depth in depths]
    return [lo, hi, *(place for place in places if lo <= place <= hi)]


def sine(x):
    return math.sin(math.pi * x) / 4


def test_compact_is_shallow_and_right_in_the_gaps():
    result = xr.approximate("sin(pi*x)/4", (0, 1), "1e-4", method="compact", smoothness=2)
    assert result.network.depth <= 200 and result.network.width <= 56
    errors = flat_errors(result, sine, zip(awkward_places(result, 0, 4)))
    assert 1e-5 < max(errors) <= result.upper <= xr.rational("1e-4")
    assert replay(document_of(result)).upper == result.upper


def test_a_square_root_takes_sparse_levels():
    options = {"method": "compact", "smoothness": 1, "integrability": "3/2"}
    result = xr.approximate("sqrt(x)", (0, 1), "1e-3", **options)
    function = result.certificate.witness.proof.steps[-2].function
    entries = sum(len(term.table.entries) for level in function.levels for term in level.terms)
    assert len(function.levels) > 1 and function.grid.cells > 10**5 and entries < 3000
    assert result.network.width <= 56
    assert max(flat_errors(result, math.sqrt, zip(awkward_places(result, 0, 0)))) <= 1e-3


def test_compact_is_right_where_the_gaps_of_two_axes_cross():
    result = xr.approximate("sin(pi*x)*sin(pi*y)/4", (0, 1), "1e-3", method="compact")
    assert result.network.inputs == 2 and result.network.width <= 81
    points = list(product(awkward_places(result, 0, 1), awkward_places(result, 1, 1)))
    errors = flat_errors(
        result, lambda x, y: 4 * sine(x) * sine(y), random.Random(0).sample(points, 20)
    )
    assert max(errors) <= result.upper <= xr.rational("1e-3")


def test_paper_is_right_in_the_gaps():
    result = xr.approximate("sin(pi*x)/4", (0, 1), n=7, smoothness=2)
    errors = flat_errors(result, sine, zip(awkward_places(result, 0, 0)))
    assert max(errors) <= result.upper < 0.2 and result.network.width <= 56


@pytest.mark.parametrize("smoothness", [1, 2])
def test_papers_l2_bound_is_above_the_sampled_norm_and_below_the_sup(smoothness):
    options = {"n": 9, "smoothness": smoothness, "integrability": 2}
    result = xr.approximate("sin(pi*x)/4", (0, 1), norm=2, **options)
    places = [Rational(2 * k + 1, 80) for k in range(40)]
    errors = [float(result.network([x])[0]) - sine(float(x)) for x in places]
    assert result.kind == "lp_error"
    assert math.sqrt(sum(error**2 for error in errors) / 40) <= result.upper < 0.2
    assert replay(document_of(result)).upper == result.upper


@pytest.mark.parametrize("dimension", [2, 3, 4])
@pytest.mark.parametrize("options", [{"n": 3}, {"eps": "1/20", "method": "compact"}], ids=str)
def test_the_width_is_at_most_25d_plus_31(dimension, options):
    text = "*".join(f"x{axis}" for axis in range(dimension)) + "/4"
    result = xr.approximate(text, (0, 1), smoothness=2, **options)
    assert result and result.network.width <= 25 * dimension + 31


def test_paper_searches_n_even_when_the_derivative_is_less_integrable_than_the_error():
    options = {"method": "paper", "smoothness": 1, "integrability": "3/2"}
    result = xr.approximate("sqrt(x)", (0, 1), "0.4", **options)
    n = int(result.notes[0].removeprefix("n = "))
    assert result.upper <= xr.rational("0.4")
    sides = [copy.grid.cells for copy in result.certificate.witness.proof.steps[-1].copies]
    assert (n, sorted(sides)) == (49, [25**3, 27**3, 32**3, 49**3])


def test_papers_parameters_are_the_printed_ones():
    space = Space(d=1, s=ONE, over_p=ZERO, over_q=Rational(2, 3))
    assert space.last_level(2) == 6
    assert space.delta(2, 1, 3) == 2 ** (-2 - 4)
    assert space.sawteeth(7, 3, 2) == 2 * 2 + 1 * 3
    assert [len(Space(d, ONE, ZERO, ZERO).primes()) for d in (1, 2, 3, 4)] == [4, 8, 8, 16]


def test_auto_needs_half_the_weights_of_a_spline():
    result = xr.approximate("sin(pi*x)", (0, 1), "1e-6")
    points = [[Fraction(k, 101)] for k in range(102)]
    assert result.network.nonzeros <= 900
    assert max(flat_errors(result, lambda x: 4 * sine(x), points)) <= result.upper <= 1e-6
    assert any(note.strip().startswith("spline: about 1,8") for note in result.notes)


def test_auto_reaches_thirty_digits():
    result = xr.approximate("sin(pi*x)", (0, 1), "1e-30")
    with mpmath.workdps(60):
        for x in Fraction(1, 7), Fraction(9, 10):
            [value] = reference_outputs(result.network, [x])
            exact = mpmath.sinpi(mpmath.mpf(x.numerator) / x.denominator)
            assert abs(mpmath.mpf(value.numerator) / value.denominator - exact) < 1e-30


def test_a_polynomial_network_in_three_dimensions():
    result = xr.approximate("exp(-(x^2+y^2+z^2))", (-1, 1), "3e-2", method="polynomial")
    points = list(product([Fraction(-1), Fraction(0), Fraction(5, 7)], repeat=3))
    errors = flat_errors(result, lambda *xs: math.exp(-sum(x * x for x in xs)), points)
    assert max(errors) <= result.upper <= 3e-2


@pytest.mark.parametrize(
    ("text", "eps", "point", "value"),
    [("abs(x - 1/3)", "1e-3", [0], "1/3"), ("max(x, y) - min(1, 2*z)", 0, [-1, "-1/2", 1], "-3/2")],
)
def test_a_piecewise_linear_formula_is_reproduced(text, eps, point, value):
    result = xr.approximate(text, (-1, 1), eps)
    assert result.upper == 0 and result.network(point) == [xr.rational(value)]


@pytest.mark.parametrize("method", FITTING)
@pytest.mark.parametrize(
    ("text", "domain", "eps", "at", "value"),
    [
        ("1e20 + sin(x - 1e9)", "1e9:1000000001", "0.3", 10**9, 10**20),
        ("1e-400*exp(x*1e500)", "0:1e-500", "1e-400", 0, "1e-400"),
        ("pi*x", "2:2", "0.01", 2, "6.283185"),
    ],
)
def test_any_box_and_any_scale_will_do(method, text, domain, eps, at, value):
    result = xr.approximate(text, domain, eps, method=method)
    assert abs(result.network([at])[0] - xr.rational(value)) <= xr.rational(eps) >= result.upper


@pytest.mark.parametrize("method", FITTING[:-1])
def test_an_lp_bound_allows_for_the_volume(method):
    result = xr.approximate("sin(x/40)", (0, 100), 1, norm=1, method=method)
    errors = [abs(float(result.network([x])[0]) - math.sin(x / 40)) for x in range(1, 100, 5)]
    assert result.kind == "lp_error" and 5 * sum(errors) <= result.upper <= 1


@pytest.mark.parametrize("method", ["auto", "compact"])
def test_a_spike_that_the_samples_miss_is_still_fitted(method):
    result = xr.approximate("exp(-1e8*(x - 0.3)^2)", (0, 1), "0.1", method=method, smoothness=2)
    assert abs(result.network(["0.3"])[0] - 1) <= result.upper <= xr.rational("0.1")


def test_a_sum_in_many_inputs_is_fitted_summand_by_summand():
    text = " + ".join(f"sin(x{axis}) - x{axis}^2/3" for axis in range(12)) + " + x0*x11"
    result = xr.approximate(text, (0, 1), "1e-2")
    expected = 12 * (math.sin(0.75) - 0.75**2 / 3) + 0.75**2
    assert abs(float(result.network([0.75] * 12)[0]) - expected) <= result.upper <= 1e-2


def test_a_high_degree_is_checked_at_a_precision_that_survives_cancellation():
    result = xr.approximate("sin(50*x)", (0, 1), "1e-6", method="polynomial", timeout=120)
    assert abs(float(result.network([1])[0]) - math.sin(50)) <= result.upper <= 1e-6


def test_named_inputs_and_sympy_expressions_are_taken():
    v, t = sympy.symbols("v T")
    result = xr.approximate(v * sympy.exp(-t / 100), {"v": (0, 50), "T": (250, 400)}, "1e-3")
    assert abs(float(result.network([40, 300])[0]) - 40 * math.exp(-3)) <= 1e-3


@pytest.mark.parametrize("method", FITTING[:-1])
def test_a_prediction_is_close_to_the_size(method):
    plan = METHODS[method](Job(Formula("exp(x)"), as_domain("0:1"), Rational(1, 10**4)))
    assert 0.8 < plan.nonzeros / plan.certify().network.nonzeros < 1.25


def test_papers_prediction_is_of_the_right_size():
    plan = plan_paper(Job(Formula("sin(3*x)"), as_domain("0:1"), None, n=25))
    assert 0.6 < plan.nonzeros / plan.certify().network.nonzeros < 1.6


def test_the_same_job_writes_the_same_bytes():
    runs = [xr.approximate("exp(x)", (0, 1), "1e-3", method="compact") for _ in range(2)]
    assert runs[0].certificate.data == runs[1].certificate.data


def test_a_refusal_says_what_would_fit():
    with pytest.raises(xr.InputError, match=r"pieces.*eps = (\S+) would fit; `polynomial` would"):
        xr.approximate("sin(x)", (0, 1), "1e-30", method="spline")


def test_an_n_that_is_too_small_for_eps_proves_nothing():
    result = xr.approximate("sin(3*x)", (0, 1), "1e-6", n=3)
    assert result.verdict == "undecided" and result.certificate is None
