"""The length of a quantized network's canonical bitstring.

Pan, Hutter and Bölcskei, Definition A.1, with fields wide enough for every network. The
*precision* is their m ceil(lg(1/eps)): weights are multiples of 2^-precision, at most 2^precision.
"""

from collections.abc import Sequence

from exact_relu.kernel.blocks import Block


def field_width(widths: Sequence[int], nonzeros: int) -> int:
    """The bits in each count and each index. `widths` are of the input and of each layer."""
    return max(nonzeros, len(widths) - 1, *widths).bit_length()


def length_for(widths: Sequence[int], nonzeros: int, precision: int) -> int:
    field = field_width(widths, nonzeros)
    header = (field + 1) + field * (len(widths) + 2) + (precision + 1)
    return header + nonzeros * (3 * field + 2 * precision + 1)


def bit_count(block: Block, precision: int) -> int:
    """The length of the canonical bitstring, at a precision that holds every weight."""
    widths = [block.inputs, *(layer.outputs for layer in block.layers)]
    return length_for(widths, block.nonzeros, precision)
