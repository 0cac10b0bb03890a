"""Siegel (2023), Theorem 3, with the printed sizes and three repairs.

The split compares |x_i| and stores x_i. For N < M, the spacing is ceil(sqrt(N / (4 + log(M/N)))).
When the spacing is 1, the whole vector is interpolated.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate
from math import isqrt, log2

from exact_relu.build.lookups.interpolation import staircase
from exact_relu.build.lookups.sparse_codes import LargeNorm, SmallNorm
from exact_relu.build.piecewise import bent_line, piecewise_linear
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.linear.pieces import Function, Line
from exact_relu.kernel.numbers import ZERO, Rational, ceil, power, rational
from exact_relu.network.algebra import affine, passing, select
from exact_relu.network.combine import repeat, sequence
from exact_relu.network.core import Network
from exact_relu.network.expressions import inputs, relu

MAX_TOKENS = 10**6
MAX_DEPTH = 10**6


def _ceil_sqrt(value: Rational) -> int:
    return isqrt(ceil(value) - 1) + 1


@dataclass(frozen=True)
class Parameters:
    length: int
    code: SmallNorm | LargeNorm
    spacing: int
    """S: a window starts at every S-th token, and holds 2S of them."""
    threshold: int
    """Entries of at least this size are interpolated."""

    @staticmethod
    def of(length: int, norm: int) -> "Parameters":
        """The choices (3.5), or (3.37) and (3.42), for N = `length` and M = `norm`."""
        few, many = sorted((length, max(norm, 1)))
        bits = 4 + rational(round(log2(many) - log2(few), 9))
        spacing, step = _ceil_sqrt(few / bits), -(-many // few)
        if length >= norm:
            return Parameters(length, SmallNorm(step), spacing, spacing)
        return Parameters(length, LargeNorm(step), spacing, _ceil_sqrt(many**2 / (few * bits)))

    @property
    def copies(self) -> int:
        """How often the decoder runs. Half as many would do."""
        return 4 * self.spacing

    @property
    def decoder_depth(self) -> int:
        return self.copies * (4 * self.code.digits + 16)


def split(vector: Mapping[int, int], threshold: int) -> tuple[dict[int, int], dict[int, int]]:
    """The big entries and the small ones."""
    big = {index: value for index, value in vector.items() if abs(value) >= threshold}
    return big, {index: value for index, value in vector.items() if index not in big}


def _piecewise(function: Function, scale: Rational | int = 1) -> Network:
    """Proposition 2, for a function on the integers from 1."""
    bends = {knot: change * scale for knot, change in function.shape.kinks.items()}
    slope = bends.pop(1, ZERO)
    return bent_line(slope, function.start * scale - slope, bends)


def _leading_bits(length: int, take: int) -> Network:
    """0.b1 ... bn -> (b1 ... bm, 0.b(m+1) ... bn), at the four layers a bit of Proposition 4."""
    gap, half = power(2, -length - 1), Rational(1, 2)
    bit = piecewise_linear([(half - gap, 0), (half, 1)], slopes=(0, 0))
    fraction = piecewise_linear([(1 - gap, 1 - gap), (1, 0)], slopes=(1, 1))
    shift = sequence(
        affine([[1, 0], [0, 1], [0, 2]]),
        passing(fraction, before=2),
        passing(bit, before=1, after=1),
        affine([[2, 1, 0], [0, 0, 1]]),
    )
    return sequence(affine([[0], [1]]), repeat(shift, take))


def _with_delta(wires: int) -> Network:
    """(z, ...) -> (z, 1 if the integer z is 0, ...), by (3.25)."""
    hat = piecewise_linear([(-1, 0), (0, 1), (1, 0)], slopes=(0, 0))
    return sequence(select(wires, [0, *range(wires)]), passing(hat, before=1, after=wires - 1))


def _move(length: int, digits: int) -> Network:
    """(z, 0.f r, total) -> (z - f, 0.r, total)."""
    z, move, rest, total = wires = inputs(4)
    read = passing(_leading_bits(length, digits), before=1, after=1)
    return sequence(read, Network.of(wires, [z - move, rest, total]))


def _small_norm_step(length: int, digits: int) -> Network:
    """One step of Algorithm 2 on (n - j, the remaining bits, the entry so far): (3.21)."""
    z, here, bit, rest, total = wires = inputs(5)
    read = sequence(_with_delta(3), passing(_leading_bits(length, 1), before=2, after=1))
    up, down = (Network.of(wires, [z, rest, total + s * relu(here + bit - 1)]) for s in (1, -1))
    return sequence(_move(length, digits), read, up, read, down)


def _large_norm_step(length: int, digits: int) -> Network:
    """One step of Algorithm 4 on the same three values: (3.46)."""
    z, here, negative, size, rest, total = wires = inputs(6)
    blocked = 2 ** (digits + 1)
    plus = total + relu(size - blocked * (1 - here + negative))
    minus = total - relu(size - blocked * (2 - here - negative))
    delta = _with_delta(5)
    return sequence(
        passing(_leading_bits(length, 1), before=1, after=1),
        passing(_leading_bits(length, digits), before=2, after=1),
        delta,
        Network.of(wires, [z, negative, size, rest, plus]),
        delta,
        Network.of(wires, [z, rest, minus]),
        _move(length, 1),
    )


def _windows(small: Mapping[int, int], parameters: Parameters) -> tuple[Function, Function]:
    """J and R of (3.15). R is scaled to an integer of 2S tokens."""
    code, spacing = parameters.code, parameters.spacing
    tokens = list(code.encode(small))
    positions = list(accumulate((token.move for token in tokens), initial=1))
    starts, codes = {}, {}
    for first in range(0, len(tokens) + 1, spacing):
        window = tokens[first : first + 2 * spacing]
        bits = 0
        for token in window:
            bits = bits << code.token_bits | code.bits(token)
        served_from = positions[first] + 1 if first else 1
        starts[served_from] = positions[first]
        codes[served_from] = bits << code.token_bits * (2 * spacing - len(window))
    line = Line.of_integers(1, parameters.length)
    return staircase(line, starts), staircase(line, codes)


def decoding_network(small: Mapping[int, int], parameters: Parameters) -> Network:
    """g_s of (3.31), which is right for entries below the threshold."""
    code = parameters.code
    if code.most_tokens(small) > MAX_TOKENS or parameters.decoder_depth > MAX_DEPTH:
        raise InputError(
            f"the method `paper` needs over {MAX_DEPTH:,} layers or tokens for this table, "
            "which is the limit: `compact` needs far fewer"
        )
    starts, codes = _windows(small, parameters)
    step = _small_norm_step if isinstance(code, SmallNorm) else _large_norm_step
    scale = power(2, -2 * parameters.spacing * code.token_bits)
    return sequence(
        select(1, [0, 0, 0]),
        passing(_piecewise(starts), after=2),
        passing(_piecewise(codes, scale), before=1, after=1),
        affine([[-1, 0, 1], [0, 1, 0], [0, 0, 0]]),
        repeat(step(parameters.copies * code.token_bits, code.digits), parameters.copies),
        select(3, [2]),
    )


def interpolating_network(big: Mapping[int, int], length: int) -> Network:
    """g_B, with up to three layers for each entry."""
    return _piecewise(Line.of_integers(1, length).table(big))


def assemble(big: Mapping[int, int], small: Mapping[int, int], parameters: Parameters) -> Network:
    """g_B + g_s, as in (3.33)."""
    return sequence(
        select(1, [0, 0]),
        passing(interpolating_network(big, parameters.length), after=1),
        passing(decoding_network(small, parameters), before=1),
        affine([[1, 1]]),
    )


def paper_lookup(vector: Mapping[int, int], length: int) -> Network:
    """A network of width at most 17 with these non-zero values at the integers 1 to `length`."""
    parameters = Parameters.of(length, sum(map(abs, vector.values())))
    big, small = split(vector, parameters.threshold)
    if parameters.spacing == 1 or not small:
        return interpolating_network(vector, length)
    return assemble(big, small, parameters)
