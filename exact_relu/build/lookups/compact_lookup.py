"""A shallow lookup with integer weights: Siegel's idea, with a digit read in every layer.

The entries are cut into windows, each written as a fixed number of tokens in one integer. The
first layers interpolate the code and the start of the window that holds n. The rest read the
code, and add each token's value if the token stands at n.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import inf, isqrt, log2, prod

from exact_relu.build.lookups.interpolation import (
    Bounded,
    interpolated,
    interpolation_depth,
    knots_of,
    staircase,
)
from exact_relu.build.lookups.tokens import Entry, Field, Format, Values, formats
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.linear.pieces import Function, Line
from exact_relu.kernel.numbers import ONE
from exact_relu.network.core import Network
from exact_relu.network.expressions import Expression, inputs, linear, relu

DECODER_NEURONS = 6
"""Beside the digit and the totals: the code, the distance (2), the value and its gate (2)."""
SAMPLE = 120
FINALISTS = 3


@dataclass(frozen=True)
class Packing:
    format: Format
    length: int
    """The number of tokens in a window."""
    windows: list[list[Entry]]
    spikes: list[Entry]
    """The entries that no window can hold."""

    def depth(self, width: int) -> int:
        """At least the network's depth."""
        knots = 2 * len(self.windows) - 1 + 3 * len(self.spikes)
        functions = 2 + (len(self.format.adds) if self.spikes else 0)
        return interpolation_depth(knots, functions, width) + self.length * self.format.digits + 2


def _pack(entries: Sequence[Entry], adds: Sequence[float], form: Format, length: int) -> Packing:
    checkpoint()
    windows: list[list[Entry]] = []
    spikes = []
    room: float = 0
    for entry, tokens in zip(entries, adds, strict=True):
        if tokens > length:
            spikes.append(entry)
        elif (
            room and (cost := tokens + form.moves_for(entry.place - windows[-1][-1].place)) <= room
        ):
            windows[-1].append(entry)
            room -= cost
        else:
            windows.append([entry])
            room = length - tokens
    return Packing(form, length, windows, spikes)


def _longest(form: Format, bits: float) -> float:
    """The most tokens in a code of so many bits."""
    return bits if bits == inf else int(bits / log2(prod(form.radices)))


