"""Rule `sandwich`: a formula is replaced by a plane on each part of a box.

Theorem. If on each part the formula is within d of an affine function, and the output is within
E - d of that function, the output is within E of the formula on the box.
"""

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.document import Record
from exact_relu.kernel.error.conditions import Near
from exact_relu.kernel.error.covers import Cover, Cut, leaves, require_within
from exact_relu.kernel.error.patches import Patch, affine_of
from exact_relu.kernel.errors import require
from exact_relu.kernel.judgement import Between, Domain, Judgement, Premises, Step
from exact_relu.kernel.numbers import Index, Point, Rational
from exact_relu.kernel.polynomial import variable


class Strip(Record, array_like=True, tag="strip"):
    plane: Point
    distance: Rational
    cover: Cover
    premise: Index


def near_plane(
    block: Block, domain: Domain, output: int, plane: Point, bound: Rational
) -> Judgement:
    error = variable("y", output) - affine_of(plane)
    return Judgement(block, domain, (Between(error, -bound, bound),))


class Sandwich(Step, tag="sandwich"):
    trees: tuple[tuple[Cut | Strip, ...], ...]
    """One for each condition, in preorder."""

    def prove(self, goal: Judgement, premise: Premises) -> None:
        conditions, block = goal.conditions(Near), goal.block
        require(len(conditions) == len(self.trees), "each condition needs one tree")
        for near, tree in zip(conditions, self.trees, strict=True):
            require(0 <= near.output < block.outputs, "an output does not exist")
            strip: Strip
            for strip, (box, *_) in leaves(tree, Patch(goal.domain.bounds())):
                plane, rest = strip.plane, near.bound - strip.distance
                require(len(plane) == len(box) + 1, "a plane has the wrong number of coefficients")
                require(rest >= 0, "a strip is wider than the bound")
                require_within(affine_of(plane), near.target, box, strip.distance, strip.cover)
                part = Domain(box, goal.domain.constraints)
                premise(strip.premise, near_plane(block, part, near.output, plane, rest))
