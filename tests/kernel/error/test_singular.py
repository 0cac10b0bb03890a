from random import Random

import mpmath
import pytest
import sympy
from formulas import encloses, evaluator, expression_of, precise
from support import document_of, replay

import exact_relu as xr
from exact_relu.kernel.error.patches import Patch
from exact_relu.kernel.error.singular import Singular
from exact_relu.kernel.formulas.balls import Unenclosed, precision
from exact_relu.kernel.formulas.derivatives import slopes
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.intervals import enclose, enclose_at
from exact_relu.kernel.formulas.taylor import Frame, derivative_bounds, taylor_model
from exact_relu.kernel.polynomial import constant
from exact_relu.network.domain import as_domain

Q, X = xr.rational, sympy.Symbol("x")
x, y = xr.inputs(2)
ZERO, PLANE = xr.Network.of([x], [0 * x]), xr.Network.of([x, y], [0 * x])
LINE = xr.Network.of([x], [x])


def box(text):
    return as_domain(text).box


@pytest.mark.parametrize(
    ("network", "target", "p", "rtol", "norm"),
    [
        (LINE, "x^(-1/4)", 1, None, "5/6"),
        (ZERO, "x^(-1/4)", 2, None, "sqrt(2)"),
        (ZERO, "x^(-1/4)", "3/2", "1e-3", "(8/5)^(2/3)"),
        (LINE, "log(x)", 2, None, "sqrt(1/3 + 1/2 + 2)"),
        (ZERO, "x*log(x)", 1, None, "1/4"),
        (ZERO, "abs(x - 1/3)^(-1/2)", 1, "1e-3", "2*sqrt(1/3) + 2*sqrt(2/3)"),
        (ZERO, "1/sqrt(1 - x^2)", 1, "1e-3", "pi/2"),
        (ZERO, "x/sqrt(abs(x^2 - 1/2))", 1, "1e-3", "sqrt(2)"),
        (ZERO, "log(x)/(1 - x)", 1, "1e-3", "pi^2/6"),
        (LINE, "sign(x - 1/3)", 1, 0, "11/18"),
        (ZERO, "ceil(4*x)", 1, 0, "5/2"),
        (ZERO, "step(x^2 - 1/2)", 1, None, "1 - sqrt(1/2)"),
        (
            ZERO,
            sympy.Piecewise((X**-0.5, X < 0.25), (sympy.log(X - 0.25), X > 0.25)),
            1,
            "1e-3",
            "7/4 - 3*log(3/4)/4",
        ),
        (
            ZERO,
            sympy.Piecewise((1 / (X - 2), X**2 < 0.5), (0, True)),
            1,
            "1e-3",
            "log(2/(2 - sqrt(1/2)))",
        ),
        (PLANE, "x + 2*y > 1", 1, 0, "3/4"),
        (PLANE, "x^2 + y^2 < 1", 1, "1/8", "pi/4"),
        (PLANE, "(x^2 + y^2)^(-1/4)", 2, "1/8", "sqrt(2*log(1 + sqrt(2)))"),
    ],
)
def test_the_distance_is_its_closed_form(network, target, p, rtol, norm):
    result = xr.prove_error(network, target, domain="0:1", norm=p, rtol=rtol)
    assert result and result.upper <= result.lower * (1 + Q("2^-20" if rtol is None else rtol))
    assert encloses((result.lower, result.upper), evaluator(expression_of(norm))((0,)))


@pytest.mark.parametrize(
    ("target", "p", "cause"),
    [
        ("1/x", 1, "not in L_1: near x = 0"),
        ("(1 - x)^(-1/2)", 2, "not in L_2: near x = 1"),
        ("abs(x - 1/3)^(-1/3)", 3, "not in L_3: near x = 1/3"),
        ("1/(x^2 - 1/2)", 1, "not seen to be in L_1 near x = ~0.7071"),
        ("log(x - 1e-9)", 1, "undefined around"),
        ("1/floor(2*x)", 1, "undefined around"),
        ("Piecewise((1, x < 1/2))", 1, "undefined around"),
        ("(x > 1/2)*sqrt(x - 1/2)", 1, "undefined around"),
        ("log(x)", "inf", "undefined at x = 0.*--norm"),
        ("floor(3*x - 1/2)", "inf", "jump near x = 1/6.*--norm"),
        ("1/x", "inf", "a division by zero$"),
    ],
)
def test_a_target_without_a_norm_is_refused_with_the_cause(target, p, cause):
    with pytest.raises(xr.InputError, match=cause):
        xr.prove_error(ZERO, target, domain="0:1", norm=p, bound=10**9)
    with pytest.raises(xr.InputError, match=cause):
        xr.approximate(target, "0:1", 10**9, norm=p)


