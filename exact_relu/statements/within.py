"""The question behind a property that `range --within` stated."""

from typing import Any

from exact_relu.kernel.judgement import Between
from exact_relu.kernel.polynomial import variable
from exact_relu.statements.linear import leaving
from exact_relu.statements.query import Query


def within_query(claim: Any) -> Query | None:
    """The interval that the outputs are to stay in, if just leaving it is unsafe."""
    if len(getattr(claim, "unsafe", ())) != 1:
        return None
    [part], y = claim.unsafe, variable("y", 0)
    if not (part.any_of and all(part.any_of)):
        return None
    excesses = [way[0].value for way in part.any_of]
    lo = next((own.constant_term for own in excesses if (own + y).is_constant), None)
    hi = next((-own.constant_term for own in excesses if (own - y).is_constant), None)
    limits = [own.value for own in part.any_of[0][1:]]
    if any(atom.kind == "y" for limit in limits for atom in limit.atoms):
        return None
    where = tuple(
        Between(limit.constant_term - limit, None, limit.constant_term) for limit in limits
    )
    if leaving(claim.network, part.box, (lo, hi), where).any_of != part.any_of:
        return None
    return Query(domain=part.box, names=claim.names, details={"within": (lo, hi)}, where=where)
