"""Every value of a network on a box, as an exact affine form in symbols that lie in [-1, 1].

Each free input has a symbol. A neuron h = relu(z) whose argument is not seen to keep one sign
gets another, *defined* by h = slope * z + (height / 2) * (1 + symbol), where 0 <= h - slope * z
<= height. So the forms are identities, and only the symbols' ranges lose anything.

A form's integer coefficients c0, c1, ... are held in the one integer sum(ci * 2^(i * lane)),
so that GMP adds and scales whole forms at a time.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import compress
from operator import mul
from typing import NamedTuple, TypeAlias

import gmpy2
from gmpy2 import mpz

from exact_relu.kernel.affine import Row
from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import checkpoint, memoized
from exact_relu.kernel.errors import OutOfBudget, require
from exact_relu.kernel.linear.failures import Failure
from exact_relu.kernel.linear.neuron_graph import Circuit
from exact_relu.kernel.numbers import ONE, Rational

Multipliers: TypeAlias = tuple[tuple[int, Rational], ...]
"""(fact, multiplier) pairs. The facts are a failure's rows, then h and h - z for each neuron."""

SLOPE_BITS = 8
SHIFT = SLOPE_BITS + 1
MAX_BITS = 2**34
"""How many bits all the forms on one box may take."""


def _require_room(bits: int) -> None:
    if bits > MAX_BITS:
        raise OutOfBudget("exact linear bounds on this network need over 2 GB, the limit")


def _common_denominator(numbers: Sequence[Rational]) -> mpz:
    common = mpz(1)
    for denominator in {number.denominator for number in numbers}:
        common = gmpy2.lcm(common, denominator)
        _require_room(len(numbers) * common.bit_length())
    return common


class Stage(NamedTuple):
    """A layer's rows times `scale`, as integer weights on variables times their own scales."""

    rows: list[tuple[tuple[int, ...], list[mpz]]]
    scale: mpz

    def __call__(self, forms: Sequence[mpz]) -> list[mpz]:
        results, shared = [], None
        for sources, weights in self.rows:
            if sources != shared:
                checkpoint()
                shared, taken = sources, [forms[source] for source in sources]
                flags, nonzero = list(map(bool, taken)), list(filter(None, taken))
            results.append(sum(map(mul, compress(weights, flags), nonzero), mpz(0)))
        return results