def claimed(network, target, norm, leaf, upper="1e99"):
    """A certificate that is one leaf."""
    document = document_of(xr.prove_error(network, "1", domain="0:1", norm=1))
    document["claim"] |= {"target": target, "norm": norm, "lower": "0", "upper": upper}
    document["witness"]["quadrature"] = {"bits": 64, "usual": [leaf], "special": {}}
    return document


LEAVES = [["singular", 64, "1/64", centre] for centre in ([], [[0, "0"]])]


@pytest.mark.parametrize("leaf", LEAVES)
@pytest.mark.parametrize(
    ("target", "norm", "upper"),
    [
        ("x^(-1/4)", "1", "1.33"),
        ("x^(-1/4)", "4", "1e99"),
        ("1/x", "1", "1e99"),
        ("x^(-1/2)*log(x)", "2", "1e99"),
        ("x^(-1/2)/sin(sqrt(x))", "1", "1e99"),
        ("1/(x - x^2)^(1/2)/(1 - x)", "1", "1e99"),
        ("exp(x^(-1/4))", "1", "1e99"),
        ("0*sqrt(x - 1e-30)", "1", "1e99"),
        ("0*log(relu(x - 1e-30))", "1", "1e99"),
        ("0/(x - x)", "1", "1e99"),
        ("1/sign(floor(2*x))", "1", "1e99"),
    ],
)
def test_a_false_claim_is_invalid(leaf, target, norm, upper):
    replay(claimed(ZERO, "x^(-1/4)", "1", leaf, upper="2"))
    with pytest.raises(xr.InvalidCertificate):
        replay(claimed(ZERO, target, norm, leaf, upper))


@pytest.mark.parametrize(
    ("loss", "centre"),
    [
        ("0", [[0, "0"], [1, "0"]]),
        ("-1", [[0, "0"], [1, "0"]]),
        ("1/4", [[0, "0"], [0, "0"]]),
        ("1/4", [[0, "0"], [1, "0"]]),
        ("1/4", [[0, "0"], [2, "0"]]),
        ("1/4", [[0, "-1"], [1, "0"]]),
    ],
)
def test_a_line_is_not_taken_for_a_point(loss, centre):
    replay(claimed(PLANE, "1/(x + y)", "1", ["singular", 64, "1/4", [[0, "0"], [1, "0"]]]))
    with pytest.raises(xr.InvalidCertificate):
        replay(claimed(PLANE, "1/x", "1", ["singular", 64, loss, centre]))


def random_formula(random, depth):
    if not depth:
        return random.choice(
            ["x", "x", "x", "(-x)", "(1/3)", "(-2)", "(1 - cos(x))", "(exp(x) - 1)"]
        )
    a, b = (random_formula(random, random.randrange(depth)) for _ in "ab")
    shapes = (
        "({}+{}) ({}-{}) ({}*{}) ({}/{}) min({},{}) max({},{}) abs({})^{} abs({})^(-1/4) ({})^3"
    )
    shapes += " log({}) log2(abs({})) sqrt({}) sin({}) atan({}) exp({}) floor({}) sign({})"
    return random.choice(shapes.split()).format(a, b)


