"""A network whose outputs are Kuhn interpolants is near the formulas that they interpolate."""

from exact_relu.kernel.box import includes
from exact_relu.kernel.constructions.interpolation import is_within
from exact_relu.kernel.constructions.lattice import Lattice
from exact_relu.kernel.constructions.reading import Reading
from exact_relu.kernel.error.conditions import Near
from exact_relu.kernel.errors import require
from exact_relu.kernel.judgement import Judgement, Premises, Step
from exact_relu.kernel.numbers import Index


class Simplex(Step, tag="simplex"):
    lattice: Lattice
    bits: Index

    def prove(self, goal: Judgement, premise: Premises) -> None:
        box, conditions = goal.domain.bounds(), goal.conditions(Near)
        reading = Reading(goal.block, self.lattice, box)
        require(includes(self.lattice.box, box), "the lattice does not cover the inputs")
        for near in conditions:
            require(0 <= near.output < goal.block.outputs, f"there is no output {near.output}")
            table = reading.table(near.output)
            shown = is_within(near.target, self.lattice, table, near.bound, self.bits)
            require(shown, f"cannot show that {near}")
