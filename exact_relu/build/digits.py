"""Reading the digits of a number, and with them the index of its cell in a grid."""

from functools import cache
from typing import Any

from exact_relu.kernel import polynomial
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.numbers import Rational, power, readable
from exact_relu.kernel.polynomial import Polynomial, frac
from exact_relu.kernel.symbolic.bits import to_the
from exact_relu.network.combine import parallel, repeat, sequence
from exact_relu.network.core import Network
from exact_relu.network.expressions import Expression, inputs, relu
from exact_relu.network.hints import between, conserved, equal, floor, integer, with_contract
from exact_relu.network.parameters import coefficient, varies

MAX_BASE = 10**4


def _steps_passed(z: Expression, edges: list[Rational], gap: Rational) -> Expression:
    """How many edges are at most z, unless z is less than `gap` below one."""
    return sum((relu(z - edge + gap) - relu(z - edge) for edge in edges), 0 * z) / gap


def _require_gap(base: int, gap: Any, levels: Any) -> None:
    if not 2 <= base <= MAX_BASE:
        raise InputError(f"the base is from 2 to {MAX_BASE:,}, not {base}")
    # A family's gap is left to its proof.
    if not varies(gap, levels) and not 0 < gap <= power(base, -levels):
        raise InputError(f"the gap {readable(gap)} is not in (0, {base}^-{levels}]")


@cache
def read_digit(base: int, gap: Any, width: int = 9) -> Network:
    """(z, q) -> (base*z - digit, base*q + digit), for q >= 0 and z in [0, 1) outside the gaps.

    The gaps are the intervals (j/base - gap, j/base). Siegel (2023), Lemma 7.
    """
    gap = coefficient(gap)
    _require_gap(base, gap, 1)
    if width < min(6, 2 * base):
        raise InputError(f"reading a digit in base {base} needs a width of {min(6, 2 * base)}")
    # Besides the steps, a layer holds z and q, and later layers the count so far in two neurons.
    edges = [Rational(j, base) for j in range(1, base)]
    first, later = (width - 2) // 2, max(1, (width - 4) // 2)
    z, q, count = inputs(3)
    layers = [Network.of([z, q], [relu(z), relu(q), _steps_passed(z, edges[:first], gap)])]
    for start in range(first, len(edges), later):
        passed = _steps_passed(z, edges[start : start + later], gap)
        layers.append(Network.of([z, q, count], [relu(z), relu(q), count + passed]))
    layers.append(Network.of([z, q, count], [base * z - count, base * q + count]))
    if varies(gap):
        return sequence(*layers)  # Its contract would be harder to use than its layers.
    return with_contract(
        sequence(*layers),
        given=lambda z, q: [
            between(0, z, 1 - gap),
            between(0, q, None),
            between(None, frac(base * z), 1 - base * gap),
        ],
        shows=lambda z, q, rest, number: [
            equal(rest, frac(base * z)),
            equal(number, base * q + floor(base * z)),
        ],
    )


def cell_index(base: int, levels: Any, gap: Any, dimension: int = 1) -> Network:
    """x in [0, 1]^d -> the number of its cell in the grid with base^levels cells a side.

    Cells count from 0, the first coordinate fastest. Each but the last loses a gap at its right
    end. Width at most 9d and depth at most 2(base - 1)*levels. Siegel (2023), Lemma 7.
    """
    gap = coefficient(gap)
    if (not varies(levels) and levels < 1) or dimension < 1:
        raise InputError("a grid has at least one level and one dimension")
    _require_gap(base, gap, levels)
    side = to_the(base, levels)
    last = 1 - 1 / side
    [x], (z, q), indices = inputs(1), inputs(2), inputs(dimension)

    def clamped(x: Polynomial) -> Polynomial:
        return x - polynomial.relu(x - last)

    def admissible(*xs: Polynomial) -> list:
        outside_gaps = [between(None, frac(side * clamped(x)), 1 - side * gap) for x in xs]
        return [between(0, x, 1) for x in xs] + outside_gaps

    def invariant(k: Any, z: Polynomial, q: Polynomial) -> list:
        """z keeps its distance from the end of its cell, which is stretched at each step."""
        stretched = z * base ** (levels - k)
        return [
            between(0, z, 1),
            between(None, z, 1 - gap * base**k),
            between(None, frac(stretched), 1 - side * gap),
            between(0, q, None),
            integer(q),
            conserved(z + q, factor=base),
        ]

    digit = read_digit(base, gap)
    reading = (
        repeat(lambda k: digit, levels, invariant=invariant)
        if varies(levels)
        else repeat(digit, levels)
    )
    along_one_axis = with_contract(
        sequence(
            Network.of([x], [relu(x) - relu(x - last), 0]),
            reading,
            Network.of([z, q], [q]),
        ),
        given=admissible,
        shows=lambda x, index: [equal(index, floor(side * clamped(x)))],
    )
    combine = Network.of(indices, [sum(index * side**j for j, index in enumerate(indices))])
    return with_contract(
        sequence(parallel(*[along_one_axis] * dimension), combine),
        given=admissible,
        shows=lambda *v: [
            equal(v[-1], sum(floor(side * clamped(x)) * side**j for j, x in enumerate(v[:-1])))
        ],
    )
