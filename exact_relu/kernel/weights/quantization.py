"""(m, eps)-quantized weights: Pan, Hutter and Bölcskei, Definition 2.2. Logarithms are binary."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from exact_relu.kernel.affine import Affine
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.numbers import Rational, ceil, power, readable


@dataclass(frozen=True)
class Quantization:
    """The multiples of 2^(-m ceil(log(1/eps))) whose magnitude is at most eps^-m.

    >>> grid = Quantization(2, xr.rational("1/3"))
    >>> print(grid.step, grid.limit, grid.round(xr.rational("0.1")), xr.rational(10) in grid)
    1/16 9 1/8 False
    """

    m: int
    eps: Rational

    def __post_init__(self) -> None:
        if self.m < 1:
            raise InputError(f"m must be at least 1, not {self.m}")
        if not 0 < 2 * self.eps < 1:
            raise InputError(f"eps must lie strictly between 0 and 1/2, not {readable(self.eps)}")

    @cached_property
    def fraction_bits(self) -> int:
        """m ceil(log(1/eps))."""
        return self.m * int(ceil(1 / self.eps) - 1).bit_length()

    @cached_property
    def step(self) -> Rational:
        return power(2, -self.fraction_bits)

    @cached_property
    def limit(self) -> Rational:
        return power(self.eps, -self.m)

    def __contains__(self, value: Rational) -> bool:
        return abs(value) <= self.limit and (value / self.step).denominator == 1

    def round(self, value: Rational) -> Rational:
        """The paper's map Q: up to the next multiple of the step, whatever the magnitude."""
        return ceil(value / self.step) * self.step

    def admits(self, layers: Iterable[Affine]) -> bool:
        """Whether every weight and bias is quantized."""
        return all(value in self for value in weight_set(layers))


def weight_set(layers: Iterable[Affine]) -> Iterator[Rational]:
    """The weights and biases that are not zero, with repeats."""
    for layer in {id(layer): layer for layer in layers}.values():
        checkpoint()
        yield from (weight for row in layer.rows for _, weight in row)
        yield from filter(None, layer.bias)
