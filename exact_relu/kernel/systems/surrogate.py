"""The surrogate of a formula: a piecewise-linear function of wires, with a bound on its error.

Theorem. Let the true values of a formula's variables lie in a box, and let each have a wire that is
within a stated error of it. Then the surrogate's wire is within its error of the formula's value.

Proof. By induction on the nodes, whose true values lie in their enclosures on the box.
- A constant is replaced by a number, and errs by the distance to the far end of its enclosure.
- Sums and multiples are kept, and add and scale the errors. So are abs, min and max, which move by
  no more than their arguments do.
- A curve g(a) is replaced by a spline s that is near g wherever the true a may be. With w the wire
  of a, |s(w) - g(a)| <= |s(w) - s(a)| + |s(a) - g(a)|, and the slopes of s bound the first term.
- A product is a sum of multiples of squares, and a^b is exp(b log a). These are curves.

This holds for any numbers and splines, so a witness supplies them.
"""

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

from exact_relu.kernel.box import Box, Interval
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.constructions.interpolation import SpanTree
from exact_relu.kernel.constructions.lattice import Lattice
from exact_relu.kernel.document import Record
from exact_relu.kernel.errors import require
from exact_relu.kernel.formulas.balls import precision
from exact_relu.kernel.formulas.formula import KINKS, Formula
from exact_relu.kernel.formulas.intervals import enclose, node_ranges
from exact_relu.kernel.formulas.operations import absolute, add, multiply
from exact_relu.kernel.formulas.program import Builder
from exact_relu.kernel.numbers import ONE, ZERO, Point, Rational, round_up
from exact_relu.kernel.systems.sensitivity import shortened

_SQUARE, _LOG, _EXP = Formula("x^2"), Formula("log(x)"), Formula("exp(x)")

Wire: TypeAlias = Any
"""A number, or whatever a `Wiring` makes, which can be added and multiplied by numbers."""


class Spline(Record):
    """Straight lines through these points. It is flat before them, and straight after."""

    knots: Point
    values: Point
    error: Rational
    spans: SpanTree = ()
    """The groups of cells on which the error is bounded."""

    def lattice(self) -> Lattice:
        require(0 < len(self.knots) == len(self.values), "a spline is malformed")
        return Lattice([self.knots])

    def slopes(self) -> list[Rational]:
        points = zip(self.knots, self.values, strict=True)
        return [(v - u) / (b - a) for (a, u), (b, v) in pairwise(points)]


class Value(NamedTuple):
    """A wire, which is within `error` of the true value that it stands for."""

    wire: Wire
    error: Rational = ZERO


@dataclass(frozen=True)
class Wiring:
    """How wires are made: as polynomials to check a network, or as expressions to build one.

    `spline(f, interval)` gives a spline that is within its `error` of f on the interval.
    `number(interval)` gives any number, and one in the interval serves best.
    """

    relu: Callable[[Wire], Wire]
    total: Callable[[Iterable[Wire]], Wire]
    spline: Callable[[Formula, Interval], Spline]
    number: Callable[[Interval], Rational]
    bits: int

    def mix(self, terms: Iterable[tuple[Value, Rational]]) -> Value:
        """The sum of each value times its weight."""
        terms = list(terms)
        wire = self.total(value.wire * weight for value, weight in terms)
        return Value(wire, shortened(sum((v.error * abs(weight) for v, weight in terms), ZERO)))

    def curve(self, formula: Formula, value: Value, interval: Interval) -> Value:
        """The spline is near the formula at the true value, and its slope bounds the rest."""
        spline = self.spline(formula, interval)
        slopes, first = spline.slopes(), spline.knots[0]
        # The hinges share one neuron, so that each needs one weight however long the wire's sum is.
        past = self.relu(value.wire - first)
        bends = zip(spline.knots, pairwise([ZERO, *slopes]), strict=False)
        hinges = (self.relu(past - (knot - first)) * (b - a) for knot, (a, b) in bends if a != b)
        carried = max(map(abs, slopes), default=ZERO) * value.error
        return Value(self.total(hinges) + spline.values[0], shortened(spline.error + carried))

    def constant(self, interval: Interval) -> Value:
        """A number for one that is only known to be in the interval."""
        lo, hi = interval
        number = lo if lo == hi else self.number(interval)
        return Value(number, max(hi - number, number - lo))

    def product(self, a: Value, b: Value, ranges: Box) -> Value:
        """ab = qa + pb - pq + (a - p)(b - q), and 4k xy = (x + ky)^2 - (x - ky)^2.

        It is best to take p and q in the middle of the ranges, and k to make those equally long.
        """
        p, q = map(self.number, ranges)
        ratio = (ranges[0][1] - ranges[0][0]) / (ranges[1][1] - ranges[1][0])
        k = self.number((round_up(ratio, 3),) * 2)
        require(k, "a product's scale is zero")
        terms = [(a, q), (b, p)]
        for c in (k, -k):
            wire, error = self.mix([(a, ONE), (b, c)])
            lo, hi = add(ranges[0], multiply((c, c), ranges[1]))
            centre = p + c * q
            square = self.curve(_SQUARE, Value(wire - centre, error), (lo - centre, hi - centre))
            terms.append((square, 1 / (4 * c)))
        wire, error = self.mix(terms)
        return Value(wire - p * q, error)

    def power(self, a: Value, b: Value, ranges: Box) -> Value:
        """a^b = exp(b log a)."""
        logarithm, logarithms = self.curve(_LOG, a, ranges[0]), enclose(_LOG, ranges[:1], self.bits)
        exponent = self.product(logarithm, b, (logarithms, ranges[1]))
        return self.curve(_EXP, exponent, multiply(logarithms, ranges[1]))


