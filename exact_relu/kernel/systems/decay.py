"""Seeing that a formula in t fades to zero, and whether it is in one of the paper's families.

Theorem. Each node has the `Trend` that it is given. This is an induction: every case composes
monotone functions, and the signs that it needs for all t follow from those at the start. A positive
f also fades if f'/f is never positive and has a negative limit, as for (1 + t) exp(-t).
"""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from exact_relu.kernel.box import Interval
from exact_relu.kernel.formulas.balls import precision
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.intervals import node_ranges
from exact_relu.kernel.formulas.operations import add, multiply
from exact_relu.kernel.formulas.program import Node
from exact_relu.kernel.numbers import ONE, ZERO, Rational, power
from exact_relu.kernel.polynomial import Atom


class Trend(Enum):
    """What is known of a function on [start, infinity). Each trend includes being defined there."""

    CONSTANT = auto()
    RISES = auto()
    """It never decreases, and tends to infinity."""
    SINKS = auto()
    """It never increases, and tends to minus infinity."""
    FADES = auto()
    """It is positive, never increases, and tends to zero."""


CONSTANT, RISES, SINKS, FADES = Trend
_T = (Atom("x", 0),)
_NEGATED = {RISES: SINKS, SINKS: RISES}
_INVERTED = {RISES: FADES, FADES: RISES}
_EXPONENTIATED = {RISES: RISES, SINKS: FADES}
_Known = tuple[Trend | None, Interval]
"""A trend, and bounds on the value at the start."""


def _unary(op: str, trend: Trend, first: Interval) -> Trend | None:
    op = "log" if op in ("log2", "log10") else op  # These are positive multiples of it.
    if op in ("exp", "softplus") or (op, trend) == ("sigmoid", SINKS):
        return _EXPONENTIATED.get(trend)
    if op == "cosh" and trend is SINKS and first[1] <= 0:
        return RISES
    if trend is FADES:
        kept = op in ("pow", "sqrt", "abs", "tanh", "atan", "erf", "sinh", "asin")
        return FADES if kept else {"inv": RISES, "log": SINKS}.get(op)
    if trend is RISES and first[0] >= 0 and op in ("pow", "sqrt", "abs", "sinh", "cosh"):
        return RISES
    return {"inv": FADES, "log": RISES}.get(op) if trend is RISES and first[0] > 0 else None


def _with_constant(op: str, trend: Trend, number: Interval) -> Trend | None:
    if op == "mul":
        return trend if number[0] > 0 else _NEGATED.get(trend) if number[1] < 0 else None
    if trend is FADES:
        return FADES if op == "min" and number[0] > 0 else None
    return trend if op in ("add", "max" if trend is RISES else "min") else None


def _power(base: _Known, exponent: _Known) -> Trend | None:
    match base, exponent:
        case (Trend.CONSTANT, (lo, hi)), (Trend.RISES | Trend.SINKS as trend, _) if lo > 0:
            if lo > 1 or hi < 1:
                return _EXPONENTIATED[trend if lo > 1 else _NEGATED[trend]]
        case (Trend.RISES | Trend.FADES as trend, (least, _)), (Trend.CONSTANT, (lo, hi)):
            if lo > 0 and least >= 0:
                return trend
            if hi < 0 and least > 0:
                return _INVERTED[trend]
    return None


def _trend(node: Node, args: list[_Known]) -> Trend | None:
    op = node.op
    trends = [trend for trend, _ in args if trend is not None]
    if op == "var" or len(trends) < len(args):
        return RISES if op == "var" else None
    if all(trend is CONSTANT for trend in trends) or (op == "pow" and not node.value):
        return CONSTANT
    if len(args) == 1:
        return _unary(op, trends[0], args[0][1])
    if op == "power":
        return _power(*args)
    if CONSTANT in trends:
        fixed = trends.index(CONSTANT)
        return _with_constant(op, trends[1 - fixed], args[fixed][1])
    if op == "mul" and set(trends) == {RISES, SINKS}:
        away = all(lo >= 0 if trend is RISES else hi <= 0 for trend, (lo, hi) in args)
        return SINKS if away else None
    signs_allow = op != "mul" or all(trend is not SINKS and lo >= 0 for trend, (lo, _) in args)
    return trends[0] if trends[0] is trends[1] and signs_allow else None


class _Rate(NamedTuple):
    """For a positive f, bounds on f'/f from the start on, and on its limit."""

    always: Interval
    limit: Interval


