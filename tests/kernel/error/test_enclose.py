"""False claims about errors are rejected, whichever rule is offered for them."""

import pytest
from support import document_of, replay

import exact_relu as xr
from exact_relu.kernel.error.conditions import Near
from exact_relu.kernel.error.covers import Bernstein, Cut, Ranges, Taylor
from exact_relu.kernel.error.enclose import Enclose
from exact_relu.kernel.error.sandwich import Sandwich, Strip
from exact_relu.kernel.error.subtract import Subtract
from exact_relu.kernel.error.unfold import Unfold
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.judgement import Between, Judgement, Proof, inside
from exact_relu.kernel.linear.split import Split
from exact_relu.kernel.polynomial import variable
from exact_relu.network.domain import as_domain
from exact_relu.statements.error import has_target

Q = xr.rational
x, y = xr.inputs(2)
TENT = xr.Network.of([x], [2 * x - 4 * xr.relu(x - Q("1/2"))])
BIGGEST = xr.Network.of([x, y], [x + xr.relu(y - x)])
CELLS = Split(("cells",))


def establish(network, domain, steps, *shows):
    box = as_domain(domain, network.inputs).box
    Proof(steps).establish(Judgement.of(network.block, inside(box), shows))


def near(text, bound, output=0):
    return Near(output, Formula(text), Q(bound))


def altered(result, **fields):
    document = document_of(result)
    document["claim"].update(fields)
    return document


@pytest.mark.parametrize(
    ("network", "target"), [(TENT, "sin(pi*x)"), (TENT, "4*x*(1 - x)"), (BIGGEST, "sin(x + y)")]
)
def test_each_field_of_a_claim_is_checked(network, target):
    result = xr.prove_error(network, target, domain="0:1")
    assert has_target(replay(document_of(result)), f"( {target} )")
    shifted = document_of(result)["claim"]["network"]
    shifted["layers"][-1]["bias"] = ["1"]
    for fields in (
        {"upper": str(result.lower * Q("0.999")), "lower": "0"},
        {"lower": str(result.upper * Q("1.001")), "upper": "9"},
        {"lower": "-1"},
        {"target": f"{target} + 1"},
        {"target": f"{target} + 0*log(x - 1/1000)", "upper": "9"},
        {"target": f"{target}; {target}"},
        {"target": None},
        {"against": shifted},
        {"network": shifted},
        {"domain": [["-3", "1"]] * network.inputs},
        {"domain": [["1", "0"]] * network.inputs},
        {"domain": []},
        {"names": ["v"] * 3},
        {"also": [{"target": "7", "domain": [["0", "1"]] * network.inputs}]},
    ):
        with pytest.raises((xr.InvalidCertificate, xr.InputError)):
            replay(altered(result, **fields))


def test_a_claim_cannot_rename_the_inputs_of_the_target_that_is_asked_about():
    swapped = replay(document_of(xr.prove_error(BIGGEST, "x", domain="y=0:1,x=0:1")))
    assert has_target(swapped, "x1") and has_target(swapped, "x", ("y", "x"))
    assert not has_target(swapped, "x")
    shadowed = replay(document_of(xr.prove_error(BIGGEST, "pi", domain="v=0:1,pi=0:1")))
    assert not has_target(shadowed, "pi")


def test_a_lower_bound_needs_a_point_inside_the_domain():
    zero = xr.Network.from_arrays([([[0]], [0])])
    document = altered(xr.prove_error(zero, "x", domain="0:1"), lower="2", upper="2")
    for point in (["2"], None, []):
        document["witness"]["point"] = point
        with pytest.raises(xr.InvalidCertificate, match="not in the domain"):
            replay(document)


def test_a_false_refutation_is_invalid():
    result = xr.prove_error(TENT, "sin(pi*x)", domain="0:1", bound="0.1")
    for fields in (
        {"counterexample": ["0"]},
        {"counterexample": ["5"]},
        {"bound": "1/2"},
        {"bound": "1/2", "lower": "1"},
        {"bound": str(result.lower)},
    ):
        with pytest.raises(xr.InvalidCertificate):
            replay(altered(result, **fields))


