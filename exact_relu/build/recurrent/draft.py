"""What the methods have in common."""

from collections.abc import Callable
from dataclasses import dataclass

from exact_relu.kernel.numbers import Rational
from exact_relu.kernel.systems.contraction import Contraction
from exact_relu.kernel.systems.register import Register
from exact_relu.kernel.systems.runs import Rounded
from exact_relu.network.core import Network


class TooLarge(Exception):
    """A method's network would pass a limit. The message says how large it would be."""


@dataclass(frozen=True)
class Draft:
    """A network and its witness, which the kernel has not yet seen."""

    method: str
    network: Network
    rule: Register | Contraction
    error: Rational
    quantized: Rational | None = None
    rounded: Rounded | None = None
    """If the error covers runs."""


@dataclass(frozen=True)
class Plan:
    """About how many non-zero weights a method needs, known before anything large is built."""

    method: str
    nonzeros: int
    build: Callable[[], Draft]


def nearest(value: Rational, step: Rational) -> Rational:
    return round(value / step) * step


def binary_step(most: Rational) -> Rational:
    """A power of two in (most/4, most]."""
    return Rational(2) ** (most.numerator.bit_length() - most.denominator.bit_length() - 1)
