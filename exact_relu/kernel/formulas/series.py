"""Running a formula on balls, on power series in one variable, or on Taylor models.

Theorem. Run on a ball, a formula gives a ball that holds its value at every point of it. Run on the
series x + t, it gives balls that hold its Taylor coefficients at every x in the ball. Where those
do not exist, it raises `Unenclosed`.

Proof. For Arb's own functions this is Arb's guarantee, since no result that is not finite is used.
Any other f is enclosed on a ball by its row of the table, and on a series s by
f(s) = f(s(0)) + the integral of f'(s) s'. Also a^b = exp(b log a), and max(a, b) and min(a, b) are
(a + b + |a - b|)/2 and (a + b - |a - b|)/2.

Every function here works at the current precision: see `balls.precision`.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from flint import arb, arb_series

from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.formulas.balls import Ball, Unenclosed, ball, ball_around, ends, finite
from exact_relu.kernel.formulas.formula import Formula, partial_derivative
from exact_relu.kernel.formulas.operations import FUNCTIONS

_ARBS_OWN = ("sqrt", "exp", "log", "sin", "cos", "sin_pi", "cos_pi", "tan", "atan", "tanh", "erf")


def run(
    formula: Formula,
    inputs: Sequence[Any] | Mapping[int, Any],
    rescue: Callable[[int], Ball] | None = None,
) -> Any:
    """The formula's value. `rescue(index)` stands in for a node that is not smooth here."""
    values: list[Any] = []
    for op, args, value in formula.program:
        if op == "var":
            result = inputs[value]
        elif op == "const":
            result = ball(value)
        elif op == "add":
            result = values[args[0]] + values[args[1]]
        elif op == "mul":
            result = values[args[0]] * values[args[1]]
        else:
            checkpoint()
            try:
                result = _compound(op, value, *[values[arg] for arg in args])
            except Unenclosed:
                if rescue is None:
                    raise
                result = rescue(len(values))
        values.append(result)
    return values[-1]


def value_of(formula: Formula, x: Any) -> Any:
    return run(formula, (x,))


def _compound(op: str, exponent: Any, *args: Any) -> Any:
    if op == "pi":
        return arb.pi()
    if op == "pow":
        return raised(args[0], exponent)
    if op == "power":
        return apply("exp", apply("log", args[0]) * args[1])
    if op in ("min", "max"):
        distance = apply("abs", args[0] + args[1] * -1)
        return (args[0] + args[1] + distance * (1 if op == "max" else -1)) * arb(0.5)
    return apply(op, args[0])


def raised(base: Any, exponent: int) -> Any:
    """By multiplication, as Arb's own power of a ball around zero is NaN."""
    if exponent < 2:
        return base if exponent else arb(1)
    half = raised(base, exponent // 2)
    return half * half * base if exponent % 2 else half * half


def apply(function: str, value: Any) -> Any:
    """A function of one argument. The result is finite, so multiplying by zero hides nothing."""
    if type(value) is arb:
        if function in _ARBS_OWN:
            return finite(getattr(value, function)())
        if function in ("abs", "inv"):
            return abs(value) if function == "abs" else finite(1 / value)
        return ball_around(FUNCTIONS[function].enclose(ends(value)))
    if type(value) is not arb_series:
        return value.apply(function)
    # Arb would take a series that is zero as far as it goes for a constant, which is smooth.
    if function in ("abs", "inv", "log", "sqrt") and not (value[0] > 0 or value[0] < 0):
        raise Unenclosed("the formula is not smooth")
    if function == "abs":
        return value if value[0] > 0 else -value
    if function in _ARBS_OWN or function == "inv":
        result = _tanh(value) if function == "tanh" else getattr(value, function)()
    else:
        slope = value_of(partial_derivative(function), value) * value.derivative()
        result = slope.integral() + apply(function, value[0])
    for coefficient in result.coeffs():
        finite(coefficient)
    return result


def _tanh(value: arb_series) -> arb_series:
    """By the addition formula, which stays accurate where exp(2x) is huge."""
    step = arb_series([0, *value.coeffs()[1:]], prec=value.prec)
    start, rest = value[0].tanh(), 1 - 2 * ((2 * step).exp() + 1).inv()
    return (rest + start) * (rest * start + 1).inv()


def expansion(function: Callable[[arb_series], Any], at: Ball, length: int) -> list[Ball]:
    """f(x), f'(x), f''(x)/2, ...: `length` Taylor coefficients, for every x in the ball."""
    result = function(arb_series([at, 1], prec=length))
    if type(result) is arb:
        result = arb_series([result], prec=length)
    if result.prec < length:  # The terms that Arb cut off would read as zero.
        raise Unenclosed("a series was cut short")
    return [finite(result[k]) for k in range(length)]
