"""Lower bounds by counting: Siegel (2023), Lemmas 8 and 9 and Theorem 5."""

from math import isqrt

from exact_relu.entropy.arguments import bounded
from exact_relu.kernel.entropy.counting import (
    HammingBall,
    LeastDepth,
    Support,
    ball_size,
    entropy_estimate,
    too_shallow,
)
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.limits import MAX_SIZE_BITS, MAX_WORD_LENGTH
from exact_relu.kernel.numbers import Number, Rational, round_up
from exact_relu.network.arguments import whole
from exact_relu.prove.check import Stored, answered
from exact_relu.result import Result, verified
from exact_relu.statements.query import Query

MAX_WORK = 2 * 10**10
"""The number of terms in a sum, times the bits in its last."""


def hamming_ball(length: Number, radius: Number) -> int:
    """How many strings of `length` bits differ from a given one in at most `radius` places.

    >>> hamming_ball(10, 2)
    56
    """
    size = whole(length, "the length", least=0)
    reach = min(size, whole(radius, "the radius", least=0))
    if reach * min(size, reach * size.bit_length()) > MAX_WORK:
        raise InputError(f"a sum of {reach:,} binomials of this size is past the limit")
    return ball_size(size, reach)


def sauer_shelah(points: Number, dimension: Number) -> int:
    """Lemma 8: the most sign patterns that a class of this VC dimension takes on these points."""
    return hamming_ball(points, dimension)


def prove_hamming_bound(
    length: Number, radius: Number, *, certificate: Stored | None = None
) -> Result:
    """Lemma 9 for one N and n: the ball's exact size, `lower`, is at most 2^(N H(n/N))."""
    size = bounded(length, "the length", 1, MAX_WORD_LENGTH)
    reach = bounded(radius, "the radius", 0, size // 2)
    estimate = round_up(entropy_estimate(size, reach), 64)
    if certificate is not None:
        query = Query(("hamming_ball",), bound=estimate, details={"length": size, "radius": reach})
        return answered(query, certificate)
    return verified(HammingBall(size, reach, Rational(ball_size(size, reach)), estimate))


def least_depth(
    width: Number, length: Number, norm: Number, *, certificate: Stored | None = None
) -> Result:
    """Certify a depth, `lower`, below which this width cannot store every table.

    The tables are the integer vectors of this length whose l1 norm is at most `norm`.

    >>> print(least_depth(17, 10**6, 10**6).lower)
    22
    """
    w = bounded(width, "the width", 1, 10**9)
    n, m = (bounded(*size, 1, 2**MAX_SIZE_BITS) for size in ((length, "N"), (norm, "M")))
    if certificate is not None:
        details = {"width": w, "length": n, "norm": m}
        return answered(Query(("least_depth",), details=details), certificate)
    # 2^k C(N, k) C(M, k) tables have k entries. This k is where that stops growing.
    support = max(1, min(n, m, n + m - isqrt(n * n + m * m)))
    ruled_out, allowed = -1, 0
    while too_shallow(w, allowed, n, m, support):
        ruled_out, allowed = allowed, 2 * allowed + 1
    while allowed - ruled_out > 1 + (allowed >> 64):
        middle = (ruled_out + allowed) // 2
        if too_shallow(w, middle, n, m, support):
            ruled_out = middle
        else:
            allowed = middle
    claim = LeastDepth(w, Rational(n), Rational(m), Rational(ruled_out + 1))
    return verified(claim, Support(Rational(support)))
