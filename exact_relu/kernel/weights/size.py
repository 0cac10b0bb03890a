"""Limits on a network's depth, width and non-zeros, read off its weights.

Theorem. Blocks in sequence are as wide as the widest. Blocks side by side are at most as wide as
their widths together, where one that ends early carries each output in two neurons.
"""

from exact_relu.kernel.blocks import Block, Parallel, numbered_blocks
from exact_relu.kernel.claim import Claim, NoWitness
from exact_relu.kernel.document import Record
from exact_relu.kernel.errors import require
from exact_relu.kernel.numbers import Index


class Limits(Record):
    depth: Index | None = None
    width: Index | None = None
    nonzeros: Index | None = None

    def stated(self) -> dict[str, int]:
        limits = {name: getattr(self, name) for name in self.__struct_fields__}
        return {name: limit for name, limit in limits.items() if limit is not None}


def width_bound(network: Block) -> int:
    """At least the width, found without unrolling any repeat."""
    bounds: dict[Block, int] = {}
    for block in numbered_blocks(network):
        if not block.parts:
            bounds[block] = block.width
        elif isinstance(block, Parallel):
            bounds[block] = sum(
                max(bounds[part], 2 * part.outputs if part.depth < block.depth else 0)
                for part in block.parts
            )
        else:
            bounds[block] = max(bounds[part] for part in block.parts)
    return bounds[network]


def exceeded(network: Block, limits: Limits) -> list[str]:
    """The names of the sizes that are above their limits."""
    return [
        name
        for name, limit in limits.stated().items()
        if not (name == "width" and width_bound(network) <= limit)
        and getattr(network, name) > limit
    ]


class Size(Claim, tag="size"):
    network: Block
    limits: Limits

    def verify(self, witness: NoWitness) -> None:
        require(self.limits.stated(), "no limit is stated")
        names = exceeded(self.network, self.limits)
        require(not names, f"above the limit: {', '.join(names)}")


class SizeExceeded(Claim, tag="size_exceeded"):
    """The network itself is the counterexample."""

    network: Block
    limits: Limits

    verdict = "refuted"

    def verify(self, witness: NoWitness) -> None:
        require(exceeded(self.network, self.limits), "every size is within its limit")
