"""Exact integer matrix products on BLAS.

An integer is cut into limbs of a few bits, each held in a float64. The limbs are so short that
every partial sum of a product is an integer below 2^53, which no order of addition can round.
"""

from collections.abc import Sequence

import numpy as np


def limb_count(bits: int, size: int) -> int:
    return max(1, -(-bits // size))


def limb_size(shapes: Sequence[tuple[int, int]]) -> int:
    """The longest safe limb, for matrices with these (fan-in, bits of the largest weight).

    A limb of a product sums fan-in * limb_count products of two limbs. One bit is left for a carry.
    """
    return next(
        size
        for size in range(26, 0, -1)
        if all(fan_in * limb_count(bits, size) << 2 * size <= 2**52 for fan_in, bits in shapes)
    )


def to_limbs(integers: np.ndarray, size: int) -> np.ndarray:
    """The limbs along a new first axis, lowest first. Each has the sign of its integer."""
    values = integers.ravel().tolist()
    count = limb_count(max(map(int.bit_length, values)), size)
    length = count * size // 8 + 4
    data = b"".join([abs(value).to_bytes(length, "little") for value in values])
    words = np.ndarray((length - 3, len(values)), "<u4", data, strides=(1, length))
    starts = np.arange(count) * size
    limbs = (words[starts // 8] >> (starts % 8)[:, None]) & (2**size - 1)
    return (limbs * np.where(integers.ravel() < 0, -1.0, 1.0)).reshape(count, *integers.shape)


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


def multiply(weights: np.ndarray, values: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The limbs of a product in two's complement, and which of its entries are negative.

    `weights` has the axes (row, limb, column), with the highest limb first, and `values` has the
    axes (limb, row, point). So each limb of the product is one product of two contiguous slices.
    """
    (rows, own, _), (count, _, points) = weights.shape, values.shape
    # The last sum is below 2^53, so these further limbs leave a carry of 0 or -1.
    product = np.empty((own + count - 1 + limb_count(53 - size, size), rows, points))
    carry, scratch = np.zeros((2, rows, points))
    for index, limb in enumerate(product):
        start, stop = max(0, index - own + 1), min(count, index + 1)
        if start < stop:
            left = weights[:, own - 1 - index + start : own - 1 - index + stop]
            np.matmul(left.reshape(rows, -1), values[start:stop].reshape(-1, points), out=limb)
            limb += carry
        else:
            limb[...] = carry
        np.floor(np.multiply(limb, 2.0**-size, out=carry), out=carry)
        limb -= np.multiply(carry, 2.0**size, out=scratch)
    return product, carry < 0


def relu(limbs: np.ndarray, negative: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows that are not zero throughout, and their limbs, less those that are zero throughout.

    Dropping low limbs divides every entry by one power of two.
    """
    alive = np.flatnonzero(~negative.all(axis=1))
    limbs = limbs.take(alive, axis=1)
    limbs *= (~negative[alive]).astype(np.float64)
    start, stop = 0, len(limbs)
    while not limbs[stop - 1].any():
        stop -= 1
    while not limbs[start].any():
        start += 1
    return alive, limbs[start:stop]
