"""Signs of neurons at vertices, in floats with a rigorous error bound.

The domain is the cube [-1, 1]^d. Column c of `forms` holds an affine function: d coefficients, a
constant, and a magnitude m that bounds every term that went into them. Its error anywhere on the
cube is at most `unit` * m. A row of `points` holds d coordinates and a radius within which the true
point lies. docs/rounding.md derives every constant here. Nothing may be compiled with `fastmath`.
"""

from typing import Any, TypeAlias

from numba import int64, njit

Array: TypeAlias = Any

FLOOR = 2.0**-300
"""Added to every magnitude, so that the relative bound also covers underflow."""
CEILING = 2.0**300
"""Weights and magnitudes above it are left to the kernel, so that no form overflows."""

# Nothing here allocates, and counting references to the arrays would cost more than the arithmetic.
inlined = njit(
    _nrt=False,
    forceinline=True,
    no_cpython_wrapper=True,
    no_cfunc_wrapper=True,
    error_model="numpy",
)


@inlined
def add_columns(
    sums: Array, entries: Array, weights: Array, columns: Array, rows: Array, count: int
) -> None:
    """Add each of `count` entries, a multiple of 4, times the weights that begin at its row."""
    for j in range(0, count, 4):
        a, b = entries[columns[j]], entries[columns[j + 1]]
        c, d = entries[columns[j + 2]], entries[columns[j + 3]]
        wa, wb = weights[rows[j] :], weights[rows[j + 1] :]
        wc, wd = weights[rows[j + 2] :], weights[rows[j + 3] :]
        for i in range(len(sums)):
            sums[i] += (a * wa[i] + b * wb[i]) + (c * wc[i] + d * wd[i])


@inlined
def next_forms(
    forms: Array, weights: Array, start: int, width: int, columns: Array, rows: Array, count: int
) -> bool:
    """Fill `width` columns from `start` with sums of `count` earlier `columns`, a multiple of 4.

    The weights of `columns[j]` begin at `weights[0, rows[j]]`, and `weights[1]` has their absolute
    values. False if a magnitude is too large.
    """
    last = forms.shape[0] - 1
    for k in range(last + 1):
        sums = forms[k, start : start + width]
        for i in range(width):
            sums[i] = FLOOR if k == last else 0.0
        add_columns(sums, forms[k], weights[1 if k == last else 0], columns, rows, count)
    small = True
    for magnitude in forms[last, start : start + width]:
        small &= magnitude <= CEILING
    return small


@inlined
def value_at(
    forms: Array, column: int, points: Array, point: int, unit: float
) -> tuple[float, float]:
    """The form's value within a radius of at most 2 around the point, and a bound on its error."""
    d = points.shape[1] - 1
    value, slope = forms[d, column], 0.0
    for k in range(d):
        value += forms[k, column] * points[point, k]
        slope += abs(forms[k, column])
    return value, 4.0 * unit * forms[d + 1, column] + 1.001 * points[point, d] * slope


@inlined
def _invert(matrix: Array, inverse: Array, d: int) -> None:
    """An approximate inverse, by Gauss-Jordan elimination. Nothing relies on its accuracy."""
    for i in range(d):
        for j in range(d):
            inverse[i, j] = 1.0 if i == j else 0.0
    for k in range(d):
        pivot = k
        for i in range(k + 1, d):
            if abs(matrix[i, k]) > abs(matrix[pivot, k]):
                pivot = i
        scale = 1.0 / matrix[pivot, k]
        for j in range(d):
            matrix[pivot, j], matrix[k, j] = matrix[k, j], matrix[pivot, j] * scale
            inverse[pivot, j], inverse[k, j] = inverse[k, j], inverse[pivot, j] * scale
        for i in range(d):
            if i != k:
                factor = matrix[i, k]
                for j in range(d):
                    matrix[i, j] -= factor * matrix[k, j]
                    inverse[i, j] -= factor * inverse[k, j]


@inlined
def _place_vertex(
    forms: Array, columns: Array, points: Array, point: int, unit: float, scratch: Array, d: int
) -> bool:
    matrix, inverse, errors, misses = scratch[0], scratch[1], scratch[2, 0], scratch[3, 0]
    for i in range(d):
        for j in range(d):
            matrix[i, j] = forms[j, columns[i]]
    _invert(matrix, inverse, d)
    for i in range(d):
        value = 0.0
        for k in range(d):
            value -= inverse[i, k] * forms[d, columns[k]]
        points[point, i] = value if -1.0 <= value <= 1.0 else 1.0 if value > 0.0 else -1.0
    for k in range(d):
        value = forms[d, columns[k]]
        for j in range(d):
            matrix[k, j] = forms[j, columns[k]]
            value += matrix[k, j] * points[point, j]
        errors[k] = unit * forms[d + 1, columns[k]]
        misses[k] = abs(value) + errors[k]
    radius = FLOOR
    for i in range(d):
        defect = step = 0.0
        for j in range(d):
            entry = -1.0 if i == j else 0.0
            for k in range(d):
                entry += inverse[i, k] * matrix[k, j]
            defect += abs(entry) + 2.0 * abs(inverse[i, j]) * errors[j]
            step += abs(inverse[i, j]) * misses[j]
        if not (defect <= 0.25 and step <= 0.125):  # Also true of NaN.
            return False
        radius = max(radius, 2.0 * step)
    points[point, d] = radius
    return True


@inlined
def place_vertex(
    forms: Array, columns: Array, points: Array, point: int, unit: float, scratch: Array
) -> bool:
    """Enclose the point of the cube at which d `columns` are zero. False if floats cannot."""
    d = points.shape[1] - 1
    # Each call is inlined, and the compiler unrolls the loops of those in which it knows d.
    if d == 2:
        return _place_vertex(forms, columns, points, point, unit, scratch, int64(2))
    if d == 3:
        return _place_vertex(forms, columns, points, point, unit, scratch, int64(3))
    if d == 4:
        return _place_vertex(forms, columns, points, point, unit, scratch, int64(4))
    return _place_vertex(forms, columns, points, point, unit, scratch, d)


@inlined
def denominator_bound(forms: Array, columns: Array, scales: Array, unit: float) -> float:
    """At least the denominator of the point at which d `columns` are zero, by Cramer's rule."""
    d, bound = len(forms) - 2, 1.0
    for column in columns[:d]:
        slope = unit * forms[d + 1, column]
        for k in range(d):
            slope += abs(forms[k, column])
        bound *= slope * scales[column]
    return bound


@inlined
def enclose_points(points: Array, first: int, end: int, centre: int) -> None:
    """Make row `centre` a ball that holds the true points of the rows from `first` to `end`."""
    d = points.shape[1] - 1
    spread = radius = 0.0
    for k in range(d):
        lo = hi = points[first, k]
        for point in range(first + 1, end):
            lo, hi = min(lo, points[point, k]), max(hi, points[point, k])
        middle = points[centre, k] = (lo + hi) / 2.0
        spread = max(spread, hi - middle, middle - lo)
    for point in range(first, end):
        radius = max(radius, points[point, d])
    points[centre, d] = spread + radius