def test_every_size_holds_at_points_near_and_far(count=250):
    random, checked = Random(0), 0
    for _ in range(count):
        formula, width = Formula(random_formula(random, 4)), Q(random.choice(["1/64", "1/2", "3"]))
        try:
            [size], _ = Singular(64, Q("1/4"), ((0, Q(0)),)).sizes(formula, ((Q(0), width),))
        except (Unenclosed, xr.InputError):
            continue
        for d in map(Q, ("0.99", "0.43", "0.011", "1e-7", "1e-40")):
            lo, hi = map(precise, enclose_at(formula, (d * width,), 1024))
            least, most = (precise(c) * precise(d) ** precise(a) for c, a in size[1:])
            assert max(size.sign * lo, size.sign * hi) >= 0, formula
            assert least <= max(-lo, hi) * (1 + 1e-9), formula
            assert max(lo, -hi) <= most * (1 + 1e-9), formula
            checked += 1
    assert checked > count


@pytest.mark.parametrize("centre", [(), ((0, Q("1/3")),)])
def test_one_leaf_bounds_the_integral_across_a_singularity(centre):
    formula, patch = Formula("abs(x - 1/3)^(-1/2)*cos(x)"), Patch(box("0:1"))
    _, upper = Singular(64, Q(1), centre).enclosure(constant(Q(-5)), formula, Q(1), patch)
    third = mpmath.mpf(1) / 3
    true = mpmath.quad(lambda t: 5 + abs(t - third) ** -0.5 * mpmath.cos(t), [0, third, 1])
    assert true < float(upper) < 5 * true


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("sign(x)", "-1 0 1"),
        ("step(x)", "0 1 1"),
        ("Heaviside(x)", "0 1/2 1"),
        ("Heaviside(x, 7)", "0 7 1"),
        ("floor(x)", "-1 0 0"),
        ("ceiling(x)", "0 0 1"),
        ("frac(x) + Mod(x, 3)", "3 0 1"),
        ("(x < 0) + 2*(x <= 0) + 4*(x > 0) + 8*(x >= 0)", "3 10 12"),
        ("(x == 0) + 2*Ne(x, 0)", "2 1 2"),
        ("x > 0 | x < 0 & x > 0", "0 0 1"),
        ("indicator(-1/2 < x <= 0)", "0 1 0"),
        ("where(x > 0, 1/x + log2(x), sqrt(-2*x))", "1 0 1"),
        ("Piecewise((5, Eq(x, 0)), (1/x, x < 1), (asin(9), True))", "-2 5 2"),
        ("x*log2(abs(x))", "1/2 0 -1/2"),
    ],
)
def test_the_values_at_and_beside_a_jump(text, values):
    for at, value in zip(("-1/2", "0", "1/2"), values.split(), strict=True):
        assert enclose_at(Formula(text), (Q(at),)) == (Q(value), Q(value))


@pytest.mark.parametrize("text", ["where(x, 1, 2)", "x & 1", "Piecewise(1, 2)", "mod(x)", "x <"])
def test_a_malformed_condition_is_bad_input(text):
    with pytest.raises(xr.InputError, match="expected"):
        Formula(text)


@pytest.mark.parametrize("domain", ["-1/8:1/8", "-1/8:0"])
@pytest.mark.parametrize("text", ["sign(x)", "step(x^3)", "floor(x + 2)", "x >= 0"])
def test_a_jump_has_no_slope_and_no_series(text, domain):
    formula, around = Formula(text), box(domain)
    with pytest.raises(Unenclosed):
        slopes(formula, around)
    with pytest.raises(Unenclosed):
        derivative_bounds(formula, around, 2)
    with precision(64):
        bounds = taylor_model(formula, Frame(around, 4)).bounds()
    assert all(encloses(bounds, enclose_at(formula, (end,))[0]) for end in around[0])


@pytest.mark.parametrize("target", ["floor(x)", "step(x - 1)", "x == 1/3", "0*log(x)"])
def test_a_sup_bound_minds_a_single_point(target):
    document = document_of(xr.prove_error(ZERO, "sin(x)/9", domain="0:1", bound="1/2"))
    document["claim"] |= {"target": target, "lower": "0"}
    for leaf in (
        ["ranges", 64],
        ["taylor", 64, 3],
        ["chord", 64],
        ["bernstein"],
        ["vertices", 64, "1"],
    ):
        document["witness"]["proof"] = [
            {"rule": "enclose", "usual": [leaf], "special": {}, "rough": 64}
        ]
        assert replay({**document, "claim": {**document["claim"], "target": "0"}})
        with pytest.raises(xr.InvalidCertificate):
            replay(document)


