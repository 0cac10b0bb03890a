"""Helpers that many tests share."""

import json
from fractions import Fraction
from pathlib import Path

import pytest

from exact_relu.prove.check import theorem_in

ROOT = Path(__file__).parents[1]


def shared(name):
    """The path of a file of outside data, which is kept beside the checkout."""
    path = ROOT.parent / "shared" / name
    if not path.exists():
        pytest.skip(f"the outside data ../shared/{name} is absent")
    return path


def fraction(value):
    return Fraction(int(value.numerator), int(value.denominator))


def reference_outputs(network, point):
    """The flattened network's outputs in `Fraction`, sharing no arithmetic with the product."""
    values = [
        Fraction(str(value)) if isinstance(value, str) else fraction(value) for value in point
    ]
    for index, layer in enumerate(network.layers):
        if index:
            values = [max(value, 0) for value in values]
        values = [
            sum((fraction(weight) * values[column] for column, weight in row), fraction(bias))
            for row, bias in zip(layer.rows, layer.bias, strict=True)
        ]
    return values


def document_of(result):
    """A result's certificate as plain JSON, ready to be altered."""
    return json.loads(result.certificate.data)


def replay(document):
    """Verify a certificate given as plain JSON, and return its claim."""
    return theorem_in(json.dumps(document).encode()).certificate.claim


def altered(document, changes):
    """A copy with each path, such as "claim.domain.0", set to its value."""
    document = json.loads(json.dumps(document))
    for path, value in changes.items():
        place, (*keys, last) = document, (int(k) if k.isdigit() else k for k in path.split("."))
        for key in keys:
            place = place[key]
        place[last] = value
    return document
