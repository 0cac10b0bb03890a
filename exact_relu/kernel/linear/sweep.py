"""The integer sweep: what a one-input block does at every integer of a range.

Theorem. A linear combination of x0, the outputs and entries of tables at x0 is within bounds at
every integer if it is at its knots and at both ends. For it is affine in between.
"""

from collections.abc import Sequence

from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.errors import InvalidCertificate, require
from exact_relu.kernel.judgement import Between, Judgement, Premises, Step, is_zero
from exact_relu.kernel.linear.pieces import Function, Line
from exact_relu.kernel.numbers import ONE, Rational, ceil, floor, readable
from exact_relu.kernel.polynomial import Atom, Monomial, frac, variable
from exact_relu.kernel.tables import Table

INDEX = variable("x", 0)


def integers(first: int, last: Rational | int) -> tuple[Between, ...]:
    """The conditions that the input is an integer from `first` to `last`."""
    return Between(INDEX, Rational(first), Rational(last)), is_zero(frac(INDEX))


def looked_up(tables: Sequence[Table]) -> tuple[Between, ...]:
    """The conditions that each output is its table's entry at the input."""
    return tuple(is_zero(variable("y", i) - table.at(INDEX)) for i, table in enumerate(tables))


def _term(monomial: Monomial, line: Line, outputs: Sequence[Function]) -> Function:
    match monomial:
        case ():
            return line.function(ONE, {})
        case (Atom(kind="x", argument=0),):
            return line.variable
        case (Atom(kind="y", argument=index),) if 0 <= index < len(outputs):
            return outputs[index]
        case (Atom(kind="entry", argument=at, detail=table),) if at == INDEX:
            return line.table(table.entries)
    raise InvalidCertificate("a condition is not linear in x0, the outputs and entries at x0")


def first_failure(goal: Judgement) -> int | None:
    """An integer of the range at which a condition of the goal is false, if there is one."""
    shows = goal.conditions(Between)
    require(goal.block.inputs == 1, "the block must have one input")
    require(
        is_zero(frac(INDEX)) in goal.domain.conditions, "the input must be given to be an integer"
    )
    [(lo, hi)] = goal.domain.bounds()
    require(ceil(lo) <= floor(hi), "the range holds no integer")
    line = Line.of_integers(ceil(lo), floor(hi))
    outputs = line.through(goal.block, [line.variable])
    for condition in shows:
        checkpoint()
        terms = condition.value.terms.items()
        start, shape = line.combine((_term(m, line, outputs), weight) for m, weight in terms)
        knots, values, _ = shape.graph
        for knot, value in zip(knots, values, strict=True):
            below = condition.lo is not None and start + value < condition.lo
            if below or (condition.hi is not None and start + value > condition.hi):
                return knot
    return None


class Sweep(Step, tag="sweep"):
    def prove(self, goal: Judgement, premise: Premises) -> None:
        if (index := first_failure(goal)) is not None:
            raise InvalidCertificate(f"a condition fails at x0 = {readable(Rational(index))}")
