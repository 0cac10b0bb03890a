"""Tables as short programs of tokens "move g places, then add t", and the search for a format.

A token is a few digits: those of g, then those of t for each table. One digit may hold both the
end of g and the start of the first t.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import inf, prod
from typing import NamedTuple, TypeAlias

Values: TypeAlias = tuple[int, ...]
"""The entry of each table at one index."""

QUANTILES = (1, 0.95, 0.8, 0.5)


class Entry(NamedTuple):
    place: int
    gap: int
    """The distance from the entry before."""
    values: Values


class Field(NamedTuple):
    """The integers from `least` to `greatest`, written in `digits` digits."""

    least: int
    greatest: int
    digits: int

    @property
    def radix(self) -> int:
        return self.greatest - self.least + 1


@dataclass(frozen=True)
class Format:
    base: int
    move: Field
    shared: int
    """How many values of g the first digit of the first t also tells apart."""
    adds: tuple[Field, ...]

    @cached_property
    def digits(self) -> int:
        return self.move.digits + sum(field.digits for field in self.adds)

    @cached_property
    def radices(self) -> list[int]:
        """The base of each digit. A shared digit may not use all of `base`."""
        radices = [self.base] * self.digits
        radices[self.move.digits] = self.shared * (self.base // self.shared)
        return radices

    def moves_for(self, gap: int) -> int:
        """How many tokens only move, before the one that arrives."""
        return (gap - 1) // self.move.greatest

    def adds_for(self, values: Values) -> float:
        """How many tokens add up to these values: infinitely many if none can."""
        tokens = 1
        for value, field in zip(values, self.adds, strict=True):
            if not field.least <= value <= field.greatest:
                most = field.greatest if value > 0 else field.least
                if not most or self.move.least:
                    return inf
                tokens = max(tokens, -(-value // most))
        return tokens

    def code(self, window: Sequence[Entry], length: int) -> int:
        """The window as `length` tokens in one integer. The first token moves the least it can."""
        fields = (self.move, *self.adds)
        tokens = list(self._tokens(window))
        tokens += [(self.move.least, *(0 for _ in self.adds))] * (length - len(tokens))
        code = 0
        for token in tokens:
            for value, field in zip(token, fields, strict=True):
                code = code * field.radix + value - field.least
        return code

    def _tokens(self, window: Sequence[Entry]) -> Iterator[Values]:
        position = window[0].place - self.move.least
        for place, _, values in window:
            while position < place or any(values):
                move = min(place - position, self.move.greatest)
                position += move
                adds = [
                    max(field.least, min(value, field.greatest)) if position == place else 0
                    for value, field in zip(values, self.adds, strict=True)
                ]
                values = tuple(value - add for value, add in zip(values, adds, strict=True))
                yield move, *adds


def _digits_for(count: int, base: int, first: int) -> int:
    """The fewest digits after one of base `first` that tell `count` values apart."""
    digits = max(0, (count // first).bit_length() // base.bit_length() - 1)
    while first * base**digits < count:
        digits += 1
    return digits


def _add_field(values: Sequence[int], base: int, first: int, short: int) -> Field:
    """A field for these values, or one that is `short` digits shorter."""
    below, above = -min(0, *values), max(0, *values)
    digits = max(0, _digits_for(below + above + 1, base, first) - short)
    span = first * base**digits - 1
    least = -max(min(below, 1), span * below // max(1, below + above))
    return Field(least, least + span, digits + 1)


def _smallest(values: Sequence[int], share: float) -> list[int]:
    return sorted(values, key=abs)[: max(1, round(share * len(values)))]


def formats(sample: Sequence[Entry], base: int) -> list[Format]:
    """Formats whose fields suit all, or most, of these entries."""
    tables = list(zip(*(entry.values for entry in sample), strict=True))
    typical = [[_smallest(table, share) for table in tables] for share in QUANTILES]
    gaps = {_smallest([entry.gap for entry in sample], share)[-1] for share in QUANTILES}
    found: dict[Format, None] = {}
    for shared in sorted({1, 2, base // 3, base // 2}.intersection(range(1, base // 2 + 1))):
        firsts = [base // shared] + [base] * (len(tables) - 1)
        adds = {
            tuple(_add_field(t, base, first, short) for t, first in zip(own, firsts, strict=True))
            for own, short in product(typical, (0, 1))
        }
        lengths = {max(0, _digits_for(gap, base, shared) - s) for gap in gaps for s in (0, 1)}
        for fields, digits, least in product(sorted(adds), sorted(lengths), (0, 1)):
            greatest = least + prod([shared] + [base] * digits) - 1
            if greatest:
                found[Format(base, Field(least, greatest, digits), shared, fields)] = None
    return list(found)
