"""Proofs for a median of copies, each of which follows a piecewise polynomial outside its gaps."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import NamedTuple

from exact_relu.kernel.blocks import numbered_blocks
from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import spread
from exact_relu.kernel.constructions.median import Copy, Median
from exact_relu.kernel.constructions.multilevel import Multilevel
from exact_relu.kernel.constructions.piecewise import Piece, Piecewise, batches
from exact_relu.kernel.error.conditions import integral_above
from exact_relu.kernel.error.covers import Cover
from exact_relu.kernel.formulas.balls import Unenclosed, ball, ends, precision
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.series import run
from exact_relu.kernel.judgement import Proof
from exact_relu.kernel.limits import MAX_PRECISION
from exact_relu.kernel.numbers import ONE, ZERO, Rational, ceil, round_up
from exact_relu.network.core import Network
from exact_relu.result import Result
from exact_relu.search.error.aims import Aim, Missed
from exact_relu.search.error.bisection import bisect
from exact_relu.search.error.covers import search_covers, usual_and_special
from exact_relu.search.error.lp_error import lp_result
from exact_relu.search.symbolic.contracts import Writer


class Part(NamedTuple):
    """A copy whose contract says that it is within `error` of `function`."""

    network: Network
    function: Multilevel
    error: Rational


class Covered(NamedTuple):
    """The cover shows that the piece is within `distance` of the formula."""

    piece: Piece
    distance: Rational
    cover: Cover


def covered_pieces(
    function: Multilevel, formula: Formula, box: Box, enough: Rational, bits: int
) -> Iterator[Covered]:
    """A cover for each piece. No distance is bounded more tightly than `enough`."""
    task = partial(_cover_batch, formula, enough, bits)
    return chain.from_iterable(spread(task, batches(function, box)))


def _cover_batch(
    formula: Formula, enough: Rational, bits: int, pieces: list[Piece]
) -> list[Covered]:
    return [Covered(p, *bisect(p.polynomial, formula, p.cell, enough, bits)) for p in pieces]


def piecewise_step(
    function: Multilevel, error: Rational, premise: int, pieces: Iterable[Covered]
) -> Piecewise:
    covers = {covered.piece.name: covered.cover for covered in pieces}
    # A box within a gap has no pieces.
    return Piecewise(function, error, premise, *usual_and_special(covers or {"": ()}))


def median_proof(
    network: Network,
    parts: Sequence[Part],
    pieces: Sequence[Iterable[Covered]],
    shares: Sequence[Rational] = (),
) -> Proof:
    """The steps for a sup bound, or for an integral if each copy has its share of it."""
    proof, copies = Proof(), []
    writer, numbers = Writer(proof, network), numbered_blocks(network.block)
    each: Sequence[Rational | None] = shares or [None] * len(parts)
    for part, own, share in zip(parts, pieces, each, strict=True):
        block = part.network.block
        contract = writer.premise(block, network.hints[block])
        piecewise = proof.add(piecewise_step(part.function, part.error, contract, own))
        copies.append(Copy(numbers[block], part.function.grid, piecewise, share))
    proof.add(Median(tuple(copies)))
    return proof


def _precision(parts: Sequence[Part], aim: Aim, error: Rational) -> int:
    """Enough bits for what cancels in the formula, and in the polynomials of small cells."""
    bits, point = 64, [lo + (hi - lo) * 5 / 13 for lo, hi in aim.box]
    while bits < MAX_PRECISION:
        with precision(bits), suppress(Unenclosed):
            lo, hi = ends(run(aim.formula, list(map(ball, point))))
            if (hi - lo) * 2**16 <= error:
                break
        bits *= 2
    terms = (term for part in parts for level in part.function.levels for term in level.terms)
    degree = max((sum(term.powers) for term in terms), default=0)
    cells = max(
        ceil(max(map(abs, side)) / part.function.grid.step(axis))
        for part in parts
        for axis, side in enumerate(aim.box)
    )
    return min(bits + degree * cells.bit_length(), MAX_PRECISION)


def _within(part: Part, aim: Aim, bound: Rational, bits: int) -> Iterator[Covered]:
    """The copy's pieces. Raises `Missed` at the first that is not shown to be within the bound."""
    enough = max(bound - part.error, ZERO)
    for covered in covered_pieces(part.function, aim.formula, aim.box, enough, bits):
        if covered.distance > enough:
            raise _missed(covered.piece, aim)
        yield covered


def _missed(piece: Piece, aim: Aim) -> Missed:
    return Missed(search_covers([(piece.polynomial, aim.formula, piece.cell)], rtol=ONE / 4).point)


def median_error(network: Network, parts: Sequence[Part], aim: Aim, bound: Rational) -> Result:
    """Prove that the network is within `bound` of the formula, or raise `Missed`."""
    bits = _precision(parts, aim, bound)
    pieces = [_within(part, aim, bound, bits) for part in parts]
    return aim.conclude(network, median_proof(network, parts, pieces), bound)


def measured_median_error(
    network: Network, parts: Sequence[Part], aim: Aim, negligible: Rational
) -> Result:
    """Prove a bound near the least that the copies allow. Raise `Missed` if it is above eps.

    No piece's error is bounded more tightly than `negligible`.
    """
    bits = _precision(parts, aim, negligible)
    pieces = [
        list(covered_pieces(part.function, aim.formula, aim.box, negligible, bits))
        for part in parts
    ]
    errors = [
        [(covered.distance + part.error, covered.piece) for covered in own]
        for part, own in zip(parts, pieces, strict=True)
    ]
    greatest, worst = max(chain.from_iterable(errors), key=lambda pair: pair[0])
    level = _padded(greatest)
    if (p := aim.p) is not None and all(lo < hi for lo, hi in aim.box):
        terms = ([integral_above(e, p, at.cell) for e, at in own] for own in errors)
        shares = [_padded(sum(own, ZERO)) for own in terms]
        integral = sum(shares, ZERO)
        meets_eps = aim.eps is None or _padded(integral) <= integral_above(aim.eps, p, ())
        if meets_eps and integral < integral_above(level, p, aim.box):
            proof = median_proof(network, parts, pieces, shares)
            about = network, aim.formula, aim.domain, p
            return lp_result(*about, proof, integral=integral, bound=aim.eps)
    if aim.eps is not None and level > aim.tolerance:
        raise _missed(worst, aim)
    return aim.conclude(network, median_proof(network, parts, pieces), level)


def _padded(bound: Rational) -> Rational:
    """Short, and with slack for another machine's rounding."""
    return round_up(bound + bound / 2**16, 16)
