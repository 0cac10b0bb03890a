"""Binary floating-point and fixed-point numbers, as sets of rationals."""

import re
from dataclasses import dataclass

from exact_relu.kernel.errors import InputError, quoted
from exact_relu.kernel.numbers import Rational, power

_FLOATS = {"float16": (11, 15), "bfloat16": (8, 127), "float32": (24, 127), "float64": (53, 1023)}
"""The significant bits and the greatest exponent."""


@dataclass(frozen=True)
class NumberFormat:
    """The multiples of `step` with at most `digits` significant bits, up to `limit`."""

    name: str
    step: Rational
    digits: int | None = None
    limit: Rational | None = None

    @staticmethod
    def named(name: str) -> "NumberFormat":
        if name in _FLOATS:
            digits, top = _FLOATS[name]
            limit = (2**digits - 1) * power(2, top + 1 - digits)
            return NumberFormat(name, power(2, 2 - top - digits), digits, limit)
        if fixed := re.fullmatch("fixed:([0-9]{1,6})", name):
            return NumberFormat(name, power(2, -int(fixed[1])))
        choices = ", ".join(_FLOATS)
        raise InputError(f"the format is {choices} or fixed:FRACTION_BITS, not {quoted(name)}")

    def step_at(self, value: Rational) -> Rational:
        """The distance between the numbers on either side of the value."""
        if self.digits is None:
            return self.step
        return self.step * (1 << max(0, (abs(value) // self.step).bit_length() - self.digits))

    def round(self, value: Rational) -> Rational:
        """To the nearest, with ties to even, as if there were no limit."""
        step = self.step_at(value)
        return round(value / step) * step

    def __contains__(self, value: Rational) -> bool:
        if (steps := value / self.step).denominator != 1:
            return False
        if self.digits is None or self.limit is None or not value:
            return True
        whole = steps.numerator
        return whole.bit_length() - whole.bit_scan1() <= self.digits and abs(value) <= self.limit
