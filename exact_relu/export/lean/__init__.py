"""A result as a proof that Lean checks."""

from exact_relu.kernel.errors import InputError
from exact_relu.result import Result


def lean_text(result: Result, native_decide: bool) -> str:
    """The whole file, for a result that has a certificate."""
    raise InputError(f"a claim of the kind {result.kind} has no export to Lean")
