"""The row for the bitstring of Pan, Hutter and Bölcskei."""

from collections.abc import Iterator

from exact_relu.formats.bitstring import decode, encode
from exact_relu.network.algebra import affine
from exact_relu.network.core import Network
from exact_relu.papers import pan_printed as printed
from exact_relu.papers.rows import Row, Standing, at_most, computes, error, refutes
from exact_relu.prove.error import prove_error
from exact_relu.result import Result

_PRECISION = 4
_DIAGONAL_OR_BIAS = affine([[0, 1], [1, 1]]), affine([[0, 1], [1, 0]], [0, 1])
_LARGEST_WEIGHTS = affine([[16, 1]]), affine([[-16, 1]])
_IDENTITIES = affine([[1]]), Network.from_arrays([([[1]], None)] * 2)
_UNUSED_INPUTS = affine([[1, 1, 1, 0, 0]])


def _equal(first: Network, second: Network) -> Result:
    return prove_error(first, against=second, domain=(-1, 1), bound=0)


def _share_their_bits() -> Iterator[bool]:
    for first, second in _DIAGONAL_OR_BIAS, _LARGEST_WEIGHTS:
        yield printed.bitstring(first, _PRECISION) == printed.bitstring(second, _PRECISION)


def _come_back() -> Iterator[bool]:
    for network in *_DIAGONAL_OR_BIAS, *_LARGEST_WEIGHTS, *_IDENTITIES, _UNUSED_INPUTS:
        yield decode(encode(network, _PRECISION)) == network


ROWS = (
    Row(
        "Definition A.1",
        "the canonical bitstring",
        "`formats.bitstring`, `certify convert`",
        Standing.COMPUTED,
        (
            refutes(
                "segment 2 holds L, for the identity in one layer and in two",
                lambda: (at_most(len(f.layers), printed.field_limit(f)) for f in _IDENTITIES),
            ),
            refutes(
                "segment 3 has N_0 <= M, for the row 1, 1, 1, 0, 0",
                lambda: at_most(_UNUSED_INPUTS.inputs, _UNUSED_INPUTS.nonzeros),
            ),
            refutes(
                "segment 4: a diagonal weight and a bias in its row give the same function",
                lambda: _equal(*_DIAGONAL_OR_BIAS),
            ),
            refutes(
                "segment 6: the weights 16 and -16, at m = 2, eps = 1/4, give the same function",
                lambda: _equal(*_LARGEST_WEIGHTS),
            ),
            computes("yet each of those two pairs has one printed bitstring", _share_their_bits),
            computes("all seven networks come back from the repaired bitstring", _come_back),
        ),
        "that every network comes back from its bits is a fact about a decoding program, and the "
        "kernel only counts the bits",
        (
            error(
                "ceil(lg M) bits cannot hold M, and L and the widths can exceed M. Give the bit "
                "length of the largest of them in unary, and then each at that length."
            ),
            error("A bias, written [l, i, i], is taken for a diagonal weight. Give it column 0."),
            error(
                "The weight eps^-m overflows two's complement. Write a sign, and the magnitude "
                "less 1."
            ),
        ),
        "the layout",
    ),
)
