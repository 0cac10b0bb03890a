"""What the claims about constant formulas say."""

from __future__ import annotations

from typing import TYPE_CHECKING

from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.inequality import value_of
from exact_relu.kernel.formulas.program import Builder
from exact_relu.kernel.numbers import decimal_above, decimal_below, readable
from exact_relu.statements.tables import WORDS

if TYPE_CHECKING:
    from exact_relu.kernel.formulas.inequality import Inequality, InequalityBroken


def _shown(formula: Formula) -> str:
    lo, hi = value_of(formula)
    if lo < hi:
        return f"{formula} (between {decimal_below(lo)} and {decimal_above(hi)})"
    return str(formula) if readable(lo) == str(formula) else f"{formula} = {readable(lo)}"


@WORDS.of("inequality")
def _inequality(claim: Inequality) -> str:
    return f"{_shown(claim.left)} is at most {_shown(claim.right)}"


@WORDS.of("inequality_broken")
def _inequality_broken(claim: InequalityBroken) -> str:
    return f"{_shown(claim.left)} is not at most {_shown(claim.right)}"


def same_formula(first: Formula, second: Formula) -> bool:
    """Whether the two differ only in notation and order, or are the same polynomial."""
    builder = Builder()
    return builder.include(first.program) == builder.include(second.program) or (
        first.polynomial is not None and first.polynomial == second.polynomial
    )
