from math import inf

import mpmath
import numpy as np
import pytest
import sympy

import exact_relu as xr
from exact_relu.network.domain import Domain, as_domain, bracket

with mpmath.workdps(70):
    PI = xr.rational(str(+mpmath.pi))
[X] = xr.inputs(1)
IDENTITY = xr.Network.of([X], [X])
PAIR = xr.inputs(2)
SUM = xr.Network.of(PAIR, [PAIR[0] + PAIR[1]])
# It is 0 on [0, pi], and huge in the sliver that is added past pi.
CLIFF = xr.Network.of([X], [10**60 * xr.relu(X - PI - xr.rational("1e-60"))])


@pytest.mark.parametrize(
    ("text", "box", "names"),
    [
        ("[0, 1]^2", ((0, 1), (0, 1)), ()),
        ("[0, 1] x [2, 3]", ((0, 1), (2, 3)), ()),
        ("[0,1]^2\N{MULTIPLICATION SIGN}[-2,3]", ((0, 1), (0, 1), (-2, 3)), ()),
        ("(v, x) in [0, 1] x [2, 3]", ((0, 1), (2, 3)), ("v", "x")),
        ("v=[0, 1], T=1+1:pow(2, 3)", ((0, 1), (2, 8)), ("v", "T")),
    ],
)
def test_a_box_is_read_as_it_is_printed(text, box, names):
    assert as_domain(text) == Domain(box, names)


@pytest.mark.parametrize(
    "text",
    ["[0, 1", "[0, 1, 2]", "[0, 1]^0", "0:x", "0:log(0)", "pi:3", "pi:pi", "(v, v) in [0, 1]"],
)
def test_what_is_no_box_is_refused(text):
    with pytest.raises(xr.InputError, match="domain: "):
        bracket(text)


LINE, RAY = (-inf, inf), (0, inf)


@pytest.mark.parametrize(
    ("domain", "box", "names"),
    [
        ("R", (LINE, LINE), ()),
        ("\N{DOUBLE-STRUCK CAPITAL R}^2", (LINE, LINE), ()),
        ("-inf:+Inf", (LINE, LINE), ()),
        ("[0, inf)^2", (RAY, RAY), ()),
        ("(-\N{INFINITY}, 1] x R", ((-inf, 1), LINE), ()),
        ("R x [0, oo)", (LINE, RAY), ()),
        ("(a, b) in R^2", (LINE, LINE), ("a", "b")),
        ("R=R, t=0:inf", (LINE, RAY), ("R", "t")),
        ({"a": "[0, inf)", "b": (None, None)}, (RAY, LINE), ("a", "b")),
        (["R", "R"], (LINE, LINE), ()),
        ((0, None), (RAY, RAY), ()),
        ([(-sympy.oo, inf), (0, np.float32("inf"))], (LINE, RAY), ()),
    ],
)
def test_infinite_ends_are_read_only_for_a_job_that_takes_them(domain, box, names):
    assert as_domain(domain, 2, unbounded=True) == Domain(box, names)
    with pytest.raises(xr.InputError, match="needs a bounded domain"):
        as_domain(domain, 2)


@pytest.mark.parametrize(
    "domain",
    ["inf:inf", "0:-inf", "(0, inf)", "0:", "R^3", "R^0", "0:nan", "0:inf+1", {"x": "R^2"}],
)
def test_what_is_no_unbounded_domain_is_refused(domain):
    with pytest.raises(xr.InputError, match="domain: "):
        bracket(domain, 2, unbounded=True)


@pytest.mark.parametrize("inputs", [2, 3])
def test_two_arrays_are_ambiguous(inputs):
    for highs in np.ones(inputs), [1] * inputs:
        with pytest.raises(xr.InputError, match="zip"):
            xr.prove_range(SUM, (np.zeros(inputs), highs))
    assert xr.prove_range(SUM, np.array([[0, 1], [2, 3]])).upper == 4


@pytest.mark.parametrize(
    "question",
    [
        {"domain": [{0: 5, 1: 6}, {0: 7, 1: 8}]},
        {"domain": {(5, 6), (0, 1)}},
        {"domain": b"01"},
        {"domain": (0, 1), "within": {0: 5, 9: 6}},
    ],
)
def test_keys_sets_and_bytes_are_not_ranges(question):
    with pytest.raises(xr.InputError, match="got the type"):
        xr.prove_range(SUM, **question)


def test_the_labels_of_a_data_frame_are_not_a_range():
    frame = pytest.importorskip("pandas").DataFrame([[5, 6], [7, 8]])
    with pytest.raises(xr.InputError, match="DataFrame"):
        xr.prove_range(SUM, frame)


