from contextlib import suppress

import pytest
from formulas import boxes, encloses, evaluator, expression_of, formulas, grid
from hypothesis import given

import exact_relu as xr
from exact_relu.kernel.error.covers import (
    Bernstein,
    Chord,
    Cut,
    Halve,
    Ranges,
    Slice,
    Sturm,
    Taylor,
    distance,
    require_within,
)
from exact_relu.kernel.error.patches import as_patch
from exact_relu.kernel.error.vertices import Vertices
from exact_relu.kernel.formulas.balls import Unenclosed
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.hull import value_at
from exact_relu.kernel.formulas.taylor import derivative_bounds
from exact_relu.kernel.linear.polytope import Polytope
from exact_relu.kernel.polynomial import variable
from exact_relu.network.domain import as_domain
from exact_relu.search.error.bisection import bisect
from exact_relu.search.error.covers import search_covers

Q = xr.rational
UNIT = as_domain("0:1").box


def polynomial(text):
    return Formula(text).polynomial


@given(formulas("x"), boxes(1))
def test_every_leaf_holds_the_difference_on_an_interval(text, box):
    line, value = polynomial("x/2 - 1/5"), evaluator(expression_of(text))
    errors = [value_at(line, point) - value(point) for point in grid(box, 12)]
    for leaf in (Chord(64), Chord(64, sum(box[0]) / 2), Taylor(64, 3), Ranges(64), Bernstein()):
        with suppress(Unenclosed):
            bounds = leaf.bounds(line, Formula(text), as_patch(box))
            assert all(encloses(bounds, error) for error in errors)


@given(formulas())
def test_every_leaf_holds_the_difference_on_a_triangle(text):
    square = as_domain("0:1/2", 2).box
    triangle, own = Polytope.of_box(square).clip((1, -1, 0)), polynomial("x*y - y + 3*x")
    value = evaluator(expression_of(text))
    errors = [value_at(own, (x, y)) - value((x, y)) for x, y in grid(square) if x >= y]
    for leaf in (Taylor(64, 1), Taylor(64, 4), Ranges(64), Bernstein()):
        with suppress(Unenclosed):
            bounds = leaf.bounds(own, Formula(text), as_patch(triangle))
            assert all(encloses(bounds, error) for error in errors)


@pytest.mark.parametrize("sign", ["", "-"])
@pytest.mark.parametrize(
    "leaf",
    [Chord(64), Chord(64, Q("1/2")), Chord(64, Q(0)), Taylor(64, 2), Sturm(Q("1/4"))],
    ids=repr,
)
def test_a_leaf_proves_the_true_bound_and_no_less(leaf, sign):
    problem = polynomial(f"{sign}x"), Formula(f"{sign}x^2"), UNIT
    require_within(*problem, Q("0.2500001"), (leaf,))
    with pytest.raises(xr.InvalidCertificate, match="not shown to be within"):
        require_within(*problem, Q("0.2499999"), (leaf,))


@pytest.mark.parametrize(
    ("cover", "cause"),
    [
        ((), "leaves a case out"),
        ((Cut(0, Q("1/2")), Ranges(64)), "leaves a case out"),
        ((Ranges(64), Ranges(64)), "left over"),
        ((Cut(0, Q(2)), Ranges(64), Ranges(64)), "misses"),
        ((Cut(-1, Q("1/2")), Ranges(64), Ranges(64)), "does not exist"),
        ((Slice((Q(0), Q(0))), Ranges(64), Ranges(64)), "misses"),
        ((Slice((Q(1),)), Ranges(64), Ranges(64)), "wrong number"),
        ((Chord(64, Q(3)),), "outside its cell"),
        ((Ranges(10**9),), "precision"),
        ((Taylor(64, 0),), "order"),
        ((Taylor(64, 10**9),), "order"),
        ((Sturm(Q("1/5")),), "passes"),
        ((Sturm(Q(-1)),), "passes"),
    ],
)
def test_a_malformed_cover_is_invalid(cover, cause):
    with pytest.raises(xr.InvalidCertificate, match=cause):
        require_within(polynomial("x"), Formula("x^2"), UNIT, Q(100), cover)


@pytest.mark.parametrize(
    ("own", "text", "leaf"),
    [
        (polynomial("x^2"), "0", Chord(64)),
        (polynomial("x"), "abs(x - 1/2)", Chord(64)),
        (polynomial("x"), "abs(x - 1/2)", Bernstein()),
        (polynomial("x"), "sin(x)", Bernstein()),
        (polynomial("x"), "y", Ranges(64)),
        (polynomial("abs(x)"), "x", Ranges(64)),
        (variable("y", 0), "x", Bernstein()),
    ],
)
def test_a_leaf_refuses_what_it_is_not_for(own, text, leaf):
    with pytest.raises(xr.InvalidCertificate):
        require_within(own, Formula(text), UNIT, Q(100), (leaf,))


