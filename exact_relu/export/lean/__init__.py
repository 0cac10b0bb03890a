"""A result as a proof that Lean checks."""

from math import isinf

from exact_relu.export.lean.bounds import bounds_text
from exact_relu.export.lean.parts import PARTS
from exact_relu.export.lean.symbolic.claims import is_covered
from exact_relu.export.lean.symbolic.file import symbolic_text
from exact_relu.kernel.budget import DEFAULT_TIMEOUT, time_left, time_limit
from exact_relu.kernel.errors import InputError
from exact_relu.result import Result


def lean_text(result: Result, native_decide: bool) -> str:
    """The whole file, for a result that has a certificate."""
    if (certificate := result.certificate) is not None:
        with time_limit(DEFAULT_TIMEOUT if isinf(time_left()) else time_left()):
            if is_covered(result.kind, certificate.claim, certificate.witness):
                return symbolic_text(certificate, result.kind, result.statement)
            if result.kind in PARTS:
                return bounds_text(certificate, result.kind, result.statement, native_decide)
    raise InputError(f"a claim of the kind {result.kind} has no export to Lean")
