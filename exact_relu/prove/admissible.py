"""Whether any input meets a claim's conditions. If none does, it is true but says nothing."""

from contextlib import suppress
from typing import Any

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.errors import InputError, OutOfBudget
from exact_relu.kernel.judgement import Between
from exact_relu.kernel.numbers import Point, Rational
from exact_relu.network.domain import box_around
from exact_relu.result import Result
from exact_relu.statements.phrases import readable_point
from exact_relu.statements.query import Query

SHOWN_INPUTS = 12
REACH = Rational(10**9)
_NONE = "No input that meets the conditions was found. If there is none, this says nothing."


def noting_admissible(result: Result, query: Query | None = None) -> Result:
    """Add an input that meets the conditions of a proved contract or property, if it has any."""
    if not result or result.certificate is None:
        return result
    claim: Any = result.certificate.claim
    asked = {} if query is None else query.details
    point = None
    with suppress(OutOfBudget, InputError):
        if claim.kind == "contract" and (given := asked.get("given", claim.given)):
            point = _satisfying(claim.network, given)
        elif hasattr(claim, "unsafe") and not _is_free(unsafe := asked.get("unsafe", claim.unsafe)):
            point = _candidate(claim.network, unsafe)
        else:
            return result
    if point is None:
        return result.noting(_NONE)
    shown = f", such as {readable_point(point)}" if len(point) <= SHOWN_INPUTS else ""
    return result.noting(f"computed: some input meets the conditions{shown}")


def _satisfying(network: Block, given: tuple[Between, ...]) -> Point | None:
    """Trial points miss a thin set, such as x + y = 1, so linear conditions are then solved."""
    from exact_relu.kernel.linear.failures import Inequality
    from exact_relu.kernel.linear.property import Unsafe
    from exact_relu.kernel.symbolic.conditions import first_failing
    from exact_relu.search.symbolic.points import Inputs

    if (point := next(Inputs(network, given).trials(), None)) is not None:
        return point
    linear = [c for c in given if c.value.degree <= 1 and all(a.is_variable for a in c.value.atoms)]
    margins = [c.value - c.lo for c in linear if c.lo is not None]
    margins += [c.hi - c.value for c in linear if c.hi is not None]
    box = ((-REACH, REACH),) * network.inputs
    point = _candidate(network, (Unsafe(box, (tuple(map(Inequality, margins)),)),))
    return None if point is None or first_failing(given, point) else point


def _on_inputs(way: tuple[Any, ...]) -> tuple[Any, ...]:
    """Those of the inequalities that name no output."""
    return tuple(each for each in way if all(atom.kind == "x" for atom in each.value.atoms))


def _is_free(unsafe: tuple[Any, ...]) -> bool:
    """Whether some way to be unsafe asks nothing of the inputs but to be in a box."""
    return any(not _on_inputs(way) for part in unsafe for way in part.any_of)


def _candidate(network: Block, unsafe: tuple[Any, ...]) -> Point | None:
    """An input that the right outputs would make unsafe. Finding one is a linear program."""
    from exact_relu.kernel.linear.property import Unsafe
    from exact_relu.network.algebra import affine
    from exact_relu.search.linear.split import find_split

    nothing = affine([[0] * network.inputs]).block
    for part in unsafe:
        inputs_only = Unsafe(box_around(part.box, (), REACH), tuple(map(_on_inputs, part.any_of)))
        if isinstance(found := find_split(inputs_only.avoided_by(nothing)), tuple):
            return found
    return None
