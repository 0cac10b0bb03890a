"""A claim as a theorem in LaTeX, which is trusted as its words in `statements/` are.

A theorem defines its networks and its notation, states the claim, and explains its symbols. The
modules that are named for theories hold the statements, a few lines for each kind.
"""

import textwrap

from exact_relu.export.latex import entropy, error, linear, symbolic, systems, weights  # noqa: F401
from exact_relu.export.latex.draft import THEOREMS, Draft, run_of
from exact_relu.export.latex.networks import Definitions, description, signature
from exact_relu.export.latex.terms import display, maths
from exact_relu.formats.whole_claim import fingerprint
from exact_relu.kernel.blocks import Block, Parallel, numbered_blocks
from exact_relu.kernel.claim import Claim
from exact_relu.kernel.errors import InputError

_PREAMBLE = r"""\documentclass{article}
\usepackage{amsmath, amssymb, amsthm}
\newtheorem{theorem}{Theorem}
"""

_OF_RUNS = {
    *("values", "value_missed", "range", "property", "property_violated", "lookup", "contract"),
    *("bit_extraction", "robust", "robust_broken", "sup_error", "sup_error_exceeds", "rounding"),
    *("rounding_exceeds", "overflow", "system_error", "range_over_time", "range_over_time_broken"),
}
"""The kinds whose theorems say which runs they are about."""


def _network(draft: Draft, definitions: Definitions, name: str, block: Block) -> str:
    ideal = block.ideal
    lines = definitions.of(name, ideal)
    draft.is_abridged |= not lines
    words = description(ideal, bool(lines))
    text = f"Let ${name}{signature(ideal)}$ be the "
    text += f"{words} given by{display(*lines)}" if lines else f"certificate's {words}. "
    if block.state:
        last = f"${block.state}$ inputs and outputs" if block.state > 1 else "input and output"
        text += f"It is one step of a recurrent network, whose state is its last {last}. "
    _note_blocks(draft, ideal, bool(lines))
    return text + (_runs(draft, name, block) if block.is_runs else "")


def _note_blocks(draft: Draft, block: Block, is_written: bool) -> None:
    blocks = numbered_blocks(block)
    has_parallel = any(isinstance(own, Parallel) and own.parts[1:] for own in blocks)
    if is_written and has_parallel:
        draft.note(r"$\oplus$ sets maps side by side, each on its own inputs")
    if is_written and draft.is_about_layers and sum(not own.parts for own in blocks) > 1:
        draft.note("affine maps that meet count as one layer")
    if is_written and draft.is_about_layers and has_parallel:
        draft.note(
            r"a shallower side of $\oplus$ carries each output $z$ on as the neurons "
            r"$\mathrm{ReLU}(z)$ and $\mathrm{ReLU}(-z)$"
        )


def _runs(draft: Draft, name: str, block: Block) -> str:
    from exact_relu.statements.inexact import arithmetic_of_runs

    words = arithmetic_of_runs(block)  # type: ignore[arg-type]
    if not words.startswith("of its layers"):
        draft.is_abridged, words = True, f"of the certificate's graph {words}"
    return (
        f"A run ${run_of(name)}$ is any evaluation {words}, as exact-relu's specification of runs "
        "allows: it rounds to nearest, and may sum in any order. "
    )


def _digest(claim: Claim) -> str:
    """On a line of its own, so that it can be copied whole."""
    return f"\n\\[ \\textup{{\\footnotesize\\texttt{{{fingerprint(claim)}}}}}. \\]\n"


def theorem(claim: Claim) -> str:
    """The environment `theorem`. What the text cannot hold, it names by the claim's fingerprint."""
    draft, definitions = Draft(claim), Definitions()
    if draft.runs and claim.kind not in _OF_RUNS:
        raise InputError(f"a claim of the kind {claim.kind} about runs has no export to LaTeX")
    statement = THEOREMS[claim.kind](claim, draft)
    networks = [_network(draft, definitions, *pair) for pair in draft.networks.items()]
    ranges = [rf"{name} \ge {atom.argument}" for atom, name in draft.parameters.items()]
    parts = [f"Take any integer{'s' * (len(ranges) > 1)} {maths(ranges)}."] if ranges else []
    parts += [*networks, *draft.definitions, statement]
    if draft.notes:
        *first, last = draft.notes
        parts.append(f"Here {'; '.join(first)}{', and ' * bool(first)}{last}.")
    if draft.is_abridged:
        parts.append(f"The certificate is that of the claim with the fingerprint{_digest(claim)}")
    lines = (line.strip() for part in parts for line in part.splitlines())
    wrap = textwrap.TextWrapper(100, break_long_words=False, break_on_hyphens=False).fill
    # \sloppy lets TeX stretch a line, where a formula in it would otherwise stick out.
    body = "\n".join(map(wrap, filter(None, lines)))
    return f"\\begin{{theorem}}\\sloppy\n{body}\n\\end{{theorem}}\n"


def document(claim: Claim) -> str:
    checked = "The kernel of exact-relu has checked a certificate of the claim with the fingerprint"
    proof = f"\\begin{{proof}}\n{checked}{_digest(claim)}\\end{{proof}}\n"
    return f"{_PREAMBLE}\\begin{{document}}\n\n{theorem(claim)}\n{proof}\n\\end{{document}}\n"
