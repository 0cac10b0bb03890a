"""NNet files: dense layers in decimal text, behind clamping and normalisation."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from exact_relu.kernel.affine import Affine, sparse_row, within_weights
from exact_relu.kernel.blocks import Block, Layers, Sequence
from exact_relu.kernel.errors import InputError, quoted
from exact_relu.kernel.numbers import ONE, ZERO, Point, Rational, rational

_UNBOUNDED = {"inf", "+inf", "-inf", "infinity", "+infinity", "-infinity"}


@dataclass(frozen=True)
class NNet:
    """y = layers((clamp(x, lows, highs) - means) / ranges) * ranges[-1] + means[-1]."""

    raw: Layers
    lows: tuple[Rational | None, ...]
    highs: tuple[Rational | None, ...]
    means: Point
    ranges: Point

    @property
    def clamps(self) -> bool:
        return any(end is not None for end in self.lows + self.highs)

    @property
    def scales(self) -> bool:
        return any(self.means) or any(spread != 1 for spread in self.ranges)

    def physical(self) -> Layers:
        """The network in the units of its header."""
        inputs, outputs = self.raw.inputs, self.raw.outputs
        normalise = Affine(
            inputs,
            tuple(((i, 1 / self.ranges[i]),) for i in range(inputs)),
            tuple(-self.means[i] / self.ranges[i] for i in range(inputs)),
        )
        rescale = Affine(
            outputs,
            tuple(((i, self.ranges[-1]),) for i in range(outputs)),
            (self.means[-1],) * outputs,
        )
        parts: list[Block] = [Layers([normalise]), self.raw, Layers([rescale])]
        return Layers(Sequence([self._clamp(), *parts] if self.clamps else parts).layers)

    def _clamp(self) -> Layers:
        """lo + relu(x - lo) - relu(x - hi), where a missing end leaves that side free."""
        ramps, sums = [], []
        for lo, hi in zip(self.lows, self.highs, strict=True):
            if lo is None:
                knot = ZERO if hi is None else hi
                terms = [(-ONE, knot, -ONE)] + [(ONE, knot, ONE)] * (hi is None)
            else:
                knot = lo
                terms = [(ONE, lo, ONE)] + ([] if hi is None else [(ONE, hi, -ONE)])
            ramps.append(
                Affine(1, tuple(((0, s),) for s, _, _ in terms), tuple(-s * k for s, k, _ in terms))
            )
            row = sparse_row({i: weight for i, (_, _, weight) in enumerate(terms)})
            sums.append(Affine(len(terms), (row,), (knot,)))
        return Layers([Affine.side_by_side(ramps), Affine.side_by_side(sums)])


class _Lines:
    """The lines that hold numbers, one after another."""

    def __init__(self, text: str) -> None:
        self.number = 0
        self._lines = self._split(text)

    def _split(self, text: str) -> Iterator[list[str]]:
        for self.number, line in enumerate(text.splitlines(), 1):
            if line := line.partition("//")[0].strip().rstrip(", \t"):
                yield line.split(",") if "," in line else line.split()

    def cells(self, what: str) -> list[str]:
        if (cells := next(self._lines, None)) is None:
            raise InputError(f"the file ends before {what}")
        return [cell.strip() for cell in cells]

    def counts(self, what: str, least: int) -> list[int]:
        cells = self.cells(what)
        for cell in cells:
            if not (cell.isascii() and cell.isdigit() and len(cell) < 10 and int(cell)):
                raise InputError(f"{what} are positive integers, and {quoted(cell)} is not one")
        if len(cells) < least:
            raise InputError(f"expected {least} numbers for {what}, found {len(cells)}")
        return list(map(int, cells))

    def numbers(self, what: str, count: int) -> list[Rational]:
        return list(map(rational, _exactly(count, self.cells(what), what)))

    def require_end(self) -> None:
        if next(self._lines, None) is not None:
            raise InputError("more numbers follow the last layer")


def _exactly(count: int, cells: list[str], what: str) -> list[str]:
    if len(cells) != count:
        raise InputError(f"expected {count} numbers for {what}, found {len(cells)}")
    return cells


def _bounds(cells: list[str], inputs: int, sign: int) -> tuple[Rational | None, ...]:
    _exactly(inputs, cells, "the input bounds")
    free = {word for word in _UNBOUNDED if word.startswith("-") == (sign < 0)}
    return tuple(None if cell.lower() in free else rational(cell) for cell in cells)


def _units(lines: _Lines, inputs: int) -> tuple[tuple, tuple, Point, Point]:
    names = ("the least inputs", "the greatest inputs", "the means", "the ranges")
    lows, highs, means, ranges = rows = [lines.cells(name) for name in names]
    # Some writers mark a network without units by four rows that each hold a lone 0.
    if all(len(row) == 1 and not rational(row[0]) for row in rows):
        return (None,) * inputs, (None,) * inputs, (ZERO,) * (inputs + 1), (ONE,) * (inputs + 1)
    least, greatest = _bounds(lows, inputs, -1), _bounds(highs, inputs, 1)
    if any(None not in (lo, hi) and lo > hi for lo, hi in zip(least, greatest, strict=True)):
        raise InputError("in the header, an input's least value is above its greatest")
    centres = tuple(map(rational, _exactly(inputs + 1, means, names[2])))
    spreads = tuple(map(rational, _exactly(inputs + 1, ranges, names[3])))
    if not all(spreads):
        raise InputError("a range is 0, and normalisation divides by it")
    return least, greatest, centres, spreads


def _read(lines: _Lines) -> NNet:
    maps, inputs, outputs, *_ = lines.counts("the counts of layers, inputs and outputs", 3)
    sizes = lines.counts("the layer sizes", maps + 1)[: maps + 1]
    if (sizes[0], sizes[-1]) != (inputs, outputs):
        raise InputError(f"the layer sizes do not lead from {inputs} inputs to {outputs} outputs")
    within_weights(sum(taken * given for taken, given in pairwise(sizes)))
    lines.cells("the unused flag")
    units = _units(lines, inputs)
    layers = []
    for index, (taken, given) in enumerate(pairwise(sizes)):
        weights = [lines.numbers(f"a row of layer {index}", taken) for _ in range(given)]
        bias = [lines.numbers(f"a bias of layer {index}", 1)[0] for _ in range(given)]
        layers.append(Affine.dense(weights, bias))
    lines.require_end()
    return NNet(Layers(layers), *units)


def read_nnet(text: str) -> NNet:
    lines = _Lines(text)
    try:
        return _read(lines)
    except InputError as error:
        raise InputError(f"line {lines.number}: {error}") from None
