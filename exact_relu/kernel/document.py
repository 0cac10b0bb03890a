"""Strict JSON: no repeated or unknown keys, and no number that passes through a float."""

import json
from collections import Counter
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any, TypeVar

import msgspec

from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.errors import InputError, quoted
from exact_relu.kernel.limits import MAX_EXPANDED_BITS
from exact_relu.kernel.numbers import RATIO, Rational, bit_size, rational

T = TypeVar("T")


# Subclasses inherit `frozen`, which mypy rejects if it can see the keyword.
_STRICT: dict[str, Any] = {"frozen": True, "forbid_unknown_fields": True, "omit_defaults": True}


class Record(msgspec.Struct, **_STRICT):
    """An immutable JSON object with exactly these fields."""


class Text:
    """A value that is written as its text, from which its constructor reads it."""

    text: str

    def __eq__(self, other: object) -> bool:
        return self.text == other.text if isinstance(other, type(self)) else NotImplemented

    def __hash__(self) -> int:
        return hash(self.text)

    def __str__(self) -> str:
        return " ".join(self.text.split())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.text!r})"

    @classmethod
    def from_json(cls: Callable[[str], T], value: object, reader: "Reader") -> T:
        return cls(reader.read(value, str))


def _object(pairs: list[tuple[str, object]]) -> dict[str, object]:
    fields = dict(pairs)
    if len(fields) != len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise InputError(f"the key {quoted(key)} is given twice")
    return fields


def _no_constant(name: str) -> None:
    raise InputError(f"{name} is not a finite number")


def parse_json(data: bytes | str) -> Any:
    try:
        return json.loads(
            data, object_pairs_hook=_object, parse_float=Decimal, parse_constant=_no_constant
        )
    except RecursionError:
        raise InputError("the JSON is nested too deeply") from None
    except InputError:
        raise
    except (ValueError, ArithmeticError) as error:
        raise InputError(f"not valid JSON: {error}") from None


class Reader:
    """Turns parsed JSON into typed values.

    A class that is not a `Record` takes part through its entry in `custom`, or else through its
    own `from_json(value, reader)`.
    """

    def __init__(self, custom: "Mapping[type, Callable[[Any, Reader], Any]] | None" = None) -> None:
        self._custom = custom or {}
        self._numbers: dict[str, tuple[Rational, int]] = {}
        self._expansion = 0

    def read(self, value: object, kind: type[T]) -> T:
        try:
            return msgspec.convert(value, kind, dec_hook=self._read_custom)
        except msgspec.ValidationError as error:
            raise InputError(" ".join(str(error).split())[:300]) from None
        except RecursionError:
            raise InputError("the JSON is nested too deeply") from None

    def _read_custom(self, kind: Any, value: object) -> object:
        if kind is not Rational:
            return (self._custom.get(kind) or kind.from_json)(value, self)
        # A ratio of this length can pass no limit, and is too rarely repeated to be worth keeping.
        if type(value) is str and 6 < len(value) < 100 and RATIO.fullmatch(value):
            return Rational(value)
        text = str(value) if type(value) in (int, Decimal) else value
        if type(text) is not str:
            raise InputError(f"expected a number, got {quoted(json.dumps(value, default=str))}")
        return self.number(text)

    def number(self, text: str) -> Rational:
        """`rational(text)`, within the limit on all the powers of one file."""
        if (known := self._numbers.get(text)) is None:
            checkpoint()
            number = rational(text)
            known = self._numbers[text] = number, max(0, bit_size(number) - 4 * len(text))
        # A repeat counts again: it is stored once, but whatever is computed from it is not.
        self._expansion += known[1]
        if self._expansion > MAX_EXPANDED_BITS:
            raise InputError("the powers in this file expand to over 128 MB, the limit")
        return known[0]