class Surrogate:
    """A formula on a box, which holds the true values of its variables."""

    def __init__(self, formula: Formula, box: Box, bits: int) -> None:
        self.formula, self.program = formula, formula.program
        with precision(bits):
            self.ranges = node_ranges(formula, box)
        self.sources: list[int | None] = []
        """For each node, the earliest node of which it is a function. None for a constant."""
        self.curved: list[bool] = []
        """Whether it is a function of an earlier source, and not a piecewise-linear one."""
        for index, (op, args, _) in enumerate(self.program):
            sources = {self.sources[arg] for arg in args} - {None}
            lo, hi = self.ranges[index]
            constant = lo == hi or (op != "var" and not sources)
            source = None if constant else sources.pop() if len(sources) == 1 else index
            scaling = op == "mul" and any(self.sources[arg] is None for arg in args)
            bends = not (op == "add" or op in KINKS or scaling) or any(self.curved[a] for a in args)
            self.sources.append(source)
            self.curved.append(bends and source not in (None, index))

    @cached_property
    def _needed(self) -> list[int]:
        """The nodes that get a wire. One spline stands for all between a curve and its source."""
        needed = {len(self.program) - 1}
        for index in reversed(range(len(self.program))):
            if index in needed and (source := self.sources[index]) is not None:
                needed.update([source] if self.curved[index] else self.program[index].args)
        return sorted(needed)

    def __call__(self, wiring: Wiring, variables: Sequence[Value]) -> Value:
        values: dict[int, Value] = {}
        for index in self._needed:
            checkpoint()
            node, source = self.program[index], self.sources[index]
            if source is None:
                values[index] = wiring.constant(self.ranges[index])
            elif self.curved[index]:
                part = self._part(index, source)
                values[index] = wiring.curve(part, values[source], self.ranges[source])
            elif node.op == "var":
                values[index] = variables[node.value]
            else:
                values[index] = self._combine(wiring, node.op, node.args, values)
        wire, error = values[len(self.program) - 1]
        return Value(wiring.total(()) + wire, error)  # Even a constant becomes a wire.

    def _combine(
        self, wiring: Wiring, op: str, args: Sequence[int], values: dict[int, Value]
    ) -> Value:
        a, b = values[args[0]], values[args[-1]]
        worse, ranges = max(a.error, b.error), tuple(self.ranges[arg] for arg in args)
        match op:
            case "add":
                return Value(a.wire + b.wire, shortened(a.error + b.error))
            case "abs":
                return Value(wiring.relu(a.wire) + wiring.relu(-a.wire), worse)
            case "max":
                return Value(a.wire + wiring.relu(b.wire - a.wire), worse)
            case "min":
                return Value(a.wire - wiring.relu(a.wire - b.wire), worse)
            case "mul":
                for factor, other in (args, args[::-1]):
                    if self.sources[factor] is None:
                        # For the number n in place of c: |n w - c a| <= |n| |w - a| + |n - c| |a|.
                        number, error = values[factor]
                        scaled = wiring.mix([(values[other], number)])
                        error *= absolute(self.ranges[other])[1]
                        return Value(scaled.wire, scaled.error + error)
                return wiring.product(a, b, ranges)
        # Any other operation with one varying argument is a curve, so this is a^b.
        return wiring.power(a, b, ranges)

    def _part(self, result: int, source: int) -> Formula:
        """The node `result` as a formula in the node `source` alone."""
        builder, copies = Builder(), []
        for index, (op, args, value) in enumerate(self.program[: result + 1]):
            lo, hi = self.ranges[index]
            if index == source:
                copies.append(builder.node("var", value=0))
            elif lo == hi:
                copies.append(builder.constant(lo))
            else:
                # `result` reaches no other variable. If it did, the second input would be refused.
                own = 1 if op == "var" else value
                copies.append(builder.node(op, *(copies[arg] for arg in args), value=own))
        part = copy(self.formula)
        part.program = builder.program(copies[-1])
        return part
