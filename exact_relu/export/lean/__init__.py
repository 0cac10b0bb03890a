"""A result as a proof that Lean checks."""

from typing import Any

from exact_relu.export.lean.bounds import bounds_text
from exact_relu.export.lean.parts import PARTS
from exact_relu.export.lean.symbolic.claims import is_covered
from exact_relu.export.lean.symbolic.file import symbolic_text
from exact_relu.kernel.certificate import Certificate
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.linear.fold import Fold
from exact_relu.network.core import Network
from exact_relu.result import Result
from exact_relu.search.symbolic.extremes import guessed_ranges
from exact_relu.statements import statement


def _is_folded(witness: Any) -> bool:
    proofs = [witness.proof] if hasattr(witness, "proof") else getattr(witness, "proofs", ())
    return any(isinstance(step, Fold) for proof in proofs if proof for step in proof.steps)


def _by_invariants(kind: str, claim: Any) -> Certificate:
    """A folded network has too many pieces for the dual rule. Its range may have another proof."""
    if kind == "range" and not claim.where:
        for found in guessed_ranges(Network(claim.network), claim.domain, claim.names):
            ends = found.lower, found.upper, found.facts.get("reached")
            if found.certificate and ends == (claim.lower, claim.upper, None):
                return found.certificate
    raise InputError("this proof by the rule fold has no export to Lean")


def lean_text(result: Result, native_decide: bool) -> str:
    """The whole file, for a result that has a certificate."""
    if (certificate := result.certificate) is not None:
        if result.kind in PARTS and _is_folded(certificate.witness):
            other = _by_invariants(result.kind, certificate.claim)
            return symbolic_text(other, result.kind, statement(other.claim))
        if is_covered(result.kind, certificate.claim, certificate.witness):
            return symbolic_text(certificate, result.kind, result.statement)
        if result.kind in PARTS:
            return bounds_text(certificate, result.kind, result.statement, native_decide)
    raise InputError(f"a claim of the kind {result.kind} has no export to Lean")
