"""Seeing that a formula's value is rational although its parts are not, as in 1/log(0 + e).

Theorem. If the formula is defined at the point and `rational_value` gives a number, that is its
value.

Proof. Each node's value is held as a rational times a product of powers of unknowns, which are e
and the values of other nodes. An operation on equal values has an equal value, so it gets the same
unknown. The rest is the laws of exponents, a + 0 = a and log(e^q) = q.
"""

from collections.abc import Hashable
from typing import TypeAlias

from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.formulas.balls import precision
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.intervals import node_range
from exact_relu.kernel.formulas.program import Node
from exact_relu.kernel.numbers import ONE, ZERO, Rational, within_size

_Product: TypeAlias = tuple[Rational, dict[int | str, Rational]]
"""A factor, and the exponent of each unknown: "e", or the number of the node that first made it."""


def _simplified(node: Node, args: list[_Product], box: Box) -> _Product | None:
    if not any(unknowns for _, unknowns in args):
        lo, hi = node_range(node, [(factor, factor) for factor, _ in args], box)
        if lo == hi:
            return lo, {}
        return (ONE, {"e": args[0][0]}) if node.op == "exp" else None
    match node.op, args:
        case "add", [(0, _), other] | [other, (0, _)]:
            return other
        case "mul", [(a, left), (b, right)]:
            exponents = {key: left.get(key, ZERO) + right.get(key, ZERO) for key in left | right}
            return within_size(a * b), {key: count for key, count in exponents.items() if count}
        case "inv", [(factor, unknowns)]:
            return 1 / factor, {key: -count for key, count in unknowns.items()}
        case "log", [(1, {"e": exponent, **others})] if not others:
            return exponent, {}
    return None


def rational_value(formula: Formula, at: Rational) -> Rational | None:
    """The value of a formula in one input, if it is visibly rational."""
    values: list[_Product] = []
    unknowns: dict[Hashable, int] = {}
    with precision(128):
        for index, node in enumerate(formula.program):
            checkpoint()
            args = [values[arg] for arg in node.args]
            key = node.op, node.value, *((factor, frozenset(u.items())) for factor, u in args)
            unknown: _Product = ONE, {unknowns.setdefault(key, index): ONE}
            values.append(_simplified(node, args, ((at, at),)) or unknown)
    factor, left = values[-1]
    return None if left else factor
