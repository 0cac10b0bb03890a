"""A network on an interval, folded: pieces that have the same future are dealt with once.

Some neurons have a gain in place of their ReLU: those of carries.py, and those that a hint says are
active or inactive throughout. The *drivers* are the other neurons, and those of gain 1 that a
driver reads. The remaining neurons of gain 1 are *passengers*. No driver reads one.

On a piece, the arguments of a layer's drivers run along a segment, which is the piece's *state*.
Their roots cut a state into *parts*, each of which leads to a state of the next layer. Pieces with
one state are cut alike ever after, so the pieces are the paths through the states.

Theorem. On a path, a linear function of a layer's arguments is a sum with one term for each part.
For the layer is affine in the drivers before it, whose values the part gives, plus a linear
function of the passengers' arguments there, to which the same applies. A hint is checked by the
extremes of such a sum. By induction on the layers, the gains then change no output.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import pairwise
from typing import NamedTuple, TypeAlias, TypeVar

from exact_relu.kernel.affine import Affine, Row, substituted
from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box, Interval
from exact_relu.kernel.budget import checkpoint, progress
from exact_relu.kernel.document import Record
from exact_relu.kernel.errors import OutOfBudget, require
from exact_relu.kernel.limits import MAX_FOLDED_DEPTH, MAX_FOLDING_BITS
from exact_relu.kernel.linear.carries import Gains, carries
from exact_relu.kernel.linear.subtrees import on_free_inputs
from exact_relu.kernel.numbers import ONE, ZERO, Index, Point, Rational, bit_size

T = TypeVar("T")

NUMBER_BITS = 512
"""What a number is charged beside its digits."""


class Part(NamedTuple):
    """As a state's parameter goes from `start` to `end`, that of its `child` goes from 0 to 1.

    Meanwhile the part's terms go from `first` to `last`. The root's parameter is the input.
    """

    start: Rational
    end: Rational
    first: Sequence[Rational]
    last: Sequence[Rational]
    child: int

    def between(self, at_zero: Rational, at_one: Rational) -> Interval:
        """The values at the part's ends of an affine function of the state's parameter."""
        rise = at_one - at_zero
        return at_zero + rise * self.start, at_zero + rise * self.end


Level: TypeAlias = list[list[Part]]
"""The parts of each state, in order."""
Cuts: TypeAlias = list[tuple[Rational, list[Rational]]]
"""The ends of a state's parts, each with what the drivers give there. Other neurons give 0."""
Chord: TypeAlias = tuple[Rational, Rational, Rational, Rational]
"""A function's values at the two ends of a piece, and the input at each."""


def roots(first: Iterable[Rational], last: Iterable[Rational]) -> list[Rational]:
    """In order: 0, each point at which a value changes sign between `first` and `last`, and 1."""
    pairs = zip(first, last, strict=True)
    return [ZERO, *sorted({a / (a - b) for a, b in pairs if a < 0 < b or b < 0 < a}), ONE]


def drivers_of(layers: Sequence[Affine], gains: Gains) -> list[list[int]]:
    drivers: list[list[int]] = [[]]
    for depth in range(len(layers) - 1, 0, -1):
        checkpoint()
        read = {column for neuron in drivers[-1] for column, _ in layers[depth].rows[neuron]}
        own = gains[depth - 1]
        drivers.append(
            [i for i in range(layers[depth].inputs) if i not in own or (own[i] and i in read)]
        )
    return drivers[::-1]


def _undominated(chords: list[Chord]) -> list[Chord]:
    """A chord that is below another at both ends stays so, whatever is added to both."""
    kept: list[Chord] = []
    for chord in sorted(chords, key=lambda chord: (-chord[0], -chord[1], chord[2])):
        if not kept or chord[1] > kept[-1][1]:
            kept.append(chord)
    return kept


