"""Proofs for a median of copies, each of which follows a piecewise polynomial outside its gaps."""

from collections.abc import Sequence
from typing import NamedTuple

from exact_relu.kernel.errors import InvalidCertificate
from exact_relu.kernel.integral import integral_above
from exact_relu.kernel.judgement import Proof
from exact_relu.kernel.multilevel import Multilevel
from exact_relu.kernel.network_json import numbered_blocks
from exact_relu.kernel.numbers import ONE, ZERO, Rational, round_down, round_up
from exact_relu.kernel.rules.median import Copy, Median
from exact_relu.kernel.rules.piecewise import Piecewise, distances
from exact_relu.network.core import Network
from exact_relu.prove.aims import Aim, Missed
from exact_relu.prove.contracts import Writer
from exact_relu.prove.covers import search_covers
from exact_relu.prove.lp_error import lp_result
from exact_relu.result import Result


class Part(NamedTuple):
    """A copy whose contract says that it is within `error` of `function`."""

    network: Network
    function: Multilevel
    error: Rational


def median_proof(
    network: Network,
    parts: Sequence[Part],
    shares: Sequence[Rational] = (),
    negligible: Rational = ZERO,
) -> Proof:
    """The steps for a sup bound, or for an integral if each copy has its share of it."""
    proof, copies = Proof(), []
    writer, numbers = Writer(proof, network), numbered_blocks(network.block)
    for part, share in zip(parts, shares or [None] * len(parts), strict=True):
        block = part.network.block
        contract = writer.premise(block, network.hints[block])
        piecewise = proof.add(Piecewise(part.function, part.error, contract, negligible))
        copies.append(Copy(numbers[block], part.function.grid, piecewise, share))
    proof.add(Median(tuple(copies)))
    return proof


def _find_miss(parts: Sequence[Part], aim: Aim, bound: Rational) -> None:
    """Raise `Missed` at the first piece that is not shown to be within the bound."""
    for part in parts:
        allowed, pieces = bound - part.error, part.function.pieces(aim.box)
        bounds = distances(part.function, aim.formula, aim.box, max(allowed, ZERO))
        for (distance, _), (polynomial, cell) in zip(bounds, pieces, strict=True):
            if distance > allowed:
                raise Missed(search_covers([(polynomial, aim.formula, cell)], rtol=ONE / 4).point)


def median_error(network: Network, parts: Sequence[Part], aim: Aim, bound: Rational) -> Result:
    """Prove that the network is within `bound` of the formula, or raise `Missed`."""
    try:
        return aim.conclude(network, median_proof(network, parts), bound)
    except InvalidCertificate:
        # Failure is rare, so the cells are not checked beforehand.
        _find_miss(parts, aim, bound)
        raise


def measured_median_error(
    network: Network, parts: Sequence[Part], aim: Aim, expected: Rational
) -> Result:
    """Prove a bound near the least that the copies allow. Raise `Missed` if it is above eps.

    `expected` is about the size of the error.
    """
    negligible = round_down(expected / 16, 4)
    measured = [
        [(bound + part.error, cell) for bound, cell in found]
        for part in parts
        for found in [distances(part.function, aim.formula, aim.box, negligible)]
    ]
    level = _padded(max(bound for own in measured for bound, _ in own))
    if aim.p is not None and all(lo < hi for lo, hi in aim.box):
        shares = [
            _padded(sum(integral_above(e, aim.p, cell) for e, cell in own)) for own in measured
        ]
        if (integral := sum(shares)) < integral_above(level, aim.p, aim.box):
            if aim.eps is not None and _padded(integral) > integral_above(aim.eps, aim.p, ()):
                _find_miss(parts, aim, level / 2)
                raise Missed
            proof = median_proof(network, parts, shares, negligible)
            about = network, aim.formula, aim.domain, aim.p
            return lp_result(*about, proof, integral=integral, bound=aim.eps)
    if aim.eps is not None and level > aim.tolerance:
        _find_miss(parts, aim, aim.tolerance)
        raise Missed
    return aim.conclude(network, median_proof(network, parts), level)


def _padded(bound: Rational) -> Rational:
    """Short, and with slack for another machine's rounding."""
    return round_up(bound + bound / 2**16, 16)
