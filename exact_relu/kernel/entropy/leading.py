"""The leading behaviour of a formula as t grows.

Theorem. If the formula is defined for all large t and `leading` returns, the result describes it,
at each positive value of the parameters.

Proof. By induction on the nodes. A description of f is one of each g with g/f -> 1. So a sum has
that of its larger part, and a function may be replaced by one that it is asymptotic to. Terms
multiply, and so do their constants, as every function is continuous where it is defined. The
logarithms of a product's factors add, and a bounded summand is lost beside an unbounded one. Two
functions with one sign and one description of their logarithms pass both on to their sum, their
least and their greatest. Wherever leading terms might cancel, there is no result.
"""

from dataclasses import dataclass
from typing import TypeAlias

from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.entropy.constants import Constant
from exact_relu.kernel.errors import require
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.operations import FUNCTIONS, JUMPS
from exact_relu.kernel.limits import MAX_LOGS
from exact_relu.kernel.numbers import ONE, ZERO, Rational

_FLAT = (ZERO,) * MAX_LOGS


@dataclass(frozen=True)
class Term:
    """f(t) / (c t^p0 (ln t)^p1 (ln ln t)^p2 ...) tends to 1. If c is 0, f is 0 for large t."""

    constant: Constant
    powers: tuple[Rational, ...] = _FLAT

    @property
    def sign(self) -> int:
        return (self.constant.factor > 0) - (self.constant.factor < 0)

    @property
    def trend(self) -> int:
        """1 if |f| tends to infinity, -1 if it tends to 0, and 0 if f has another limit."""
        return (self.powers > _FLAT) - (self.powers < _FLAT) if self.sign else -1


@dataclass(frozen=True)
class Exp:
    """f has this sign for large t, and `log` describes ln |f|, which is unbounded."""

    sign: int
    log: "Leading"

    @property
    def trend(self) -> int:
        return self.log.sign


Leading: TypeAlias = Term | Exp


def _number(value: Rational | int) -> Term:
    return Term(Constant(Rational(value)))


def iterated_log(logs: int, factor: Rational = ONE) -> Term:
    """A multiple of t after this many natural logarithms."""
    require(logs < MAX_LOGS, "there are too many logarithms")
    return Term(Constant(factor), (*_FLAT[:logs], ONE, *_FLAT[logs + 1 :]))


def log_size(f: Leading) -> Leading:
    """A description of ln |f|, or 0 if that is bounded. f must not be 0."""
    if isinstance(f, Exp):
        return f.log
    return next((iterated_log(j + 1, p) for j, p in enumerate(f.powers) if p), _number(0))


def negative(f: Leading) -> Leading:
    return Exp(-f.sign, f.log) if isinstance(f, Exp) else Term(-f.constant, f.powers)


def _tied(f: Leading, g: Leading) -> Exp | None:
    """The `Exp` among them, if it describes both."""
    for one, other in (f, g), (g, f):
        if isinstance(one, Exp) and one.sign == other.sign and one.log == log_size(other):
            return one
    return None


def _add(f: Leading, g: Leading) -> Leading:
    if not (f.sign and g.sign):
        return f if f.sign else g
    if isinstance(f, Exp) or isinstance(g, Exp):
        return _tied(f, g) or (f if _add(log_size(f), negative(log_size(g))).sign > 0 else g)
    if f.powers != g.powers:
        return f if f.powers > g.powers else g
    total = Term(f.constant + g.constant, f.powers)
    require(total.sign, "two leading terms cancel")
    return total


def _multiply(f: Leading, g: Leading) -> Leading:
    if not (f.sign and g.sign):
        return _number(0)
    if isinstance(f, Exp) or isinstance(g, Exp):
        return Exp(f.sign * g.sign, _add(log_size(f), log_size(g)))
    powers = tuple(p + q for p, q in zip(f.powers, g.powers, strict=True))
    return Term(f.constant * g.constant, powers)


def _raised(f: Leading, exponent: Rational) -> Leading:
    require(f.sign > 0 or (f.sign and exponent.denominator == 1), "a base is not positive")
    if isinstance(f, Term):
        return Term(f.constant**exponent, tuple(p * exponent for p in f.powers))
    sign = f.sign if exponent.numerator % 2 else 1
    return Exp(sign, _multiply(_number(exponent), f.log)) if exponent else _number(1)


def _greatest(f: Leading, g: Leading) -> Leading:
    return f if f == g else _tied(f, g) or (f if _add(f, negative(g)).sign > 0 else g)


_BINARY = {"add": _add, "mul": _multiply, "max": _greatest}
_EQUAL = {
    "min": "-max(-x, -y)",
    "abs": "max(x, -x)",
    "log2": "log(x)/log(2)",
    "log10": "log(x)/log(10)",
    "cosh": "(exp(x) + exp(-x))/2",
    "sinh": "(exp(x) - exp(-x))/2",
    "sigmoid": "1/(1 + exp(-x))",
    "softplus": "log(1 + exp(x))",
    "power": "exp(y*log(x))",
}
_NEAR_ZERO = {"exp": "1", "erf": "2*x/sqrt(pi)"} | dict.fromkeys(
    ("sinh", "tanh", "asin", "atan"), "x"
)


def _applied(op: str, f: Leading, *others: Leading) -> Leading:
    if op == "softplus" and f.trend > 0 > f.sign:
        op = "exp"
    if like := (_NEAR_ZERO.get(op) if f.trend < 0 else None) or _EQUAL.get(op):
        return leading(Formula(like), f, *others)
    if others:
        return _BINARY[op](f, *others)
    if op in ("inv", "sqrt"):
        return _raised(f, -ONE if op == "inv" else ONE / 2)
    if isinstance(f, Term) and not f.trend and op in FUNCTIONS and op not in JUMPS:
        return Term(f.constant.after(op))
    require(op == "exp" or (op == "log" and f.sign > 0), f"{op} has no rule for this argument")
    return Exp(1, f) if op == "exp" else log_size(f)


def leading(formula: Formula, *inputs: Leading) -> Leading:
    """A description of the formula, from one of each of its inputs."""
    found: list[Leading] = []
    for op, args, value in formula.program:
        checkpoint()
        # Only an exponent that is a number, and not one that tends to it, keeps a term a term.
        if op == "power" and formula.program[args[1]].op == "const":
            op, value = "pow", formula.program[args[1]].value
        match op:
            case "var":
                found.append(inputs[value])
            case "const":
                found.append(_number(value))
            case "pi":
                found.append(Term(Constant.named("pi")))
            case "pow":
                found.append(_raised(found[args[0]], Rational(value)))
            case _:
                found.append(_applied(op, *(found[arg] for arg in args)))
    return found[-1]
