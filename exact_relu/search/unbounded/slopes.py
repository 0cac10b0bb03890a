"""Steep places on an unbounded domain, found by a walk over the cells."""

from dataclasses import replace
from math import inf
from typing import cast

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.errors import InputError, InvalidCertificate
from exact_relu.kernel.linear.steepness import Measure, Steep
from exact_relu.kernel.numbers import Rational
from exact_relu.kernel.unbounded.pieces import meeting_every_piece
from exact_relu.kernel.unbounded.slopes import steeper_anywhere
from exact_relu.network.domain import Domain, box_around
from exact_relu.search.linear.folding import fold


def steep_place(
    block: Block, given: Domain, measure: Measure, limit: Rational | None
) -> tuple[Domain, Steep]:
    """A gradient whose measure is above the limit, or else the greatest, and a box that has it."""
    gradients = steeper_anywhere(block, given.box, given.where, measure, cast(Rational, -inf))
    try:
        best = next(gradients)
    except InvalidCertificate as error:
        raise InputError(f"where: {error}") from None
    while (limit is None or best.size <= limit) and (steep := next(gradients, None)):
        best = max(best, steep)
    return replace(given, box=box_around(given.box, best.point)), best


def folded_place(block: Block, given: Domain) -> Domain | None:
    """For a network of one input that folds, a box that has every slope."""
    if block.inputs > 1:
        return None
    box = meeting_every_piece(block, given.box)
    return replace(given, box=box) if fold(block, box) else None
