"""The rows for Section 5 of Siegel (2023), and Theorem 2."""

from collections.abc import Iterator
from itertools import combinations

from exact_relu.build.shatter import shatter
from exact_relu.entropy.counting import least_depth, prove_hamming_bound, sauer_shelah
from exact_relu.entropy.signs import hard_function
from exact_relu.network.core import Network
from exact_relu.network.expressions import inputs
from exact_relu.papers.rows import (
    Row,
    Standing,
    at_most,
    computes,
    error,
    proves,
    refutes,
    typo,
)


def _sauer_shelah_holds(points: int) -> Iterator[bool]:
    """For every family of subsets of the points."""
    subsets = range(2**points)
    for family in (chosen for size in subsets for chosen in combinations(subsets, size + 1)):
        shattered = (
            mask.bit_count()
            for mask in subsets
            if len({member & mask for member in family}) == 2 ** mask.bit_count()
        )
        yield len(family) <= sauer_shelah(points, max(shattered))


def _thresholds(cells: int) -> list[Network]:
    [x] = inputs(1)
    return [Network.of([x], [sign * (cells * x - j)]) for sign in (1, -1) for j in range(cells + 1)]


ROWS = (
    Row(
        "Theorem 2",
        "no network beats that rate",
        "`entropy.sobolev_rates`, `shatter`",
        Standing.OPEN,
        (proves("our lookups of width 3 shatter 6 points", lambda: shatter(6, width=3)),),
        "it says that some function is missed by all networks of a size, with any real weights, "
        "and it rests on Theorem 4 and on cited bounds on their VC dimension",
    ),
    Row(
        "Theorem 4",
        "a function that a class of small VC dimension misses",
        "`entropy.hard_function`",
        Standing.OPEN,
        (
            proves(
                "signs as in (5.20), on 20 cells, against 42 thresholds",
                lambda: hard_function(_thresholds(20), 20).result,
            ),
        ),
        "it is about every translation-invariant class of functions, and the kernel can test signs "
        "only against a finite list of networks",
    ),
    Row(
        "Lemma 8",
        "Sauer-Shelah",
        "`entropy.sauer_shelah`",
        Standing.COMPUTED,
        (computes("all 255 classes on three points", lambda: _sauer_shelah_holds(3)),),
        "it is about every class of functions on any N points, which needs an induction over "
        "families of sets that no rule has",
    ),
    Row(
        "Lemma 9",
        "the size of a Hamming ball",
        "`entropy.prove_hamming_bound`",
        Standing.INSTANCES,
        (
            refutes(
                "the middle of (5.10) is at most N H(n/N), for N = 4, n = 1",
                lambda: at_most("-4*(3*log(3/4) + log(1/4))", "-(3*log(3/4) + log(1/4))"),
            ),
            proves(
                "(N, n) = (3, 1), (100, 49), (10000, 1000)",
                lambda: map(prove_hamming_bound, (3, 100, 10000), (1, 49, 1000)),
            ),
        ),
        "its sides are a sum of n + 1 binomials and a quotient with N^N, and a family's conditions "
        "have only polynomials in n and c^n",
        (typo("The middle of (5.10) has a factor N too many."),),
    ),
    Row(
        "Theorem 5",
        "storing sparse vectors needs depth",
        "`entropy.least_depth`",
        Standing.OPEN,
        (
            refutes(
                "(5.30) gives a bound that is not negative, for N = 1024, M = 256",
                lambda: at_most(0, "256*(1 + log(256/1024)/log(2))"),
            ),
            refutes(
                "(5.31) gives a bound that is not negative, for N = 256, M = 1024",
                lambda: at_most(0, "256*(1 + log(256/1024)/log(2))"),
            ),
            refutes("(5.40) holds, for W = 2, L = 1", lambda: at_most("sqrt(2^4)", "sqrt(2^3)")),
            proves(
                "a least depth at width 17 by Warren's theorem, for (N, M) = (10^6, 10^4), "
                "(10^6, 10^6), (10^3, 10^6)",
                lambda: map(least_depth, [17] * 3, (10**6, 10**6, 10**3), (10**4, 10**6, 10**6)),
            ),
        ),
        "the kernel takes Warren's theorem as given and evaluates its count at one N and M, which "
        "cannot settle a bound with an unspecified constant",
        (
            typo(
                "(5.30) and (5.31) each have the other's logarithm, so both bounds can be negative."
            ),
            error(
                "(5.40) needs W^4 <= W^3. Stating the bound with W^4 L^2, or for a fixed W, "
                "should repair it; we have not verified that."
            ),
            error(
                "The output in (5.32) has degree L + 1 in the weights, not L. Only the constant "
                "changes."
            ),
        ),
    ),
)