def test_a_stored_count_with_a_region_past_an_irrational_end_is_refused():
    stored = xr.prove_regions(CLIFF, bracket("0:pi")[1])
    assert stored.count == 2
    with pytest.raises(xr.InputError, match="irrational end"):
        xr.prove_regions(CLIFF, "0:pi", certificate=stored)


@pytest.mark.parametrize("domain", ["-pi:2*pi", "[-pi, 2*pi]", (-sympy.pi, 2.0 * sympy.pi)])
def test_irrational_ends_lie_between_the_two_boxes(domain):
    [(a, b)], [(lo, hi)] = (part.box for part in bracket(domain))
    assert lo < -PI < a and a - lo < 1e-18
    assert b < 2 * PI < hi and hi - b < 1e-18
    with pytest.raises(xr.InputError, match="rational"):
        as_domain(domain)


def test_the_jobs_take_irrational_ends():
    found = xr.prove_range(IDENTITY, "-pi:pi")
    assert found.lower < -PI and 0 < found.upper - PI < 1e-18
    assert xr.prove_lipschitz(IDENTITY, "0:pi").upper == 1
    assert xr.prove_regions(IDENTITY, "0:pi").count == 1
    assert xr.approximate_system({"input": {"u": "-pi:pi"}, "output": {"y": "sin(u)"}}, "1/10")


def test_a_counterexample_is_in_the_true_domain():
    [point] = xr.prove_error(IDENTITY, "0", domain="0:pi", bound=3).counterexample
    assert 3 < point < PI


def test_nothing_is_concluded_from_the_added_sliver():
    results = [
        xr.prove_error(IDENTITY, "0", domain="0:pi", bound=PI + xr.rational("1e-50")),
        xr.prove_error(CLIFF, "0", domain="0:pi", bound=1),
        xr.prove_error(CLIFF, "0", domain="0:pi", bound=1, norm=1),
        xr.prove_error(CLIFF, "0", domain="0:pi"),
        xr.prove_range(CLIFF, "0:pi"),
        xr.prove_lipschitz(CLIFF, "0:pi"),
        xr.prove_lipschitz(CLIFF, "0:pi", bound=1),
    ]
    assert {result.verdict for result in results} == {"undecided"}
    with pytest.raises(xr.InputError, match="irrational end"):
        xr.prove_regions(CLIFF, "0:pi")


def test_a_bound_that_fails_just_inside_an_irrational_end_is_not_proved():
    assert not xr.prove_error(IDENTITY, "0", domain="0:pi", bound=PI - xr.rational("1e-50"))


@pytest.mark.parametrize(
    ("target", "domain", "error"),
    [("x + sqrt(sin(x))", "0:pi", 1), ("x + asin(x/pi)", "-pi:pi", PI / 2)],
)
def test_a_formula_need_be_defined_only_up_to_the_ends(target, domain, error):
    result = xr.prove_error(IDENTITY, target, domain=domain)
    assert float(result.upper) == pytest.approx(float(error), rel=1e-5)


@pytest.mark.parametrize(
    ("target", "domain"),
    [("sqrt(sin(x))", "0:2*pi"), ("tan(x)", "0:pi/2"), ("log(sin(x))", "1:pi")],
)
def test_a_formula_that_is_undefined_in_the_true_domain_is_refused(target, domain):
    with pytest.raises(xr.InputError, match="undefined"):
        xr.approximate(target, domain, "1/10")


def test_the_commands_take_irrational_ends_and_one_free_name(certify):
    ask = "--domain", "-pi:pi"
    assert certify("approx", "t^2", *ask, "--eps", "0.1", "-o", "square.json").status == 0
    assert certify("check", "square.json", "--target", "t^2", *ask).status == 0
    assert certify("check", "square.json", "--domain", "-pi:pi+1e-9").status == 4


@pytest.mark.parametrize(
    ("target", "domain"), [("s*t", "0:1"), ("x*t", "0:1"), ("t", "0:1,0:1"), ("s*t", "0:1,0:1")]
)
def test_names_whose_order_is_open_are_refused(target, domain):
    with pytest.raises(xr.InputError, match="name every input in the domain"):
        xr.approximate(target, domain, "1/10")


@pytest.mark.parametrize("target", ["nan", "sin", "u[t]"])
def test_a_mistake_is_not_taken_for_the_input(target):
    with pytest.raises(xr.InputError):
        xr.prove_error(IDENTITY, target, domain="0:1")
