"""Following values through a network in which only some named blocks, the gates, have a ReLU."""

from collections import abc
from typing import Any, TypeAlias

from exact_relu.kernel.blocks import Block, Repeat, Semantics, numbered_blocks, run
from exact_relu.kernel.errors import require

Gates: TypeAlias = abc.Mapping[Block, abc.Callable[[abc.Sequence[Any]], list[Any]]]


def blocks_numbered(network: Block, numbers: abc.Iterable[int]) -> abc.Iterator[Block]:
    blocks = list(numbered_blocks(network))
    for number in numbers:
        require(0 <= number < len(blocks), f"there is no block {number}")
        yield blocks[number]


class _Tracing(Semantics[Any]):
    def __init__(self, gates: Gates) -> None:
        self.gates = gates

    def summary(self, block: Block, values: abc.Sequence[Any]) -> list[Any] | None:
        if block in self.gates:
            return self.gates[block](values)
        passable = not isinstance(block, Repeat) and (block.parts or not block.depth)
        require(passable, "a block is neither affine nor listed")
        return None


def trace(block: Block, wires: abc.Sequence[Any], gates: Gates) -> abc.Sequence[Any]:
    """The block's outputs, for wires that add and scale like numbers."""
    return run(block, wires, _Tracing(gates))