def test_a_network_that_only_resembles_the_maximum_is_rejected():
    impostor = xr.Network.of([x, y], [xr.relu(x) + xr.relu(y - x)])
    document = document_of(xr.prove_error(BIGGEST, "max(x, y)", domain="-1:1", bound=0))
    document["claim"]["network"] = document_of(xr.prove_range(impostor, "0:1"))["claim"]["network"]
    with pytest.raises(xr.InvalidCertificate):
        replay(document)


@pytest.mark.parametrize("sign", ["", "-"])
def test_rough_bounds_see_the_bulge_between_the_knots(sign):
    network = xr.Network.from_arrays([([[f"{sign}1"]], [0])])
    step = Enclose((Ranges(64),), {}, rough=64)
    establish(network, "0:1", [step], near(f"{sign}x^2", "0.2501"))
    with pytest.raises(xr.InvalidCertificate):
        establish(network, "0:1", [step], near(f"{sign}x^2", "0.2499"))


def test_enclose_refuses_goals_that_it_does_not_check():
    step, output = Enclose((Bernstein(),), {}), variable("y", 0)
    establish(TENT, "0:1", [step], Between(output, Q(-1), Q(1)))
    for goal in (
        near("0", 9, output=1),
        near("0", 9, output=-1),
        near("0", -1),
        Between(output, Q("1/2"), Q(1)),
        Between(2 * output, Q(-1), Q(1)),
        Between(output + 1, Q(-1), Q(1)),
        Between(variable("x", 0), Q(-1), Q(1)),
    ):
        with pytest.raises(xr.InvalidCertificate):
            establish(TENT, "0:1", [step], goal)


@pytest.mark.parametrize("rule", [Subtract(0), Unfold(0)], ids=repr)
def test_a_written_out_target_keeps_its_bound(rule):
    establish(BIGGEST, "-1:1", [CELLS, rule], near("x", 2))
    for goal in (near("x", "1.99"), near("sin(x)", 9), near("z", 9), near("x", 9, output=1)):
        with pytest.raises(xr.InvalidCertificate):
            establish(BIGGEST, "-1:1", [CELLS, rule], goal)


@pytest.mark.parametrize(
    "rule",
    [Subtract(0), Unfold(0), Sandwich(((Strip((Q(1), Q(0), Q(0)), Q(0), (Bernstein(),), 0),),))],
    ids=lambda rule: type(rule).__name__,
)
def test_a_premise_may_use_the_constraints_between_inputs(rule):
    def where_y_passes_x_by_at_most(margin):
        constraint = Between(variable("x", 1) - variable("x", 0), hi=Q(margin))
        given = (*inside(as_domain("0:1", 2).box), constraint)
        Proof([CELLS, rule]).establish(Judgement.of(BIGGEST.block, given, (near("x", "1/4"),)))

    where_y_passes_x_by_at_most("1/4")
    with pytest.raises(xr.InvalidCertificate):
        where_y_passes_x_by_at_most("0.26")


def test_subtract_builds_nested_kinks_and_refuses_curved_ones():
    steps = [CELLS, Subtract(0)]
    establish(BIGGEST, "-1:1", steps, near("min(max(x, y), 1 - abs(x)/4)", "1/4"))
    for goal in (near("min(max(x, y), 1 - abs(x)/4)", "0.24"), near("abs(x*y)", 9)):
        with pytest.raises(xr.InvalidCertificate):
            establish(BIGGEST, "-1:1", steps, goal)


def test_a_sandwich_charges_for_each_strip_and_covers_the_box():
    def steps(*tree):
        return [CELLS, Sandwich((tree,))]

    def strip(distance, plane=("1", "0", "-1/8")):
        return Strip(tuple(map(Q, plane)), Q(distance), (Taylor(64, 2),), 0)

    establish(BIGGEST, "0:1", steps(strip("0.126")), near("x^2", "1.26"))
    for proof, bound in (
        (steps(strip("0.126")), "1.24"),
        (steps(strip("0.12")), 9),
        (steps(strip(10)), 9),
        (steps(strip(1, plane=("1", "0"))), 9),
        (steps(Cut(0, Q("1/2")), strip(1)), 9),
        ([CELLS, Sandwich(())], 9),
    ):
        with pytest.raises(xr.InvalidCertificate):
            establish(BIGGEST, "0:1", proof, near("x^2", bound))