def test_a_system_that_jumps_is_not_taken_to_contract():
    state = {"h": {"next": "h/4 + sign(h + u)/4", "initial": "0"}}
    system = {"input": {"u": "-1:1"}, "state": state, "output": {"y": "h"}}
    with pytest.raises(xr.InputError):
        xr.approximate_system(system, "1/20")


def test_x_log_x_is_continuous_at_zero_and_undefined_beyond():
    result = xr.prove_error(ZERO, "-x*log(x)", domain="0:1")
    assert result.lower < Q("0.3678794412") and Q("0.3678794411") < result.upper < Q("0.36788")
    assert xr.approximate("x*log(x)", "0:1", "1e-2", method="spline")
    assert xr.prove_error(LINE, "x*log(x)", domain="0:1", arithmetic="float32", bound="1.01")
    lo, hi = enclose(Formula("3*sqrt(x)*log(x^2)"), box("0:1"))
    assert (float(lo), hi) == (pytest.approx(-12 / mpmath.e), 0)
    for text, domain in ("x*log(x)", "-1:1"), ("y*log(x)", "0:1,0:1"), ("x^0*log(x)", "0:1"):
        with pytest.raises(Unenclosed):
            enclose(Formula(text), box(domain))


@pytest.mark.parametrize(
    ("target", "p", "function"),
    [
        ("x^(-1/4)", 2, lambda t: t**-0.25),
        ("log(x) + floor(2*x)", 1, lambda t: mpmath.log(t) + mpmath.floor(2 * t)),
    ],
)
def test_an_approximation_is_as_near_as_mpmath_finds_it(target, p, function):
    result = xr.approximate(target, "0:1", "1/20", norm=p)
    assert result.upper <= Q("1/20") and xr.approximate(
        target, "0:1", "1/20", norm=p, certificate=result
    )
    shares = [Q(2 * k + 1) / 600 for k in range(300)]  # The midpoint rule, with x = u^6.
    errors = (precise(result.network([u**6])[0]) - function(precise(u**6)) for u in shares)
    integral = sum(abs(e) ** p * precise(u**5) for e, u in zip(errors, shares, strict=True)) / 50
    assert float(result.lower) * 0.9 < integral ** (1 / p) < 1 / 20


@pytest.mark.parametrize("target", ["sign(x - 2*y)", "(x < 1/2)*y", "(x < 1/2) & (y > 1/3)"])
def test_jumps_in_two_inputs_are_approximated(target):
    result = xr.approximate(target, "0:1", "1/10", norm=1)
    for point in (Q("1/4"), Q("3/4")), (Q("3/4"), Q("1/8")):
        assert abs(result.network(point)[0] - enclose_at(Formula(target), point)[0]) < Q("1/4")


def test_a_stand_in_adds_its_own_distance_from_the_target():
    document = document_of(xr.approximate("log(x)/9", "0:1", "1/2", norm=1, method="polynomial"))
    assert replay(document) and document["claim"]["target"] == "log(x)/9"
    document = document_of(xr.prove_error(ZERO, "1", domain="0:1", norm=1))
    via = {"target": "1", "quadrature": document["witness"]["quadrature"]}

    def opened(target, upper, lower="0"):
        claim = document["claim"] | {"target": target, "lower": lower, "upper": upper}
        return replay(document | {"claim": claim, "witness": document["witness"] | {"via": via}})

    assert opened("1 + x", "3/2")
    for false in ("1 + x", "1.49"), ("1 - x", "3/2", "1"), ("1/x", "1e9"):
        with pytest.raises(xr.InvalidCertificate):
            opened(*false)


def test_conditions_are_written_in_latex():
    target = "Piecewise((ceil(x), 0 < x <= 1/2), (x > 3/4, True))"
    text = xr.prove_error(ZERO, target, domain="0:1", norm=1).latex()
    assert r"\lceil x\rceil & \text{if } 0 < x" in " ".join(text.split())
