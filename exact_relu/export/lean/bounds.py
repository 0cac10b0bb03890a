"""The whole file for a claim about ranges or values: networks, claim, checker and proof."""

from collections.abc import Iterator, Sequence
from importlib.resources import files
from itertools import starmap
from textwrap import indent

import numpy as np

from exact_relu.export.lean.formula import numeral
from exact_relu.export.lean.frame import bracketed, ending, joined, number, opening
from exact_relu.export.lean.parts import NETWORKS, OUTPUTS, PARTS, Part, Subject
from exact_relu.export.lean.witness import Prover
from exact_relu.kernel.affine import Affine
from exact_relu.kernel.blocks import Block
from exact_relu.kernel.certificate import Certificate
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.graph.tensor import over_one_denominator
from exact_relu.kernel.numbers import ZERO

MOST_WEIGHTS = 200_000
MOST_AT_ONCE, MOST_PARTS = 256, 16
"""Numbers of a layer, and parts of a claim, in one definition. Lean is slow to read a long one."""
_CHECKER = "/-! ## The checker"


def _require_covered(claim: object, kind: str) -> None:
    networks = [getattr(claim, name, None) for name in ("network", "against")]
    for found, what in [
        (any(own and own.is_runs for own in networks), "runs in machine arithmetic"),
        (any(own and not own.is_exact for own in networks), "curves or irrational weights"),
        (getattr(claim, "relative", False), "a relative error"),
    ]:
        if found:
            raise InputError(f"a claim of the kind {kind} about {what} has no export to Lean")


def _layer(name: str, layer: Affine) -> str:
    rows = [
        [bias, *(row.get(column, ZERO) for column in range(layer.inputs))]
        for row, bias in zip(map(dict, layer.rows), layer.bias, strict=True)
    ]
    whole, factor = over_one_denominator(np.array(rows, object))
    neurons = [f"({number(bias)}, {bracketed(map(number, weights))})" for bias, *weights in whole]
    lines = []
    if whole.size > MOST_AT_ONCE:
        lines = [f"def {name}_{i} : Neuron :=\n  {own}" for i, own in enumerate(neurons)]
        neurons = [joined((f"{name}_{i}" for i in range(len(neurons))), ",")]
    lines += [
        f"def {name} : Layer where",
        f"  denominator := {number(1 / factor)}",
        "  neurons := [",
    ]
    return "\n".join([*lines, indent(",\n".join(neurons), "    ") + "]\n"])


def _networks(networks: Sequence[Block]) -> Iterator[str]:
    """Each distinct layer is written once."""
    names: dict[Affine, str] = {}
    for layer in (layer for network in networks for layer in network.layers):
        names.setdefault(layer, f"layer{len(names)}")
    if sum(layer.inputs * layer.outputs for layer in names) > MOST_WEIGHTS:
        raise InputError(f"the network is too large for Lean: over {MOST_WEIGHTS:,} weights")
    yield from (_layer(name, layer) for layer, name in names.items())
    for name, network in zip(NETWORKS, networks, strict=False):
        layers = bracketed(names[layer] for layer in network.layers)
        yield f"def {name}Layers : List Layer := {layers}\n"
        yield "/-- Output k at the inputs x. -/"
        yield f"def {name} (x : List K) (k : Nat) : K := (run {name}Layers x).getD k 0\n"


def _stated(part: Part, subject: Subject) -> str:
    names, inputs = subject.names, bracketed(subject.names)
    if not part.point:
        lines = [f"∀ {' '.join(names)} : K,"]
        sides = zip(names, part.box, strict=True)
        lines += [f"{number(lo)} ≤ {x} ∧ {x} ≤ {number(hi)} →" for x, (lo, hi) in sides]
    elif part.box:
        lines = [f"let {x} : K := {number(t)};" for x, t in zip(names, part.point, strict=True)]
    else:
        lines, inputs = [], f"({bracketed(map(number, part.point))} : List K)"
    runs = zip(OUTPUTS, NETWORKS, subject.networks, strict=False)
    lines += [f"let {output} := {name} {inputs};" for output, name, _ in runs]
    return "(" + indent("\n".join([*lines, part.formula.text]), " ").lstrip() + ")"


def _proved(index: int, part: Part, prover: Prover) -> tuple[str, str]:
    """A lemma in the checker's terms, and the term that makes it the part as stated."""
    if part.point:
        point = bracketed(numeral(t).data for t in part.point)
        box, use = f"(point {point})", f"part{index}.at"
    else:
        box = bracketed(f"({numeral(lo).data}, {numeral(hi).data})" for lo, hi in part.box)
        xs, hs = ([f"{letter}{i}" for i in range(len(part.box))] for letter in "xh")
        use = f"fun {' '.join(xs + hs)} => part{index} {bracketed(xs)} ⟨{', '.join(hs)}, trivial⟩"
    statement = indent(f"{part.formula.data}\n{box} :=", "    ")
    return (
        f"theorem part{index} : Valid K nets\n{statement}\n{indent(prover.proof(part), '  ')}\n",
        use,
    )


def _conjoined(name: str, pairs: Sequence[tuple[str, str]]) -> tuple[str, str]:
    """A definition that joins these statements, and a theorem that joins their proofs."""
    definitions = theorems = ""
    if len(pairs) > MOST_PARTS:
        size = max(MOST_PARTS, len(pairs) // MOST_PARTS)
        groups = {f"{name}_{i // size}": pairs[i : i + size] for i in range(0, len(pairs), size)}
        definitions, theorems = map("".join, zip(*starmap(_conjoined, groups.items()), strict=True))
        pairs = [(f"{own} K", own.lower()) for own in groups]
    statements, proofs = zip(*pairs, strict=True)
    claim, proof = indent(" ∧\n".join(statements), "  "), ",\n   ".join(proofs)
    proof = f"⟨{proof}⟩" if proofs[1:] else proof
    return (
        f"{definitions}variable (K) in\ndef {name} : Prop :=\n{claim}\n\n",
        f"{theorems}theorem {name.lower()} : {name} K :=\n  {proof}\n\n",
    )


def bounds_text(certificate: Certificate, kind: str, summary: str, native_decide: bool) -> str:
    _require_covered(certificate.claim, kind)
    subject = Subject(certificate.claim)
    networks = list(_networks(subject.networks))
    parts = list(PARTS[kind](certificate.claim, certificate.witness, subject))
    prover = Prover(subject, native_decide)
    proofs = [_proved(index, part, prover) for index, part in enumerate(parts)]
    meaning, checker = (files(__package__) / "prelude.lean").read_text("utf-8").split(_CHECKER)
    pairs = [(_stated(part, subject), use) for part, (_, use) in zip(parts, proofs, strict=True)]
    claim, theorem = _conjoined("Claim", pairs or [("∀ _ : K, True", "fun _ => trivial")])
    layers = bracketed(f"{name}Layers" for name in NETWORKS[: len(subject.networks)])
    return "\n".join(
        [
            opening(summary, native_decide),
            meaning,
            *networks,
            claim + _CHECKER + checker,
            "/-! ## The proof -/\n\nopen Checker\n",
            f"def nets := {layers}\n",
            *(lemma for lemma, _ in proofs),
            theorem + ending("claim"),
        ]
    )
