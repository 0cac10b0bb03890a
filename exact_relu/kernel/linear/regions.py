"""The number of linear regions."""

from functools import partial

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box, require_box
from exact_relu.kernel.budget import progress
from exact_relu.kernel.claim import Claim, NoWitness
from exact_relu.kernel.errors import require
from exact_relu.kernel.linear.cells import Path, Walk, in_tasks, on_free_inputs
from exact_relu.kernel.linear.polytope import Polytope
from exact_relu.kernel.numbers import Index


def _count_cells(walk: Walk, paths: list[Path]) -> tuple[int, list[Path]]:
    found, left = walk.explore(paths)
    return len(found), left


class RegionCount(Claim, tag="regions"):
    """Exactly `count` activation patterns hold on a set with interior relative to the domain.

    The kernel walks every cell, so there is no witness.
    """

    network: Block
    domain: Box
    count: Index

    def verify(self, witness: NoWitness) -> None:
        require_box(self.domain, self.network.inputs)
        layers, box = on_free_inputs(self.network, self.domain)
        total = 0
        for count in in_tasks(partial(_count_cells, Walk(layers, Polytope.of_box(box)))):
            total += count
            require(total <= self.count, f"there are more than {self.count:,} regions")
            progress("checking regions", total, self.count)
        require(total == self.count, f"there are {total:,} regions, not {self.count:,}")
