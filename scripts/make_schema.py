"""Regenerate the JSON Schema of certificates from the kernel's own types."""

import json
from functools import reduce
from operator import or_
from pathlib import Path

from msgspec import inspect as types

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.catalogue import CLAIMS, RULES, claim_type, step_type
from exact_relu.kernel.certificate import FORMAT, Source
from exact_relu.kernel.constructions.lattice import Lattice
from exact_relu.kernel.entropy.accuracy import Accuracy
from exact_relu.kernel.entropy.growth import Decay
from exact_relu.kernel.families.family import Family, FamilyForm
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.graph.nodes import AnyNode
from exact_relu.kernel.graph.tensor import Type
from exact_relu.kernel.inexact.block import CurvedNode
from exact_relu.kernel.judgement import Proof
from exact_relu.kernel.network_json import CurvedForm, GraphForm, NetworkForm
from exact_relu.kernel.numbers import Rational
from exact_relu.kernel.polynomial import Polynomial
from exact_relu.kernel.systems.memory_weights import Weights
from exact_relu.kernel.tables import Table
from exact_relu.kernel.terms import TermForm
from exact_relu.kernel.unbounded.domains import Ranges

PATH = Path(__file__).parents[1] / "exact_relu" / "certificate.schema.json"

# What each class that has its own `from_json` is written as.
FORMS = {
    Accuracy: str,
    Block: NetworkForm,
    Decay: str,
    Family: FamilyForm,
    Formula: str,
    Lattice: list[list[Rational]],
    Polynomial: list[tuple[Rational, list[str | TermForm]]],
    Proof: list[reduce(or_, map(step_type, RULES))],
    Ranges: list[tuple[Rational | None, Rational | None]],
    Rational: str | float,
    Table: list[tuple[Rational, Rational]],
    Weights: str,
}
# Fields that the kernel reads in a second step.
DEFERRED = {
    (GraphForm, "type"): Type,
    (GraphForm, "nodes"): list[AnyNode],
    (CurvedForm, "type"): Type,
    (CurvedForm, "nodes"): list[CurvedNode],
}

SCALARS = {
    types.BytesType: "string",
    types.BoolType: "boolean",
    types.FloatType: "number",
    types.IntType: "integer",
    types.NoneType: "null",
    types.StrType: "string",
}


class Schemas:
    """msgspec's own generator is no use here, as it fails on a default that is a rational."""

    def __init__(self) -> None:
        self.definitions: dict[str, dict] = {}

    def of_type(self, kind) -> dict:
        return self.of(types.type_info(kind))

    def of(self, info) -> dict:
        match info:
            case types.CustomType(cls=kind):
                return self._named(kind, lambda: self.of_type(FORMS[kind]))
            case types.StructType(cls=kind):
                return self._named(kind, lambda: self._record(info))
            case types.UnionType(types=members):
                return {"anyOf": list(map(self.of, members))}
            case types.LiteralType(values=values):
                return {"enum": sorted(values)}
            case types.ListType(item_type=item) | types.VarTupleType(item_type=item):
                return {"type": "array", "items": self.of(item)}
            case types.TupleType(item_types=items):
                return _row(list(map(self.of, items)), len(items))
            case types.NamedTupleType(fields=fields):
                return _row([self.of(field.type) for field in fields], len(fields))
            case types.DictType(value_type=value):
                return {"type": "object", "additionalProperties": self.of(value)}
            case types.IntType(ge=int(least)):
                return {"type": "integer", "minimum": least}
        return {"type": SCALARS[type(info)]}

    def _named(self, kind, describe) -> dict:
        module = kind.__module__.removeprefix("exact_relu.kernel.")
        name = "Rational" if kind is Rational else f"{module}.{kind.__name__}"
        if name not in self.definitions:
            self.definitions[name] = {}  # A type may contain itself.
            self.definitions[name] = describe()
        return {"$ref": f"#/$defs/{name}"}

    def _record(self, info) -> dict:
        tag = {} if info.tag is None else {info.tag_field: {"const": info.tag}}
        fields = tag | {
            field.encode_name: self.of_type(DEFERRED[info.cls, field.name])
            if isinstance(field.type, types.AnyType)
            else self.of(field.type)
            for field in info.fields
        }
        required = [*tag, *(field.encode_name for field in info.fields if field.required)]
        if info.array_like:
            return _row(list(fields.values()), len(required))
        return _object(fields, required)


def _row(items: list, least: int) -> dict:
    return {"type": "array", "prefixItems": items, "items": False, "minItems": least}


def _object(fields: dict, required: list) -> dict:
    closed = {"required": required, "additionalProperties": False}
    return {"type": "object", "properties": fields, **closed}


def schema() -> str:
    schemas = Schemas()
    any_claim = {"anyOf": [schemas.of_type(claim_type(kind)) for kind in CLAIMS]}
    fields = {"format": {"const": FORMAT}, "claim": any_claim, "witness": {}}
    witness_by_kind = [
        {
            "if": {"properties": {"claim": {"properties": {"kind": {"const": kind}}}}},
            "then": {"properties": {"witness": schemas.of_type(claim_type(kind).Witness)}},
        }
        for kind in CLAIMS
    ]
    document = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": FORMAT,
        "description": "The shape of a certificate. Only a checker can tell whether it is valid.",
        **_object(fields | {"sources": schemas.of_type(list[Source])}, list(fields)),
        "allOf": witness_by_kind,
        "$defs": dict(sorted(schemas.definitions.items())),
    }
    return json.dumps(document, indent=1) + "\n"


if __name__ == "__main__":
    PATH.write_text(schema(), encoding="utf-8")
