"""What the jobs that may be about runs share."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box
from exact_relu.kernel.errors import InputError, OutOfBudget
from exact_relu.kernel.numbers import Point
from exact_relu.network.core import arithmetic_of
from exact_relu.network.domain import is_bounded
from exact_relu.result import Result, verified
from exact_relu.statements.phrases import readable_point
from exact_relu.statements.query import Query

SHOWN_INPUTS = 12


def overflow_at(block: Block, box: Box, point: Point) -> Result | None:
    """The refutation of every bound, if the block is runs and the stated one overflows there."""
    if arithmetic_of(block) == "real":
        return None
    from exact_relu.kernel.inexact.claims import Overflows
    from exact_relu.kernel.inexact.rounding import Overflowed

    try:
        block.enclosure(point)
    except Overflowed:
        return verified(Overflows(network=block, domain=box, counterexample=point))
    return None


def settled(result: Result, query: Query, arithmetic: str | None) -> Result:
    """The result, marked with the query's arithmetic.

    If nobody said what is meant, a proof for real numbers is withheld where a run is seen to fail.
    """
    if result and arithmetic is None:
        require_no_failing_run(query)
    is_of_runs = result.arithmetic != "real" and not query.is_about_runs  # They cover the ideal.
    return result if is_of_runs else replace(result, arithmetic=arithmetic_of(query.network))


def require_no_failing_run(query: Query) -> None:
    """Refuse a question about real numbers that a run in the file's own type is seen to fail."""
    model: Any = getattr(query.network, "step", query.network)
    if "float" not in getattr(model, "type", "") or query.is_about_runs:
        return
    boxes = [query.domain or (), *(part.box for part in query.details.get("unsafe", ()))]
    if not all(map(is_bounded, boxes)):
        return  # Nothing is claimed of runs there, so only real numbers can be meant.
    from exact_relu.search.inexact.suspects import failing_run

    with suppress(OutOfBudget):
        if (point := failing_run(replace(query, network=model))) is not None:
            place = f" at {readable_point(point)}" if len(point) <= SHOWN_INPUTS else ""
            raise InputError(
                f"this holds for real numbers, but fails in a {model.type} run{place}, so say "
                "which is meant: --arithmetic real or --arithmetic file"
            )
