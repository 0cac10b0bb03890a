"""Tables, whose entry at a polynomial is a term."""

from collections.abc import Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Any

from exact_relu.kernel.document import Reader
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.numbers import ZERO, Rational, rational
from exact_relu.kernel.polynomial import Atom, Frozen, Polynomial, constant


class Table(Frozen):
    """A function that takes the listed values at the listed points, and is zero elsewhere."""

    entries: Mapping[Rational, Rational]
    _hash: int

    def __init__(self, entries: Mapping[Any, Any]) -> None:
        exact = {rational(index): rational(value) for index, value in entries.items()}
        pairs = tuple((index, exact[index]) for index in sorted(exact) if exact[index])
        vars(self).update(entries=MappingProxyType(dict(pairs)), _hash=hash(pairs))

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Table) and self.entries == other.entries)

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple:
        return Table, (dict(self.entries),)

    @cached_property
    def hull(self) -> tuple[Rational, Rational]:
        return min([ZERO, *self.entries.values()]), max([ZERO, *self.entries.values()])

    def at(self, index: Polynomial) -> Polynomial:
        if index.is_constant:
            return constant(self.entries.get(index.constant_term, ZERO))
        return Entry("entry", index, self).polynomial

    @staticmethod
    def from_json(value: object, reader: Reader) -> "Table":
        pairs = reader.read(value, list[tuple[Rational, Rational]])
        if len(dict(pairs)) != len(pairs):
            raise InputError("a table lists an index twice")
        return Table(dict(pairs))


class Entry(Atom):
    """The entry of a table, which is its detail, at the argument."""

    @cached_property
    def order(self) -> tuple:
        return *super().order, tuple(self.detail.entries.items())

    def of(self, argument: Polynomial) -> Polynomial:
        return self.detail.at(argument)

    def written(self, inner: str) -> str:
        return f"table[{inner}]"
