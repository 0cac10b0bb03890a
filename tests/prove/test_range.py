import csv
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest
import z3
from smt import real, satisfiable, seeded_network, smt_outputs
from support import document_of, fraction, reference_outputs, replay, shared

import exact_relu as xr
from exact_relu import relu
from exact_relu.kernel.blocks import Layers
from exact_relu.kernel.errors import OutOfBudget
from exact_relu.kernel.numbers import Rational
from exact_relu.network.dense import dense_layer
from exact_relu.search.linear import boxes
from exact_relu.search.linear.tree import Tree

[x], (u, v) = xr.inputs(1), xr.inputs(2)
SPIKE = relu(t := 10**9 * x) - 2 * relu(t - 1) + relu(t - 2)
QUICK = (
    "pendulum",
    "tll",
    "sherlock",
    "tora",
    "2-16",
    "3-16",
    "2-32",
    "coincident",
    "max4",
    "spike",
)


@pytest.mark.parametrize(
    ("inputs", "output", "domain", "ends"),
    [
        ([x], 10**9 * relu(x), "0:1e-9", "0 1"),
        ([x], SPIKE, "-1:1", "0 1"),
        ([u, v], relu(u + v), "-1:1,1/2:1/2", "0 3/2"),
        ([u, v], relu(u + v), "1/3:1/3", "2/3 2/3"),
        ([x], 3, "-1:1", "3 3"),
        ([x], relu(relu(x * xr.rational("1e-200")) * xr.rational("1e-200")), "-1:1", "0 1e-400"),
        ([x], relu(x) * xr.rational("1e100000"), "-1:1", "0 1e100000"),
    ],
)
def test_hard_cases(inputs, output, domain, ends):
    result = xr.prove_range(xr.Network.of(inputs, [output]), domain)
    assert result
    assert [result.lower, result.upper] == list(map(xr.rational, ends.split()))


def test_a_narrow_spike_is_found_where_it_is():
    result = xr.prove_range(xr.Network.of([x], [SPIKE]), (-1, 1))
    assert result.facts["greatest_at"] == (Rational(1, 10**9),)


def test_known_ranges_are_matched_exactly():
    with shared("truth.tsv").open() as file:
        rows = [
            r for r in csv.DictReader(file, delimiter="\t") if any(q in r["file"] for q in QUICK)
        ]
    assert len(rows) > 10
    for row in rows:
        result = xr.prove_range(xr.load(shared(row["file"]), "raw").output(0), row["domain"])
        assert (result.lower, result.upper) == (Rational(row["least"]), Rational(row["greatest"]))


@pytest.mark.parametrize("seed", range(36))
def test_z3_finds_nothing_outside_the_range(seed):
    sizes = [[2, 6, 5, 1], [3, 5, 5, 2], [6, 5, 4, 1], [20, 4, 4, 1]][seed % 4]
    network = seeded_network(seed, sizes, denominator=[1, 1, 10][seed % 3], reach=1)
    result = xr.prove_range(network, (-1, 1))
    assert fraction(result.lower) in reference_outputs(network, result.facts["least_at"])
    assert fraction(result.upper) in reference_outputs(network, result.facts["greatest_at"])

    def outside(inputs):
        outputs = smt_outputs(network, inputs)
        return z3.Or([z3.Or(y < real(result.lower), y > real(result.upper)) for y in outputs])

    assert not satisfiable([(-1, 1)] * sizes[0], outside)


@pytest.mark.parametrize("scale", ["1e-400", "1e-160", "1e160", "1e400"])
@pytest.mark.parametrize("inputs", [2, 6])
def test_numbers_beyond_floats_scale_the_range(scale, inputs):
    network = seeded_network(5, [inputs, 5, 5, 1], denominator=10)
    plain = xr.prove_range(network, (-1, 1))
    [y] = xr.inputs(1)
    result = xr.prove_range(
        xr.sequence(network, xr.Network.of([y], [y * xr.rational(scale)])), "-1:1"
    )
    assert result.upper == plain.upper * xr.rational(scale)
    assert result.lower == plain.lower * xr.rational(scale)


def test_a_spike_that_floats_cannot_see_is_found():
    network = seeded_network(2, [2, 8, 8, 1], denominator=10)
    t = 2**70 * (u - xr.rational("1/3"))
    spike = relu(t) - 2 * relu(t - 1) + relu(t - 2)
    result = xr.prove_range(xr.Network.of([u, v], [network([u, v])[0] + 1000 * spike]), (-1, 1))
    assert result and result.upper > 900


def test_a_search_that_floats_mislead_is_repeated_with_care(monkeypatch):
    network = seeded_network(2, [2, 12, 12, 1], denominator=10)
    honest = xr.prove_range(network, (-1, 1))
    plain = boxes.plain_bounds
    monkeypatch.setattr(boxes, "plain_bounds", lambda *a: (plain(*a)[0] - 10, plain(*a)[1]))
    misled = xr.prove_range(network, (-1, 1))
    assert (misled.lower, misled.upper) == (honest.lower, honest.upper)
    assert misled.certificate.data != honest.certificate.data


