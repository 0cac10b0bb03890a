"""Writing a family's blocks as JSON."""

from collections.abc import Callable

from exact_relu.formats.documents import block_form
from exact_relu.kernel.blocks import Block, numbered_blocks
from exact_relu.kernel.families.blocks import Loop
from exact_relu.kernel.families.family import Family, LayerForm, LayersForm, LoopForm
from exact_relu.kernel.polynomial import as_polynomial


def family_form(family: Family) -> list[object]:
    numbers = numbered_blocks(family.block)
    return [_form(block, numbers.__getitem__) for block in numbers]


def _form(block: Block, number: Callable[[Block], int]) -> object:
    if isinstance(block, Loop):
        index = None if block.index is None else block.index.polynomial
        return LoopForm(number(block.body), block.times, index)
    if block.parts:
        return block_form(block, number)
    layers = [
        LayerForm(
            [(r, c, as_polynomial(w)) for r, row in enumerate(layer.rows) for c, w in row],
            list(map(as_polynomial, layer.bias)),
        )
        for layer in block.layers
    ]
    return LayersForm(block.inputs, layers)
