"""Points, and rows of them, as users give them from Python."""

from collections.abc import Iterable, Mapping, MappingView, Set
from typing import Any

from exact_relu.kernel.errors import InputError
from exact_relu.kernel.numbers import Point, Rational, bit_size, rational

MAX_LONG_BITS = 2**30
"""How many bits all the long numbers in a job's inputs may take, and all those in its outputs."""
SHORT_BITS = 2**12
"""A number up to this length is not counted: its memory is like that of any other object."""


class Tally:
    """Counts the bits of long numbers as they are made, since GMP aborts when memory runs out."""

    def __init__(self, what: str = "the inputs") -> None:
        self._what, self._bits = what, 0

    def count(self, number: Rational) -> Rational:
        if (bits := bit_size(number)) > SHORT_BITS:
            self._bits += bits
            if self._bits > MAX_LONG_BITS:
                raise InputError(f"the long numbers in {self._what} take over 128 MB, the limit")
        return number

    def read(self, value: Any) -> Rational:
        # A float is short, and a rational has been made already.
        return rational(value) if type(value) in (float, Rational) else self.count(rational(value))


def is_frame(values: Any) -> bool:
    """Whether this is a data frame. Iterating over one gives its columns or their labels."""
    return hasattr(type(values), "columns") and not isinstance(values, tuple)


def in_order(values: Any, meaning: str) -> Iterable[Any]:
    """The items of a list or an array. Refuses what would give keys, bytes or any order."""
    # A view of a dict may be a Set, but it keeps the dict's order.
    unordered = isinstance(values, Set) and not isinstance(values, MappingView)
    misleading = isinstance(values, Mapping | str | bytes | bytearray) or is_frame(values)
    items = values.tolist() if hasattr(values, "tolist") else values
    if unordered or misleading or not isinstance(items, Iterable):
        raise InputError(f"expected {meaning}, but got the type {type(values).__name__}")
    return items


def as_point(values: Any, tally: Tally | None = None) -> Point:
    """Exact coordinates, from a list of numbers or from one number."""
    if type(values) not in (tuple, list):
        values = values.tolist() if hasattr(values, "tolist") else values
        several = isinstance(values, Iterable) and not isinstance(values, str)
        values = in_order(values, "a list of numbers") if several else [values]
    return tuple(map((tally or Tally()).read, values))


def as_rows(rows: Any, meaning: str = "a row for each point") -> Iterable[Any]:
    """The rows of a list, an array, or a data frame of pandas or Polars."""
    # Not through an array, which would round the integers of a frame that also has floats.
    if hasattr(rows, "itertuples"):
        return rows.itertuples(index=False, name=None)
    if hasattr(rows, "iter_rows"):
        return rows.iter_rows()
    return in_order(rows, f"a list or an array with {meaning}")


def as_points(points: Any) -> list[Point]:
    """The rows of anything that has rows, or the members of a set, where order has no meaning."""
    tally = Tally()
    return [as_point(p, tally) for p in (points if isinstance(points, Set) else as_rows(points))]