class Folding:
    """The states of a network with these gains. Once grown, it has a level for each layer."""

    def __init__(self, layers: Sequence[Affine], gains: Gains, interval: Interval) -> None:
        self.layers, self.gains, self.interval = layers, gains, interval
        self.drivers = drivers_of(layers, gains)
        self.levels: list[Level] = []
        self.room = MAX_FOLDING_BITS
        self._chords: dict[tuple[int, Row], dict[int, list[Chord]]] = {}
        self._chords[-1, ()] = {0: [(ZERO, ZERO, ZERO, ONE)]}

    def charge(self, numbers: Iterable[Rational]) -> None:
        """Called for all that is kept, so that memory stays bounded."""
        checkpoint()
        self.room -= sum([bit_size(number) + NUMBER_BITS for number in numbers])
        if self.room < 0:
            raise OutOfBudget(
                "too few pieces fold onto each other: "
                f"their states need over {MAX_FOLDING_BITS:,} bits, the limit"
            )

    def grow(self) -> Iterator[Level]:
        """Add the levels, one at a time. The last leads to a single state, which has no drivers."""
        cuts: Iterable[Cuts] = [[(x, [x]) for x in self.interval]]
        for depth, (layer, drivers) in enumerate(zip(self.layers, self.drivers, strict=True)):
            progress("layers folded", depth, len(self.layers))
            states: dict[tuple[Point, Point], int] = {}
            self.levels.append([])
            for points in cuts:
                ends, parts = [], []
                for at, values in points:
                    self.charge([at, *(terms := layer(values))])
                    ends.append((tuple([terms[i] for i in drivers]), at, terms))
                # A segment that is run through backwards is the same state.
                for (tail, start, first), (head, end, last) in map(sorted, pairwise(ends)):
                    child = states.setdefault((tail, head), len(states))
                    parts.append(Part(start, end, first, last, child))
                self.levels[-1].append(parts)
            yield self.levels[-1]
            cuts = map(partial(self._cuts, depth), states)

    def _cuts(self, depth: int, state: tuple[Point, Point]) -> Cuts:
        points = []
        for at in roots(*state):
            checkpoint()
            values = [ZERO] * self.layers[depth].outputs
            for neuron, a, b in zip(self.drivers[depth], *state, strict=True):
                if (value := a + (b - a) * at) > 0 or neuron in self.gains[depth]:
                    values[neuron] = value
            points.append((at, values))
        return points

    def _carried(self, depth: int, row: Row) -> Row:
        """What a linear function of this layer's arguments takes from the passengers before."""
        if not depth:
            return ()
        gains, drivers = self.gains[depth - 1], set(self.drivers[depth - 1])
        read = substituted(row, ZERO, self.layers[depth].rows)
        carried = tuple((i, weight) for i, weight in read if i not in drivers and gains[i])
        self.charge(weight for _, weight in carried)
        return carried

    def greatest(self, depth: int, row: Row) -> tuple[Rational, Rational]:
        """The greatest value of a linear function of a layer's arguments, and an input with it."""
        pending = []
        while (depth, row) not in self._chords:
            # Without its scale, one running sum is the same function for every later layer.
            carried = self._carried(depth, row)
            scale = abs(carried[0][1]) if carried else ONE
            pending.append((depth, row, scale))
            depth, row = depth - 1, tuple((i, weight / scale) for i, weight in carried)
        chords = self._chords[depth, row]
        for depth, row, scale in reversed(pending):
            reached: dict[int, list[Chord]] = {}
            for state, parts in enumerate(self.levels[depth]):
                for part in parts:
                    first, last = (sum(w * z[i] for i, w in row) for z in (part.first, part.last))
                    for chord in chords[state]:
                        checkpoint()
                        (a, b), inputs = part.between(*chord[:2]), part.between(*chord[2:])
                        reached.setdefault(part.child, []).append(
                            (a * scale + first, b * scale + last, *inputs)
                        )
            chords = self._chords[depth, row] = {s: _undominated(own) for s, own in reached.items()}
            self.charge(number for own in chords.values() for chord in own for number in chord)
        ends = (end for own in chords.values() for a, b, x, y in own for end in ((a, x), (b, y)))
        return max(ends, key=lambda end: (end[0], -end[1]))

    def contrary(self, depth: int, neuron: int, gain: int) -> Rational | None:
        """An input at which the neuron's argument has the wrong sign for this gain, if any."""
        value, point = self.greatest(depth, ((neuron, -ONE if gain else ONE),))
        return point if value > 0 else None

    @cached_property
    def shapes(self) -> list[Level]:
        """The levels, with a term for each output. A state's *shape* is the sum from it onward."""
        rows, shapes = Affine.identity(self.layers[-1].outputs).rows, []
        for depth, level in reversed(list(enumerate(self.levels))):
            terms = Affine(self.layers[depth].outputs, rows, (ZERO,) * len(rows))
            shapes.append(
                [
                    [p._replace(first=terms(p.first), last=terms(p.last)) for p in parts]
                    for parts in level
                ]
            )
            for parts in shapes[-1]:
                self.charge(term for part in parts for term in (*part.first, *part.last))
            rows = tuple(self._carried(depth, row) for row in rows)
        return shapes[::-1]

    def backwards(self, of_zero: T, join: Callable[[list[tuple[Part, T]]], T]) -> Iterator[list[T]]:
        """Something of each shape, from that of its parts' children: level by level to the root."""
        known = [of_zero]
        for level in reversed(self.shapes):
            yield known
            later, known = known, []
            for parts in level:
                checkpoint()
                known.append(join([(part, later[part.child]) for part in parts]))
        yield known


class Stretch(Record):
    """A hint: up to `end`, each (layer, neuron, gain) in `steady` is active if its gain is 1."""

    end: Rational
    steady: tuple[tuple[Index, Index, Index], ...] = ()


def line_of(block: Block, box: Box) -> tuple[tuple[Affine, ...], Interval]:
    """The layers as a function of the one input that is free, and that input's range."""
    require(block.is_exact, "only a piecewise-linear network has pieces")
    layers, free = on_free_inputs(block, box)
    require(len(free) == 1, "only a function of one input has pieces")
    return layers, free[0]


def foldings(block: Block, box: Box, stretches: Sequence[Stretch]) -> Iterator[Folding]:
    """The network on each stretch of the box, from left to right, with the hints checked."""
    layers, (lo, hi) = line_of(block, box)
    if block.depth > MAX_FOLDED_DEPTH:
        raise OutOfBudget(f"a folded network has over {MAX_FOLDED_DEPTH:,} layers, the limit")
    ends, carried = [lo, *(stretch.end for stretch in stretches)], carries(layers)
    require(
        ends[-1] == hi and all(a < b for a, b in pairwise(ends)),
        "the stretches do not tile the domain",
    )
    for interval, stretch in zip(pairwise(ends), stretches, strict=True):
        gains = [dict(own) for own in carried]
        for depth, neuron, gain in stretch.steady:
            exists = depth < len(layers) - 1 and neuron < layers[depth].outputs
            require(exists and gain <= 1, "a hint has no such neuron, or no such gain")
            require(neuron not in gains[depth], "a hint's neuron has a gain already")
            gains[depth][neuron] = gain
        list((folding := Folding(layers, gains, interval)).grow())
        for hint in stretch.steady:
            require(folding.contrary(*hint) is None, "a neuron is not steady")
        yield folding
