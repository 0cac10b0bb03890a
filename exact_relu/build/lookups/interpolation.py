"""Narrow networks for functions on a range of integers, a layer for every few knots."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.linear.pieces import Function, Line
from exact_relu.kernel.numbers import ONE, Rational
from exact_relu.network.expressions import Expression, linear, relu


class Bounded(NamedTuple):
    """A value, and a number that it never goes below."""

    value: Expression
    least: Rational

    def carried(self) -> Expression:
        """The value one layer later, at the cost of one neuron."""
        return relu(self.value - self.least) + self.least


def staircase(line: Line, steps: Mapping[int, int]) -> Function:
    """The function that has each value from its index on, and the first value before that too."""
    (_, level), *later = sorted(steps.items())
    start, kinks = level, dict[int, int]()
    for index, value in later:
        if index <= line.hi:
            kinks[index - 1] = kinks.get(index - 1, 0) + value - level
            kinks[index] = level - value
            level = value
    return line.function(start, kinks)


def interpolation_depth(knots: int, functions: int, width: int) -> int:
    """The depth of `interpolated`. Its first layer has no sums to carry."""
    return min(knots, 1) + max(0, -((width - knots) // (width - functions)))


def knots_of(line: Line, functions: Sequence[Function]) -> list[int]:
    """The points that need a neuron. If all the functions are affine, none does."""
    knots = set[int]().union(*(function.shape.kinks for function in functions))
    return [] if knots <= {line.lo} else sorted(knots)


def interpolated(
    index: Expression, line: Line, functions: Sequence[Function], width: int
) -> list[Bounded]:
    """The functions at `index`. They share their neurons relu(index - knot).

    No neuron carries the index: beyond a knot, that knot's neuron determines it.
    """
    knots = knots_of(line, functions)
    floors = [Rational(start + shape.extremes[0]) for start, shape in functions]
    if not knots:
        return [
            Bounded((index - line.lo) * shape.kinks.get(line.lo, 0) + start, floor)
            for (start, shape), floor in zip(functions, floors, strict=True)
        ]
    sums = [Bounded(linear([], Rational(f.start)), Rational(f.start)) for f in functions]
    ends = [function.start for function in functions]
    done, room = 0, width
    while done < len(knots):
        checkpoint()
        ramps = {knot: relu(index - knot) for knot in knots[done : done + room]}
        for place, function in enumerate(functions):
            kinks = {k: function.shape.kinks[k] for k in ramps if k in function.shape.kinks}
            terms = [(ramps[knot], Rational(change)) for knot, change in kinks.items()]
            # A partial sum is the function up to a knot, and affine from there to the end.
            ends[place] += sum(change * (line.hi - knot) for knot, change in kinks.items())
            least = min(floors[place], Rational(ends[place]))
            sums[place] = Bounded(linear([(sums[place].carried(), ONE), *terms]), least)
        index = ramps[max(ramps)] + max(ramps)
        done, room = done + room, width - len(functions)
    return sums
