"""Rule `enclose`: outputs are near formulas on a box.

Theorem. The block is affine on each of finitely many closed cells that cover the box. If on every
cell the affine map is within the bound of the formula, so is the block on the box.

The kernel finds the cells and the maps from the weights. The step only says how to enclose each.
"""

from functools import partial

from exact_relu.kernel.budget import progress
from exact_relu.kernel.comparison import Part, over_parts
from exact_relu.kernel.errors import InvalidCertificate, require
from exact_relu.kernel.formula import Formula
from exact_relu.kernel.judgement import Between, Judgement, Premises, Step
from exact_relu.kernel.near import Near
from exact_relu.kernel.polynomial import Atom
from exact_relu.kernel.within import Cover, require_within


def _as_near(condition: object) -> Near:
    """-E <= y <= E says that y is within E of the formula 0."""
    if isinstance(condition, Near):
        return condition
    if (
        isinstance(condition, Between)
        and condition.hi is not None
        and condition.lo == -condition.hi
    ):
        match list(condition.value.terms.items()):
            case [((Atom(kind="y", argument=output),), 1)]:
                return Near(output, Formula("0"), condition.hi)
    raise InvalidCertificate(f"the rule cannot show that {condition}")


class Enclose(Step, tag="enclose"):
    usual: Cover
    special: dict[str, Cover]
    """The parts that need a cover other than the usual one, by name."""

    def prove(self, goal: Judgement, premise: Premises) -> None:
        conditions = tuple(map(_as_near, goal.shows))
        outputs = [condition.output for condition in conditions]
        require(all(0 <= k < goal.block.outputs for k in outputs), "an output does not exist")
        done = named = 0
        for parts, special in over_parts(
            goal.block, goal.box(), outputs, partial(self._check, conditions)
        ):
            done, named = done + parts, named + special
            progress("checking cells", done)
        require(named == len(self.special), "a cover is for a cell that does not exist")

    def _check(self, conditions: tuple[Near, ...], parts: list[Part]) -> tuple[int, int]:
        for name, position, polynomial, cell in parts:
            near, cover = conditions[position], self.special.get(name, self.usual)
            require_within(polynomial, near.target, cell, near.bound, cover)
        return len(parts), sum(part.name in self.special for part in parts)
