"""Rule `simplex`: a network whose outputs are Kuhn interpolants is near the formulas.

Theorem. If an output is the interpolant of a table on the inputs' box (reading.py), and that
interpolant is within E of f on a lattice that covers the box (interpolation.py), so is the output.
"""

from exact_relu.kernel.box import includes
from exact_relu.kernel.constructions.interpolation import SpanTree, is_within
from exact_relu.kernel.constructions.lattice import Lattice
from exact_relu.kernel.constructions.reading import Reading
from exact_relu.kernel.error.conditions import Near
from exact_relu.kernel.errors import require
from exact_relu.kernel.judgement import Judgement, Premises, Step
from exact_relu.kernel.numbers import Index


class Simplex(Step, tag="simplex"):
    lattice: Lattice
    bits: Index
    spans: tuple[SpanTree, ...] = ()
    """A tree for each condition, or none at all if the lattice is never cut."""

    def prove(self, goal: Judgement, premise: Premises) -> None:
        box, conditions = goal.domain.bounds(), goal.conditions(Near)
        reading = Reading(goal.block, self.lattice, box)
        require(includes(self.lattice.box, box), "the lattice does not cover the inputs")
        trees = self.spans or ((),) * len(conditions)
        require(len(trees) == len(conditions), "each condition needs its tree of spans")
        for near, tree in zip(conditions, trees, strict=True):
            table = reading.table(near.output)
            shown = is_within(near.target, self.lattice, table, near.bound, tree, self.bits)
            require(shown, f"cannot show that {near}")
