"""Rule `regroup`: the same layers, grouped into other blocks.

Theorem. A block means its flattening, so blocks with equal flattenings satisfy the same judgements.
"""

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.errors import require
from exact_relu.kernel.judgement import Judgement, Premises, Step
from exact_relu.kernel.numbers import Index


class Regroup(Step, tag="regroup"):
    network: Block
    premise: Index

    def prove(self, goal: Judgement, premise: Premises) -> None:
        require(goal.block.is_exact and self.network.is_exact, "a block has no flattening")
        require(self.network.layers == goal.block.layers, "the network has other layers")
        premise(self.premise, Judgement(self.network, goal.domain, goal.shows))
