"""Runs that round nothing, and the rule `exact`.

Theorem. Take a sum whose terms are multiples of a power of two q, which is at least the least
normal number of a type with p digits. If the terms of each sign add up to less than 2^p q, and do
not overflow, then each term and each partial sum, in any order, is a number of the type. So the
sum is exact. If every sum is, then every run is the ideal, and satisfies whatever that does.

Each value has a range, and a *step*: a power of two of which it is a multiple. A product's step is
that of one factor times that of the other, and a sum's is the least of its terms'. That least is
found by a matrix product, as a sum of the eighth powers of 1/step is at least the greatest of them.
All this is exact in float64 wherever the test is passed, by the theorem itself.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from exact_relu.kernel.blocks import Layers
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.errors import require
from exact_relu.kernel.graph.block import joined
from exact_relu.kernel.graph.flattening import affine_of
from exact_relu.kernel.graph.nodes import Convolution, Dense, Gather, Linear, Node, Relu
from exact_relu.kernel.graph.sparse import Sparse
from exact_relu.kernel.graph.tensor import FLOAT_FIELDS, Array, Tensor, Type, approximately
from exact_relu.kernel.inexact.rounding import Floats
from exact_relu.kernel.inexact.runs import Runs
from exact_relu.kernel.judgement import Judgement, Premises, Step, is_zero
from exact_relu.kernel.linear.pieces import Line
from exact_relu.kernel.numbers import Index, Rational, ceil, floor, power
from exact_relu.kernel.polynomial import frac, variables

FINEST, COARSEST = -126, 60
"""The exponents of the steps that are followed, so that their eighth powers fit in float64."""


def _fineness(x: Array) -> Array:
    """step^-8 for each number, and 0 for a zero."""
    fraction, exponent = np.frexp(x)
    digits = np.ldexp(fraction, 53).astype(np.int64)
    last = exponent + np.frexp(digits & -digits)[1] - 54
    return np.where(x == 0, 0, np.ldexp(1.0, -8 * np.minimum(last, COARSEST)))


def _are_normal(floats: Floats, fineness: Array, size: Array) -> Array:
    return (fineness <= max(floats.normal, 2.0**FINEST) ** -8) & (size <= floats.greatest)


def _holds(floats: Floats, tensor: Tensor) -> bool:
    """Whether each entry is 0 or a normal number of the type."""
    nonzero = abs(tensor.floats[np.asarray(tensor.exact[0] != 0)])
    return floats.holds(tensor) and bool((nonzero >= floats.normal).all())


def _sums(node: Linear, floats: Floats, lo: Array, hi: Array, fine: Array) -> tuple[Array, Array]:
    """By box, whether the node's sums are exact; and the ends and the fineness of its value."""

    def times(x: Array, weights: Array) -> Array:
        return node.with_weights(x, weights).reshape(len(x), -1)

    def total(lo: Array, hi: Array, bias: Array) -> Array:
        return times(hi, np.maximum(node.floats, 0)) + times(lo, np.minimum(node.floats, 0)) + bias

    bias, below, above = node.offsets(False), np.minimum(lo, 0), np.maximum(hi, 0)
    size = np.maximum(
        total(below, above, np.maximum(bias, 0)), -total(above, below, np.minimum(bias, 0))
    )
    summed = times(fine, _fineness(node.floats)) + _fineness(bias)
    exponent = np.minimum(-((np.frexp(summed)[1] - 1) // 8), COARSEST)
    given = np.where(np.isfinite(summed), np.ldexp(1.0, -8 * exponent), np.inf)
    exact = (size < np.ldexp(1.0, exponent + floats.digits)) & _are_normal(floats, given, size)
    # What is read may come from a wider type.
    exact = exact.all(axis=1) & _are_normal(floats, fine, np.maximum(-lo, hi)).all(axis=1)
    return exact, np.stack([total(hi, lo, bias), total(lo, hi, bias), given])


@np.errstate(all="ignore")
def _unrounded(
    runs: Runs, inputs: Array, ranges: Iterator[Array] | None = None
) -> tuple[Array, Array]:
    """By box: whether every run is exact, and then the least of each output.

    `inputs` are the ends and the fineness of each box. `ranges` gives each node's true range.
    """
    values, exact = [inputs], np.ones(inputs.shape[1], bool)
    for value, node in enumerate(runs.nodes, 1):
        checkpoint()
        read, rounding = joined(values, node), runs.roundings.get(value)
        if isinstance(node, Relu):
            own = np.maximum(read, 0)
        elif isinstance(node, Gather) and node.bias is None:
            own = node.apply(read)
        elif rounding and _is_plain_sum(node, rounding.kind):
            passed, own = _sums(node, rounding.floats, *read)
            exact &= passed
        else:
            exact[:] = False
        if not exact.any():
            return exact, np.zeros((len(exact), runs.outputs))
        if ranges:
            own[:2, 0] = next(ranges)
        own[2] = np.where(own[0] == own[1], _fineness(own[0]), own[2])
        values.append(own)
    return exact, values[-1][0]


def _is_plain_sum(node: Node, kind: Type) -> bool:
    """A `scale` or a `sum` node is not, as a runtime may merge it with the sums beside it."""
    if not (isinstance(node, Dense | Sparse | Convolution) and kind in FLOAT_FIELDS):
        return False
    constants = filter(None, [node.weights, node.bias])
    return not node.saturation and all(map(partial(_holds, Floats(kind)), constants))


@np.errstate(all="ignore")
def exact_outputs(runs: Runs, points: Array) -> tuple[Array, Array]:
    """By point, in floats: whether every run is exact there, and then the outputs."""
    return _unrounded(runs, np.stack([points, points, _fineness(points)]))


def _swept(runs: Runs, line: Line, step: Rational) -> Iterator[Array]:
    """The true range of each value in turn, where the one input is `step` times an integer."""
    functions = [line.combine([(line.variable, step)])]
    for value, node in enumerate(runs.nodes):
        require(node.sources == (value,), "a sweep needs a chain of nodes")
        if isinstance(node, Relu):
            functions = list(map(line.relu, functions))
        else:
            functions = list(line.through(Layers([affine_of(node)]), functions))
        yield approximately([[f.start + end for end in f.shape.extremes] for f in functions]).T


class Exact(Step, tag="exact"):
    """The inputs are multiples of 2^-bits. Ranges come from intervals, or else from a sweep."""

    bits: Index
    premise: Index
    swept: bool = False

    def prove(self, goal: Judgement, premise: Premises) -> None:
        runs: Any = goal.block
        require(isinstance(runs, Runs) and runs.type in FLOAT_FIELDS, "these are not float runs")
        require(self.bits <= -FINEST, "the inputs have too many bits")
        step, floats = power(2, -self.bits), Floats(runs.type)
        for x in variables("x", runs.inputs):
            given = is_zero(frac(x / step)) in goal.domain.conditions
            require(given, "an input is not given to be a multiple of 2^-bits")
        ends = [(ceil(lo / step), floor(hi / step)) for lo, hi in goal.domain.bounds()]
        few = all(-(2**floats.digits) <= lo <= hi <= 2**floats.digits for lo, hi in ends)
        require(few and step >= floats.normal, f"an input is not a number of the type {runs.type}")
        require(runs.inputs == 1 or not self.swept, "a sweep needs one input")
        lo, hi = np.ldexp(approximately(ends).T[:, None], -self.bits)
        inputs = np.stack([lo, hi, np.ldexp(np.ones(lo.shape), 8 * self.bits)])
        ranges = _swept(runs, Line.of_integers(*ends[0]), step) if self.swept else None
        require(_unrounded(runs, inputs, ranges)[0].all(), "a sum may need rounding")
        premise(self.premise, Judgement(runs.ideal, goal.domain, goal.shows))
