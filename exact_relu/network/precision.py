"""The precision of a bitstring: weights are multiples of 2^-precision, at most 2^precision."""

from collections.abc import Collection

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.numbers import ZERO, Rational, ceil
from exact_relu.kernel.weights.quantization import weight_set

LEAST_PRECISION = 2
"""eps < 1/2 and m >= 1."""


def precision_for(weights: Collection[Rational]) -> int | None:
    """The least precision that holds every weight, or None if one is not a binary fraction."""
    denominators = {weight.denominator for weight in weights}
    if any(denominator.bit_count() != 1 for denominator in denominators):
        return None
    magnitude = max([1, ceil(max(map(abs, weights), default=ZERO)), *denominators])
    return max(LEAST_PRECISION, (magnitude - 1).bit_length())


def least_precision(block: Block) -> int | None:
    return precision_for(list(weight_set(block.layers)))


def require_precision(block: Block, precision: int | None) -> int:
    """`precision`, if it holds every weight. By default the least that does."""
    least = least_precision(block)
    if least is None:
        raise InputError("a bitstring holds only binary fractions: quantize the network first")
    if precision is not None and precision < least:
        raise InputError(f"the weights need a precision of {least} bits, not {precision}")
    return least if precision is None else precision
