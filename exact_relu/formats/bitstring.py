"""The canonical bitstring of a quantized network, and the `.bits` file that holds one.

Pan, Hutter and Bölcskei, Definition A.1, repaired so that every network decodes to itself.
docs/bitstring.md gives the layout.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from exact_relu.kernel.affine import Affine, sparse_row
from exact_relu.kernel.errors import InputError, quoted
from exact_relu.kernel.limits import MAX_LAYERS, MAX_NUMBER_BITS, MAX_WIDTH
from exact_relu.kernel.numbers import ZERO, Rational
from exact_relu.kernel.weights.bit_count import field_width, length_for
from exact_relu.network.core import Network
from exact_relu.network.precision import require_precision

MAGIC = b"exact-relu-bits/1"
MAX_LENGTH = 2**31

_HEADER = re.compile(re.escape(MAGIC) + rb" length=([0-9]{1,18})(?: state=([0-9]{1,18}))?\n")


def entries(network: Network) -> Iterator[tuple[int, int, int, Rational]]:
    """(layer, row, column, value), counted from 1. Column 0 is the bias."""
    for number, layer in enumerate(network.layers, 1):
        for index, (row, bias) in enumerate(zip(layer.rows, layer.bias, strict=True), 1):
            if bias:
                yield number, index, 0, bias
            for column, weight in row:
                yield number, index, column + 1, weight


def encode(network: Network, precision: int | None = None) -> str:
    """The network as 0s and 1s. `precision` is m ceil(lg(1/eps)), by default the least that fits.

    >>> encode(xr.Network.from_arrays([([[1]], [0])]))
    '10111111111000011'
    """
    widths = [network.inputs, *(layer.outputs for layer in network.layers)]
    precision = require_precision(network.flat.block, precision)
    field = field_width(widths, network.nonzeros)
    if length_for(widths, network.nonzeros, precision) > MAX_LENGTH:
        raise InputError(f"the bitstring would be longer than {MAX_LENGTH:,} bits, the limit")

    @cache
    def value_bits(weight: Rational) -> str:
        return f"{weight < 0:d}{int(abs(weight) * 2**precision) - 1:0{2 * precision}b}"

    index_bits = cache(f"{{:0{field}b}}".format)
    counts = map(index_bits, [network.nonzeros, len(network.layers), *widths])
    places, values = list[str](), list[str]()
    for layer, row, column, weight in entries(network):
        places += index_bits(layer), index_bits(row), index_bits(column)
        values.append(value_bits(weight))
    return "".join(["1" * field, "0", *counts, *places, "1" * precision, "0", *values])


class _Cursor:
    def __init__(self, bits: str) -> None:
        self.bits, self.position = bits, 0

    def _cut_short(self, what: str) -> InputError:
        return InputError(
            f"the bitstring is cut short: it ends at bit {len(self.bits):,}, in {what}"
        )

    def unary(self, what: str) -> int:
        start, end = self.position, self.bits.find("0", self.position)
        if end < 0:
            raise self._cut_short(what)
        if not 0 < end - start <= MAX_NUMBER_BITS // 2:
            raise InputError(f"bit {start:,}: {what} must be from 1 to {MAX_NUMBER_BITS // 2:,}")
        self.position = end + 1
        return end - start

    def numbers(self, count: int, width: int, what: str) -> list[int]:
        start, bits = self.position, self.bits
        self.position += count * width
        if self.position > len(bits):
            raise self._cut_short(what)
        return [int(bits[at : at + width], 2) for at in range(start, self.position, width)]


def _layers(widths: list[int], places: list[int], values: list[Rational]) -> Iterator[Affine]:
    found: list[dict[int, dict[int, Rational]]] = [defaultdict(dict) for _ in widths]
    entries = zip(places[::3], places[1::3], places[2::3], values, strict=True)
    for number, (layer, row, column, value) in enumerate(entries, 1):
        if not (0 < layer < len(widths) and 0 < row <= widths[layer]) or column > widths[layer - 1]:
            raise InputError(f"weight {number:,} is placed outside the network")
        if column - 1 in found[layer][row - 1]:
            raise InputError(f"weight {number:,} is in the place of an earlier one")
        found[layer][row - 1][column - 1] = value
    for inputs, outputs, given in zip(widths[:-1], widths[1:], found[1:], strict=True):
        rows: list = [()] * outputs
        bias = [ZERO] * outputs
        for index, weights in given.items():
            bias[index] = weights.pop(-1, ZERO)
            rows[index] = sparse_row(weights)
        yield Affine(inputs, tuple(rows), tuple(bias))


def decode(bits: str, state: int | None = None) -> Network:
    """The network that `encode` wrote, recurrent if `state` is given. White space is ignored."""
    bits = "".join(bits.split())
    if stray := re.search("[^01]", bits):
        raise InputError(f"bit {stray.start():,} is {quoted(stray[0])}, not 0 or 1")
    cursor = _Cursor(bits)
    field = cursor.unary("the field width")
    nonzeros, maps = cursor.numbers(2, field, "the numbers of weights and layers")
    widths = cursor.numbers(maps + 1, field, "the widths")
    if maps > MAX_LAYERS or sum(widths) > MAX_WIDTH + 2 * nonzeros:
        raise InputError(
            f"more than {MAX_LAYERS:,} layers or {MAX_WIDTH:,} idle neurons, the limit"
        )
    places = cursor.numbers(3 * nonzeros, field, "the places of the weights")
    precision = cursor.unary("the precision")
    codes = cursor.numbers(nonzeros, 2 * precision + 1, "the values of the weights")
    if cursor.position < len(bits):
        raise InputError(f"the network ends at bit {cursor.position:,}, but more bits follow")

    @cache
    def value(code: int) -> Rational:
        negative, size = divmod(code, 4**precision)
        return Rational(-size - 1 if negative else size + 1, 2**precision)

    network = Network.from_layers(_layers(widths, places, list(map(value, codes))))
    return network if state is None else network.recurrent(state)


def to_bytes(network: Network, precision: int | None = None) -> bytes:
    """One line of text, then the bitstring at eight bits a byte."""
    bits = encode(network, precision)
    state = "" if network.state is None else f" state={network.state}"
    packed = (int(bits, 2) << -len(bits) % 8).to_bytes((len(bits) + 7) // 8)
    return MAGIC + f" length={len(bits)}{state}\n".encode() + packed


def from_bytes(data: bytes) -> Network:
    """The network in a `.bits` file."""
    header = _HEADER.match(data)
    if header is None:
        raise InputError(f"line 1: a bitstring file starts with '{MAGIC.decode()} length=N'")
    length, packed = int(header[1]), data[header.end() :]
    if length > MAX_LENGTH:
        raise InputError(f"line 1: the bitstring is longer than {MAX_LENGTH:,} bits, the limit")
    if 8 * len(packed) < length:
        raise InputError(f"the bitstring is cut short: {8 * len(packed):,} of {length:,} bits")
    if 8 * len(packed) >= length + 8:
        raise InputError(f"the bitstring ends at bit {length:,}, but more bytes follow")
    bits = f"{int.from_bytes(packed):0{8 * len(packed)}b}"[:length]
    return decode(bits, None if header[2] is None else int(header[2]))


def printed_bit_count(nonzeros: int, precision: int) -> int:
    """Formula (116), the length that the paper gives for its own layout."""
    field = max(nonzeros - 1, 0).bit_length()
    header = (nonzeros + 1) + field + (nonzeros + 1) * field + (precision + 1)
    return header + nonzeros * (3 * field + 2 * precision + 1)
