"""Rule `median`: an order statistic of several copies hides their gaps.

Theorem. Let m copies take the same d inputs from a box, each with its own grid, and let no two
grids' gaps along the same axis meet inside the box. Then an input lies in the gaps of at most d
copies. If d < k <= m - d, the k-th largest of their outputs lies between the outputs of two copies
that are outside their gaps. So its distance from a formula is at most the greatest of those copies'
distances, and any power of it is at most the sum of theirs. Siegel (2023), proof of Theorem 1.
"""

from collections import abc
from functools import partial
from itertools import combinations

from msgspec.structs import replace

from exact_relu.kernel.blocks import Block, Sequence
from exact_relu.kernel.box import Box
from exact_relu.kernel.constructions.grids import Grid, gaps_overlap
from exact_relu.kernel.document import Record
from exact_relu.kernel.error.conditions import Integral, Near
from exact_relu.kernel.errors import require
from exact_relu.kernel.judgement import Domain, Judgement, Premises, Step
from exact_relu.kernel.numbers import Index, Rational
from exact_relu.kernel.polynomial import Polynomial, variable, variables
from exact_relu.kernel.symbolic.comparators import ranks
from exact_relu.kernel.symbolic.gates import blocks_numbered, trace


class Copy(Record):
    block: Index
    grid: Grid
    premise: Index
    share: Rational | None = None
    """Its part of the bound on an integral."""


def _run_copy(number: int, wires: abc.Sequence[Polynomial]) -> list[Polynomial]:
    require(list(wires) == variables("x", len(wires)), f"copy {number} is not fed the inputs")
    return [variable("y", number)]


class Median(Step, tag="median"):
    copies: tuple[Copy, ...]

    def prove(self, goal: Judgement, premise: Premises) -> None:
        box = goal.domain.bounds()
        blocks = list(blocks_numbered(goal.block, [copy.block for copy in self.copies]))
        self._require_order_statistic(goal.block, blocks)
        self._require_disjoint_gaps(box)
        for copy, block, shows in zip(self.copies, blocks, self._shares(goal), strict=True):
            outside_gaps = Domain(box, goal.domain.conditions + copy.grid.outside_gaps())
            premise(copy.premise, Judgement(block, outside_gaps, (shows,)))

    def _require_order_statistic(self, network: Block, blocks: list[Block]) -> None:
        dimension, count = network.inputs, len(blocks)
        require(
            isinstance(network, Sequence) and network.outputs == 1, "the block has no last part"
        )
        shapes = {(block.inputs, block.outputs) for block in blocks}
        require(shapes == {(dimension, 1)}, "a copy must map the inputs to one output")
        gates = {block: partial(_run_copy, number) for number, block in enumerate(blocks)}
        wires: abc.Sequence[Polynomial] = variables("x", dimension)
        for part in network.parts[:-1]:
            wires = trace(part, wires, gates)
        require(
            list(wires) == variables("y", count), "the last part is not fed the copies' outputs"
        )
        [rank] = ranks(network.parts[-1])
        require(rank is not None, "the last part is not an order statistic")
        require(
            rank and dimension < rank <= count - dimension,
            f"number {rank} of {count} copies does not hide the gaps of {dimension} inputs",
        )

    def _require_disjoint_gaps(self, box: Box) -> None:
        for copy in self.copies:
            copy.grid.require_around(box)
        for (i, one), (k, other) in combinations(enumerate(self.copies), 2):
            for axis, side in enumerate(box):
                overlap = gaps_overlap(one.grid, other.grid, axis, side)
                require(not overlap, f"the gaps of copies {i} and {k} overlap")

    def _shares(self, goal: Judgement) -> list[Near | Integral]:
        """What each copy has to show outside its gaps."""
        require(len(goal.shows) == 1, "the rule shows one bound on the distance from a formula")
        [condition] = goal.shows
        shares = [copy.share for copy in self.copies if copy.share is not None]
        if isinstance(condition, Integral):
            require(len(shares) == len(self.copies), "each copy needs a share of the integral")
            require(sum(shares) <= condition.bound, "the copies' shares add up to more")
            return [replace(condition, bound=share) for share in shares]
        require(not shares, "a copy has a share, which only an integral needs")
        return [*goal.conditions(Near)] * len(self.copies)
