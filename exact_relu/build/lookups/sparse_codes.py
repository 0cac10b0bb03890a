"""Siegel's two binary codes for integer vectors of bounded l1 norm: Algorithms 1 to 4.

A vector is a mapping from indices, counted from 1, to its non-zero entries.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from exact_relu.kernel.budget import checkpoint


class Token(NamedTuple):
    """The paper's block: the offset f and the value t."""

    move: int
    add: int


def _sign(value: int) -> int:
    return (value > 0) - (value < 0)


@dataclass(frozen=True)
class Code:
    step: int
    """ceil(N/M) or ceil(M/N), whichever is greater."""

    @property
    def digits(self) -> int:
        """The bits of a number from 0 to `step`, as the paper counts them: 1 + ceil(log step)."""
        return 1 + (self.step - 1).bit_length()

    @property
    def token_bits(self) -> int:
        return self.digits + 2


class SmallNorm(Code):
    """For N >= M: move up to `step` places, then add -1, 0 or 1."""

    def encode(self, vector: Mapping[int, int]) -> Iterator[Token]:
        """Algorithm 1."""
        position = 1
        for index, rest in sorted(vector.items()):
            while rest:
                checkpoint()
                move = min(index - position, self.step)
                position += move
                add = _sign(rest) if position == index else 0
                rest -= add
                yield Token(move, add)

    def decode(self, tokens: Iterable[Token]) -> dict[int, int]:
        """Algorithm 2."""
        vector, position = dict[int, int](), 1
        for move, add in tokens:
            position += move
            vector[position] = vector.get(position, 0) + add
        return {index: value for index, value in vector.items() if value}

    def bits(self, token: Token) -> int:
        return token.move << 2 | {0: 0b00, 1: 0b10, -1: 0b01}[token.add]

    def most_tokens(self, vector: Mapping[int, int]) -> int:
        return sum(map(abs, vector.values())) + max(vector, default=0) // self.step


class LargeNorm(Code):
    """For N < M: add up to `step` in size, then move 0 places or 1."""

    def encode(self, vector: Mapping[int, int]) -> Iterator[Token]:
        """Algorithm 3."""
        for index in range(1, max(vector, default=0) + 1):
            rest = vector.get(index, 0)
            while abs(rest) > self.step:
                checkpoint()
                add = _sign(rest) * self.step
                rest -= add
                yield Token(0, add)
            yield Token(1, rest)

    def decode(self, tokens: Iterable[Token]) -> dict[int, int]:
        """Algorithm 4."""
        vector, position = dict[int, int](), 1
        for move, add in tokens:
            vector[position] = vector.get(position, 0) + add
            position += move
        return {index: value for index, value in vector.items() if value}

    def bits(self, token: Token) -> int:
        return ((token.add < 0) << self.digits | abs(token.add)) << 1 | token.move

    def most_tokens(self, vector: Mapping[int, int]) -> int:
        return sum(map(abs, vector.values())) // self.step + max(vector, default=0)
