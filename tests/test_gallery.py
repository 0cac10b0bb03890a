"""The gallery, and the JSON Schema that describes it."""

import json
from contextlib import suppress
from importlib.resources import files
from random import Random
from typing import get_args, get_type_hints

import make_gallery
import make_schema
import pytest
from gallery import FOLDER, GALLERY, with_value
from jsonschema import Draft202012Validator
from mutations import mutated, places, vocabulary

import exact_relu as xr
from exact_relu.kernel.catalogue import CLAIMS, RULES
from exact_relu.kernel.certificate import Certificate
from exact_relu.kernel.error.covers import Cover
from exact_relu.kernel.systems.system_error import SystemWitness

SHIPPED = files("exact_relu").joinpath("certificate.schema.json").read_text(encoding="utf-8")
VALIDATOR = Draft202012Validator(json.loads(SHIPPED))
KNOWN = vocabulary(GALLERY.values())
REFUTATIONS = (
    "_broken",
    "_exceeded",
    "_exceeds",
    "_missed",
    "_violated",
    "not_quantized",
    "overflow",
)


def tags(union):
    return {kind.__struct_config__.tag for kind in get_args(union)}


def read(document):
    return Certificate.read(json.dumps(document).encode())


@pytest.mark.parametrize("name", GALLERY)
def test_a_certificate_has_the_kind_and_the_verdict_that_its_name_says(name):
    kind, result = name.partition("-")[0], xr.check(FOLDER / f"{name}.json")
    assert result.kind == kind
    assert result.verdict == ("refuted" if kind.endswith(REFUTATIONS) else "proved")


def test_every_kind_of_claim_occurs():
    assert set(KNOWN["kind"]) == set(CLAIMS)


def test_every_rule_occurs():
    assert set(KNOWN["rule"]) == set(RULES) | tags(get_type_hints(SystemWitness)["recurrence"])


def test_every_node_of_a_cover_occurs():
    firsts = (value for d in GALLERY.values() for path, value in places(d) if path[-1] == 0)
    assert {value for value in firsts if isinstance(value, str)} >= tags(get_args(Cover)[0])


def test_the_gallery_is_small():
    assert sum(path.stat().st_size for path in FOLDER.iterdir()) < 300_000


def test_the_script_proves_the_same_kinds_under_the_same_names():
    """Not the same bytes: a search in floats may find another witness on another machine."""
    made = {name: result.kind for name, result in make_gallery.gallery() if result.certificate}
    assert made == {name: document["claim"]["kind"] for name, document in GALLERY.items()}


def test_the_shipped_schema_is_current():
    assert make_schema.schema() == SHIPPED, "run scripts/make_schema.py"
    Draft202012Validator.check_schema(VALIDATOR.schema)


@pytest.mark.parametrize("name", GALLERY)
def test_a_certificate_fits_the_schema(name):
    VALIDATOR.validate(GALLERY[name])


@pytest.mark.parametrize(
    ("name", "path", "value"),
    [
        ("range", "format", "exact-relu-certificate/3"),
        ("range", "remark", "an unknown key"),
        ("range", "claim", {"kind": "range"}),
        ("range", "claim.kind", "ranges"),
        ("range", "claim.kind", "regions"),
        ("range", "claim.remark", "an unknown key"),
        ("range", "claim.lower", None),
        ("range", "claim.lower", True),
        ("range", "claim.domain.0", ["0"]),
        ("range", "claim.domain.0", ["0", "1", "2"]),
        ("range", "claim.network.layers.0.weights.0.0", -1),
        ("range", "claim.network.layers.0.weights.0.0", "0"),
        ("range", "witness", {}),
        ("range", "witness.proof.0.rule", "trust"),
        ("range", "witness.proof.0.tree", ["leaves"]),
        ("regions", "claim.count", 10.5),
        ("regions", "witness", {"proof": []}),
        ("lipschitz", "claim.norm", "3"),
        ("size", "claim.network.blocks.0.block", "residual"),
        ("contract", "claim.shows.0.value", [["1", [{"term": "floor", "of": []}]]]),
        ("sup_error", "claim.target", 0),
        ("sup_error", "witness.proof.0.usual", [["taylor", 64]]),
        ("sup_error", "witness.proof.0.special", {"0:0": [["bernstein", 64]]}),
        ("system_error-state", "witness.recurrence.rule", "register"),
    ],
)
def test_the_schema_and_the_reader_refuse_a_malformed_certificate(name, path, value):
    malformed = with_value(GALLERY[name], path, value)
    assert not VALIDATOR.is_valid(malformed)
    with pytest.raises(xr.InputError):
        read(malformed)


@pytest.mark.parametrize("name", ["contract-digit", "sup_error", "system_error-filter"])
def test_the_schema_admits_whatever_the_reader_does(name):
    random, readable = Random(name), []
    for path, _ in random.sample(list(places(GALLERY[name])), 50):
        with suppress(xr.InputError):
            read(mutant := mutated(GALLERY[name], path, random, KNOWN))
            readable.append(mutant)
    assert readable
    for mutant in readable:
        VALIDATOR.validate(mutant)
