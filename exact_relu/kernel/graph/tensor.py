"""Arrays of exact numbers, kept in the type that their source stored them in."""

from functools import cached_property
from math import prod
from typing import Any, Literal, TypeAlias

import numpy as np
from gmpy2 import lcm
from numpy.typing import NDArray

from exact_relu.kernel.affine import within_weights
from exact_relu.kernel.document import Record
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.numbers import ONE, Index, Rational, power, require_room

Array: TypeAlias = NDArray[Any]
"""Of float64 where an approximation will do, and otherwise of Python objects that are exact."""
FloatType: TypeAlias = Literal["float16", "bfloat16", "float32", "float64"]
IntegerType: TypeAlias = Literal["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64"]
Type: TypeAlias = FloatType | IntegerType | Literal["rational"]

FLOAT_FIELDS = {"float16": (5, 10), "bfloat16": (8, 7), "float32": (8, 23), "float64": (11, 52)}
"""The bits of the exponent and of the fraction. One more holds the sign."""


def approximately(values: Any) -> Array:
    """The nearest floats. If a value is too large for one, they are all infinite."""
    try:
        return np.array(values, dtype=float)
    except OverflowError:
        return np.full(np.shape(values), np.inf)


def over_one_denominator(values: Array) -> tuple[Array, Rational]:
    """Integers, and the factor that makes them these rationals. Integers multiply faster."""
    common = 1
    for denominator in {value.denominator for value in values.flat}:
        require_room([Rational(common := lcm(common, denominator))], values.size)
    integers = (value.numerator * (common // value.denominator) for value in values.flat)
    return np.fromiter(integers, object, values.size).reshape(values.shape), ONE / common


class Tensor(Record, dict=True):
    """The entries row by row: little-endian bytes, or a list if the type is "rational"."""

    type: Type
    shape: tuple[Index, ...]
    data: bytes | tuple[Rational, ...]

    def __post_init__(self) -> None:
        count, binary = within_weights(prod(self.shape)), self.type != "rational"
        length = count * self._storage.itemsize if binary else count
        if not count or isinstance(self.data, bytes) != binary or len(self.data) != length:
            raise InputError("a tensor's data does not fit its type and shape")
        if self.type in FLOAT_FIELDS:
            exponent_bits, fraction_bits = FLOAT_FIELDS[self.type]
            infinity = (2**exponent_bits - 1) << fraction_bits
            if (self.stored & infinity).max() == infinity:
                raise InputError("a tensor has an entry that is not a finite number")

    @property
    def _storage(self) -> np.dtype:
        if self.type in FLOAT_FIELDS:
            return np.dtype(f"<u{(1 + sum(FLOAT_FIELDS[self.type])) // 8}")
        return np.dtype(self.type).newbyteorder("<")

    @cached_property
    def stored(self) -> Array:
        """The rationals, the integers, or the bits of the floats."""
        if isinstance(self.data, bytes):
            return np.frombuffer(self.data, self._storage).reshape(self.shape)
        return np.fromiter(self.data, object).reshape(self.shape)

    @cached_property
    def floats(self) -> Array:
        if self.type == "bfloat16":  # The upper half of a float32.
            return approximately((self.stored.astype("<u4") << 16).view("<f4"))
        is_float = self.type in FLOAT_FIELDS
        return approximately(
            self.stored.view(f"<f{self.stored.itemsize}") if is_float else self.stored
        )

    @cached_property
    def exact(self) -> tuple[Array, Rational]:
        """Integers, and the factor that makes them the entries.

        Floats are decoded from their bits, as a processor may be set to read subnormals as zero.
        """
        if self.type not in FLOAT_FIELDS:
            return over_one_denominator(self.stored.astype(object))
        exponent_bits, fraction_bits = FLOAT_FIELDS[self.type]
        bits = self.stored.astype(np.int64).ravel()
        exponents = bits >> fraction_bits & 2**exponent_bits - 1
        # A normal number has a leading 1 that is not stored. A subnormal has the exponent 1.
        digits = bits & 2**fraction_bits - 1 | (exponents > 0).astype(np.int64) << fraction_bits
        digits[bits >> exponent_bits + fraction_bits != 0] *= -1
        exponents = np.maximum(exponents, 1)
        least = int(exponents.min(where=digits != 0, initial=exponents.max()))
        require_room([power(2, int(exponents.max()) - least)], len(digits))
        integers = digits.astype(object) << np.maximum(exponents - least, 0).astype(object)
        bias = 2 ** (exponent_bits - 1) - 1
        return integers.reshape(self.shape), power(2, least - bias - fraction_bits)

    def at(self, chosen: Array) -> list[Rational]:
        """The chosen entries. The others are not decoded."""
        own = self.stored[chosen]
        data = tuple(own) if self.type == "rational" else own.tobytes()
        return Tensor(self.type, own.shape, data).rationals.tolist() if own.size else []

    @property
    def rationals(self) -> Array:
        integers, factor = self.exact
        return np.asarray(integers * factor, dtype=object)
