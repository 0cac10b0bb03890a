"""Excluding a failure on one box by cases on neurons, with a linear program for each case.

The program's variables are *symbols* in [-1, 1]: one for each free input, one for the place of each
open neuron between its lines, and a margin, by which the failure's rows are to exceed zero. HiGHS
solves it in floats, and its basis is finished exactly when that is needed.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import highspy
import numpy as np

from exact_relu.kernel.box import Box, free_inputs
from exact_relu.kernel.budget import checkpoint, time_left
from exact_relu.kernel.graph.tensor import Array, approximately, over_one_denominator
from exact_relu.kernel.linear.dual import Leaf, closed, neurons_of, rationals
from exact_relu.kernel.linear.failures import AnyMultipliers, Exactly, Failure, Multipliers
from exact_relu.kernel.numbers import ONE, Point, Rational, rational, round_down
from exact_relu.search.linear.dual_ascent import by_neuron, whole_numbers
from exact_relu.search.linear.exact_lp import Basis, maximize
from exact_relu.search.linear.facts import Facts
from exact_relu.search.linear.floats import bands_of
from exact_relu.search.linear.neuron_tree import CaseTree
from exact_relu.search.linear.question import Question, point_in

TOLERANCE = 1e-7
MULTIPLIER_BITS = 32


class Program:
    """The facts of a failure on one box, each scaled to have a 1-norm of about 1."""

    def __init__(self, shared: Facts, failure: Failure) -> None:
        self._shared, self.box, self.count = shared, shared.box, len(failure.strict)
        self.relaxation = relaxation = shared.relaxation
        self.open = np.flatnonzero(by_neuron(relaxation, "height") > 0).tolist()
        self.facts = [
            *range(self.count),
            *(self.count + 2 * n + s for n in self.open for s in (0, 1)),
        ]
        places, neurons = {n: i for i, n in enumerate(self.open)}, neurons_of(relaxation.graph)
        self._pairs = [
            (places[neurons[value][later]], places[neurons[value][earlier]])
            for value, twins in relaxation.twins.items()
            for later, earlier in zip(*twins, strict=True)
            if neurons[value][later] in places and neurons[value][earlier] in places
        ]
        self.failure, self.forms = failure, shared.of(failure)
        sizes = abs(self.forms).sum(axis=1).tolist()
        for index, constant in enumerate(failure.rows.bias):
            sizes[index] = rational(sizes[index]) + abs(constant)
        self.norms = [round_down(rational(size), 8) or ONE for size in sizes]
        norms = np.array(self.norms, object)[:, None]
        self._float_norms = approximately(self.norms)
        scaled = self.forms / (norms if relaxation.exact else self._float_norms[:, None])
        # Only a strict row needs a margin, but without one any row may as well have it.
        self.margins = [-2 * (s == any(failure.strict)) for s in failure.strict]
        self.margins += [0] * (2 * len(self.open))
        self.matrix = np.column_stack([approximately(scaled), self.margins])
        self._levels = self.matrix[: self.count, 0].copy()
        self.aim(failure)
        self.solver = _solver(self.matrix)

    def aim(self, failure: Failure) -> None:
        """Change to a failure that differs only in its constants."""
        constants = zip(failure.rows.bias, self.norms, strict=False)
        self.matrix[: self.count, 0] = self._levels + approximately([c / n for c, n in constants])
        self.failure = failure

    @cached_property
    def _exact(self) -> Array:
        exact = self._shared.exact
        return rationals(self.forms if exact is self._shared else exact.of(self.failure))

    def _exact_rows(self) -> Array:
        rows = np.column_stack([self._exact, np.array(self.norms) * self.margins])
        rows[: self.count, 0] += self.failure.rows.bias
        return rows

    def closes(self, multipliers: AnyMultipliers, exact: bool = False) -> bool:
        relaxation = self._shared.exact.relaxation if exact else self.relaxation
        return bool(multipliers) and closed(relaxation, [Leaf(0, self.failure, multipliers)])[0]

    def promises(self, symbols: Array) -> bool:
        """Whether floats say that the failure happens at the input with these symbols."""
        if self.relaxation.exact or bands_of(self.relaxation):
            return False
        point = self.relaxation.centre[0].copy()
        free = np.flatnonzero(self.relaxation.radius[0])
        point[free] += self.relaxation.radius[0, free] * symbols
        ends = [*point.tolist(), *self.relaxation.graph.values(point)[-1].tolist()]
        return min(self.failure.rows(ends)) > 0

    @np.errstate(all="ignore")
    def _multipliers(self, duals: Array) -> Multipliers:
        duals = duals * (abs(duals) > 1e-12 * abs(duals).max()) / self._float_norms
        amounts = whole_numbers(duals, MULTIPLIER_BITS).astype(np.int64).tolist()
        return tuple([pair for pair in zip(self.facts, amounts, strict=True) if pair[1]])

    def solve(self, vanishing: int) -> tuple[Multipliers, Array | None, Array]:
        """In floats: multipliers if the case seems closed, a best point, and reduced costs."""
        solver, count = self.solver, len(self.facts)
        zero = np.array([vanishing >> fact & 1 for fact in self.facts], dtype=bool)
        lower = -self.matrix[:, 0]
        solver.changeRowsBounds(count, np.arange(count), lower, np.where(zero, lower, np.inf))
        solver.setOptionValue("time_limit", solver.getRunTime() + time_left())
        solver.run()
        solution, point = solver.getSolution(), None
        if solver.getModelStatus() == highspy.HighsModelStatus.kOptimal:
            duals, point = np.array(solution.row_dual), np.array(solution.col_value)
        else:
            duals = np.array(solver.getDualRay()[2])
        duals = np.where(zero, duals, np.maximum(duals, 0)) if len(duals) else np.zeros(count)
        hopeful = (point is None or point[-1] < 0) and np.isfinite(duals).all()
        return self._multipliers(duals) if hopeful else (), point, np.array(solution.col_dual)

    def finish(self, vanishing: int) -> tuple[Exactly, list[Rational] | None]:
        """Exactly: the best multipliers, and a best point if there is one."""
        signed = [(i, 1) for i in range(len(self.facts))]
        signed += [(i, -1) for i, fact in enumerate(self.facts) if vanishing >> fact & 1]
        scaled = [over_one_denominator(row) for row in self._exact_rows()]
        rows = [[sign * entry for entry in scaled[i][0]] for i, sign in signed]
        duals, point = maximize(rows, self._basis(signed))
        multipliers = dict.fromkeys(self.facts, 0 * ONE)
        for row, dual in duals.items():
            i, sign = signed[row]
            multipliers[self.facts[i]] += sign * dual / scaled[i][1]
        return Exactly(tuple(pair for pair in multipliers.items() if pair[1])), point

    def _basis(self, signed: list[tuple[int, int]]) -> Basis | None:
        basis, solution = self.solver.getBasis(), self.solver.getSolution()
        if not basis.valid:
            return None
        basic, duals = highspy.HighsBasisStatus.kBasic, solution.row_dual
        places = {pair: row for row, pair in enumerate(signed)}
        tight = [
            places.get((i, -1), i) if duals[i] < 0 else i
            for i, status in enumerate(basis.row_status)
            if status != basic
        ]
        free = [v for v, status in enumerate(basis.col_status) if status == basic]
        return Basis(tight, free, [1 if value > 0 else -1 for value in solution.col_value])

    def undecided(self, vanishing: int) -> Iterator[tuple[int, int]]:
        """Each such neuron's place among the unsettled ones, and the neuron."""
        for place, neuron in enumerate(self.open):
            if not vanishing >> self.count + 2 * neuron & 3:
                yield place, neuron

    def _stakes(self, costs: Array) -> Array:
        """For each open neuron, what the optimum owes to its symbol, or to that of its twin."""
        stakes = abs(costs[len(costs) - 1 - len(self.open) : -1])
        for later, earlier in self._pairs:
            stakes[earlier] += stakes[later]
        return stakes

    def worst(self, vanishing: int, point: Array, costs: Array) -> tuple[int, int] | None:
        """The neuron whose relaxation the point gains most from, and 1 if it is active there."""
        slacks = (self.matrix[:, 0] + self.matrix[:, 1:] @ point)[self.count :].reshape(-1, 2)
        gaps = slacks.min(axis=1)
        gains = np.sqrt(abs(gaps)) * (self._stakes(costs) + TOLERANCE)
        open_ones = [(gains[i], i) for i, _ in self.undecided(vanishing) if gaps[i] > TOLERANCE]
        if not open_ones:
            return None
        _, place = max(open_ones)
        return self.open[place], int(slacks[place].argmin())

    def broken(self, vanishing: int, point: list[Rational], costs: Array) -> int:
        """A neuron that the exact point gives a value other than relu of its argument."""
        values = self._exact_rows()[self.count :] @ [ONE, *point]
        places = [i for i, _ in self.undecided(vanishing) if min(values[2 * i : 2 * i + 2]) > 0]
        return self.open[max(places, key=self._stakes(costs).__getitem__)]


