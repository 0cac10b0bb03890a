"""Formulas parsed by Python's own grammar, and valued to 80 digits or in NumPy's floats."""

import ast
import math
import operator
import re
from fractions import Fraction
from functools import cache, reduce

import mpmath
import numpy as np

DIGITS = 80
SLACK = Fraction(1, 10**60)
"""What a comparison allows for the digits that are lost."""

_OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_SMOOTH = ("sin", "cos", "tan", "exp", "log", "sqrt", "tanh", "atan", "floor", "sign")


def through_mpmath(function):
    """An mpmath function on `Fraction`s. Outside its domain it raises `ArithmeticError`."""

    def apply(*arguments):
        with mpmath.workdps(DIGITS):
            value = function(*(mpmath.mpf(a.numerator) / a.denominator for a in arguments))
            if not isinstance(value, mpmath.mpf) or not mpmath.isfinite(value):
                raise ArithmeticError("the formula is undefined")
            return Fraction(*map(int, mpmath.libmp.to_rational(value._mpf_)))

    return apply


def _power(base, exponent):
    whole = exponent.denominator == 1
    return base**exponent if whole else through_mpmath(mpmath.power)(base, exponent)


PRECISE = {name: through_mpmath(getattr(mpmath, name)) for name in (*_SMOOTH, "erf")}
PRECISE |= {"number": Fraction, "power": _power, "min": min, "max": max, "abs": abs}
PRECISE |= {"relu": lambda value: max(value, Fraction(0))}
PRECISE |= {"pi": 4 * PRECISE["atan"](1), "e": PRECISE["exp"](1)}

FLOATS = {name: getattr(np, name) for name in _SMOOTH}
FLOATS |= {"number": np.float64, "power": np.power, "abs": abs, "pi": math.pi, "e": math.e}
FLOATS |= {"min": lambda *values: reduce(np.minimum, values)}
FLOATS |= {"max": lambda *values: reduce(np.maximum, values)}
FLOATS |= {"relu": lambda value: np.maximum(value, 0), "erf": np.vectorize(math.erf)}


@cache
def _parsed(text):
    text = re.sub(r"\[t-([0-9]+)\]", r"__\1", text.replace("^", "**"))
    text = re.sub(r"(?<![\w.])[0-9.]+(e-?[0-9]+)?", r"'\g<0>'", text)
    return ast.parse(text.strip(), mode="eval").body


def _value(node, names):
    match node:
        case ast.Constant(text):
            return names["number"](text)
        case ast.Name(name):
            return names[name]
        case ast.Call(ast.Name(name), arguments):
            return names[name](*(_value(argument, names) for argument in arguments))
        case ast.UnaryOp(sign, operand):
            return _OPERATORS[type(sign)](_value(operand, names))
        case ast.BinOp(left, sign, right):
            apply = _OPERATORS.get(type(sign), names["power"])
            return apply(_value(left, names), _value(right, names))
    raise AssertionError(f"not a formula: {ast.dump(node)}")


def value_of(text, arithmetic=PRECISE, /, **variables):
    """The formula's value. The variable u[t-2] is given as `u__2`."""
    with np.errstate(all="ignore"):
        return _value(_parsed(text), arithmetic | variables)
