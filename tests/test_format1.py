"""Files in the first version of each format still open, whole, and mean what they meant."""

import json
from fractions import Fraction
from pathlib import Path

import msgspec
import oracle
import pytest
from gallery import BEYOND_THE_ORACLE, EXPECTED, FORMAT1, FROZEN, FROZEN_FALSEHOODS, falsified
from oracle.networks import Net
from support import document_of, fraction, replay

import exact_relu as xr

NETWORKS = FORMAT1 / "networks"


def read(path):
    return json.loads(path.read_bytes())


def test_every_certificate_is_in_format_1_and_has_its_result_pinned():
    assert {document["format"] for document in FROZEN.values()} == {"exact-relu-certificate/1"}
    assert set(FROZEN) == set(EXPECTED)


@pytest.mark.parametrize("name", FROZEN)
def test_a_certificate_gives_its_pinned_result(name):
    result, expected = xr.check(FORMAT1 / f"{name}.json"), EXPECTED[name]
    assert (result.verdict, result.kind) == (expected["verdict"], expected["kind"])
    assert json.loads(msgspec.json.encode(dict(result.facts), enc_hook=str)) == expected["facts"]
    assert result.statement == expected["statement"]


@pytest.mark.parametrize(("name", "changes"), FROZEN_FALSEHOODS)
def test_a_false_claim_is_rejected(certify, name, changes):
    false = falsified(name, changes)
    assert name in BEYOND_THE_ORACLE or not oracle.is_true(false)
    Path("false.json").write_text(json.dumps(false))
    assert certify("check", "false.json").status == 4


def matrix(layer):
    """A layer as the oracle holds it: dense rows that end in their biases."""
    return [
        [*(fraction(dict(row).get(column, 0)) for column in range(layer.inputs)), fraction(bias)]
        for row, bias in zip(layer.rows, layer.bias, strict=True)
    ]


@pytest.mark.parametrize("path", sorted(NETWORKS.iterdir()), ids=lambda path: path.name)
def test_a_network_has_the_weights_and_the_state_that_its_json_lists(path):
    network, listed = xr.load(path), Net(read(path.with_suffix(".json")))
    assert (network.inputs, network.state or 0) == (listed.inputs, listed.state)
    assert list(map(matrix, network.layers)) == [layer.tolist() for layer in listed.layers]


def test_a_network_keeps_its_blocks():
    path = NETWORKS / "blocks.json"
    written = document_of(xr.prove_size(xr.load(path), depth=10))["claim"]["network"]
    assert written["blocks"] == read(path)["blocks"]


def test_an_export_of_regions_lists_the_regions_of_its_network():
    """An export has no reader, so its fields must keep the meaning that they have on a region."""

    def exact(rows):
        return [[Fraction(str(value)) for value in row] for row in rows]

    export = read(FORMAT1 / "regions" / "flat.json")
    found = xr.regions(xr.load(NETWORKS / "flat.json"), export["domain"])
    by_pattern = {tuple(region.pattern): region for region in found}
    assert sorted(by_pattern) == sorted(tuple(entry["pattern"]) for entry in export["regions"])
    for entry in export["regions"]:
        region = by_pattern[tuple(entry["pattern"])]
        assert exact(region.affine_map) == exact(entry["affine_map"])
        assert sorted(exact(region.vertices)) == sorted(exact(entry["vertices"]))
        assert sorted(exact(region.inequalities)) == sorted(exact(entry["inequalities"]))
        assert str(region.volume) == entry["volume"]


def test_the_network_that_an_upgrade_hands_to_subtract_is_checked():
    document = document_of(xr.check(FORMAT1 / "sup_error-subtract_nested.json"))
    document["witness"]["proof"][-1]["network"] = document["claim"]["network"]
    with pytest.raises(xr.InvalidCertificate, match="not shown to compute the targets"):
        replay(document)