def _solver(matrix: Array) -> highspy.Highs:
    solver, (rows, columns) = highspy.Highs(), matrix[:, 1:].shape
    options = {"output_flag": False, "presolve": "off", "small_matrix_value": 1e-12}
    tolerances = {"primal_feasibility_tolerance": 1e-9, "dual_feasibility_tolerance": 1e-9}
    for name, value in (options | tolerances).items():
        solver.setOptionValue(name, value)
    solver.addVars(columns, -np.ones(columns), np.ones(columns))
    solver.changeColCost(columns - 1, -1.0)
    places, indices = np.nonzero(matrix[:, 1:])
    starts, values = np.searchsorted(places, np.arange(rows)), matrix[:, 1:][places, indices]
    solver.addRows(rows, -matrix[:, 0], np.full(rows, np.inf), len(values), starts, indices, values)
    return solver


def _input_at(box: Box, symbols: Sequence[Any]) -> Point:
    return point_in(box, [(1 + max(-1, min(symbol, 1))) / 2 for symbol in symbols])


def close_cases(
    question: Question, way: int, program: Program, tree: CaseTree, pending: list[int], limit: float
) -> bool:
    """Finish the tree below these cases, unless the failure happens or it passes `limit` nodes."""
    box, inputs = program.box, len(free_inputs(program.box))

    def beats(symbols: Sequence[Any]) -> bool:
        return question.offer(_input_at(box, symbols[:inputs]))

    while pending:
        checkpoint()
        if question.counterexample is not None or len(tree) > limit:
            return False
        vanishing, choice, moved = pending[-1], None, False
        leaf: Multipliers | Exactly
        leaf, point, costs = program.solve(vanishing)
        if not program.closes(leaf):
            if point is not None and (point[-1] > TOLERANCE or not question.block.is_exact):
                choice = program.worst(vanishing, point, costs)
                moved = program.promises(point[:inputs]) and beats(point.tolist())
            if choice is None and not moved and not question.block.is_exact:
                return False
            if choice is None and not moved:
                leaf, exact = program.finish(vanishing)
                if exact is not None and not program.closes(leaf.exactly, exact=True):
                    moved = beats(exact)
                    choice = None if moved else (program.broken(vanishing, exact, costs), 0)
        if moved:
            program.aim(question.failures()[way])
            continue
        pending.pop()
        tree[vanishing] = leaf if choice is None else choice[0]
        if choice is not None:
            fact = program.count + 2 * choice[0]
            pending += [vanishing | 1 << fact + side for side in (1 - choice[1], choice[1])]
    return True
