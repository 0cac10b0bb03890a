"""Rule `simplex` of format 1, whose checker halved the lattice itself."""

from exact_relu.kernel.constructions.lattice import Lattice
from exact_relu.kernel.constructions.reading import Reading
from exact_relu.kernel.constructions.simplex import Simplex
from exact_relu.kernel.error.conditions import Near
from exact_relu.kernel.judgement import Judgement
from exact_relu.kernel.numbers import Index
from exact_relu.search.constructions.spans import tree_for_table
from exact_relu.upgrade.proofs import OldStep


class OldSimplex(OldStep, tag="simplex"):
    lattice: Lattice
    bits: Index

    def upgraded(self, goal: Judgement) -> Simplex:
        reading = Reading(goal.block, self.lattice, goal.domain.bounds())
        trees = (
            tree_for_table(
                near.target, self.lattice, reading.table(near.output), near.bound, self.bits
            )
            for near in goal.conditions(Near)
        )
        return Simplex(self.lattice, self.bits, tuple(trees))
