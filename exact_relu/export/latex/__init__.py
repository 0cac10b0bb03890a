"""A claim as a theorem in LaTeX, which is trusted as its words in `statements/` are.

A theorem defines its networks and its notation, states the claim, and explains its symbols. The
modules that are named for theories hold the statements, a few lines for each kind.
"""

import textwrap
from typing import Any

from exact_relu.export.latex import (  # noqa: F401
    entropy,
    error,
    families,
    linear,
    symbolic,
    systems,
    unbounded,
    weights,
)
from exact_relu.export.latex.draft import THEOREMS, Draft
from exact_relu.export.latex.formulas import MEANINGS
from exact_relu.export.latex.networks import Networks
from exact_relu.export.latex.terms import maths
from exact_relu.formats.whole_claim import fingerprint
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


def _parameters(claim: Any, draft: Draft) -> list[str]:
    """A refutation gives them values, and any other claim is about all."""
    if not draft.parameters:
        return []
    if claim.verdict == "refuted":
        values = (f"{name} = {claim.values[str(p)]}" for p, name in draft.parameters.items())
        return [f"Let {maths(values)}."]
    ranges = [rf"{name} \ge {p.least}" for p, name in draft.parameters.items()]
    return [f"Take any integer{'s' * (len(ranges) > 1)} {maths(ranges)}."]


def _digest(claim: Claim) -> str:
    """On a line of its own, so that it can be copied whole."""
    return f"\n\\[ \\textup{{\\footnotesize\\texttt{{{fingerprint(claim)}}}}}. \\]\n"


def theorem(claim: Claim) -> str:
    """The environment `theorem`. What the text cannot hold, it names by the claim's fingerprint."""
    networks = Networks(draft := Draft(claim))
    if draft.runs and claim.kind not in _OF_RUNS:
        raise InputError(f"a claim of the kind {claim.kind} about runs has no export to LaTeX")
    statement = THEOREMS[claim.kind](claim, draft)
    defined = [networks.definition(*pair) for pair in draft.networks.items()]
    parts = [*_parameters(claim, draft), *defined, *draft.definitions, statement]
    notes = [clause for sign, clause in MEANINGS.items() if sign in "".join([*parts, *draft.notes])]
    if notes or draft.notes:
        parts.append(f"Here {'; '.join([*notes, *draft.notes])}.")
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