class Scaled:
    """A circuit in integers. No form's 1-norm is more than `growth` times that of an input."""

    def __init__(self, circuit: Circuit) -> None:
        self.scales = [mpz(1)] * (1 + circuit.inputs)
        self.stages: list[Stage] = []
        self.growth = mpz(1)
        norms = self.scales.copy()
        for rows in (*circuit.layers, circuit.outputs):
            stage = self._stage(rows)
            largest = max(
                sum(map(mul, map(abs, weights), map(norms.__getitem__, sources)))
                for sources, weights in stage.rows
            )
            # A height is at most the argument's norm, so h has at most twice that norm, a
            # twin three times, and h - z four times.
            norm = 4 * largest << SHIFT
            self.growth = max(self.growth, norm)
            self.stages.append(stage)
            self.scales += [stage.scale << SHIFT] * len(rows)
            norms += [norm] * len(rows)
            _require_room(16 * len(norms) * max(norm, stage.scale).bit_length())

    def _stage(self, rows: Sequence[Row]) -> Stage:
        common = _common_denominator([weight for row in rows for _, weight in row])
        scale = common * self.scales[-1]
        factors = {v: scale // self.scales[v] for v in {v for row in rows for v, _ in row}}
        integers = []
        for row in rows:
            checkpoint()
            weights = [(weight * factors[variable]).numerator for variable, weight in row]
            integers.append((tuple([variable for variable, _ in row]), weights))
        return Stage(integers, scale)


@memoized(1)
def scaled(circuit: Circuit) -> Scaled:
    return Scaled(circuit)


class Star:
    """The forms on a box. `twins` maps a neuron to an earlier one that is nearly the same."""

    def __init__(self, circuit: Scaled, box: Box, twins: Mapping[int, int]) -> None:
        self.circuit, self.first = circuit, 1 + len(box)
        ends = [((lo + hi) / 2, (hi - lo) / 2) for lo, hi in box]
        self.unit = unit = _common_denominator([end for pair in ends for end in pair])
        reach = max([ONE, *(abs(centre) + radius for centre, radius in ends)]) * unit
        self.lane = (circuit.growth * reach.numerator).bit_length() + 2
        self.size, self._tops = 1, mpz(1) << self.lane - 1
        inputs, self.forms = [(unit, 0, mpz(0))], [unit]
        for centre, radius in ((c * unit, r * unit) for c, r in ends):
            inputs.append((centre.numerator, self.size if radius else 0, radius.numerator))
            self.forms.append(centre.numerator + (self._symbol(radius.numerator) if radius else 0))
        self.arguments: list[mpz] = []
        self.unsettled: list[int] = []
        """The neurons that have a symbol, in the order of their symbols."""
        values = list(self._first_values(inputs))
        for stage in circuit.stages[1:]:
            self._activate(values, twins)
            values = stage(self.forms)
        self.outputs = values

    def _first_values(self, inputs: Sequence[tuple[mpz, int, mpz]]) -> Iterator[mpz]:
        """The first stage, lane by lane: each input is a centre plus a multiple of one symbol."""
        blank = [mpz(1) << self.lane - 1] * self.size
        for sources, weights in self.circuit.stages[0].rows:
            checkpoint()
            lanes = blank.copy()
            for source, weight in zip(sources, weights, strict=True):
                centre, symbol, radius = inputs[source]
                lanes[0] += weight * centre
                lanes[symbol] += weight * radius
            yield gmpy2.pack(lanes, self.lane) - self._tops

    def _symbol(self, coefficient: mpz) -> mpz:
        """A multiple of a new symbol."""
        place = self.size * self.lane
        _require_room(place * len(self.circuit.scales))
        self.size, self._tops = self.size + 1, self._tops.bit_set(place + self.lane - 1)
        return coefficient << place

    def _ranges(self, forms: Iterable[mpz]) -> list[tuple[mpz, mpz]]:
        """The least and greatest value of each form."""
        tops, top, mask = self._tops, self.lane - 1, gmpy2.bit_mask(self.lane)
        half, ranges = mpz(1) << top, []
        for form in forms:
            checkpoint()
            lifted = form + tops  # Each lane now holds ci + half, whose top bit says ci >= 0.
            signs = lifted & tops
            positive = lifted & signs - (signs >> top)
            # The remainder modulo 2^lane - 1 is the sum of the lanes.
            centre = (lifted & mask) - half
            radius = (positive + positive - form) % mask - abs(centre)
            ranges.append((centre - radius, centre + radius))
        return ranges

    def _activate(self, arguments: list[mpz], twins: Mapping[int, int]) -> None:
        checkpoint()
        start, zero = len(self.arguments), mpz(0)
        self.arguments += arguments
        for neuron, (lo, hi) in enumerate(self._ranges(arguments), start):
            if hi <= zero:
                self.forms.append(zero)
            elif lo >= zero:
                self.forms.append(self.arguments[neuron] << SHIFT)
            else:
                twin = twins.get(neuron)
                if twin is not None:
                    valid = start <= twin < neuron and twin not in twins
                    require(valid, "a twin must be earlier in its layer, and have no twin itself")
                self.forms.append(self._relaxed(neuron, lo, hi, twin))
                self.unsettled.append(neuron)

    def _relaxed(self, neuron: int, lo: mpz, hi: mpz, twin: int | None) -> mpz:
        """2^SHIFT * relu(z), for lo <= z <= hi and lo < 0 < hi."""
        z = self.arguments[neuron]
        slope = ((hi << SHIFT) // (hi - lo) + 1) >> 1
        height = max(-slope * lo, (2**SLOPE_BITS - slope) * hi)
        if twin is not None:
            # relu(z) - relu(z - d) is between 0 and d, so it is within |d| / 2 of d / 2.
            d = z - self.arguments[twin] << SLOPE_BITS
            [(least, greatest)] = self._ranges([d])
            if (gap := max(-least, greatest)) < height:
                return self.forms[self.first + twin] + d + self._symbol(gap)
        return 2 * slope * z + height + self._symbol(height)

    def _fact(self, failure: Failure, fact: int) -> list[tuple[Rational, mpz]]:
        """A fact times `unit`, as a sum of multiples of forms."""
        count, inputs = len(failure.strict), self.first - 1
        require(0 <= fact < count + 2 * len(self.arguments), f"there is no fact {fact}")
        if fact >= count:
            neuron, active = divmod(fact - count, 2)
            form = self.forms[self.first + neuron]
            form = form - (self.arguments[neuron] << SHIFT) if active else form
            return [(ONE / self.circuit.scales[self.first + neuron], form)]
        scale = self.circuit.stages[-1].scale
        return [(failure.rows.bias[fact], self.unit)] + [
            (weight, self.forms[1 + column])
            if column < inputs
            else (weight / scale, self.outputs[column - inputs])
            for column, weight in failure.rows.rows[fact]
        ]

    def combination(self, failure: Failure, multipliers: Multipliers) -> tuple[list[mpz], mpz]:
        """The coefficients of a sum of multiples of facts, and their positive denominator."""
        terms = [(m * w, form) for fact, m in multipliers for w, form in self._fact(failure, fact)]
        _require_room(len(terms) * self.size * max(self.lane, 512))
        common = _common_denominator([weight for weight, _ in terms])
        weights = [(weight * common).numerator for weight, _ in terms]
        lifted = [gmpy2.unpack(form + self._tops, self.lane) for _, form in terms]
        lift = sum(weights) << self.lane - 1
        columns = zip(*lifted, strict=True)
        return [sum(map(mul, weights, column)) - lift for column in columns], common * self.unit

    def excludes(self, failure: Failure, multipliers: Multipliers, vanishing: int = 0) -> bool:
        """Whether the multipliers show that the failure does not happen in the box.

        Only inputs count at which fact i is zero for each bit i of `vanishing`.
        """
        checkpoint()
        if not multipliers:
            return False
        (constant, *slopes), _ = self.combination(failure, multipliers)
        if any(m < 0 and not vanishing >> fact & 1 for fact, m in multipliers):
            return False
        greatest, strict = constant + sum(map(abs, slopes)), failure.strict
        return greatest < 0 or (
            not greatest and any(m > 0 and i < len(strict) and strict[i] for i, m in multipliers)
        )