def _estimate(
    form: Format, sample: Counter[tuple[int, Values]], count: int, width: int, bits: float
) -> tuple[float, int]:
    """Roughly the least depth with this format, and the length of window that gives it.

    `sample` counts how many of some entries have each gap and values.
    """
    checkpoint()
    costs: dict[tuple[float, int], int] = {}
    for (gap, values), times in sample.items():
        cost = form.adds_for(values), form.moves_for(gap)
        costs[cost] = costs.get(cost, 0) + times
    scale = count / sample.total() / (width - 2)

    def depth(length: int) -> float:
        knots = (
            times * (3 if adds > length else 2 * min(adds + moves, length) / length)
            for (adds, moves), times in costs.items()
        )
        return sum(knots) * scale + length * form.digits

    length = 1 + isqrt(2 * count // (width - 2) // form.digits)
    usual = (length, length * 5 // 4, length * 8 // 5, length * 2)
    return min((depth(n), n) for n in {int(min(n, _longest(form, bits))) for n in usual})


def _best_packing(entries: Sequence[Entry], base: int, width: int, bits: float) -> Packing | None:
    stride = -(-len(entries) // SAMPLE)
    sample = entries[:: stride | 1]
    # One entry that is too large for its field costs as much as many that fit.
    ends = [
        pick(entries, key=lambda entry: entry.values[table])
        for table in range(len(entries[0].values))
        for pick in (min, max)
    ]
    candidates = dict.fromkeys(formats(sample, base) + formats([*sample, *ends], base))
    counted = Counter((entry.gap, entry.values) for entry in sample)
    estimates = {
        form: _estimate(form, counted, len(entries), width, bits)
        for form in candidates
        if _longest(form, bits) >= 1
    }
    best = None
    for form in sorted(estimates, key=estimates.__getitem__)[:FINALISTS]:
        adds = [form.adds_for(entry.values) for entry in entries]
        lengths = {max(1, estimates[form][1] * k // 10) for k in range(7, 13)}
        for length in sorted(n for n in lengths if n <= _longest(form, bits)):
            packing = _pack(entries, adds, form, length)
            if packing.windows and (best is None or packing.depth(width) < best.depth(width)):
                best = packing
    return best


class Decoder:
    """Reads a window's code from its leading digit on, one digit a layer."""

    def __init__(self, packing: Packing, code: Expression, distance: Expression) -> None:
        self.format, self.code, self.distance = packing.format, code, distance
        self.place = prod(self.format.radices) ** packing.length

    def _digit(self, radix: int) -> list[Expression]:
        """Take off the leading digit. It is returned in unary: is it at least 1, 2, ...?"""
        checkpoint()
        self.place //= radix
        edges = [k * self.place for k in range(1, radix)]
        unary = [relu(self.code - edge + 1) - relu(self.code - edge) for edge in edges]
        self.code = relu(self.code) - self.place * sum(unary)
        self.distance = relu(self.distance) - relu(-self.distance)
        return unary

    def token(self) -> list[Expression]:
        """What the next token adds to each table's total."""
        base, move, shared = self.format.base, self.format.move, self.format.shared
        for power in reversed(range(move.digits)):
            digit = sum(self._digit(base))
            self.distance -= digit * shared * base**power
        first, *others = self.format.adds
        return [self._added(first, shared, move.least), *map(self._added, others)]

    def _added(self, field: Field, shared: int = 1, least_move: int = 0) -> Expression:
        base = self.format.base
        low = base // shared
        unary = self._digit(shared * low)
        moved = sum(unary[low - 1 :: low])
        self.distance -= moved + least_move
        value = sum(unary) - low * moved
        for _ in range(field.digits - 1):
            value = base * relu(value) + sum(self._digit(base))
        away = field.radix * abs(self.distance)
        added = relu(relu(value) - away)
        return added - relu(-field.least - away) if field.least else added


@dataclass(frozen=True)
class Plan:
    """How tables will be stored: in windows, or by plain interpolation if that is no deeper."""

    line: Line
    functions: list[Function]
    width: int
    packing: Packing | None

    @staticmethod
    def of(
        tables: Sequence[Mapping[int, int]], line: Line, width: int, digits: float = inf
    ) -> "Plan":
        """Codes are kept short enough for sums that are exact with so many binary digits."""
        plain = Plan(line, [line.table(table) for table in tables], width, None)
        base = (width - DECODER_NEURONS - len(tables)) // 2 + 1
        if base < 2 or plain.depth <= 4:
            return plain
        places = sorted({place for table in tables for place in table if table[place]})
        entries = [
            Entry(place, place - before, tuple(table.get(place, 0) for table in tables))
            for before, place in zip([places[0] - 1, *places], places, strict=False)
        ]
        checkpoint()
        # Reading a code multiplies it by its leading place, and interpolating it by the index.
        bits = min(digits / 2, digits - log2(width * (line.hi - line.lo + 1)))
        packing = _best_packing(entries, base, width, bits)
        if packing is None or packing.depth(width) >= plain.depth:
            return plain
        return Plan(line, plain.functions, width, packing)

    @property
    def depth(self) -> int:
        """At least the depth of the network, and seldom more."""
        if self.packing is not None:
            return self.packing.depth(self.width)
        knots = len(knots_of(self.line, self.functions))
        return interpolation_depth(knots, len(self.functions), self.width)

    def network(self) -> Network:
        [index] = inputs(1)
        if self.packing is not None:
            return Network.of([index], self._decoded(index, self.packing))
        sums = interpolated(index, self.line, self.functions, self.width)
        return Network.of([index], [total.value for total in sums])

    def _decoded(self, index: Expression, packing: Packing) -> list[Expression]:
        line, form = self.line, packing.format
        codes = staircase(line, {w[0].place: form.code(w, packing.length) for w in packing.windows})
        starts = staircase(
            line, {w[0].place: w[0].place - form.move.least for w in packing.windows}
        )
        functions = [codes, line.combine([(line.variable, ONE), (starts, -ONE)])]
        if packing.spikes:
            for table in range(len(form.adds)):
                functions.append(line.table({e.place: e.values[table] for e in packing.spikes}))
        code, distance, *totals = interpolated(index, line, functions, self.width)
        totals = totals or [Bounded(linear([]), 0 * ONE)] * len(form.adds)
        decoder = Decoder(packing, code.value, distance.value)
        for _ in range(packing.length):
            totals = [
                Bounded(total.carried() + added, total.least + field.least)
                for total, added, field in zip(totals, decoder.token(), form.adds, strict=True)
            ]
        return [total.value for total in totals]
