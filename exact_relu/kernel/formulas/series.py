"""Running a formula on balls, on power series in one variable, or on Taylor models.

Every function here works at the current precision: see `balls.precision`.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from flint import arb, arb_series

from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.formulas.balls import Ball, Unenclosed, ball, finite
from exact_relu.kernel.formulas.formula import Formula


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
        if function == "abs":
            return abs(value)
        return finite(1 / value if function == "inv" else getattr(value, function)())
    if type(value) is not arb_series:
        return value.apply(function)
    if function == "abs":
        if not (value[0] > 0 or value[0] < 0):
            raise Unenclosed("the formula has a kink")
        return value if value[0] > 0 else -value
    if function in ("inv", "log", "sqrt") and value[0].contains(0):
        raise Unenclosed("the formula is not smooth")
    result = _tanh(value) if function == "tanh" else getattr(value, function)()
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
