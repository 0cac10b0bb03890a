"""Bounds on a formula by powers of a function d with values in (0, 1], which may come near 0.

Theorem. Take a point of the box at which the gauge's sizes are right. If `size_of` returns, the
formula is defined there, and has the size that is returned.

Proof. By induction on the nodes. A node that has an interval is defined on the whole box, and that
interval gives it a size. For the rest, each function below says why. All use that d^a falls as a
rises. No inverse or logarithm is taken of a value without a positive lower bound on its size.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, TypeAlias

from exact_relu.kernel.box import Box, Interval
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.formulas.balls import Unenclosed
from exact_relu.kernel.formulas.formula import Formula, partial_derivative
from exact_relu.kernel.formulas.intervals import node_range, node_ranges, shortened
from exact_relu.kernel.formulas.operations import OPERATIONS, absolute, hull, real_power
from exact_relu.kernel.formulas.program import Node
from exact_relu.kernel.numbers import ONE, ZERO, Rational

_BOUNDED = ("sin", "cos", "sin_pi", "cos_pi", "tanh", "erf", "sigmoid", "atan", "sign", "step")
"""These are defined everywhere, and are less than 2 in size."""


class Term(NamedTuple):
    """c d^a, with c >= 0."""

    c: Rational
    a: Rational = ZERO


class Size(NamedTuple):
    """Says of a value v that least <= |v| <= most, and that sign * v >= 0. The sign may be 0."""

    sign: int
    least: Term
    most: Term

    @staticmethod
    def of(values: Interval, exponent: Rational = ZERO) -> "Size":
        """That of c d^exponent, for c in the interval."""
        least, most = (Term(c, exponent) for c in absolute(values))
        return Size(1 if values[0] >= 0 else -1 if values[1] <= 0 else 0, least, most)

    def interval(self) -> Interval:
        if self.most.a < 0:
            raise Unenclosed("a function of an unbounded value")
        lo, hi = self.least.c if self.least.a <= 0 else ZERO, self.most.c
        return (lo, hi) if self.sign > 0 else (-hi, -lo) if self.sign else (-hi, hi)


Gauge: TypeAlias = Callable[[Formula], Size | None]
"""May know the size of a part of the formula that is defined on the whole box."""


def product(u: Size, v: Size) -> Size:
    least = Term(u.least.c * v.least.c, u.least.a + v.least.a)
    return Size(u.sign * v.sign, least, Term(u.most.c * v.most.c, u.most.a + v.most.a))


def total(u: Size, v: Size) -> Size:
    """Values of one sign do not cancel. Nor do others, if one is always the larger."""
    if not u.most.c or not v.most.c:
        return u if u.most.c else v
    most = Term(u.most.c + v.most.c, min(u.most.a, v.most.a))
    if u.sign * v.sign > 0:
        return Size(u.sign, min(u.least, v.least, key=lambda t: (not t.c, t.a, -t.c)), most)
    for large, small in ((u, v), (v, u)):
        if large.least.a <= small.most.a and large.least.c > small.most.c:
            return Size(large.sign, Term(large.least.c - small.most.c, large.least.a), most)
    return Size(0, Term(ZERO), most)


def _maximum(u: Size, v: Size) -> Size:
    """It is one of the two. Of two values of one sign, it is the larger or the smaller in size."""
    least = Term(min(u.least.c, v.least.c), max(u.least.a, v.least.a))
    most = Term(max(u.most.c, v.most.c), min(u.most.a, v.most.a))
    if u.sign == v.sign == 1:
        return Size(1, total(u, v).least, most)
    if u.sign == v.sign == -1:
        return Size(-1, least, max(u.most, v.most, key=lambda term: term.a))
    return Size(max(u.sign, v.sign, 0), least, most)


def _negated(u: Size) -> Size:
    return u._replace(sign=-u.sign)


def _power(u: Size, exponent: Interval, is_whole: bool) -> Size:
    """|v|^e is monotone in |v| and in e, so it is between its values at the four corners."""
    if u.sign <= 0 and not is_whole:
        raise Unenclosed("a negative number to a power that is not a constant integer")
    lo, hi = hull(*(real_power((c, c), exponent) for c, _ in (u.least, u.most)))
    exponents = [a * e for _, a in (u.least, u.most) for e in exponent]
    sign = u.sign if is_whole and exponent[0] % 2 else 1
    if exponent[0] > 0:  # Then only the upper bound on |v| bears on the upper bound.
        return Size(sign, Term(lo, max(exponents[:2])), Term(hi, min(exponents[2:])))
    return Size(sign, Term(lo, max(exponents)), Term(hi, min(exponents)))


def _logarithm(op: str, u: Size, loss: Rational) -> Size:
    """log(c d^a) is log c + a log d, and |log d| <= d^-loss / (e loss). Also e log 2 > 1."""
    if u.sign <= 0:
        raise Unenclosed("the logarithm of a number that is not positive")
    lo, hi = hull(*(OPERATIONS[op].enclose((c, c)) for c, _ in (u.least, u.most)))
    rate = max(abs(u.least.a), abs(u.most.a))
    most = Term(max(-lo, hi) + rate / loss, -loss if rate else ZERO)
    if hi <= 0 <= u.most.a:
        return Size(-1, Term(-hi), most)
    return Size(1, Term(lo), most) if lo >= 0 >= u.least.a else Size(0, Term(ZERO), most)


def _function(op: str, u: Size) -> Size:
    """A function that is 0 at 0 is its argument times one of its slopes, if it has slopes."""
    if u.most.a < 0 and (op in _BOUNDED or (op == "exp" and u.sign < 0)):
        return Size.of((ZERO, ONE) if op == "exp" else (-2 * ONE, 2 * ONE))
    enclose = OPERATIONS[op].enclose
    with suppress(Unenclosed):
        if u.most.a > 0 and enclose((ZERO, ZERO)) == (0, 0):
            between = hull(u.interval(), (ZERO, ZERO))
            return product(Size.of(node_ranges(partial_derivative(op), (between,))[-1]), u)
    return Size.of(enclose(u.interval()))


def _composed(node: Node, args: list[Size], loss: Rational) -> Size:
    u, v = args[0], args[-1]
    match node.op:
        case "add":
            return total(u, v)
        case "mul":
            return product(u, v)
        case "max":
            return _maximum(u, v)
        case "min":
            return _negated(_maximum(_negated(u), _negated(v)))
        case "abs":
            return u._replace(sign=1)
        case "pow" | "inv" | "sqrt":
            exponent = Rational({"pow": node.value, "inv": -1, "sqrt": ONE / 2}[node.op])
            return _power(u, (exponent, exponent), node.op != "sqrt")
        case "power":
            return _power(u, v.interval(), False)
        case "log" | "log2" | "log10":
            return _logarithm(node.op, u, loss)
        case "floor":
            return total(u, Size.of((-ONE, ZERO)))
    return _function(node.op, u)


def size_of(formula: Formula, box: Box, gauge: Gauge, loss: Rational) -> Size:
    """At the current precision. A logarithm is bounded by d^-loss, for a positive `loss`."""
    ranges: dict[int, Interval] = {}
    sizes: list[Size] = []
    for index, node in enumerate(formula.program):
        checkpoint()
        with suppress(Unenclosed):
            if all(arg in ranges for arg in node.args):
                ranges[index] = shortened(*node_range(node, [ranges[a] for a in node.args], box))
        args = [sizes[arg] for arg in node.args]
        size = plain = Size.of(ranges[index]) if index in ranges else _composed(node, args, loss)
        if index in ranges and size.most.c and not size.least.c:
            with suppress(Unenclosed):
                size = _composed(node, args, loss) if args else size
            size = size if size.least.c else gauge(formula.part(index)) or size
        lo, hi = shortened(size.least.c, size.most.c)
        sizes.append(Size(size.sign or plain.sign, Term(lo, size.least.a), Term(hi, size.most.a)))
    return sizes[-1]
