import numpy as np
import pytest
from formulas import evaluator, expression_of, grid

import exact_relu as xr
from exact_relu.build.approximants.job import Job
from exact_relu.build.approximants.spline import certified_spline, predict_spline
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.network.domain import as_domain

Q = xr.rational


def spline(text, domain, eps):
    return certified_spline(Job(Formula(text), as_domain(domain), Q(eps)))


def test_the_sine_has_nearly_the_fewest_pieces_and_short_dyadic_weights():
    result = spline("sin(pi*x)", "0:1", "1e-6")
    hidden, output = result.network.layers
    assert result and result.upper <= Q("1e-6")
    assert 599 <= result.network.width <= 612 and result.network.nonzeros <= 3 * 612
    weights = [*hidden.bias, *output.bias, *(weight for _, weight in output.rows[0])]
    assert all(2**40 % weight.denominator == 0 for weight in weights)
    xs = np.linspace(0, 1, 5001)
    neurons = np.maximum(xs[:, None] + np.array(hidden.bias, float), 0)
    values = neurons @ np.array([w for _, w in output.rows[0]], float) + float(output.bias[0])
    assert np.abs(values - np.sin(np.pi * xs)).max() <= 1e-6


@pytest.mark.parametrize(
    ("text", "domain", "eps", "pieces"),
    [
        # The integral of sqrt|f''| / (4 sqrt(eps)), which no spline can beat by much.
        ("x^2", "-1:2", "1e-4", 107),
        ("sqrt(x)", "0:1", "1e-4", 50),
        ("x^3", "-1:1", "1e-4", 82),
        ("sin(20*x)", "0:1", "1e-3", 121),
        ("abs(x^2 - 1/2)", "0:1", "1e-4", 36),
        ("sqrt(1 - x^2)", "-1:1", "1e-3", 42),
        ("relu(x)^2", "-1:1", "1e-4", 36),
        ("log(x)", "1e-9:1", "1e-2", 52),
        ("10^20 + x^2", "0:1", "1e-3", 12),
        ("exp(x)", "0:2^-40", "1e-28", 23),
    ],
)
def test_hard_shapes_get_nearly_the_fewest_pieces(text, domain, eps, pieces):
    result, box = spline(text, domain, eps), as_domain(domain).box
    assert result and result.network.width <= pieces * 1.02 + 2
    assert abs(predict_spline(Formula(text), box[0], Q(eps)) - pieces) <= pieces * 0.02 + 2
    value = evaluator(expression_of(text))
    assert all(abs(result.network(point)[0] - value(point)) <= Q(eps) for point in grid(box, 37))


@pytest.mark.parametrize(
    ("text", "width"), [("abs(x - 1/3)", 2), ("3", 0), ("min(x, 1/7, 1 - x)", 2)]
)
def test_a_piecewise_linear_formula_is_reproduced_exactly(text, width):
    result = spline(text, "-1/3:1", "1/10")
    assert (result.upper, result.network.width) == (0, width)


@pytest.mark.parametrize(
    ("text", "domain"), [("pi", "0:1"), ("e*abs(x)", "-1:1"), ("sin(x)", "1:1")]
)
def test_irrational_lines_need_no_more_pieces_at_any_accuracy(text, domain):
    result = spline(text, domain, "1e-40")
    assert result and result.network.width <= 2


def test_a_spike_that_sampling_misses_is_found_and_fitted():
    result = spline("exp(-1e12*(x - 0.3123)^2)", "0:1", "1e-2")
    assert result and result.network(["0.3123"])[0] >= Q("0.99")


def test_a_spline_that_cannot_fit_is_refused_with_its_size():
    with pytest.raises(xr.InputError, match=r"about 6.0\de\+14 pieces"):
        spline("sin(pi*x)", "0:1", "1e-30")
