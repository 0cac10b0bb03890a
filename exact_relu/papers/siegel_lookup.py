"""The rows for Section 3 of Siegel (2023)."""

from collections.abc import Iterator
from itertools import product
from math import isqrt
from random import Random

from exact_relu.build.lookups.paper_lookup import paper_lookup
from exact_relu.build.lookups.sparse_codes import LargeNorm, SmallNorm, Token
from exact_relu.papers import siegel_printed as printed
from exact_relu.papers.rows import (
    Row,
    Standing,
    at_most,
    computes,
    error,
    proves,
    refutes,
    remark,
    scan,
    typo,
)
from exact_relu.prove.lookup import prove_lookup
from exact_relu.prove.size import prove_size
from exact_relu.result import Result

_SMALL_NORMS = (1, 1), (4, 3), (7, 2), (5, 5)
_LARGE_NORMS = (1, 3), (3, 7), (4, 6)


def _encoded(length: int, norm: int) -> Iterator[tuple[dict[int, int], list[Token], dict]]:
    """Every vector of S_(N,M), its tokens, and what they decode to."""
    code = SmallNorm(-(-length // norm)) if length >= norm else LargeNorm(-(-norm // length))
    sizes = (s for s in product(range(norm + 1), repeat=length) if sum(s) <= norm)
    for entries in (signed for s in sizes for signed in product(*({x, -x} for x in s))):
        vector = {index: value for index, value in enumerate(entries, 1) if value}
        tokens = list(code.encode(vector))
        yield vector, tokens, code.decode(tokens)


def _algorithms(first: int, name: str, cases: tuple[tuple[int, int], ...]) -> tuple[Row, Row]:
    scope = "every vector with (N, M) = " + ", ".join(map(str, cases))
    short = computes(
        f"at most 2 min(N, M) blocks, for {scope}",
        lambda: (
            len(tokens) <= 2 * min(case) for case in cases for _, tokens, _ in _encoded(*case)
        ),
    )
    inverse = computes(
        f"it undoes Algorithm {first}, for {scope}",
        lambda: (vector == back for case in cases for vector, _, back in _encoded(*case)),
    )
    where, size = f"`build.sparse_codes.{name}`", name.removesuffix("Norm").lower()
    return (
        Row(
            f"Algorithm {first}",
            f"encoding a {size} norm",
            where,
            Standing.COMPUTED,
            (short,),
            "it is a loop over a vector of any length, and no claim is about programs",
        ),
        Row(
            f"Algorithm {first + 1}",
            f"decoding a {size} norm",
            where,
            Standing.COMPUTED,
            (inverse,),
            "it is a loop over any number of blocks, which a certificate covers only as the "
            "network that Theorem 3 builds for one vector",
        ),
    )


def _printed_lookup(vector: dict[int, int], length: int, norm: int, *slips: str) -> Result:
    return prove_lookup(printed.lookup(vector, length, norm, slips), vector, length)


def _constant_suffices(bits: int, constant: int) -> Result:
    """(3.35) at M = 1 and N = 2^bits."""
    return prove_size(printed.lookup({1: 1}, 2**bits, 1), depth=isqrt(constant**2 * (1 + bits)))


def _repaired_lookups() -> Iterator[Result]:
    chance = Random(0)
    sparse = {n: chance.choice((-2, -1, 1, 30)) for n in chance.sample(range(1, 1001), 30)}
    dense = {n: chance.choice((-9, -2, 1, 5, 7, 12)) for n in range(1, 101)}
    for vector, length in (sparse, 1000), (dense, 100), ({2**399: -1}, 2**400):
        network = paper_lookup(vector, length)
        yield prove_lookup(network, vector, length)
        yield prove_size(network, width=17)


def _ends_within(length: int, norm: int, vector: dict[int, int]) -> Result:
    moves = sum(token.move for token in LargeNorm(-(-norm // length)).encode(vector))
    return at_most(1 + moves, length)


ROWS = (
    Row(
        "Theorem 3",
        "storing a sparse vector",
        "`lookup`, `certify lookup`",
        Standing.OPEN,
        (
            refutes(
                "(3.6) and (3.7) store x = (-1), for N = M = 1",
                lambda: _printed_lookup({1: -1}, 1, 1, "3.6"),
            ),
            refutes(
                "(3.38) and (3.39) store x = (-1), for N = 1, M = 3",
                lambda: _printed_lookup({1: -1}, 1, 3, "3.6"),
            ),
            refutes("(3.41) holds for x = (-1), N = 1, M = 3", lambda: _ends_within(1, 3, {1: -1})),
            refutes(
                "(3.35) holds with C = 72, 166, 323, for M = 1 and N = 2^10, 2^100, 2^400",
                lambda: map(_constant_suffices, (10, 100, 400), (72, 166, 323)),
            ),
            proves(
                "the repaired network stores those two vectors, and x_2 = 4 for N = 10, M = 30",
                lambda: map(_printed_lookup, ({1: -1}, {1: -1}, {2: 4}), (1, 1, 10), (1, 3, 30)),
            ),
            proves("one vector each of length 100, 1000 and 2^400, at width 17", _repaired_lookups),
        ),
        "the weights encode an arbitrary vector, and so are no formula in N and M, and the bound "
        "on the depth has an unspecified constant",
        (
            typo(
                "(3.6), (3.7), (3.38) and (3.39) test x_i and keep its magnitude, which loses the "
                "sign. They must test the magnitude and keep x_i."
            ),
            scan(
                "In our copy the exponent -1 of (3.42) covers the whole root, so that S would be "
                "1. As in (3.5), S is ceil(sqrt(N / (4 + lg(M/N))))."
            ),
            error(
                "(3.35) and (3.58) ignore the ceiling in S, so for S = 1 the constant grows with "
                "N. Interpolating the vector directly in that case repairs it."
            ),
            error("In (3.41) the last position can be N + 1, which does no harm."),
            remark("(3.23) lists the two outputs of Proposition 4 in the other order, at no cost."),
        ),
    ),
    *_algorithms(1, "SmallNorm", _SMALL_NORMS),
    *_algorithms(3, "LargeNorm", _LARGE_NORMS),
)
