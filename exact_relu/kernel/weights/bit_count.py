"""The length of a quantized network's canonical bitstring.

Pan, Hutter and Bölcskei, Definition A.1, with fields wide enough for every network. The
*precision* is their m ceil(lg(1/eps)): weights are multiples of 2^-precision, at most 2^precision.
"""

from collections.abc import Collection, Sequence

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


def field_width(widths: Sequence[int], nonzeros: int) -> int:
    """The bits in each count and each index. `widths` are of the input and of each layer."""
    return max(nonzeros, len(widths) - 1, *widths).bit_length()


def length_for(widths: Sequence[int], nonzeros: int, precision: int) -> int:
    field = field_width(widths, nonzeros)
    header = (field + 1) + field * (len(widths) + 2) + (precision + 1)
    return header + nonzeros * (3 * field + 2 * precision + 1)


def bit_count(block: Block, precision: int | None = None) -> int:
    """The length of the canonical bitstring."""
    widths = [block.inputs, *(layer.outputs for layer in block.layers)]
    return length_for(widths, block.nonzeros, require_precision(block, precision))
