import json
from random import Random

import pytest
from formulas import encloses, evaluator, expression_of
from support import document_of, replay

import exact_relu as xr
from exact_relu.kernel.budget import time_limit
from exact_relu.kernel.error.covers import Halve
from exact_relu.kernel.error.quadrature import Integrate, Quadrature
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.network.domain import as_domain
from exact_relu.prove.check import theorem_in
from exact_relu.search.error.lp_error import lp_result

Q = xr.rational
x, y, z = xr.inputs(3)
ZERO, PLANE = xr.Network.of([x], [0 * x]), xr.Network.of([x, y], [0 * x])
LEAF = ["integrate", 64, 20]
BIGGEST = xr.Network.of([x, y], [x + xr.relu(y - x)])


@pytest.mark.parametrize(
    ("network", "target", "domain", "p", "rtol", "norm"),
    [
        (ZERO, "1", "0:9", 2, "2^-20", "3"),
        (ZERO, "x", "-1:2", "3/2", "2^-20", "(2/5*(1 + 2^(5/2)))^(2/3)"),
        (ZERO, "sin(x)", "0:4", 1, "2^-30", "3 + cos(4)"),
        (ZERO, "sin(x)", "-4:7", 1, "2^-50", "8 + cos(4) - cos(7)"),
        (ZERO, "x^3 - 2*x", "-1:2", 1, "2^-50", "11/4"),
        (ZERO, "sin(x)^3", "-1:2", 1, "2^-40", "4/3 - cos(1) - cos(2) + (cos(1)^3 + cos(2)^3)/3"),
        (ZERO, "sin(pi*x)", "0:2", 2, "2^-60", "1"),
        (ZERO, "sin(pi*x)", "1/2:3/2", 3, "2^-20", "(4/(3*pi))^(1/3)"),
        (ZERO, "sqrt(x)", "0:1", 3, "2^-20", "(2/5)^(1/3)"),
        (ZERO, "x^2", "-1:2", "5/2", "2^-20", "(65/6)^(2/5)"),
        (ZERO, "abs(x - 1/3)*x", "0:1", 1, "2^-20", "29/162"),
        (ZERO, "x^2", "2:2", 2, "2^-20", "4"),
        (PLANE, "x - y", "0:1", "3/2", "2^-20", "(8/35)^(2/3)"),
        (PLANE, "exp(x + y)", "0:1", 2, "2^-20", "(E^2 - 1)/2"),
        (PLANE, "x^2 + y^2 - 1", "0:1", 1, "2^-8", "pi/4 - 1/3"),
        (PLANE, "x*y", "0:1", "3/2", "2^-6", "(4/25)^(2/3)"),
        (BIGGEST, "x*y", "0:1", 2, "2^-20", "sqrt(1/2 + 1/9 - 2/5)"),
        (BIGGEST, "0", "0:1,1/2:1/2", 1, "2^-20", "5/8"),
        (xr.Network.of([x, y, z], [x, xr.relu(x + y + z - 2)]), "x; 0", "0:1", 1, "0", "1/24"),
    ],
)
def test_the_distance_is_enclosed_within_the_tolerance(network, target, domain, p, rtol, norm):
    result = xr.prove_error(network, target, domain=domain, norm=p, rtol=rtol)
    assert result and result.upper <= result.lower * (1 + Q(rtol))
    assert encloses((result.lower, result.upper), evaluator(expression_of(norm))((0,)))


def test_networks_are_compared_exactly_in_l1():
    result = xr.prove_error(BIGGEST, against=PLANE, domain="0:1", norm="L1")
    assert result.lower == result.upper == replay(document_of(result)).upper == Q("2/3")
    assert xr.prove_error(BIGGEST, against=BIGGEST, domain="0:1", norm=2, bound=0)


def test_a_wild_first_enclosure_is_refined_and_a_distance_of_zero_is_given_up():
    assert xr.prove_error(BIGGEST, "erf(erf(2*x))", domain="-1:1", norm=2, rtol="0.01")
    identity = xr.prove_error(ZERO, "sin(x)^2 + cos(x)^2 - 1", domain="0:1", norm=2)
    assert identity.verdict == "undecided" and identity.upper < Q("1e-6")


def test_a_bound_is_proved_or_refuted():
    def verdict(bound):
        result = xr.prove_error(ZERO, "exp(x)", domain="0:1", norm=1, bound=bound)
        return replay(document_of(result)).verdict

    assert (verdict("1.71828182845"), verdict("1.71828182846")) == ("refuted", "proved")