@pytest.mark.parametrize("shape", [relu, abs, lambda y: relu(y) - relu(y - 1)])
def test_a_bound_attained_on_a_large_set_is_proved_without_listing_regions(shape):
    network, inputs = seeded_network(3, [4, 12, 12, 1], denominator=100), xr.inputs(4)
    [y] = network(inputs)
    shaped = xr.Network.of(inputs, [shape(y - network([0] * 4)[0])])
    result = xr.prove_range(shaped, (-1, 1))
    assert (result.verdict, result.lower) == ("proved", 0)
    assert result.certificate.witness.proof.steps[0].tree.count("cells") < 50


def test_workers_write_the_same_bytes():
    network = seeded_network(1, [4, 28, 28, 1], denominator=100)
    alone = xr.prove_range(network, (-1, 1))
    with ProcessPoolExecutor(2, get_context("spawn")) as executor, xr.using(executor):
        together = xr.prove_range(network, (-1, 1))
    assert len(alone.certificate.witness.proof.steps[0].tree) > 200
    assert together.certificate.data == alone.certificate.data


def test_when_time_runs_out_the_bounds_given_are_true():
    network = seeded_network(0, [8, 40, 40, 40, 1], denominator=100)
    result = xr.prove_range(network, (-1, 1), timeout=1)
    assert (result.verdict, result.certificate) == ("undecided", None)
    assert result.lower is None or result.lower < network([1] * 8)[0] < result.upper
    assert xr.prove_range(network, (-1, 1), timeout=0).verdict == "undecided"


def test_time_that_runs_out_before_any_box_is_halved_still_gives_bounds(monkeypatch):
    def run_out(self):
        raise OutOfBudget("the time ran out")

    monkeypatch.setattr(Tree, "_settle", run_out)
    network = seeded_network(0, [70, 12, 12, 1], denominator=100)
    result = xr.prove_range(network, (-1, 1))
    assert result.verdict == "undecided"
    assert result.lower < network([1] * 70)[0] < result.upper


@pytest.fixture(scope="module")
def proved():
    return xr.prove_range(seeded_network(4, [2, 12, 12, 1], denominator=10), (-1, 1))


def test_a_certificate_replays(proved):
    assert replay(document_of(proved)).upper == proved.upper


@pytest.mark.parametrize(("end", "point"), [("lower", "least_at"), ("upper", "greatest_at")])
def test_an_end_that_is_attained_but_not_extreme_is_invalid(proved, end, point):
    document = document_of(proved)
    nearby = [value * (1 - Rational(1, 10**30)) for value in proved.facts[point]]
    document["claim"] |= {point: list(map(str, nearby)), end: str(proved.network(nearby)[0])}
    with pytest.raises(xr.InvalidCertificate, match="split"):
        replay(document)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"upper": "1000"}, "not taken"),
        ({"lower": "-1000"}, "not taken"),
        ({"greatest_at": ["2", "0"]}, "outside"),
        ({"least_at": ["0"]}, "outside"),
        ({"domain": [["-9", "9"], ["-9", "9"]]}, "split"),
        ({"domain": [["-1", "1"]]}, "1 ranges"),
    ],
)
def test_an_altered_claim_is_invalid(proved, change, cause):
    document = document_of(proved)
    document["claim"] |= change
    with pytest.raises(xr.InvalidCertificate, match=cause):
        replay(document)


def test_the_command_prints_exact_ends_and_writes_a_certificate(certify):
    xr.save(xr.Network.of([u, v], [relu(u + v), u / 3]), "net.json")
    both = certify("range", "net.json", "--domain", "-1:1", "--json", "-o", "range.json")
    assert (both.status, both.json["lower"], both.json["upper"]) == (0, "-1/3", "2")
    assert both.json["greatest_at"] == ["1", "1"]
    assert certify("check", "range.json", "--network", "net.json", "--bound", "2").status == 0
    one = certify("range", "net.json", "--domain", "-1:1", "--output", "1", "--json")
    assert one.json["upper"] == "1/3"
    assert certify("range", "net.json", "--domain", "1:0").status == 2


def test_the_range_of_many_outputs_is_exact():
    weights = np.random.default_rng(0).integers(-99, 100, (60, 60))
    layer = dense_layer([list(map(Rational, row)) for row in weights.tolist()], [Rational(0)] * 60)
    result = xr.prove_range(xr.Network(Layers([layer])), (0, 1), timeout=20)
    assert result.upper == weights.clip(min=0).sum(axis=1).max()


def test_the_range_of_a_wide_sum_is_exact_and_quick():
    count, top = 8193, 2**20 - 1  # A float64 sum is off by one.
    layer = dense_layer([[Rational(top)] * count], [Rational(0)])
    result = xr.prove_range(xr.Network(Layers([layer])), (0, top), timeout=20)
    assert (result.lower, result.upper) == (0, count * top**2)
