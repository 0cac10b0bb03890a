"""What claims say. This is trusted, as the kernel is: wrong words for a true claim mislead."""

from typing import Any

from exact_relu.kernel.claim import Claim
from exact_relu.statements.tables import FACTS, WORDS


def statement(claim: Claim) -> str:
    """The claim in words, with decimals rounded outward."""
    return WORDS[claim.kind](claim)


def facts(claim: Claim) -> dict[str, Any]:
    """The claim's numbers by name, such as `lower`, `upper`, `count` and `counterexample`."""
    return FACTS[claim.kind](claim)
