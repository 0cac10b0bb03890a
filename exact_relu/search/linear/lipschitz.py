"""The search for a Lipschitz constant: a steep segment, and a proof that nothing is steeper."""

import heapq
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from math import inf

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box, free_inputs
from exact_relu.kernel.errors import InvalidCertificate, OutOfBudget
from exact_relu.kernel.graph.block import Graph
from exact_relu.kernel.graph.nodes import Convolution
from exact_relu.kernel.linear.cells import Walk
from exact_relu.kernel.linear.dual import graph_of
from exact_relu.kernel.linear.gradient_cases import Gradients
from exact_relu.kernel.linear.lipschitz import LipschitzWitness
from exact_relu.kernel.linear.polytope import Polytope
from exact_relu.kernel.linear.steepness import DUAL, Norm, Steep, steeper
from exact_relu.kernel.linear.subtrees import on_free_inputs
from exact_relu.kernel.numbers import Rational, rational
from exact_relu.search.linear.floats import is_sparse
from exact_relu.search.linear.gradient_tree import GradientTree
from exact_relu.search.linear.question import point_in
from exact_relu.search.linear.split import MAX_FLOAT_DEPTH, SPARSE
from exact_relu.search.linear.steep import Steepest
from exact_relu.search.samples import generic_shares

MAX_WALKED_INPUTS = 6
"""With more free inputs, a cell has too many vertices."""
FEW_NEURONS = 12
FIRST_TRIAL, CASES_FOR_A_CELL = 2048, 32
"""A tree of this size gives the walk a try, with one cell for so many of its cases."""
CEILING_NEURONS = 1024
"""If a walk runs out of time, one bound on the whole box is worth its cost up to here."""


def _neurons(block: Block) -> int:
    return sum(layer.outputs for layer in block.layers[:-1])


class LipschitzSearch:
    def __init__(self, block: Block, box: Box, norm: Norm, bound: Rational | None) -> None:
        self.block, self.box, self.dual = block, box, DUAL[norm]
        self.record = Steepest(block, box, norm, bound)
        self.tree: GradientTree | None = None

    def run(self, careful: bool) -> LipschitzWitness | None:
        """None if the bound is refuted. Unless it is `careful`, the kernel may refuse the rest."""
        self.block(self.record.points[0])  # A block that has no exact values is refused here.
        witness = self._walk(careful) if self._suits_cells() else self._branch(careful)
        return None if self.record.refutes else witness

    def _is_walkable(self) -> bool:
        nodes = self.block.nodes if isinstance(self.block, Graph) else ()
        unrolls = any(isinstance(node, Convolution) for node in nodes)
        return len(free_inputs(self.box)) <= MAX_WALKED_INPUTS and not unrolls

    def _has_few_cells(self, most: int) -> bool:
        """Where many hyperplanes meet exactly, there are far fewer cells than cases."""
        if not self._is_walkable():
            return False
        layers, box = on_free_inputs(self.block, self.box)
        return not any(islice(Walk(layers, Polytope.of_box(box)).cells(), most, None))

    def _suits_cells(self) -> bool:
        """Whether the network is small, or is like a constructed one, whose neurons cancel."""
        block, inputs = self.block, len(free_inputs(self.box))
        if not inputs or not self._is_walkable():
            return not inputs
        if not any(block.layers[0].bias) and all(lo <= 0 <= hi for lo, hi in self.box):
            return True  # No halving parts hyperplanes that all meet at the origin.
        neurons, dense = (
            _neurons(block),
            sum(layer.outputs * layer.inputs for layer in block.layers),
        )
        sparse = block.nonzeros <= (SPARSE * neurons if inputs == 1 else dense / 4)
        return sparse or neurons <= FEW_NEURONS or block.depth > MAX_FLOAT_DEPTH

    def _walk(self, careful: bool) -> LipschitzWitness:
        from exact_relu.search.linear.steep_cells import enumerated_steep, steep_at

        (layers, box), record = on_free_inputs(self.block, self.box), self.record
        record.guess(steep_at(layers, point_in(box, generic_shares(len(box))), self.dual))
        slopes = steeper(self.block, self.box, self.dual, record.target)
        found: Iterable[Steep]
        if record.bound is not None:
            found = islice(slopes, 1 if careful else 0)
        elif careful or len(box) < 2:
            found = heapq.nlargest(1, slopes)
        else:
            found = enumerated_steep(layers, box, self.dual)
        for steep in found:
            record.learn(steep)
        return LipschitzWitness(record.points)

    def _engine(self, exact: bool) -> Gradients:
        return Gradients(graph_of(self.block, is_sparse(self.block)), self.box, self.dual, exact)

    def _branch(self, exact: bool) -> LipschitzWitness | None:
        self.tree = GradientTree(self._engine(exact), self.record)
        for size in self.tree.grow():
            if size >= FIRST_TRIAL and self._has_few_cells(size // CASES_FOR_A_CELL):
                return self._walk(exact)
        if self.record.refutes:
            return None
        cases = tuple(self.tree.hints(self.record.target))
        return LipschitzWitness(self.record.points, cases, is_sparse(self.block), exact)

    def ceiling(self) -> Rational | None:
        """The least bound on squared gradients that the kernel gives in the time left."""
        # The first bound of a tree is the kernel's own for the whole box.
        proved = self.tree.history[0] if self.tree and self.tree.history else inf
        with suppress(OutOfBudget, InvalidCertificate):
            if self.tree is not None:
                for bound in filter(lambda bound: bound < inf, self.tree.history[1:]):
                    # With a little room, floats decide every case.
                    level = max(rational(bound) * (1 + Rational(1, 2**30)), self.record.target)
                    self.tree.engine.check(list(self.tree.hints(level)), level)
                    proved = min(proved, level)
            elif self._suits_cells() and _neurons(self.block) <= CEILING_NEURONS:
                signs = (engine := self._engine(False)).relaxed([engine.whole]).signs
                proved = float(engine.of_outputs(signs, 1, False).squared_norms(self.dual).max())
        return rational(proved) if proved < inf else None
