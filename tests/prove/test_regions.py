import pytest
from support import document_of, replay

import exact_relu as xr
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
