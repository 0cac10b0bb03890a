"""Rule `enclose`: outputs are near formulas on a box.

Theorem. The block is affine on each of finitely many closed cells that cover the box. If on every
cell the affine map is within the bound of the formula, so is the block on the box.

The kernel finds the cells and the maps from the weights. The step only says how to enclose each.
"""

from collections.abc import Iterable, Sequence
from functools import partial

from exact_relu.kernel.budget import progress
from exact_relu.kernel.error.conditions import Near
from exact_relu.kernel.error.covers import Cover, require_within
from exact_relu.kernel.error.parts import Part, PieceBatch, over_parts
from exact_relu.kernel.errors import InvalidCertificate, require
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.judgement import Between, Judgement, Premises, Step
from exact_relu.kernel.numbers import Index
from exact_relu.kernel.polynomial import Atom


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
    rough: Index | None = None
    """A precision. A piece in one dimension needs no cover if its rough bound is good enough."""

    def prove(self, goal: Judgement, premise: Premises) -> None:
        conditions = tuple(map(_as_near, goal.shows))
        outputs = [condition.output for condition in conditions]
        require(all(0 <= k < goal.block.outputs for k in outputs), "an output does not exist")
        done = 0
        for count in over_parts(
            goal.block, goal.domain.bounds(), outputs, partial(self._check, conditions)
        ):
            progress("checking cells", done := done + count)

    def _check(self, conditions: tuple[Near, ...], parts: Sequence[Part]) -> int:
        remaining: Iterable[Part] = parts
        if self.rough is not None and isinstance(parts, PieceBatch):
            near = conditions[parts.position]
            bounds = parts.rough_bounds(near.target, self.rough)
            remaining = (parts[i] for i, bound in enumerate(bounds) if bound > near.bound)
        for name, position, polynomial, cell in remaining:
            near, cover = conditions[position], self.special.get(name, self.usual)
            require_within(polynomial, near.target, cell, near.bound, cover)
        return len(parts)
