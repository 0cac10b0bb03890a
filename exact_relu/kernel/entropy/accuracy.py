"""An accuracy eps, which may be far too small to write out."""

import re

from exact_relu.kernel.box import Interval
from exact_relu.kernel.document import Text
from exact_relu.kernel.errors import InputError, quoted
from exact_relu.kernel.formulas.balls import Ball, ball, ends
from exact_relu.kernel.limits import MAX_BRACKETED_LOG, MAX_EPS_BITS, MAX_POWER_LENGTH
from exact_relu.kernel.numbers import ONE, Rational, bit_size, power, rational
from exact_relu.kernel.systems.memory_weights import log_power

_POWER = re.compile(
    r"(?:(?P<factor>[^^]+?)(?P<operator>[*/]))?(?P<base>[0-9.]+|e|\([0-9./]+\))\^(?P<exponent>.+)"
)


def _signed(text: str) -> Rational:
    """A number inside any mixture of minus signs and brackets."""
    parts = re.fullmatch(r"([-(]*)(.*?)(\)*)", text)
    if parts is None or parts[1].count("(") != len(parts[3]):
        raise InputError(f"the brackets of {quoted(text)} do not match")
    if not parts[3] and re.search("[*/]", text):
        raise InputError(f"the exponent {quoted(text)} needs brackets, or its factor must go first")
    return rational(parts[2]) * (-1) ** parts[1].count("-")


def _as_power(text: str) -> tuple[Rational, Rational | None, Rational]:
    """(factor, base, exponent), with the base at least 1, or None for e."""
    try:
        return rational(text), ONE, ONE
    except InputError:
        text = "".join(text.split()).replace("**", "^").replace("\N{MINUS SIGN}", "-")
        text = re.sub(r"^([0-9.]+)[eE](?=[-+0-9])", r"\1*10^", text).replace("exp(", "e^(")
        if len(text) > MAX_POWER_LENGTH or (parts := _POWER.fullmatch(text)) is None:
            raise
    factor, exponent = rational(parts["factor"] or 1), _signed(parts["exponent"])
    if parts["operator"] == "/":
        exponent = -exponent
    base = None if parts["base"] == "e" else _signed(parts["base"])
    if base is None or base >= 1:
        return factor, base, exponent
    return (factor, 1 / base, -exponent) if base else (base, ONE, ONE)


class Accuracy(Text):
    """A positive number: a rational, or factor * base^exponent such as 10^-(10^100)."""

    def __init__(self, text: str) -> None:
        self.text = " ".join(text.split())
        try:
            self.factor, self.base, self.exponent = _as_power(self.text)
        except InputError as error:
            raise InputError(f"eps: {error}") from None
        if self.factor <= 0:
            raise InputError(f"eps must be positive, not {quoted(text)}")

    def log(self) -> Ball:
        return ball(self.factor).log() + log_power(self.base, self.exponent)

    def bracket(self) -> Interval | None:
        """Rationals around eps, equal if it is rational, or None if they would be too long."""
        if self.base is not None and self.exponent.denominator == 1:
            size = bit_size(self.factor) + (bit_size(self.base) - 1) * abs(self.exponent)
            if size <= MAX_EPS_BITS:
                return (self.factor * power(self.base, self.exponent.numerator),) * 2
        return ends(log.exp()) if abs(log := self.log()) < MAX_BRACKETED_LOG else None
