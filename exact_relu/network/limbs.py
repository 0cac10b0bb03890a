"""Exact integer matrix products on BLAS.

An integer is cut into limbs of a few bits, each held in a float64. The limbs are so short that
every partial sum of a product is an integer below 2^53, which no order of addition can round.
"""

import math
from collections.abc import Sequence

import numpy as np

from exact_relu.kernel.budget import checkpoint


def limb_count(bits: int, size: int) -> int:
    return max(1, -(-bits // size))


def limb_size(shapes: Sequence[tuple[int, int]]) -> int:
    """The longest safe limb, for matrices with these (fan-in, bits of the largest weight).

    A limb of a product sums fan-in * limb_count products of two limbs. One bit is left for a carry.
    """
    return next(
        size
        for size in range(25, 0, -1)
        if all(fan_in * limb_count(bits, size) << 2 * size <= 2**52 for fan_in, bits in shapes)
    )


def to_limbs(integers: np.ndarray, size: int) -> np.ndarray:
    """The limbs along a new first axis, lowest first. Each has the sign of its integer."""
    values = integers.ravel().tolist()
    bits = max(map(int.bit_length, values))
    starts = np.arange(0, max(bits, 1), size)
    if bits < 64:
        signed = np.array(values, np.int64)
        windows = np.abs(signed) >> starts[:, None]
    else:
        signed, length = integers.ravel(), bits // 8 + 5
        data = b"".join([abs(value).to_bytes(length, "little") for value in values])
        words = np.ndarray((length - 3, len(values)), "<u4", data, strides=(1, length))
        windows = words[starts // 8] >> (starts % 8)[:, None]
    limbs = (windows & (2**size - 1)) * np.where(signed < 0, -1.0, 1.0)
    return limbs.reshape(-1, *integers.shape)


def from_limbs(limbs: np.ndarray, negative: np.ndarray, size: int) -> np.ndarray:
    """The integers with these limbs in two's complement."""
    count = len(limbs)
    words = limbs.reshape(count, -1).astype(np.uint64)
    packed = np.zeros((count * size // 64 + 2, words.shape[1]), "<u8")
    for index, limb in enumerate(words):
        word, shift = divmod(index * size, 64)
        packed[word] |= limb << shift
        packed[word + 1] |= limb >> (64 - shift)
    chunks = packed.T.copy().view(f"V{8 * len(packed)}").ravel().tolist()
    values = np.array([int.from_bytes(chunk, "little") for chunk in chunks], dtype=object)
    values[negative.ravel()] -= 1 << count * size
    return values.reshape(negative.shape)


class LimbNetwork:
    """Integer matrices with a ReLU between each and the next, applied to columns of integers.

    A matrix has the axes (row, limb, column), with the highest limb first, and values have the
    axes (limb, row, point). So each limb of a product is one product of two contiguous slices.
    """

    def __init__(self, matrices: Sequence[np.ndarray], size: int) -> None:
        self._matrices, self._size = matrices, size
        self._buffers: dict[str, np.ndarray] = {}

    def __call__(self, columns: np.ndarray) -> np.ndarray:
        """The output columns, times one power of two. No column may become zero."""
        product = self._multiply(self._matrices[0], to_limbs(columns, self._size))
        for matrix in self._matrices[1:]:
            checkpoint()
            alive, values = self._relu(*product)
            product = self._multiply(matrix.take(alive, axis=2), values)
        return from_limbs(*product, self._size)

    def _space(self, name: str, *shape: int) -> np.ndarray:
        """Reused memory: faulting in fresh pages would take a quarter of the time."""
        needed = math.prod(shape)
        if len(self._buffers.get(name, ())) < needed:
            self._buffers[name] = np.empty(2 * needed)
        return self._buffers[name][:needed].reshape(shape)

    def _multiply(self, matrix: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The limbs of the product in two's complement, and which of its entries are negative."""
        (rows, own, _), (count, _, points), size = matrix.shape, values.shape, self._size
        # The last sum is below 2^53, so these further limbs leave a carry of 0 or -1.
        product = self._space(
            "product", own + count - 1 + limb_count(53 - size, size), rows, points
        )
        carry, scratch = self._space("carry", 2, rows, points)
        carry[...] = 0
        for index, limb in enumerate(product):
            start, stop = max(0, index - own + 1), min(count, index + 1)
            if start < stop:
                left = matrix[:, own - 1 - index + start : own - 1 - index + stop]
                np.matmul(left.reshape(rows, -1), values[start:stop].reshape(-1, points), out=limb)
                limb += carry
            elif carry.min() >= -1 and carry.max() <= 0:
                return product[:index], carry < 0
            else:
                limb[...] = carry
            np.floor(np.multiply(limb, 2.0**-size, out=carry), out=carry)
            limb -= np.multiply(carry, 2.0**size, out=scratch)
        return product, carry < 0

    def _relu(self, limbs: np.ndarray, negative: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows that are positive somewhere, and their limbs less any that are all zero."""
        alive = np.flatnonzero(~negative.all(axis=1))
        values = self._space("values", len(limbs), len(alive), negative.shape[1])
        limbs.take(alive, axis=1, out=values, mode="clip")
        values *= (~negative[alive]).astype(np.float64)
        start, stop = 0, len(values)
        while not values[stop - 1].any():
            stop -= 1
        while not values[start].any():
            start += 1
        return alive, values[start:stop]
