"""Bounds on a formula's difference quotients, which exist at kinks too.

Theorem. For a and b in the box, f(a) - f(b) is the sum of s_i (a_i - b_i), with each s_i in the
interval that `slopes` gives for input i.

Proof. By induction on the nodes. The arguments of a smooth operation stay in their intervals, so by
the mean value theorem it changes by its partials there, times the changes in its arguments. The
change in max(u, v) or min(u, v) is a weighted mean of those in u and in v, and is one of them if
the intervals decide the kink. |u| is max(u, -u).
"""

from collections.abc import Container

from exact_relu.kernel.box import Box, Interval
from exact_relu.kernel.formulas.balls import precision
from exact_relu.kernel.formulas.formula import Formula, partial_derivative
from exact_relu.kernel.formulas.intervals import node_ranges
from exact_relu.kernel.formulas.operations import add, hull, multiply
from exact_relu.kernel.formulas.program import Node
from exact_relu.kernel.numbers import ONE, ZERO

_FLAT: Interval = (ZERO, ZERO)


def slopes(
    formula: Formula, box: Box, bits: int = 64, axes: Container[int] | None = None
) -> list[Interval]:
    """An interval for each input. If `axes` are given, a and b differ only along those."""
    with precision(bits):
        ranges = node_ranges(formula, box)
        found: list[list[Interval]] = []
        for node in formula.program:
            if node.op == "var" and (axes is None or node.value in axes):
                found.append([(ONE, ONE) if i == node.value else _FLAT for i in range(len(box))])
            else:
                values = tuple(ranges[arg] for arg in node.args)
                found.append(_chain(node, values, [found[arg] for arg in node.args], len(box)))
    return found[-1]


def _chain(node: Node, values: Box, inner: list[list[Interval]], size: int) -> list[Interval]:
    if node.op == "abs":
        values, inner = (*values, _negated(values[0])), [*inner, list(map(_negated, inner[0]))]
    if node.op in ("abs", "min", "max"):
        for high, low in ((0, 1), (1, 0)):
            if values[high][0] >= values[low][1]:
                return inner[low if node.op == "min" else high]
        return list(map(hull, *inner))
    total = [_FLAT] * size
    for index, part in enumerate(inner):
        if any(slope != _FLAT for slope in part):
            outer = node_ranges(partial_derivative(node.op, index, node.value), values)[-1]
            total = [add(sum_, multiply(outer, s)) for sum_, s in zip(total, part, strict=True)]
    return total


def _negated(a: Interval) -> Interval:
    return -a[1], -a[0]
