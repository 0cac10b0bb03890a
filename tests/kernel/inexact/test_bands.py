"""Each curve lies in its band, and a graph of formulas gives their values. mpmath is the judge."""

from fractions import Fraction

import numpy as np
import pytest
from oracle.formulas import PRECISE, value_of

import exact_relu as xr
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.inexact import tanh
from exact_relu.kernel.inexact.difference import graph_of_formulas
from exact_relu.kernel.inexact.nodes import Function, Product
from exact_relu.kernel.linear.dual import relaxed
from exact_relu.kernel.linear.failures import Bounding
from exact_relu.network.domain import as_domain

ROUNDINGS = Fraction(8, 2**52)


def intervals(seed, count, lo, hi):
    """Of every width from 0 up, and often with an end at or near 0."""
    random = np.random.default_rng(seed)
    starts = random.uniform(lo, hi, count) * random.choice(
        [1, 1, 0.1, 1e-9 * (lo < 0) + (lo >= 0)], count
    )
    widths = 10 ** random.uniform(-12, 2, count) * random.choice([0, 1, 1, 1], count)
    return starts[None], np.minimum(starts + widths, hi)[None]


@pytest.mark.parametrize(
    ("text", "same", "lo", "hi"),
    [
        ("tanh(x)", "tanh(x)", -50, 50),
        ("tanh(x)", "tanh(x)", -3, 3),
        ("sigmoid(x)", "1/(1 + exp(-x))", -90, 90),
        ("sigmoid(x)", "1/(1 + exp(-x))", -5, 5),
        ("sin(x)", "sin(x)", -7, 7),
        ("x^3", "x^3", -2, 2),
        ("1/x", "1/x", 0.5, 9),
        ("sqrt(max(x, 0))", "sqrt(max(x, 0))", -1, 1),
    ],
)
def test_a_function_lies_in_its_band_and_its_range(text, same, lo, hi):
    ends = intervals(len(text), 60, lo, hi)
    node = Function(sources=(0,), shape=(60,), formula=Formula(text))
    band, least, most = node.enclosed(*ends)
    for row in np.vstack([*ends, *band, least, most]).T.tolist():
        start, end, lower, floor, upper, ceiling, low, high = map(Fraction, row)
        for x in (start + (end - start) * Fraction(k, 12) for k in range(13)):
            y = value_of(same, PRECISE, x=x)
            room = ROUNDINGS * (abs(x) * (abs(lower) + abs(upper)) + abs(floor) + abs(ceiling))
            assert lower * x + floor - room <= y <= upper * x + ceiling + room
            assert low <= y <= high


def test_the_kernels_own_tanh_is_as_accurate_as_it_says():
    points = np.concatenate([np.linspace(-40, 40, 801), 10.0 ** np.arange(-300, 300, 20)])
    for z, found in zip(points.tolist(), tanh._tanh(points).tolist(), strict=True):
        assert abs(Fraction(found) - PRECISE["tanh"](Fraction(z))) <= tanh.ERROR / 4


def test_the_slopes_of_tanh_hold_its_derivative():
    ends = intervals(0, 100, -9, 9)
    for start, end, least, most in np.vstack([*ends, *tanh.slopes(*ends)]).T.tolist():
        for x in np.linspace(start, end, 7).clip(start, end).tolist():
            assert least <= 1 - PRECISE["tanh"](Fraction(x)) ** 2 <= most


def test_a_product_lies_in_its_band():
    lo, hi = intervals(1, 200, -4, 4)
    (lower, floor, upper, ceiling), least, most = Product(sources=(0,), shape=(100,)).enclosed(
        lo, hi
    )
    for share in np.random.default_rng(0).integers(0, 3, (30, 200)) / 2:
        x = np.clip(lo + share * (hi - lo), lo, hi)
        y, below, above = x[:, :100] * x[:, 100:], (lower * x), (upper * x)
        assert (below[:, :100] + below[:, 100:] + floor <= y + 1e-13).all()
        assert (above[:, :100] + above[:, 100:] + ceiling >= y - 1e-13).all()
        assert ((least <= y) & (y <= most)).all()


FORMULAS = [
    "x*y - 3*x + 1/2",
    "max(x, y^2) - min(x*y, 1/3) + abs(x - y)",
    "sqrt(x)*exp(-y) + x^(3/2)",
    "sin(pi*x)/(1 + y) + cos(x*y)*pi",
    "(1 + x)^y - log(1 + x*y)",
    "7",
]


@pytest.mark.parametrize("text", FORMULAS)
def test_a_graph_of_a_formula_encloses_it_at_points_and_on_boxes(text):
    box = as_domain("0:1,0:1").box
    graph = graph_of_formulas([Formula(text)], box)
    for corner in np.random.default_rng(0).integers(0, 8, (10, 2)).tolist():
        part = tuple((xr.rational(k) / 8, xr.rational(k + 1) / 8) for k in corner)
        signs = np.array([[[1.0], [-1.0]]])
        [[high, depth]] = relaxed(graph, Bounding(), [part]).upper([(len(graph.nodes), signs)])
        assert high + depth < 2
        for point in zip(*part, strict=True):
            value = value_of(
                text, PRECISE, **dict(zip("xy", map(Fraction, map(str, point)), strict=True))
            )
            [(lo, hi)] = graph.enclosure(point)
            assert -depth <= value <= high
            assert lo - Fraction(1, 10**60) <= value <= hi + Fraction(1, 10**60)
            assert hi - lo < 1e-30


@pytest.mark.parametrize("text", ["0*log(x - 1/2)", "1/(x - 1/3)", "sqrt(x - 1/8)", "tan(2*x)"])
def test_nothing_is_bounded_where_a_formula_is_undefined(text):
    box = as_domain("0:1").box
    graph = graph_of_formulas([Formula(text)], box)
    nothing = np.zeros((1, 1, 1))
    assert relaxed(graph, Bounding(), [box]).upper([(0, nothing)]).item() == np.inf
