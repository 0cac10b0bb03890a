"""Writing the kernel's records as JSON. The kernel only reads them."""

import os
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from sys import getsizeof
from typing import TYPE_CHECKING, Any, cast

import msgspec

from exact_relu.kernel import network_json as forms
from exact_relu.kernel.blocks import (
    Block,
    Layers,
    Parallel,
    Repeat,
    Sequence,
    numbered_blocks,
)
from exact_relu.kernel.certificate import FORMAT, CertificateForm, Source
from exact_relu.kernel.document import Text
from exact_relu.kernel.judgement import Proof
from exact_relu.kernel.numbers import Rational
from exact_relu.kernel.polynomial import Atom, Polynomial

if TYPE_CHECKING:  # It would load NumPy.
    from exact_relu.kernel.graph.block import Graph

LONG_BYTES = 1000
# Writing a long number in decimal is slow, and a proof may mention it many times.
_long_text = lru_cache(16)(str)


def write_json(value: object) -> bytes:
    return msgspec.json.encode(value, enc_hook=_form) + b"\n"


def write_certificate(claim: object, witness: object) -> bytes:
    return write_json(CertificateForm(FORMAT, claim, witness))


def sources_of(digests: dict[Path, str]) -> list[Source]:
    """A folder is left out, as it may be private, and means nothing on another machine."""
    names = (os.fsencode(path.name).decode(errors="replace") for path in digests)
    return list(map(Source, names, digests.values()))


def labelled(certificate: bytes, digests: dict[Path, str]) -> bytes:
    """The same claim and witness, byte for byte, with the files that they were made from."""
    fields = msgspec.json.decode(certificate, type=dict[str, msgspec.Raw])
    return write_json({**fields, "sources": sources_of(digests)})


def _form(value: Any) -> object:
    if type(value) is Rational:
        return _long_text(value) if getsizeof(value) > LONG_BYTES else str(value)
    match value:
        case Polynomial():
            return [(value.terms[m], list(map(_atom_form, m))) for m in value.monomials]
        case Proof():
            return value.steps
        case Block():
            return network_form(value)
        case Text():
            return value.text
    if hasattr(value, "parameters"):
        from exact_relu.formats.families import family_form

        return family_form(value)
    # The classes of families, tables and lattices are loaded only where they are used.
    return list(value.entries.items()) if hasattr(value, "entries") else value.knots


def _atom_form(atom: Atom) -> object:
    if atom.kind == "parameter":
        return {"term": atom.kind, "name": atom.detail, "least": atom.argument}
    if atom.is_variable:
        return repr(atom)
    detail = {"entry": {"table": atom.detail}, "power": {"base": atom.detail}}.get(atom.kind, {})
    return {"term": atom.kind, "of": atom.argument, **detail}


def network_form(network: Block) -> forms.NetworkForm:
    fields: dict[str, Any] = {}
    if network.is_runs:
        runs: Any = network
        fields["runs"], network = forms.RunsForm(runs.arithmetic, runs.saturation), runs.model
    if hasattr(network, "step"):
        fields["state"], network = network.state, network.step
    if isinstance(network, Layers):
        fields["layers"] = _layer_forms(network)
    else:
        numbers = numbered_blocks(network)
        fields["blocks"] = [block_form(block, numbers.__getitem__) for block in numbers]
    # Only graphs and runs need format 2, so other networks open in every release.
    if "runs" in fields or any(isinstance(b, forms.GraphForm) for b in fields.get("blocks", ())):
        return forms.NetworkForm("exact-relu-network/2", network.inputs, **fields)
    return forms.NetworkForm("exact-relu-network/1", network.inputs, **fields)


def block_form(block: Block, number: Callable[[Block], int]) -> forms.BlockForm:
    match block:
        case Sequence():
            return forms.SequenceForm(list(map(number, block.parts)))
        case Parallel():
            return forms.ParallelForm(list(map(number, block.parts)))
        case Repeat():
            return forms.RepeatForm(number(block.body), block.times)
        case Layers():
            return forms.LayersForm(block.inputs, _layer_forms(block))
    graph = cast("Graph", block)
    form = forms.GraphForm if graph.is_exact else forms.CurvedForm
    return form(graph.inputs, graph.type, graph.nodes)


def _layer_forms(block: Block) -> list[forms.LayerForm]:
    text: Any = str  # The encoder would ask `_form` for each weight, which is slower.
    return [
        forms.LayerForm(
            [(r, c, text(w)) for r, row in enumerate(layer.rows) for c, w in row], list(layer.bias)
        )
        for layer in block.layers
    ]
