"""A claim as a theorem in LaTeX."""

from exact_relu.kernel.claim import Claim
from exact_relu.kernel.errors import InputError


def theorem(claim: Claim) -> str:
    raise InputError(f"a claim of the kind {claim.kind} has no export to LaTeX")


def document(claim: Claim) -> str:
    return theorem(claim)
