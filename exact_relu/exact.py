"""The numbers of a result: exact rationals that format as Python's own numbers do."""

import numbers
import re
from collections.abc import Callable
from decimal import Decimal
from math import ceil, floor, trunc
from operator import add, eq, floordiv, ge, gt, le, lt, mod, mul, ne, neg, pos, sub, truediv
from typing import Any

from gmpy2 import mpfr, mpq, mpz

from exact_relu.kernel.numbers import Rational

_PRECISION_AND_TYPE = re.compile(r"(?:\.([0-9]+))?([eEfFgG%]?)$")


@numbers.Rational.register
class Exact:
    """A gmpy2 `mpq` in every use, but for having a format. gmpy2 allows no subclass of that.

    >>> third = Exact(xr.rational("1/3"))
    >>> print(third, f"{third:.3f}", f"{2 * third:.20f}", f"{third / 10**400:.2e}")
    1/3 0.333 0.66666666666666666667 3.33e-401
    """

    __slots__ = ("_value",)

    def __init__(self, value: Rational) -> None:
        self._value = value

    def __mpq__(self) -> Rational:
        return self._value

    def __getattr__(self, name: str) -> Any:
        return getattr(self._value, name)

    def __reduce__(self) -> tuple[type, tuple[Rational]]:
        return Exact, (self._value,)

    def _sympy_(self) -> Any:
        import sympy

        return sympy.Rational(int(self._value.numerator), int(self._value.denominator))

    def __format__(self, spec: str) -> str:
        """Rounded to the nearest, from the exact value. With no digits or type, it is `str`."""
        [(digits, style), *_] = _PRECISION_AND_TYPE.findall(spec)
        if not (digits or style):
            return format(str(self._value), spec)
        if style in ("f", "F", "%"):
            places = int(digits or 6) + 2 * (style == "%")
            units = round(self._value * mpz(10) ** places)
            return format(
                Decimal(f"{units}e-{places}"), spec if digits else f"{spec[:-1]}.6{style}"
            )
        return format(mpfr(self._value, 128 + 4 * int(digits or 6)), spec + "g" * (not style))


def _delegated(operation: Callable[..., Any], reflected: bool = False) -> Callable[..., Any]:
    def method(*operands: Any) -> Any:
        plain = [each._value if isinstance(each, Exact) else each for each in operands]
        value = operation(*(reversed(plain) if reflected else plain))
        return Exact(value) if type(value) is mpq else value

    return method


_ARITHMETIC: list[Any] = [add, sub, mul, truediv, floordiv, mod, divmod, pow]
_OTHERS: list[Any] = [eq, ne, lt, le, gt, ge, neg, pos, abs, round, floor, ceil, trunc]
_OTHERS += [bool, int, float, str, repr, hash]
for _operation in _ARITHMETIC + _OTHERS:
    setattr(Exact, f"__{_operation.__name__}__", _delegated(_operation))
for _operation in _ARITHMETIC:
    setattr(Exact, f"__r{_operation.__name__}__", _delegated(_operation, reflected=True))
