"""A claim with nothing rounded or left out, for people and programs to read."""

import hashlib
from typing import Any

import msgspec

from exact_relu.formats.documents import write_json
from exact_relu.kernel.blocks import Block
from exact_relu.kernel.claim import Claim
from exact_relu.kernel.numbers import Rational
from exact_relu.kernel.polynomial import Atom, Monomial, Polynomial


def whole_claim(claim: Claim) -> dict[str, Any]:
    """Every field as plain JSON data. A network is named by the SHA-256 of its JSON."""
    return msgspec.to_builtins(claim, enc_hook=_plain)


def whole_text(claim: Claim) -> str:
    """A line for each field, and for each record in a list. Different claims read differently."""
    lines = []
    for name, value in whole_claim(claim).items():
        if isinstance(value, list | tuple) and value and isinstance(value[0], dict):
            lines += [f"{name}:", *(f"  {_one_line(item)}" for item in value)]
        else:
            lines.append(f"{name}: {_one_line(value)}")
    return "\n".join(lines)


def fingerprint(claim: Claim) -> str:
    """It does not depend on the witness, or on how the certificate's file is laid out."""
    return hashlib.sha256(whole_text(claim).encode()).hexdigest()


def _one_line(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()


def _plain(value: Any) -> object:
    if type(value) is Rational:
        return str(value)
    if isinstance(value, Polynomial):
        return _polynomial(value)
    data = write_json(value)
    if isinstance(value, Block) or hasattr(value, "parameters"):
        return "sha256:" + hashlib.sha256(data).hexdigest()
    return msgspec.json.decode(data)


def _polynomial(value: Polynomial) -> str:
    def term(monomial: Monomial) -> str:
        scale = value.terms[monomial]
        number = [] if abs(scale) == 1 and monomial else [str(abs(scale))]
        return ("- " if scale < 0 else "+ ") + "*".join([*number, *map(_atom, monomial)])

    text = " ".join(map(term, reversed(value.monomials))) or "0"
    return "-" + text[2:] if text.startswith("- ") else text.removeprefix("+ ")


def _atom(atom: Atom) -> str:
    if atom.is_variable:
        return f"({atom} >= {atom.argument})" if atom.kind == "parameter" else repr(atom)
    if atom.kind != "entry":
        return atom.written(_polynomial(atom.argument))
    entries = ", ".join(f"{index}: {entry}" for index, entry in atom.detail.entries.items())
    return f"{{{entries}}}[{_polynomial(atom.argument)}]"
