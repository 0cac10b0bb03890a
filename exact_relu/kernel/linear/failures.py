"""Linear conditions on inputs and outputs, and the ways in which they can fail."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

from exact_relu.kernel.affine import Affine, sparse_row
from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.document import Record
from exact_relu.kernel.errors import InvalidCertificate, require
from exact_relu.kernel.judgement import Between, Condition, Judgement
from exact_relu.kernel.numbers import Index, Point, Rational
from exact_relu.kernel.polynomial import Polynomial


class Inequality(Record):
    """value >= 0, or value > 0 if it is strict."""

    value: Polynomial
    strict: bool = False

    def __str__(self) -> str:
        bound = -self.value.constant_term
        left, sign = self.value + bound, ">"
        if not left.is_constant and max(left.terms.values()) < 0:
            left, bound, sign = -left, -bound, "<"
        return f"{left} {sign}{'' if self.strict else '='} {Polynomial({(): bound})}"


class Never(Condition):
    """The condition that these inequalities do not all hold."""

    all_of: tuple[Inequality, ...]

    def __str__(self) -> str:
        return "never " + " and ".join(map(str, self.all_of))


Multipliers: TypeAlias = tuple[tuple[Index, int], ...]
"""(fact, multiplier) pairs, as dual.py defines them. Only their ratios matter."""
AnyMultipliers: TypeAlias = tuple[tuple[int, Rational | int], ...]


class Exactly(Record):
    """Multipliers whose bound may be attained, and so must be worked out with no rounding."""

    exactly: tuple[tuple[Index, Rational], ...]


Cases: TypeAlias = tuple[Index | Multipliers | Exactly, ...]
"""A tree in preorder: a neuron, then its inactive and its active case; or a leaf."""


class Bounding(Record):
    """How the neurons' lines are found. Every choice gives true ones."""

    flat: bool = False
    """Whether a graph is flattened, as other blocks are, so that equal neurons merge."""
    twins: tuple[tuple[Index, Index], ...] = ()
    loose: tuple[Index, ...] = ()
    exact: bool = False


@dataclass(frozen=True)
class Failure:
    """Where every row, a function of the inputs followed by the outputs, is >= 0 or > 0."""

    rows: Affine
    strict: tuple[bool, ...]

    @staticmethod
    def of(inequalities: Iterable[Inequality], block: Block) -> "Failure":
        checkpoint()
        starts, sizes = {"x": 0, "y": block.inputs}, {"x": block.inputs, "y": block.outputs}
        rows, constants, strict = [], [], []
        for inequality in inequalities:
            value = inequality.value
            require(is_linear(value, "x", "y"), "a condition is not linear")
            for atom in value.atoms:
                require(atom.argument < sizes[atom.kind], f"the network has no {atom}")
            weights = {starts[a.kind] + a.argument: value.terms[a,] for a in value.atoms}
            rows.append(sparse_row(weights))
            constants.append(value.constant_term)
            strict.append(inequality.strict)
        size = block.inputs + block.outputs
        return Failure(Affine(size, tuple(rows), tuple(constants)), tuple(strict))

    def is_strict(self, multipliers: AnyMultipliers) -> bool:
        """Whether a strict row has a positive multiplier."""
        return any(
            fact < len(self.strict) and self.strict[fact] and m > 0 for fact, m in multipliers
        )

    def least(self, inputs: Point, outputs: Box) -> Iterator[Rational]:
        """The least value of each row, for outputs in these intervals."""
        sides = *zip(inputs, inputs, strict=True), *outputs
        for row, bias in zip(self.rows.rows, self.rows.bias, strict=True):
            yield sum((weight * sides[column][weight < 0] for column, weight in row), bias)

    def happens(self, inputs: Point, outputs: Box) -> bool:
        values = zip(self.least(inputs, outputs), self.strict, strict=True)
        return all(value > 0 if strict else value >= 0 for value, strict in values)


def is_linear(value: Polynomial, *kinds: str) -> bool:
    return value.degree <= 1 and all(atom.kind in kinds for atom in value.atoms)


def margins(condition: Between) -> Iterator[Polynomial]:
    """What the condition says is at least zero."""
    if condition.lo is not None:
        yield condition.value - condition.lo
    if condition.hi is not None:
        yield condition.hi - condition.value


def failures(goal: Judgement) -> tuple[Failure, ...]:
    """The goal is true if none of these happens in its box."""
    known = [
        Inequality(margin)
        for condition in goal.domain.constraints
        if is_linear(condition.value, "x") and not _bounds_one_input(condition.value)
        for margin in margins(condition)
    ]
    ways: list[tuple[Inequality, ...]] = []
    for condition in goal.shows:
        if isinstance(condition, Never):
            ways.append(condition.all_of)
        elif isinstance(condition, Between):
            ways += [(Inequality(-margin, strict=True),) for margin in margins(condition)]
        else:
            raise InvalidCertificate(f"the rule cannot show that {condition}")
    require(ways or goal.block.is_exact, "only a bound on an output shows that no run overflows")
    return tuple(Failure.of((*way, *known), goal.block) for way in ways)


def _bounds_one_input(value: Polynomial) -> bool:
    return not value.is_constant and list(value.terms.values()) == [1]
