"""Bounds on a formula's difference quotients, which exist at kinks too."""

from collections.abc import Container

from exact_relu.kernel.box import Box, Interval
from exact_relu.kernel.budget import memoized
from exact_relu.kernel.formulas.balls import precision
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.intervals import add, hull, multiply, node_ranges
from exact_relu.kernel.formulas.program import Node
from exact_relu.kernel.numbers import ONE, ZERO

_PARTIALS = {
    "add": ("1", "1"),
    "mul": ("y", "x"),
    "inv": ("-1/x^2",),
    "power": ("y*x^(y - 1)", "log(x)*x^y"),
    "sqrt": ("1/(2*sqrt(x))",),
    "exp": ("exp(x)",),
    "log": ("1/x",),
    "sin": ("cos(x)",),
    "cos": ("-sin(x)",),
    "sin_pi": ("pi*cos(pi*x)",),
    "cos_pi": ("-pi*sin(pi*x)",),
    "tan": ("1 + tan(x)^2",),
    "atan": ("1/(1 + x^2)",),
    "tanh": ("1 - tanh(x)^2",),
    "erf": ("2*exp(-x^2)/sqrt(pi)",),
}
_FLAT: Interval = (ZERO, ZERO)


def slopes(
    formula: Formula, box: Box, bits: int = 64, axes: Container[int] | None = None
) -> list[Interval]:
    """For a and b in the box, f(a) - f(b) is the sum of s_i * (a_i - b_i), with s_i in these.

    If `axes` are given, a and b differ only along those.
    """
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
            outer = node_ranges(_partial(node.op, node.value, index), values)[-1]
            total = [add(sum_, multiply(outer, s)) for sum_, s in zip(total, part, strict=True)]
    return total


@memoized(256)
def _partial(op: str, exponent: int | None, index: int) -> Formula:
    if exponent is not None:
        return Formula(f"{exponent}*x^{max(exponent - 1, 0)}")
    return Formula(_PARTIALS[op][index])


def _negated(a: Interval) -> Interval:
    return -a[1], -a[0]
