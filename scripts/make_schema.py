"""Regenerate the JSON Schema of certificates from the kernel's own types."""

import json
from pathlib import Path
from typing import get_args

import msgspec

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.catalogue import AnyClaim, AnyStep
from exact_relu.kernel.certificate import FORMAT
from exact_relu.kernel.formula import Formula
from exact_relu.kernel.judgement import Proof
from exact_relu.kernel.network_json import NetworkForm
from exact_relu.kernel.numbers import Rational
from exact_relu.kernel.polynomial import Polynomial, PolynomialForm, Table

PATH = Path(__file__).parents[1] / "exact_relu" / "certificate.schema.json"

FORMS = {
    Block: NetworkForm,
    Formula: str,
    Polynomial: PolynomialForm,
    Proof: list[AnyStep],
    Rational: str | float,
    Table: list[tuple[Rational, Rational]],
}


def name_of(kind) -> str:
    return "Rational" if kind is Rational else kind.__name__


def schema() -> str:
    claims = get_args(AnyClaim)
    kinds = [AnyClaim, *FORMS.values(), *(claim.Witness for claim in claims)]
    (any_claim, *rest), definitions = msgspec.json.schema_components(
        kinds, schema_hook=lambda kind: {"$ref": f"#/$defs/form.{name_of(kind)}"}
    )
    definitions |= {f"form.{name_of(kind)}": form for kind, form in zip(FORMS, rest, strict=False)}
    for definition in definitions.values():
        definition.pop("description", None)
    witness_by_kind = [
        {
            "if": {"properties": {"claim": {"properties": {"kind": {"const": tag}}}}},
            "then": {"properties": {"witness": witness}},
        }
        for claim, witness in zip(claims, rest[len(FORMS) :], strict=True)
        for tag in [claim.__struct_config__.tag]
    ]
    document = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": FORMAT,
        "type": "object",
        "properties": {"format": {"const": FORMAT}, "claim": any_claim, "witness": {}},
        "required": ["format", "claim", "witness"],
        "additionalProperties": False,
        "allOf": witness_by_kind,
        "$defs": dict(sorted(definitions.items())),
    }
    return json.dumps(document, indent=1) + "\n"


if __name__ == "__main__":
    PATH.write_text(schema(), encoding="utf-8")
