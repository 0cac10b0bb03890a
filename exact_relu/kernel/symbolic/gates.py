"""Following values through a network in which only some named blocks, the gates, have a ReLU."""

from collections import abc
from typing import Any, TypeAlias

from exact_relu.kernel.blocks import Block, Layers, Parallel, Sequence, numbered_blocks
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.errors import require

Gates: TypeAlias = abc.Mapping[Block, abc.Callable[[abc.Sequence[Any]], list[Any]]]


def blocks_numbered(network: Block, numbers: abc.Iterable[int]) -> abc.Iterator[Block]:
    blocks = list(numbered_blocks(network))
    for number in numbers:
        require(0 <= number < len(blocks), f"there is no block {number}")
        yield blocks[number]


def trace(block: Block, wires: abc.Sequence[Any], gates: Gates) -> abc.Sequence[Any]:
    """The block's outputs, for wires that add and scale like numbers."""
    checkpoint()
    if block in gates:
        return gates[block](wires)
    if isinstance(block, Parallel):
        return [wire for part, own in block.share(wires) for wire in trace(part, own, gates)]
    if isinstance(block, Sequence):
        for part in block.parts:
            wires = trace(part, wires, gates)
        return wires
    require(isinstance(block, Layers) and not block.depth, "a block is neither affine nor listed")
    return block.layers[0](wires)
