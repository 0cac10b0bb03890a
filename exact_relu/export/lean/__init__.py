"""A result as a proof that Lean checks."""

from math import isinf

from exact_relu.export.lean.bounds import bounds_text
from exact_relu.export.lean.parts import PARTS
from exact_relu.kernel.budget import DEFAULT_TIMEOUT, time_left, time_limit
from exact_relu.kernel.errors import InputError
from exact_relu.result import Result


def lean_text(result: Result, native_decide: bool) -> str:
    """The whole file, for a result that has a certificate."""
    if result.certificate is not None and result.kind in PARTS:
        with time_limit(DEFAULT_TIMEOUT if isinf(time_left()) else time_left()):
            return bounds_text(result.certificate, result.kind, result.statement, native_decide)
    raise InputError(f"a claim of the kind {result.kind} has no export to Lean")
