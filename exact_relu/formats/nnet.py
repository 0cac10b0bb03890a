"""NNet files: dense layers in decimal text, behind clamping and normalisation."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from exact_relu.kernel.affine import within_weights
from exact_relu.kernel.blocks import Layers, Sequence
from exact_relu.kernel.document import Reader
from exact_relu.kernel.errors import InputError, quoted
from exact_relu.kernel.numbers import ONE, ZERO, Point, Rational
from exact_relu.network.core import Network
from exact_relu.network.dense import dense_layer
from exact_relu.network.expressions import Expression, inputs, relu


@dataclass(frozen=True)
class NNet:
    """y = layers((clamp(x, lows, highs) - means) / ranges) * ranges[-1] + means[-1]."""

    raw: Layers
    lows: tuple[Rational | None, ...]
    highs: tuple[Rational | None, ...]
    means: Point
    ranges: Point

    @property
    def has_surplus(self) -> bool:
        """Whether the header has numbers to spare. Readers differ on which of them they use."""
        count = self.raw.inputs
        lengths = map(len, (self.lows, self.highs, self.means, self.ranges))
        return tuple(lengths) != (count, count, count + 1, count + 1)

    @property
    def clamps(self) -> bool:
        return any(end is not None for end in self.lows + self.highs)

    @property
    def scales(self) -> bool:
        return any(self.means) or any(spread != 1 for spread in self.ranges)

    def physical(self) -> Layers:
        """The network in the units of its header."""
        if self.has_surplus:
            raise InputError(
                f"the header has more bounds, means or ranges than {self.raw.inputs} inputs need, "
                "so its units are unclear: delete the spare ones, or use --units raw"
            )
        xs, ys = inputs(self.raw.inputs), inputs(self.raw.outputs)
        clamped = map(_clamp, xs, self.lows, self.highs)
        scaled = [(x - self.means[i]) / self.ranges[i] for i, x in enumerate(clamped)]
        before = Network.of(xs, scaled)
        after = Network.of(ys, [y * self.ranges[-1] + self.means[-1] for y in ys])
        return Layers(Sequence([before.block, self.raw, after.block]).layers)


def _clamp(x: Expression, lo: Rational | None, hi: Rational | None) -> Expression:
    if lo is None:
        return x if hi is None else hi - relu(hi - x)
    return lo + relu(x - lo) - (0 if hi is None else relu(x - hi))


class _Lines:
    """The lines that hold numbers, one after another."""

    def __init__(self, text: str) -> None:
        self.number = 1
        self.value = Reader().number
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
        if len(cells := self.cells(what)) != count:
            raise InputError(f"{what}: found {len(cells)} numbers, expected {count}")
        return list(map(self.value, cells))

    def require_end(self) -> None:
        if next(self._lines, None) is not None:
            raise InputError("more numbers follow the last layer")


def _at_least(count: int, cells: list[str], what: str) -> list[str]:
    if len(cells) < count:
        raise InputError(f"{what}: found {len(cells)} numbers, expected {count}")
    return cells


def _bounds(lines: _Lines, cells: list[str], count: int, sign: str) -> tuple[Rational | None, ...]:
    unbounded = re.compile(f"{sign}inf(inity)?", re.IGNORECASE)
    cells = _at_least(count, cells, "the input bounds")
    return tuple(None if unbounded.fullmatch(cell) else lines.value(cell) for cell in cells)


def _units(lines: _Lines, count: int) -> tuple[tuple, tuple, Point, Point]:
    names = ("the least inputs", "the greatest inputs", "the means", "the ranges")
    header = [(lines.cells(name), lines.number) for name in names]
    # Some writers mark a network without units by four rows that each hold a lone 0.
    if all(re.fullmatch(r"0(\.0*)?", ",".join(cells)) for cells, _ in header):
        return (None,) * count, (None,) * count, (ZERO,) * (count + 1), (ONE,) * (count + 1)
    cells, lines.number = header[0]
    lows = _bounds(lines, cells, count, "-")
    cells, lines.number = header[1]
    highs = _bounds(lines, cells, count, "[+]?")
    ends = zip(lows[:count], highs[:count], strict=True)
    if any(lo is not None and hi is not None and lo > hi for lo, hi in ends):
        raise InputError("an input's least value is above its greatest")
    cells, lines.number = header[2]
    means = tuple(map(lines.value, _at_least(count + 1, cells, names[2])))
    cells, lines.number = header[3]
    ranges = tuple(map(lines.value, _at_least(count + 1, cells, names[3])))
    if not all(ranges[: count + 1]):
        raise InputError("a range is 0, and normalisation divides by it")
    return lows, highs, means, ranges


def _read(lines: _Lines) -> NNet:
    maps, first, last, *_ = lines.counts("the counts of layers, inputs and outputs", 3)
    sizes = lines.counts("the layer sizes", maps + 1)[: maps + 1]
    if (sizes[0], sizes[-1]) != (first, last):
        raise InputError(f"the layer sizes do not lead from {first} inputs to {last} outputs")
    within_weights(sum(taken * given for taken, given in pairwise(sizes)))
    lines.cells("the unused flag")
    units = _units(lines, first)
    layers = []
    for index, (taken, given) in enumerate(pairwise(sizes)):
        weights = [lines.numbers(f"a row of layer {index}", taken) for _ in range(given)]
        bias = [lines.numbers(f"a bias of layer {index}", 1)[0] for _ in range(given)]
        layers.append(dense_layer(weights, bias))
    lines.require_end()
    return NNet(Layers(layers), *units)


def read_nnet(text: str) -> NNet:
    lines = _Lines(text)
    try:
        return _read(lines)
    except InputError as error:
        raise InputError(f"line {lines.number}: {error}") from None
