"""From bytes to values, along the published schema. Every fault found here is `Malformed`."""

import json
import re
from fractions import Fraction
from pathlib import Path

from .networks import read_network
from .polynomials import Between, read_polynomial, read_table, read_term
from .verdicts import Malformed, Unknown, afford, well_formed

SCHEMA = json.loads((Path(__file__).parents[2] / "exact_relu/certificate.schema.json").read_bytes())

INTEGER = r"[+-]?[0-9]+"
DECIMAL = rf"([0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE]({INTEGER}))?"
FACTOR = re.compile(rf"\s*{DECIMAL}\s*(?:\^\s*(?:({INTEGER})|\(({INTEGER})\))\s*)?")


class Numeral:
    """A JSON number with a point or an exponent, kept as text so that nothing is rounded."""

    def __init__(self, text):
        self.text = text


def read_number(value):
    if isinstance(value, int):
        return Fraction(value)
    text = value.text if isinstance(value, Numeral) else value
    text = text.replace("**", "^").replace("\N{MINUS SIGN}", "-").strip()
    number = Fraction(-1 if text.startswith("-") else 1)
    pieces = ["*", *re.split("([*/])", re.sub("^[+-]", "", text))]
    try:
        for operator, factor in zip(pieces[::2], pieces[1::2], strict=True):
            well_formed(match := FACTOR.fullmatch(factor), "a number fits the grammar")
            tens, power = int(match[2] or 0), int(match[3] or match[4] or 1)
            afford((abs(tens) + 1) * (abs(power) + 1))
            factor = (Fraction(match[1]) * Fraction(10) ** tens) ** power
            number = number * factor if operator == "*" else number / factor
    except ZeroDivisionError:
        raise Malformed("no number divides by zero") from None
    return number


MEANINGS = {
    "Rational": read_number,
    "blocks.Block": read_network,
    "judgement.Between": lambda form: Between.of(form["value"], form.get("lo"), form.get("hi")),
    "polynomial.Polynomial": read_polynomial,
    "tables.Table": read_table,
    "terms.EntryForm": read_term,
    "terms.FracForm": read_term,
    "terms.ReluForm": read_term,
}
TYPES = {
    "array": [list],
    "boolean": [bool],
    "integer": [int],
    "null": [type(None)],
    "number": [int, Numeral],
    "object": [dict],
    "string": [str],
}


def read(value, schema):
    """The value, which must fit the schema, with each part that `MEANINGS` names converted."""
    if "$ref" in schema:
        name = schema["$ref"].removeprefix("#/$defs/")
        value = read(value, SCHEMA["$defs"][name])
        return MEANINGS[name](value) if name in MEANINGS else value
    if "anyOf" in schema:
        for option in schema["anyOf"]:
            try:
                return read(value, option)
            except Malformed:
                continue
        raise Malformed("a value has one of its forms")
    if "type" not in schema:
        well_formed(value in schema.get("enum", [schema.get("const")]), "a word is known")
        return value
    well_formed(type(value) in TYPES[schema["type"]], "a value has its type")
    if isinstance(value, dict):
        fields = schema["properties"]
        well_formed(set(schema["required"]) <= set(value) <= set(fields), "an object's fields")
        return {key: read(value[key], fields[key]) for key in fields if key in value}
    if isinstance(value, list):
        items = schema.get("prefixItems") or [schema["items"]] * len(value)
        well_formed(len(value) == len(items), "a tuple has its length")
        return list(map(read, value, items))
    well_formed("minimum" not in schema or value >= schema["minimum"], "a count is not negative")
    return value


def _object(pairs):
    well_formed(len(dict(pairs)) == len(pairs), "no key is repeated")
    return dict(pairs)


def read_certificate(data):
    """The claim and the witness."""
    try:
        document = json.loads(
            data.decode("utf-8-sig"), object_pairs_hook=_object, parse_float=Numeral
        )
    except ValueError:
        raise Malformed("the file is JSON") from None
    well_formed(isinstance(document, dict), "the file is an object")
    read(document.pop("sources", []), SCHEMA["properties"]["sources"])
    well_formed(set(document) == set(SCHEMA["required"]), "fields")
    if document["format"] == "exact-relu-certificate/1":
        raise Unknown("format 1")
    read(document["format"], SCHEMA["properties"]["format"])
    claim = read(document["claim"], SCHEMA["properties"]["claim"])
    [witness] = [
        case["then"]["properties"]["witness"]
        for case in SCHEMA["allOf"]
        if case["if"]["properties"]["claim"]["properties"]["kind"]["const"] == claim["kind"]
    ]
    return claim, read(document["witness"], witness)
