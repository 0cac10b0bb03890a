"""Interval arithmetic with rational ends. It is exact wherever the formula allows.

Theorem. If `enclose` returns, the formula is defined on the whole box, and its values there lie in
the result.

Proof. By induction on the nodes, with the theorem of `operations` for each. A node's interval is
changed only by rounding it outward, or by meeting it with other bounds on the same node.
"""

from exact_relu.kernel.box import Box, Interval
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.errors import require
from exact_relu.kernel.formulas.balls import Unenclosed, above, ball, below, precision
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.hull import box_bounds, is_plain
from exact_relu.kernel.formulas.operations import OPERATIONS, integer_power, meet
from exact_relu.kernel.formulas.program import Node
from exact_relu.kernel.formulas.xlogx import with_xlogx
from exact_relu.kernel.limits import MAX_INTERVAL_BITS
from exact_relu.kernel.numbers import Point, Rational, bit_size


def enclose(formula: Formula, box: Box, bits: int = 64) -> Interval:
    """Bounds on the formula over the box.

    >>> print(*enclose(Formula("sqrt(1 - x^2)"), ((xr.rational(-1), xr.rational(1)),)))
    0 1
    """
    return enclosable(formula, box, bits)[1]


def enclosable(formula: Formula, box: Box, bits: int = 64) -> tuple[Formula, Interval]:
    """The same function, written so that every node is defined on the box, and bounds on it."""
    with precision(bits):
        try:
            return formula, node_ranges(formula, box)[-1]
        except Unenclosed:
            if (program := with_xlogx(formula.program)) is None:
                raise
            formula = formula.running(program)
            return formula, node_ranges(formula, box)[-1]


def enclose_at(formula: Formula, point: Point, bits: int = 64) -> Interval:
    return enclose(formula, tuple((value, value) for value in point), bits)


def node_ranges(formula: Formula, box: Box) -> list[Interval]:
    """Bounds on each node of the program, at the current precision."""
    require(all(index < len(box) for index in formula.variables), "a variable has no range")
    ranges: list[Interval] = []
    for node in formula.program:
        checkpoint()
        try:
            lo, hi = node_range(node, [ranges[arg] for arg in node.args], box)
        except Unenclosed:
            # x - x^2 is not negative on [0, 1], but its terms alone do not show that.
            first = formula.polynomials[node.args[0]]
            if first is None or not is_plain(first, len(box)):
                raise
            ranges[node.args[0]] = meet(ranges[node.args[0]], box_bounds(first, box))
            lo, hi = node_range(node, [ranges[arg] for arg in node.args], box)
        ranges.append(shortened(lo, hi))
    return ranges


def shortened(lo: Rational, hi: Rational) -> Interval:
    too_long = max(bit_size(lo), bit_size(hi)) > MAX_INTERVAL_BITS
    return (below(ball(lo)), above(ball(hi))) if too_long else (lo, hi)


def node_range(node: Node, args: list[Interval], box: Box) -> Interval:
    """Bounds on one node, from bounds on its arguments."""
    if node.op in OPERATIONS:
        return OPERATIONS[node.op].enclose(*args)
    if node.op == "pow":
        return integer_power(args[0], node.value)
    return box[node.value] if node.op == "var" else (node.value, node.value)
