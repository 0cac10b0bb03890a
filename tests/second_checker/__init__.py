"""A second checker of format 2, written from docs/certificates.md and docs/spec/ alone.

It shares no code with the product, computes only in `Fraction`, and prefers the plain way to the
fast one. It knows the kinds in `claims.KINDS` and the rules in `claims.RULES`.
"""

from .claims import KINDS, check
from .verdicts import Invalid, Malformed, TooLarge, Unknown

__all__ = ["KINDS", "Invalid", "Malformed", "TooLarge", "Unknown", "check"]