def _rate(node: Node, lines: list, rates: list[_Rate | None]) -> _Rate | None:
    """That of an exponential, or of a product or a power. Lines are as `lines_of` gives them."""
    match node.op, lines, rates:
        case "exp", [(_, slope)], _:
            return _Rate((slope, slope), (slope, slope))
        case "power", [(base, 0), (_, slope)], _ if base > 0:
            own = multiply((slope, slope), (1 - 1 / base, base - 1))  # These enclose ln(base).
            return _Rate(own, own)
        case "mul", _, [_Rate() as first, _Rate() as second]:
            return _Rate(*map(add, first, second))
        case "power", [_, (exponent, 0)], [_Rate() as rate, _]:
            return _Rate(*(multiply(own, (exponent, exponent)) for own in rate))
        case "pow" | "inv" | "sqrt", _, [_Rate() as rate]:
            return _Rate(*(multiply(own, (_exponent(node),) * 2) for own in rate))
    return None


def _exponent(node: Node) -> Rational:
    return Rational({"pow": node.value, "inv": -1, "sqrt": ONE / 2}[node.op])


def fades(formula: Formula, start: int) -> bool:
    """Whether its structure shows that it is positive, never increases and tends to zero."""
    with precision(128):
        firsts = node_ranges(formula, ((Rational(start),) * 2,))
    known: list[_Known] = []
    rates: list[_Rate | None] = []
    lines = lines_of(formula)
    for node, first, line in zip(formula.program, firsts, lines, strict=True):
        if line is not None and line[1] >= 0 < (value := line[0] + line[1] * start):
            rate: _Rate | None = _Rate((ZERO, line[1] / value), (ZERO, ZERO))
        else:
            rate = _rate(node, [lines[arg] for arg in node.args], [rates[arg] for arg in node.args])
        rates.append(rate)
        falls = rate is not None and rate.always[1] <= 0 and rate.limit[1] < 0
        known.append((FADES if falls else _trend(node, [known[arg] for arg in node.args]), first))
    return known[-1][0] is FADES


@dataclass(frozen=True)
class Exponential:
    """scale * base^(-rate t). The base is positive, and None stands for e."""

    scale: Rational
    base: Rational | None
    rate: Rational

    def divisor(self, lag: int) -> tuple[Rational | None, Rational]:
        """The base and exponent of what divides the scale."""
        return self.base, self.rate * lag

    def scaled(self, scale: Rational, exponent: Rational) -> "Exponential":
        return Exponential(scale, self.base, self.rate * exponent)


@dataclass(frozen=True)
class PowerLaw:
    """scale * (1 + t)^-power."""

    scale: Rational
    power: Rational

    def divisor(self, lag: int) -> tuple[Rational | None, Rational]:
        return ONE + lag, self.power

    def scaled(self, scale: Rational, exponent: Rational) -> "PowerLaw":
        return PowerLaw(scale, self.power * exponent)


Form = Exponential | PowerLaw


def lines_of(formula: Formula) -> list[tuple[Rational, Rational] | None]:
    """For each node that is affine in t, its value at 0 and its slope."""
    lines = (p if p is not None and set(p.terms) <= {(), _T} else None for p in formula.polynomials)
    return [None if p is None else (p.constant_term, p.terms.get(_T, ZERO)) for p in lines]


def _raised(form: Form | None, exponent: Rational) -> Form | None:
    if form is None or (exponent.denominator != 1 and form.scale != 1):
        return None
    return form.scaled(power(form.scale, exponent.numerator), exponent)


def _combined(node: Node, lines: list, forms: list[Form | None]) -> Form | None:
    match node.op, lines, forms:
        case "exp", [(0, slope)], _:
            return Exponential(ONE, None, -slope)
        case "power", [(base, 0), (offset, slope)], _ if base > 0 and offset.denominator == 1:
            base, sign = (base, 1) if base > 1 else (1 / base, -1)
            return Exponential(power(base, sign * offset.numerator), base, -sign * slope)
        case "power", [_, (exponent, 0)], [form, _]:
            return _raised(form, exponent)
        case "pow" | "inv" | "sqrt", _, [form]:
            return _raised(form, _exponent(node))
        case ("mul", [(factor, 0), _], [_, form]) | ("mul", [_, (factor, 0)], [form, _]):
            return form.scaled(form.scale * factor, ONE) if form and factor > 0 else None
    return None


def form_of(formula: Formula) -> Form | None:
    """The same function for t >= 0 as a member of a family, if it is visibly one."""
    lines = lines_of(formula)
    forms: list[Form | None] = []
    for node, line in zip(formula.program, lines, strict=True):
        if line is not None and line[0] == line[1] > 0:
            forms.append(PowerLaw(line[0], -ONE))
        else:
            own = [lines[arg] for arg in node.args], [forms[arg] for arg in node.args]
            forms.append(_combined(node, *own))
    return forms[-1]
