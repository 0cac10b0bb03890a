"""Proofs for a median of copies, each of which follows a piecewise polynomial outside its gaps."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from exact_relu.kernel.blocks import numbered_blocks
from exact_relu.kernel.constructions.median import Copy, Median
from exact_relu.kernel.constructions.multilevel import Multilevel
from exact_relu.kernel.constructions.piecewise import Gauge, Piecewise
from exact_relu.kernel.error.conditions import integral_above
from exact_relu.kernel.errors import InvalidCertificate
from exact_relu.kernel.formulas.balls import Unenclosed, ball, ends, precision
from exact_relu.kernel.formulas.series import run
from exact_relu.kernel.judgement import Proof
from exact_relu.kernel.limits import MAX_PRECISION
from exact_relu.kernel.numbers import ONE, ZERO, Rational, ceil, round_up
from exact_relu.network.core import Network
from exact_relu.result import Result
from exact_relu.search.error.aims import Aim, Missed
from exact_relu.search.error.covers import search_covers
from exact_relu.search.error.lp_error import lp_result
from exact_relu.search.symbolic.contracts import Writer


class Part(NamedTuple):
    """A copy whose contract says that it is within `error` of `function`."""

    network: Network
    function: Multilevel
    error: Rational


def median_proof(
    network: Network,
    parts: Sequence[Part],
    bits: int = 64,
    shares: Sequence[Rational] = (),
    negligible: Rational = ZERO,
) -> Proof:
    """The steps for a sup bound, or for an integral if each copy has its share of it."""
    proof, copies = Proof(), []
    writer, numbers = Writer(proof, network), numbered_blocks(network.block)
    for part, share in zip(parts, shares or [None] * len(parts), strict=True):
        block = part.network.block
        contract = writer.premise(block, network.hints[block])
        piecewise = proof.add(Piecewise(part.function, part.error, contract, bits, negligible))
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


def _find_miss(parts: Sequence[Part], aim: Aim, bound: Rational, bits: int) -> None:
    """Raise `Missed` at the first piece that is not shown to be within the bound."""
    for part in parts:
        gauge = Gauge(aim.formula, max(bound - part.error, ZERO), bits)
        if piece := gauge.too_far(part.function, aim.box):
            raise Missed(search_covers([(piece[0], aim.formula, piece[1])], rtol=ONE / 4).point)


def median_error(network: Network, parts: Sequence[Part], aim: Aim, bound: Rational) -> Result:
    """Prove that the network is within `bound` of the formula, or raise `Missed`."""
    bits = _precision(parts, aim, bound)
    try:
        return aim.conclude(network, median_proof(network, parts, bits), bound)
    except InvalidCertificate:
        # Failure is rare, so the cells are not checked beforehand.
        _find_miss(parts, aim, bound, bits)
        raise


def measured_median_error(
    network: Network, parts: Sequence[Part], aim: Aim, negligible: Rational
) -> Result:
    """Prove a bound near the least that the copies allow. Raise `Missed` if it is above eps.

    No piece's error is bounded more tightly than `negligible`.
    """
    bits = _precision(parts, aim, negligible)
    gauge = Gauge(aim.formula, negligible, bits)
    errors = [
        [(bound + part.error, cell) for bound, cell in gauge.bounds(part.function, aim.box)]
        for part in parts
    ]
    level = _padded(max(error for own in errors for error, _ in own))
    if (p := aim.p) is not None and all(lo < hi for lo, hi in aim.box):
        shares = [_padded(sum(integral_above(e, p, cell) for e, cell in own)) for own in errors]
        integral = sum(shares)
        meets_eps = aim.eps is None or _padded(integral) <= integral_above(aim.eps, p, ())
        if meets_eps and integral < integral_above(level, p, aim.box):
            proof = median_proof(network, parts, bits, shares, negligible)
            about = network, aim.formula, aim.domain, p
            return lp_result(*about, proof, integral=integral, bound=aim.eps)
    if aim.eps is not None and level > aim.tolerance:
        _find_miss(parts, aim, level / 2, bits)
        raise Missed
    return aim.conclude(network, median_proof(network, parts, bits), level)


def _padded(bound: Rational) -> Rational:
    """Short, and with slack for another machine's rounding."""
    return round_up(bound + bound / 2**16, 16)
