"""A statement says no more than was verified, however loose the certificate's numbers are."""

import pytest
from support import document_of, replay

import exact_relu as xr
from exact_relu import statements
from exact_relu.kernel.certificate import FORMAT


def statement(witness=None, **claim):
    return statements.statement(
        replay({"format": FORMAT, "claim": claim, "witness": witness or {}})
    )


@pytest.mark.parametrize(
    ("left", "shown"),
    [
        ("sin(10^200)", "sin(10^200) (between -1 and 1)"),
        ("exp(-100000)", "exp(-100000) (between 0 and 4.9911908e-19729)"),
        ("1/4 + 1", "1/4 + 1 = 1.25"),
    ],
)
def test_an_enclosure_is_not_printed_as_a_value(left, shown):
    assert statement(kind="inequality", left=left, right="2") == f"{shown} is at most 2"


def test_a_shattering_states_its_sizes_as_limits():
    """With a layer of width 0 a network would be constant, and shatter no two points."""
    lines = [
        {
            "format": "exact-relu-network/1",
            "inputs": 1,
            "layers": [{"weights": [[0, 0, slope]], "bias": [bias]}],
        }
        for slope, bias in [(0, 0), (0, 1), (1, 0), (-1, 1)]
    ]
    text = statement({"networks": lines}, kind="shattering", points=[[0], [1]], width=0, depth=5)
    assert "width <= 0 and depth <= 5" in text


def test_no_networks_are_not_far_from_anything():
    with pytest.raises(xr.InvalidCertificate, match="no network"):
        statement(kind="far_signs", networks=[], points=[[0]], signs=[1], count=7)


@pytest.mark.parametrize(
    ("eps", "packing", "is_cut"),
    [("1/4", {}, False), ("9/10", {}, True), ("1/4", {"logs": 6, "lower": 0, "upper": 0}, True)],
)
def test_a_logarithm_that_is_cut_off_is_said_to_be(eps, packing, is_cut):
    document = document_of(xr.entropy_bounds("2^-t", eps))
    document["claim"].pop("ratio", None)
    document["claim"]["packing"].update(packing)
    assert ("cut off" in statements.statement(replay(document))) == is_cut
