from concurrent.futures import ProcessPoolExecutor

import pytest
from oracle import exact
from smt import seeded_network
from support import document_of, replay

import exact_relu as xr
from exact_relu import relu
from exact_relu.kernel.budget import time_limit
from exact_relu.prove.regions import certified_count

THREE_LINES = xr.Network.from_arrays([([[1, 0], [0, 1], [1, 1]], [0, 0, 0]), ([[1, 1, 1]], [0])])


def test_three_lines_through_a_point_make_six_regions():
    result = xr.prove_regions(THREE_LINES, (-1, 1))
    assert result and replay(document_of(result)).count == result.count == 6


@pytest.mark.parametrize(
    "change",
    [
        {"count": 5},
        {"count": 7},
        {"count": 0},
        {"domain": [["0", "1"], ["-1", "1"]]},
        {"domain": [["1", "-1"], ["-1", "1"]]},
        {"domain": [["-1", "1"]]},
    ],
)
def test_an_altered_claim_is_invalid(change):
    document = document_of(xr.prove_regions(THREE_LINES, (-1, 1)))
    document["claim"] |= change
    with pytest.raises(xr.InvalidCertificate):
        replay(document)


def test_a_bias_too_small_for_floats_opens_a_seventh_region():
    document = document_of(xr.prove_regions(THREE_LINES, (-1, 1)))
    document["claim"]["network"]["layers"][0]["bias"][2] = "1e-400"
    with pytest.raises(xr.InvalidCertificate, match="more than 6"):
        replay(document)


def test_a_count_that_the_kernel_had_no_time_to_check_is_undecided():
    found = xr.regions(THREE_LINES, (-1, 1))
    with time_limit(0):
        result = certified_count(found)
    assert (result.verdict, result.count, result.certificate) == ("undecided", 6, None)


x, y = xr.inputs(2)


def maximal(*outputs, domain=(-1, 1), **options):
    return xr.prove_regions(xr.Network.of([x, y], outputs), domain, maximal=True, **options)


def least(a, b):
    return a - relu(a - b)


@pytest.mark.parametrize(
    ("outputs", "count"),
    [
        ([relu(x) - relu(-x) + relu(y) - relu(-y)], 1),
        ([least(relu(x), relu(y))], 3),
        ([x + y], 1),
        # Zero on two opposite quadrants, which touch only at the origin.
        ([least(relu(x), relu(y)) + least(relu(-x), relu(-y))], 6),
        # The same slope on both sides of a step, and the same map on both sides of a bump.
        ([relu(x) - relu(x - "1/2")], 3),
        ([relu(x) - 2 * relu(x - "1/4") + relu(x - "1/2")], 4),
        ([relu(x) - relu(-x), relu(y)], 2),
    ],
)
def test_maximal_regions_are_joined_across_facets_only(outputs, count):
    document = document_of(maximal(*outputs))
    assert replay(document).count == count
    for wrong in count - 1, count + 1:
        document["claim"]["count"] = wrong
        with pytest.raises(xr.InvalidCertificate):
            replay(document)


@pytest.mark.parametrize("sizes", [[1, 4, 3, 1], [2, 3, 2, 1], [3, 3, 2, 1], [2, 2, 2, 2, 2]])
@pytest.mark.parametrize("seed", range(4))
def test_a_maximal_count_agrees_with_z3(sizes, seed):
    result = xr.prove_regions(seeded_network(seed, sizes, reach=1), (-2, 2), maximal=True)
    assert exact.maximal_regions(document_of(result)["claim"], None)


def test_a_domain_can_part_a_maximal_region():
    corner = least(relu(x), relu(y))
    assert maximal(corner, where="x + y >= 1/2").count == 4
    assert maximal(corner, where="x + y >= 0").count == 4
    assert maximal(corner, where="x + y >= -1/2").count == 3
    assert maximal(corner, domain="-1:1,1/2:1/2").count == 3
    assert maximal(corner, domain="0:0,1:1").count == 1
    assert maximal(corner, domain="-pi:pi").count == 3


def test_a_count_of_one_kind_does_not_answer_the_other(tmp_path):
    xr.prove_regions(THREE_LINES, (-1, 1)).save(cells := tmp_path / "cells.json")
    xr.prove_regions(THREE_LINES, (-1, 1), maximal=True).save(joined := tmp_path / "joined.json")
    assert xr.prove_regions(THREE_LINES, (-1, 1), maximal=True, certificate=joined).count == 6
    for domain, options in [
        ((-1, 1), {"maximal": True, "certificate": cells}),
        ((-1, 1), {"certificate": joined}),
        ((0, 1), {"maximal": True, "certificate": joined}),
    ]:
        with pytest.raises(xr.InvalidCertificate):
            xr.prove_regions(THREE_LINES, domain, **options)


def test_workers_join_cells_across_their_tasks():
    network = seeded_network(1, [2, 40, 3, 1], denominator=50)
    alone = xr.prove_regions(network, (-9, 9), maximal=True)
    with ProcessPoolExecutor(2) as pool, xr.using(pool):
        assert xr.prove_regions(network, (-9, 9), maximal=True).count == alone.count
    assert 600 < alone.count < xr.regions(network, (-9, 9)).count
    assert xr.prove_regions(network, (-9, 9), maximal=True, timeout=0).verdict == "undecided"
