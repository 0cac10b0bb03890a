"""The search for a steep segment, or for a proof that there is none steeper."""

import heapq
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from math import inf

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.errors import InvalidCertificate, OutOfBudget
from exact_relu.kernel.graph.block import Graph
from exact_relu.kernel.graph.nodes import Convolution
from exact_relu.kernel.linear.dual import graph_of
from exact_relu.kernel.linear.folded_slopes import extreme_slopes
from exact_relu.kernel.linear.gradient_cases import Gradients
from exact_relu.kernel.linear.gradient_proof import GradientProof
from exact_relu.kernel.linear.steepness import Hint, Length, Steep, steeper
from exact_relu.kernel.linear.subtrees import on_free_inputs, walk_on
from exact_relu.kernel.numbers import Rational, rational
from exact_relu.search.linear.floats import is_sparse
from exact_relu.search.linear.folding import fold
from exact_relu.search.linear.gradient_tree import GradientTree
from exact_relu.search.linear.question import point_in
from exact_relu.search.linear.split import MAX_FLOAT_DEPTH, SPARSE
from exact_relu.search.linear.steep import Record
from exact_relu.search.samples import generic_shares

MAX_WALKED_INPUTS = 6
"""With more free inputs, a cell has too many vertices."""
FEW_NEURONS = 12
FIRST_TRIAL, CASES_FOR_A_CELL = 2048, 32
"""A tree of this size gives the walk a try, with one cell for so many of its cases."""
CEILING_NEURONS = 1024
"""Beside a walk, one bound on the whole box is worth its cost up to here."""


def _neurons(block: Block) -> int:
    return sum(layer.outputs for layer in block.layers[:-1])


class GradientSearch:
    def __init__(self, record: Record) -> None:
        self.record, self.block, self.box = record, record.block, record.box
        self.tree: GradientTree | None = None
        self.proof = GradientProof()

    def steps(self, careful: bool) -> Iterator[None]:
        """Work in turns, until the record refutes or there is a `proof` of its target.

        Unless it is `careful`, the kernel may refuse that proof.
        """
        record, exact, self.proof = self.record, careful and self.block.is_exact, GradientProof()
        if not record.where and (folded := fold(self.block, self.box)):
            slopes = extreme_slopes(folded.foldings)
            _, *ends = max(slopes, key=lambda slope: record.measure.of(slope[:1]))
            record.offer(*map(folded.point, sorted(ends)))
            self.proof = GradientProof(stretches=folded.stretches)
        elif not self._suits_cells():
            self.tree = GradientTree(self._engine(exact), record)
            for size in self.tree.grow():
                yield
                if size >= FIRST_TRIAL and self._has_few_cells(size // CASES_FOR_A_CELL):
                    self._walk(careful)
                    break
            else:
                if not record.refutes:
                    self.proof = self._by_cases(self.tree.hints(record.target), exact)
        elif record.limit is not None and not careful and self._whole_bound() <= record.limit:
            self.proof = self._by_cases(["bound"], False)
        else:
            self._walk(careful)
        yield

    def run(self, careful: bool) -> GradientProof | None:
        """All the steps. None if the record refutes."""
        list(self.steps(careful))
        return None if self.record.refutes else self.proof

    def _by_cases(self, hints: Iterable[Hint], exact: bool) -> GradientProof:
        inside = self.record.inside if self.record.where else ()
        return GradientProof(cases=tuple(hints), flat=self._is_flat, exact=exact, inside=inside)

    @property
    def _is_flat(self) -> bool:
        return self.block.is_exact and is_sparse(self.block)

    def _is_walkable(self) -> bool:
        nodes = self.block.nodes if isinstance(self.block, Graph) else ()
        unrolls = any(isinstance(node, Convolution) for node in nodes)
        return self.block.is_exact and len(self.record.free) <= MAX_WALKED_INPUTS and not unrolls

    def _has_few_cells(self, most: int) -> bool:
        """Where many hyperplanes meet exactly, there are far fewer cells than cases."""
        if not self._is_walkable():
            return False
        return not any(islice(walk_on(self.block, self.box, self.record.where).cells(), most, None))

    def _suits_cells(self) -> bool:
        """Whether the network is small, or is like a constructed one, whose neurons cancel."""
        block, inputs = self.block, len(self.record.free)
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

    def _walk(self, careful: bool) -> None:
        from exact_relu.search.linear.steep_cells import enumerated_steep, steep_at

        (layers, box), record = on_free_inputs(self.block, self.box), self.record
        record.guess(steep_at(layers, point_in(box, generic_shares(len(box))), record.measure))
        if record.refutes:
            return
        about = self.block, self.box, record.where
        slopes = steeper(*about, record.measure, record.target)
        found: Iterable[Steep]
        if not isinstance(record.measure, Length):
            found = islice(slopes, 1)  # If the kernel objected, every other input would start anew.
        elif record.limit is not None:
            found = islice(slopes, 1 if careful else 0)
        elif careful or len(box) < 2:
            found = heapq.nlargest(1, slopes)
        else:
            found = enumerated_steep(*about, record.measure.norm)
        for steep in found:
            record.learn(steep)

    def _engine(self, exact: bool) -> Gradients:
        graph, record = graph_of(self.block, self._is_flat), self.record
        return Gradients(graph, self.box, record.where, record.measure, exact)

    def _whole_bound(self) -> float:
        if self.record.free and _neurons(self.block) <= CEILING_NEURONS:
            with suppress(InvalidCertificate):  # The values are too large for floats.
                engine = self._engine(False)
                return float(engine.bounds(engine.relaxed([engine.whole]))[0].max())
        return inf

    def ceiling(self) -> Rational | None:
        """The least bound on the measure that the kernel gives in the time left."""
        # The first bound of a tree is the kernel's own for the whole box.
        proved = self.tree.history[0] if self.tree and self.tree.history else inf
        with suppress(OutOfBudget, InvalidCertificate):
            if self.tree is not None:
                for bound in filter(lambda bound: bound < inf, self.tree.history[1:]):
                    # With a little room, floats decide every case.
                    level = max(rational(bound) * (1 + Rational(1, 2**30)), self.record.target)
                    self.tree.engine.check(list(self.tree.hints(level)), level)
                    proved = min(proved, level)
            elif self._suits_cells():
                proved = self._whole_bound()
        return rational(proved) if proved < inf else None
