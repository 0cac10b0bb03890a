"""The length of a quantized network's canonical bitstring.

Pan, Hutter and Bölcskei, Definition A.1, with fields wide enough for every network. The
*precision* is their m ceil(lg(1/eps)): weights are multiples of 2^-precision, at most 2^precision.
"""

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.numbers import ZERO, ceil

LEAST_PRECISION = 2
"""eps < 1/2 and m >= 1."""


def least_precision(block: Block) -> int | None:
    """The least precision that holds every weight, or None if one is not a binary fraction."""
    precision = LEAST_PRECISION
    for layer in {id(layer): layer for layer in block.layers}.values():
        checkpoint()
        weights = [ZERO, *layer.bias, *(weight for row in layer.rows for _, weight in row)]
        denominators = {weight.denominator for weight in weights}
        if any(denominator.bit_count() != 1 for denominator in denominators):
            return None
        magnitude = max(ceil(max(map(abs, weights))), *denominators)
        precision = max(precision, (magnitude - 1).bit_length())
    return precision


def require_precision(block: Block, precision: int | None) -> int:
    """`precision`, if it holds every weight. By default the least that does."""
    least = least_precision(block)
    if least is None:
        raise InputError("a bitstring holds only binary fractions: quantize the network first")
    if precision is not None and precision < least:
        raise InputError(f"the weights need a precision of {least} bits, not {precision}")
    return least if precision is None else precision


def field_width(block: Block) -> int:
    """The bits in each count and each index."""
    widest = max(layer.outputs for layer in block.layers)
    return max(block.nonzeros, len(block.layers), block.inputs, widest).bit_length()


def bit_count(block: Block, precision: int | None = None) -> int:
    """The length of the canonical bitstring."""
    precision, field = require_precision(block, precision), field_width(block)
    header = (field + 1) + field * (len(block.layers) + 3) + (precision + 1)
    return header + block.nonzeros * (3 * field + 2 * precision + 1)
