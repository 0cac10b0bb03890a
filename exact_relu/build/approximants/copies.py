"""Networks for multilevel piecewise polynomials, and their median. Siegel (2023), Section 4.

A copy reads the digits of its inputs once. After each level's digits it looks up that level's
coefficients, multiplies them by the local coordinates, and adds the products to its total.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

from exact_relu.build.digits import read_digit
from exact_relu.build.gadgets import order_statistic
from exact_relu.build.lookup import lookup_depth, lookup_network
from exact_relu.build.products import product, square_error
from exact_relu.build.wiring import Wiring
from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import progress
from exact_relu.kernel.constructions.multilevel import Multilevel, Term, index_of
from exact_relu.kernel.constructions.piecewise import follows
from exact_relu.kernel.judgement import Between, inside
from exact_relu.kernel.numbers import ZERO, Rational
from exact_relu.kernel.polynomial import Polynomial, constant
from exact_relu.network.combine import sequence
from exact_relu.network.core import Network
from exact_relu.network.expressions import inputs, relu
from exact_relu.network.hints import between, integer, with_contract
from exact_relu.search.error.medians import Part


@cache
def _clamped_product(steps: int) -> Network:
    """A product that stays in [-1, 1], to be multiplied again. Siegel (2023), (4.43)."""
    [value], error = inputs(1), square_error(steps)
    return with_contract(
        sequence(product(steps), Network.of([value], [relu(value + 1) - relu(value - 1) - 1])),
        given=lambda x, y: [between(-1, x, 1), between(-1, y, 1)],
        shows=lambda x, y, z: [between(-error, z - x * y, error), between(-1, z, 1)],
    )


def _scale(term: Term, steps: int) -> Rational:
    """The entries are divided by this, which leaves room in [-1, 1] for the products' errors."""
    largest = max(map(abs, term.table.hull))
    return largest / (1 - max(sum(term.powers) - 1, 0) * square_error(steps))


def term_error(term: Term, steps: int) -> Rational:
    """A bound on the error of the term's products. There must be fewer than 4^(steps+1)."""
    return sum(term.powers) * square_error(steps) * _scale(term, steps) * term.unit


def digits_of(base: int, largest: int) -> list[int]:
    """Factors of `base`, each at most `largest` unless it is a prime."""
    factors = []
    while base > 1:
        small = (k for k in range(largest, 1, -1) if base % k == 0)
        factors.append(next(small, None) or next(k for k in range(2, base + 1) if base % k == 0))
        base //= factors[-1]
    return factors


@dataclass(frozen=True)
class Copy:
    function: Multilevel
    box: Box
    steps: Mapping[Term, int]
    """How many sawteeth each term's products take."""
    width: int
    printed: bool = False
    """Whether to use the paper's gadgets, and one term at a time."""

    @property
    def dimension(self) -> int:
        return len(self.box)

    @property
    def error(self) -> Rational:
        return sum((term_error(term, self.steps[term]) for _, term in self.terms()), ZERO)

    def terms(self) -> Iterator[tuple[int, Term]]:
        """Each term, with the number of cells in its level."""
        for level, side in zip(self.function.levels, self.function.sides(), strict=True):
            yield from ((side**self.dimension, term) for term in level.terms)

    @property
    def _room(self) -> int:
        """The width beside the position, the total, and the local coordinates held twice."""
        return self.width - 6 * self.dimension - 2

    @property
    def _digit_width(self) -> int:
        return 9 if self.printed else (self.width - 2) // self.dimension

    def _groups(self, terms: Sequence[Term]) -> list[Sequence[Term]]:
        size = 1 if self.printed else self._room // 6
        return [terms[start : start + size] for start in range(0, len(terms), size)]

    def _digits(self, base: int) -> list[int]:
        return digits_of(base, self._digit_width // 2)

    def predicted_depth(self) -> int:
        """With compact lookups."""
        depth = 0
        for level, side in zip(self.function.levels, self.function.sides(), strict=True):
            depth += len(self._digits(level.base))
            for group in self._groups(level.terms):
                tables = [term.table.entries for term in group]
                depth += lookup_depth(tables, side**self.dimension, width=self._room)
                depth += max(sum(term.powers) * (self.steps[term] + 1) for term in group)
        return depth

    def _group(self, terms: Sequence[Term], cells: int) -> Network:
        """(index, local coordinates) -> the sum of these terms."""
        wiring = Wiring(1 + self.dimension)
        index, *local = wiring.inputs
        tables = [term.table.entries for term in terms]
        lookup = (
            lookup_network(tables, cells, "paper")
            if self.printed
            else lookup_network(tables, cells, width=self._room)
        )
        scales = [_scale(term, self.steps[term]) for term in terms]
        values = [
            v / scale for v, scale in zip(wiring.run([(lookup, [index])]), scales, strict=True)
        ]
        factors = [
            [z for z, n in zip(local, t.powers, strict=True) for _ in range(n)] for t in terms
        ]
        multiply = _clamped_product if self.printed else product
        while active := [k for k, own in enumerate(factors) if own]:
            calls = [
                (multiply(self.steps[terms[k]]), [values[k], factors[k].pop()]) for k in active
            ]
            for k, value in zip(active, wiring.run(calls), strict=True):
                values[k] = value
        parts = (v * scale * t.unit for v, scale, t in zip(values, scales, terms, strict=True))
        error = sum(term_error(term, self.steps[term]) for term in terms)

        def given(index: Polynomial, *local: Polynomial) -> list[Between]:
            return [between(1, index, cells), integer(index), *(between(0, z, 1) for z in local)]

        def shows(index: Polynomial, *rest: Polynomial) -> list[Between]:
            exact = Polynomial.total(term.times(term.table.at(index), rest[:-1]) for term in terms)
            return [between(-error, rest[-1] - exact, error)]

        return with_contract(wiring.network([Polynomial.total(parts)]), given, shows)

    @cached_property
    def network(self) -> Network:
        """The copy, with the contract that it follows its function outside the gaps."""
        grid, wiring = self.function.grid, Wiring(self.dimension)
        local = [
            (x - lo) / (hi - lo) for x, (lo, hi) in zip(wiring.inputs, grid.frame, strict=True)
        ]
        position, total = [constant(ZERO)] * self.dimension, constant(self.function.offset)
        side = 1
        for level in self.function.levels:
            for base in self._digits(level.base):
                reader = read_digit(base, grid.gap * side / grid.cells, self._digit_width)
                read = wiring.run((reader, pair) for pair in zip(local, position, strict=True))
                local, position, side = read[::2], read[1::2], side * base
            for terms in self._groups(level.terms):
                call = self._group(terms, side**self.dimension), [index_of(position, side), *local]
                total = wiring.gather(total + wiring.run([call])[0])
        given = inside(self.box) + grid.outside_gaps()
        return with_contract(wiring.network([total]), given, follows(self.function, self.error))


def width_of_copy(limit: int, dimension: int, copies: int) -> int:
    """What is left of the width when the inputs and the other copies' outputs are carried."""
    return limit - 2 * dimension - 2 * (copies - 1)


def median_of(copies: Sequence[Copy]) -> tuple[Network, list[Part]]:
    """The copies, one after another, and then the middle one of their outputs."""
    wiring, parts, outputs = Wiring(copies[0].dimension), list[Part](), []
    for copy in copies:
        progress("building copies", len(parts), len(copies))
        parts.append(Part(copy.network, copy.function, copy.error))
        outputs += wiring.run([(parts[-1].network, wiring.inputs)])
    middle = order_statistic(len(copies), (len(copies) + 1) // 2)
    return sequence(wiring.network(outputs), middle), parts