def half_of_square(side):
    return Polytope.of_box(as_domain(side, 2).box).clip((1, -1, 0))


@given(formulas())
def test_vertices_hold_the_difference_on_a_triangle(text):
    own, value = polynomial("3*x - y + 1/7"), evaluator(expression_of(text))
    points = [(x, y) for x, y in grid(as_domain("1/5:2/3", 2).box) if x >= y]
    errors = [value_at(own, point) - value(point) for point in points]
    for step in Q(1), Q("1/15"):
        with suppress(Unenclosed):
            patch = as_patch(half_of_square("1/5:2/3"))
            bounds = Vertices(40, step).bounds(own, Formula(text), patch)
            assert all(encloses(bounds, error) for error in errors)


@pytest.mark.parametrize("sign", ["", "-"])
@pytest.mark.parametrize(
    ("own", "text", "error"), [("x", "x^2", "1/4"), ("y", "x*y", "1/4"), ("x+y", "x^2+y^2", "1/2")]
)
def test_vertices_prove_the_true_bound_and_no_less(own, text, error, sign):
    """The error is zero at every vertex, so all of it comes from the curvature."""
    problem = polynomial(f"{sign}({own})"), Formula(f"{sign}({text})"), half_of_square("0:1")
    cover = (Vertices(64, Q(1)),)
    require_within(*problem, Q(error) + Q("1e-7"), cover)
    with pytest.raises(xr.InvalidCertificate, match="not shown to be within"):
        require_within(*problem, Q(error) - Q("1e-7"), cover)


@pytest.mark.parametrize(
    ("own", "text", "cell", "step"),
    [
        ("x*y", "0", half_of_square("0:1"), 1),
        ("x", "0", UNIT, 1),
        ("x", "0", half_of_square("0:1"), 0),
        ("x", "0", half_of_square("0:1"), -1),
        ("x", "abs(x - 1/2)", half_of_square("0:1"), 1),
        ("x", "0/(2*x - 1)", half_of_square("0:1"), 1),
        ("x", "tan(2*x)", half_of_square("0:1"), 1),
        ("x", "0*sqrt((x - 1/2)^2 - 1/9)", half_of_square("0:1"), 1),
        ("x", "0", Polytope.of_box(as_domain("0:0", 9).box), 1),
    ],
)
def test_vertices_refuse_what_they_are_not_for(own, text, cell, step):
    with pytest.raises(xr.InvalidCertificate):
        require_within(polynomial(own), Formula(text), cell, Q(100), (Vertices(64, Q(step)),))


def test_a_taylor_polynomial_is_certified_to_thirty_digits():
    formula, x = Formula("exp(x)"), variable("x", 0)
    coefficients = derivative_bounds(formula, as_domain("0:0").box, 28, 256)
    problem = sum(x**k * lo for (k,), (lo, _) in coefficients.items()), formula, UNIT
    found = search_covers([problem])
    require_within(*problem, found.upper, found.covers[0])
    # The tail 1/29! + 1/30! + ... is 1.16992e-31.
    assert Q("1.1699e-31") < found.lower <= found.upper < Q("1.17e-31")


@pytest.mark.parametrize("enough", ["0", "0.24", "0.26"])
def test_bisection_gives_a_close_upper_bound_and_its_cover(enough):
    problem = polynomial("x"), Formula("sqrt(x)"), UNIT
    bound, cover = bisect(*problem, Q(enough), 64)
    assert Q("1/4") <= bound == distance(*problem, cover) <= Q("9/32")


def test_bisection_gives_up_at_a_pole(monkeypatch):
    monkeypatch.setattr("exact_relu.search.error.bisection.MAX_CUTS", 30)
    with pytest.raises(Unenclosed):
        bisect(polynomial("x"), Formula("1/(x^2 - 1/2)"), UNIT, Q(0), 64)


def test_halving_cuts_in_the_middle_of_a_side_that_has_one():
    line, cover = (polynomial("x"), Formula("x")), (Halve(0), Ranges(64), Ranges(64))
    assert distance(*line, UNIT, cover) == Q("1/2")
    for box, axis in ((UNIT, 1), (((Q(1), Q(1)),), 0)):
        with pytest.raises(xr.InvalidCertificate, match="a cut"):
            distance(*line, box, (Halve(axis), *cover[1:]))
