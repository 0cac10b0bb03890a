"""Siegel's networks, built step by step as the text prints them. They are only for the audit.

Each takes `slips`, the printed steps to leave wrong. With none, it is the repaired network.
"""

from collections.abc import Container, Mapping, Sequence
from functools import cache

from exact_relu.build.lookups.paper_lookup import Parameters, assemble, paper_lookup, split
from exact_relu.build.piecewise import piecewise_linear
from exact_relu.kernel.numbers import Rational, power
from exact_relu.network.algebra import affine, fan_out, passing, select, sum_of
from exact_relu.network.combine import parallel, repeat, sequence
from exact_relu.network.core import Network
from exact_relu.network.expressions import inputs, relu

HALF = Rational(1, 2)


def square(steps: int, slips: Container[str] = ()) -> Network:
    """g_k of (2.28)."""
    hat = passing(piecewise_linear([(0, 0), (HALF, 1), (1, 0)]), before=1)
    parts = [select(1, [0, 0])]
    for n in range(1, steps + 1):
        parts += hat, affine([[1, 1 if "2.26" in slips else -power(4, -n)], [0, 1]])
    return sequence(*parts, select(2, [0]))


@cache
def product(steps: int) -> Network:
    """f_k of Proposition 3."""
    [x], g = inputs(1), square(steps)
    signs = Network.of([x], [relu(x), relu(-x)])
    h = sequence(signs, passing(g, after=1), passing(g, before=1), affine([[1, 1]]))
    in_turn = (passing(h, before=place, after=2 - place) for place in range(3))
    return sequence(affine([[HALF, HALF], [HALF, 0], [0, HALF]]), *in_turn, affine([[2, -2, -2]]))


def lookup(
    vector: Mapping[int, int], length: int, norm: int, slips: Container[str] = ()
) -> Network:
    """g of (3.33). It runs the decoder even when the spacing is 1, as the text does."""
    parameters = Parameters.of(length, norm)
    big, small = split(vector, parameters.threshold)
    if "3.6" in slips:
        big = {i: abs(x) for i, x in vector.items() if x >= parameters.threshold}
        small = {i: abs(x) for i, x in vector.items() if i not in big}
    return assemble(big, small, parameters)


@cache
def cell_index(base: int, levels: int, gap: Rational, slips: tuple[str, ...] = ()) -> Network:
    """q_1 of Lemma 7."""
    corners = [
        (Rational(j, base) - back * gap, j - back) for j in range(1, base) for back in (1, 0)
    ]
    digit = passing(piecewise_linear(corners, slopes=(0, 0)), before=1, after=1)
    scale = 2 if "4.13" in slips else base
    rest = [scale, -scale if slips else -1, 0]
    step = sequence(digit, affine([rest, rest, [0, 1, scale]]))
    steps = [repeat(step, levels)] if levels else []
    return sequence(affine([[1], [1], [0]]), *steps, select(3, [2]))


def _clamp(slips: Container[str]) -> Network:
    if "4.43" not in slips:
        return piecewise_linear([(-1, -1), (1, 1)], slopes=(0, 0))
    [z] = inputs(1)
    least = z - relu(z + 1)
    return Network.of([z], [least + relu(1 - least)])


def _monomial(powers: Sequence[int], steps: int, slips: Container[str]) -> Network:
    """P_m of (4.41): (z, a) -> a z^powers."""
    d = len(powers)
    times = passing(sequence(product(steps), _clamp(slips)), before=d)
    factors = [axis for axis, count in enumerate(powers) for _ in range(count)]
    parts = (part for axis in factors for part in (select(d + 1, [*range(d + 1), axis]), times))
    return sequence(*parts, select(d + 1, [d]))


def piecewise_polynomial(
    terms: Mapping[tuple[int, ...], Mapping[int, int]],
    *,
    base: int,
    level: int,
    gap: Rational,
    delta: Rational,
    steps: int,
    slips: Container[str] = (),
) -> Network:
    """Proposition 6. For each multi-index, a table holds the cells' coefficients over delta."""
    d, side, index = len(next(iter(terms))), base**level, cell_index(base, level, gap)
    along_axes = parallel(*[index] * d)
    numbered = sequence(along_axes, affine([[side**axis for axis in range(d)]]))
    v = inputs(2 * d + 1)
    cell = v[-1] if "4.32" in slips else v[-1] + 1
    locate = sequence(
        fan_out(along_axes, select(d, range(d)), numbered),
        Network.of(v, [*(side * v[d + axis] - v[axis] for axis in range(d)), cell]),
    )

    def term(powers: tuple[int, ...]) -> Network:
        coefficient = sequence(paper_lookup(terms[powers], side**d), affine([[delta]]))
        return sequence(locate, passing(coefficient, before=d), _monomial(powers, steps, slips))

    return sum_of(*map(term, terms))


def widest_stage(dimension: int, copies: int, base: int) -> Network:
    """The last stage but one of (4.78), for the zero function with three levels of degree 1."""
    powers = [tuple(int(axis == one) for axis in range(dimension)) for one in range(-1, dimension)]
    terms: dict[tuple[int, ...], dict[int, int]] = {alpha: {} for alpha in powers}
    levels = (
        piecewise_polynomial(
            terms, base=base, level=level, gap=power(base, -5), delta=HALF, steps=1
        )
        for level in range(3)
    )
    return passing(sum_of(*levels), before=dimension, after=copies - 2)
