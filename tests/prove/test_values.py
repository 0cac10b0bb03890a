from fractions import Fraction

import numpy as np
import pytest
from support import document_of, reference_outputs, replay

import exact_relu as xr

ABS = xr.Network.from_arrays([([[1], [-1]], None), ([[1, 1]], None)])
RANDOM = np.random.default_rng(0)


def dense(*sizes):
    shapes = zip(sizes[1:], sizes, strict=False)
    return xr.Network.from_arrays((RANDOM.normal(size=s), RANDOM.normal(size=s[0])) for s in shapes)


@pytest.mark.parametrize(
    ("network", "points"),
    [
        (dense(1, 6, 5, 2), [[x] for x in [*range(20, -20, -1), 3, 25]]),
        (dense(1, 3, 1), [[4]] * 20),
        (dense(2, 6, 5, 2), [[Fraction(k, 7), Fraction(1 - k, k)] for k in range(1, 30)]),
        (xr.repeat(dense(2, 3, 2), 3), [[k, -k] for k in range(20)]),
    ],
    ids=["sweep", "one integer", "matrices", "one by one"],
)
def test_each_way_of_evaluating_accepts_the_truth_and_nothing_else(network, points):
    rows = [[*point, *reference_outputs(network, point)] for point in points]
    document = document_of(xr.prove_values(network, rows))
    assert replay(document).upper == 0
    for row in range(len(points)):
        values = document["claim"]["values"][row]
        true, values[-1] = values[-1], str(Fraction(values[-1]) + Fraction(1, 10**400))
        with pytest.raises(xr.InvalidCertificate, match="further than"):
            replay(document)
        values[-1] = true


def test_a_tolerance_is_met_exactly_or_refuted_at_the_worst_row():
    rows = [(-1, 1), (2, "2.1"), (3, "2.75")]
    result = xr.prove_values(ABS, rows, "1/4")
    assert (result.verdict, result.lower, result.upper, result.count) == ("proved", 0.25, 0.25, 3)
    result = xr.prove_values(ABS, rows, "0.05")
    assert (result.verdict, result.counterexample, result.lower) == ("refuted", (3,), 0.25)
    assert "row 3 is the worst row; 2 of 3 miss" in repr(result)


def test_equal_second_differences_are_not_enough():
    successor = xr.Network.from_arrays([([[1]], [1])])
    assert xr.prove_values(successor, [(n, n) for n in range(1, 99)]).verdict == "refuted"


def test_a_miss_caused_by_a_float_says_so():
    assert "binary value" in repr(xr.prove_values(ABS, [("0.1", 0.1)]))


@pytest.mark.parametrize(
    "change",
    [
        {"upper": "1/5"},
        {"lower": "1/3", "upper": "1"},
        {"lower": "-1"},
        {"points": [["1"]]},
        {"points": [], "values": []},
        {"points": [["1", "1"], ["2"]]},
        {"values": [["1"], []]},
    ],
)
def test_an_altered_claim_is_rejected(change):
    document = document_of(xr.prove_values(ABS, [(-1, 1), (2, "9/4")], 1))
    document["claim"] |= change
    with pytest.raises(xr.InvalidCertificate):
        replay(document)


@pytest.mark.parametrize(
    "change", [{"value": ["2"]}, {"bound": "1"}, {"lower": "2"}, {"counterexample": []}]
)
def test_an_altered_refutation_is_rejected(change):
    document = document_of(xr.prove_values(ABS, [(-2, 3)]))
    assert replay(document).verdict == "refuted"
    document["claim"] |= change
    with pytest.raises(xr.InvalidCertificate):
        replay(document)


def test_bad_data_and_no_time():
    with pytest.raises(xr.InputError, match="expected 2 columns"):
        xr.prove_values(ABS, [(1, 2, 3)])
    with pytest.raises(xr.InputError, match="negative"):
        xr.prove_values(ABS, [(1, 1)], -1)
    assert xr.prove_values(ABS, [(1, 1)], timeout=0).verdict == "undecided"
