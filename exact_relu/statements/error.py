"""What the claims about a network's error say."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from exact_relu.kernel.box import Box, readable_box
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.formulas.formula import Formula, targets
from exact_relu.kernel.numbers import decimal_below, readable
from exact_relu.statements.phrases import readable_bounds, readable_point
from exact_relu.statements.tables import WORDS

if TYPE_CHECKING:
    from exact_relu.kernel.error.error_claim import ErrorClaim
    from exact_relu.kernel.error.lp_error import LpClaim, LpError, LpErrorExceeds
    from exact_relu.kernel.error.sup_error import SupError, SupErrorExceeds


def _subject(claim: ErrorClaim, text: str | None = None, box: Box | None = None) -> str:
    """Such as "from sin(x) on [0, 1]"."""
    other = " ".join((text or claim.target or "the other network").split())
    order = f"({', '.join(claim.names)}) in " if claim.names else ""
    return f"from {other} on {order}{readable_box(box or claim.domain)}"


def _distance(claim: LpClaim) -> str:
    return f"the network's L_{readable(claim.norm)} distance {_subject(claim)}"


@WORDS.of("lp_error")
def _lp_error(claim: LpError) -> str:
    return f"{_distance(claim)} is {readable_bounds(claim.lower, claim.upper)}"


@WORDS.of("lp_error_exceeds")
def _lp_error_exceeds(claim: LpErrorExceeds) -> str:
    above = f"{_distance(claim)} is above {readable(claim.bound)}"
    return f"{above}: it is at least {decimal_below(claim.lower)}"


@WORDS.of("sup_error")
def _sup_error(claim: SupError) -> str:
    subjects = " and ".join(_subject(claim, *section) for section in claim.sections())
    bounds = readable_bounds(claim.lower, claim.upper)
    return f"the network's greatest distance {subjects} is {bounds}"


@WORDS.of("sup_error_exceeds")
def _sup_error_exceeds(claim: SupErrorExceeds) -> str:
    return (
        f"the network's distance {_subject(claim)} is above {readable(claim.bound)}: "
        f"it is at least {decimal_below(claim.lower)} at {readable_point(claim.counterexample)}"
    )


def has_target(claim: ErrorClaim, text: str, names: tuple[str, ...] = ()) -> bool:
    """Whether the claim compares its network with this formula, in inputs of these names."""
    if claim.target is None:
        return False
    own = [claim.target, *(part.target for part in getattr(claim, "also", ()))]
    for reading in (names, (), claim.names):
        with suppress(InputError):
            wanted = targets(text, reading, claim.network.inputs, claim.network.outputs)
            return all(all(map(Formula.same_as, wanted, claim.formulas(t))) for t in own)
    return False
