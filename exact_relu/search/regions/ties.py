"""Showing that a neuron is exactly zero at a vertex, where floats only show that it is small.

Cleared of fractions, the value is an integer, and floats bound its size. If it is a multiple of
primes whose product is larger than that bound, it is zero. So forms and vertices are also kept
modulo some primes, as whole numbers in floats, on which the arithmetic is exact. In `residues`,
row r * (d + 1) + k has entry k of every form, modulo prime r. docs/rounding.md has the argument.
"""

import numpy as np

from exact_relu.search.regions.signs import Array, add_columns, inlined


@inlined
def _reduced(value: float, prime: float) -> float:
    """A number in the same class that is smaller than the prime, and so is 0 for a multiple."""
    return value - prime * np.rint(value * (1.0 / prime))


@inlined
def next_residues(
    residues: Array,
    weights: Array,
    primes: Array,
    start: int,
    width: int,
    columns: Array,
    rows: Array,
    count: int,
) -> None:
    """`next_forms`, modulo each prime. `weights` has a row for each."""
    for row in range(len(residues)):
        which = row * len(primes) // len(residues)
        sums, prime = residues[row, start : start + width], primes[which]
        for i in range(width):
            sums[i] = 0.0
        add_columns(sums, residues[row], weights[which], columns, rows, count)
        for i in range(width):
            sums[i] = _reduced(sums[i], prime)


@inlined
def _value(
    residues: Array, column: int, point: Array, first: int, size: int, prime: float
) -> float:
    total = 0.0
    for row in range(first, first + size):
        total += residues[row, column] * point[row]
    return _reduced(total, prime)


@inlined
def is_zero(
    forms: Array, residues: Array, primes: Array, column: int, unit: float, scale: float
) -> bool:
    """Whether a form is seen to be zero everywhere, which saves asking at each vertex."""
    largest, error = 0.0, unit * forms[-1, column]
    for k in range(len(forms) - 1):
        largest = max(largest, abs(forms[k, column]))
    if largest > error:
        return False
    for row in range(len(residues)):
        if residues[row, column]:
            return False
    bound = 2.0 * error * scale
    for prime in primes:
        bound /= prime
    return bound < 1.0


@inlined
def cross_edge(
    residues: Array, primes: Array, size: int, column: int, low: Array, high: Array, new: Array
) -> None:
    """Make `new` the point between two others at which a form is zero, as the kernel does."""
    for which in range(len(primes)):
        first, prime = which * size, primes[which]
        down = _value(residues, column, low, first, size, prime)
        up = _value(residues, column, high, first, size, prime)
        for row in range(first, first + size):
            new[row] = _reduced(up * low[row] - down * high[row], prime)


@inlined
def quotient_bound(
    residues: Array, primes: Array, size: int, column: int, point: Array, bound: float
) -> float:
    """Divide a bound on a form's whole value by primes that divide the value, until it is below 1.

    Infinite if the value is seen not to be zero.
    """
    for which in range(len(primes)):
        if bound < 1.0:
            break
        if _value(residues, column, point, which * size, size, primes[which]):
            return np.inf
        # A point is kept only up to a factor. If the prime divides that, it tells nothing.
        is_known = False
        for row in range(which * size, (which + 1) * size):
            is_known |= point[row] != 0.0
        if is_known:
            bound /= primes[which]
    return bound
