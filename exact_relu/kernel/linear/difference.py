"""The difference of two networks, as a network."""

from exact_relu.kernel.affine import Affine
from exact_relu.kernel.blocks import Block, Layers, Parallel, Sequence
from exact_relu.kernel.box import Box
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.judgement import Between, Constraints, Domain, Judgement
from exact_relu.kernel.numbers import ONE, ZERO, Rational
from exact_relu.kernel.polynomial import variables


def difference(first: Block, second: Block) -> Block:
    """x -> first(x) - second(x)."""
    inputs, outputs = first.inputs, first.outputs
    if (inputs, outputs) != (second.inputs, second.outputs):
        raise InputError(
            f"one network takes {inputs} inputs to {outputs} outputs, "
            f"and the other {second.inputs} to {second.outputs}"
        )
    copy = Affine.select(inputs, [*range(inputs)] * 2)
    rows = tuple(((i, ONE), (outputs + i, -ONE)) for i in range(outputs))
    subtract = Affine(2 * outputs, rows, (ZERO,) * outputs)
    return Sequence([Layers([copy]), Parallel([first, second]), Layers([subtract])])


def outputs_between(
    block: Block, box: Box, lo: Rational, hi: Rational, where: Constraints = ()
) -> Judgement:
    """Every output is in [lo, hi] on the box."""
    shows = tuple(Between(output, lo, hi) for output in variables("y", block.outputs))
    return Judgement(block, Domain(box, where), shows)


def within(block: Block, box: Box, bound: Rational, where: Constraints = ()) -> Judgement:
    return outputs_between(block, box, -bound, bound, where)