@pytest.mark.parametrize(
    "fields",
    [
        {"upper": "1.78"},
        {"lower": "1.79"},
        {"lower": "-1"},
        {"norm": "1"},
        {"norm": "0"},
        {"target": "exp(x) + 0*log(x)"},
        {"domain": [["0", "2"]]},
    ],
)
def test_an_altered_claim_is_invalid(fields):
    document = document_of(xr.prove_error(ZERO, "exp(x)", domain="0:1", norm=2))
    document["claim"].update(fields)
    with pytest.raises(xr.InvalidCertificate):
        replay(document)


@pytest.mark.parametrize(
    "witness",
    [
        {},
        {"level": "0"},
        *(
            {"quadrature": {"bits": 64, "usual": tree, "special": {}}}
            for tree in (
                [],
                [LEAF, LEAF],
                [["halve", 0], LEAF],
                [["halve", 1], LEAF, LEAF],
                [["cut", 0, "1"], LEAF, LEAF],
                [["slice", ["1", "-2"]], LEAF, LEAF],
                [["integrate", 0, 20]],
                [["integrate", 64, 0]],
                [["integrate", 64, 1]],
                [["integrate", 64, 65]],
                [["integrate", 64, 20, 9]],
            )
        ),
        {"quadrature": {"bits": 64, "usual": [LEAF], "special": {"0:0": []}}},
    ],
)
def test_a_malformed_witness_is_invalid(witness):
    document = document_of(xr.prove_error(ZERO, "exp(x)", domain="0:1", norm=2))
    replay({**document, "witness": {"quadrature": {"bits": 64, "usual": [LEAF], "special": {}}}})
    with pytest.raises(xr.InvalidCertificate):
        replay({**document, "witness": witness})


@pytest.mark.parametrize("seed", range(12))
def test_any_tree_encloses_the_norm(seed):
    """The integral of |sin|^p over [-1, 2] is known for p = 1, 2 and 3."""
    random, p = Random(seed), 1 + seed % 3

    def tree(depth):
        if depth and random.random() < 0.8:
            return Halve(0), *tree(depth - 1), *tree(depth - 1)
        return (Integrate(64, random.randint(1, 6), random.randint(0, 3)),)

    integral = {
        1: "2 - cos(1) - cos(2)",
        2: "3/2 - (sin(2) + sin(4))/4",
        3: "4/3 - cos(1) - cos(2) + (cos(1)^3 + cos(2)^3)/3",
    }[p]
    problem = ZERO.block, [Formula("sin(x)")], as_domain("-1:2").box, Q(p)
    truth = evaluator(expression_of(f"({integral})^(1/{p})"))((0,))
    assert encloses(Quadrature(64, tree(3), {}).norm(*problem), truth)


def test_a_false_refutation_is_invalid():
    document = document_of(xr.prove_error(ZERO, "x", domain="0:1", norm=1, bound="0.4"))
    for fields in ({"bound": "1/2"}, {"bound": "1/2", "lower": "0.6"}):
        with pytest.raises(xr.InvalidCertificate):
            replay({**document, "claim": {**document["claim"], **fields}})


def test_a_sup_bound_gives_an_upper_bound_that_grows_with_the_volume():
    proof = xr.prove_error(ZERO, "sin(x)", domain="0:9", bound=1).certificate.witness.proof
    result = lp_result(
        ZERO, Formula("sin(x)"), as_domain("0:9"), Q(2), proof, level=Q(1), bound=Q(3)
    )
    assert (result.lower, result.upper) == (0, 3)
    document = document_of(result)
    for part, fields in (
        ("claim", {"upper": "2"}),
        ("claim", {"lower": "1"}),
        ("witness", {"level": "1/2"}),
    ):
        with pytest.raises(xr.InvalidCertificate):
            replay({**document, part: {**document[part], **fields}})


@pytest.mark.parametrize("target", ["sin(1/x)", "sin(1/(1 - x))"])
def test_a_pole_is_found_before_the_oscillations_beside_it_are_resolved(target):
    document = document_of(xr.prove_error(ZERO, "sin(x)", domain="0:1", norm=2))
    document["format"], document["claim"]["target"] = "exact-relu-certificate/1", target
    document["witness"]["quadrature"] = {"bits": 128, "order": 6, "tolerance": "2^-30"}
    with time_limit(60), pytest.raises(xr.InvalidCertificate, match="undefined"):
        theorem_in(json.dumps(document).encode())


def test_a_high_power_of_a_long_weight_is_refused_before_it_is_formed():
    steep = xr.Network.from_arrays([([["1e1000000"]], [0])])
    with pytest.raises(xr.InputError, match="limit"):
        xr.prove_error(steep, "0", domain=(0, 1), norm=100)
