"""Excluding a failure on one box by cases on neurons, with a linear program for each case.

The program's variables are the box's symbols and a margin, by which the failure's rows are to
exceed zero. HiGHS solves it in floats, and its basis is finished exactly when that is needed.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import highspy
import numpy as np
from gmpy2 import mpz

from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import checkpoint, time_left
from exact_relu.kernel.linear.cells import free_inputs
from exact_relu.kernel.linear.failures import Failure
from exact_relu.kernel.linear.split import Cases
from exact_relu.kernel.linear.star import Multipliers, Star
from exact_relu.kernel.numbers import ONE, Point, Rational, rational, round_down
from exact_relu.search.linear.exact_lp import Basis, maximize
from exact_relu.search.linear.floats import Array, FloatCircuit
from exact_relu.search.linear.question import Question, point_in

TOLERANCE = 1e-7
MULTIPLIER_BITS = 40


class Program:
    """The facts of a failure on a star, each scaled to have 1-norm 1."""

    def __init__(self, star: Star, failure: Failure) -> None:
        self.star, self.failure, self.count = star, failure, len(failure.strict)
        self.facts = [*range(self.count)]
        self.facts += [self.count + 2 * n + side for n in star.unsettled for side in (0, 1)]
        self.rows: list[list[mpz]] = []
        self.units: list[Rational] = []
        """What a multiplier of 1 on each row of `matrix` is on its fact."""
        self.norms: list[mpz] = []
        for fact in self.facts:
            checkpoint()
            row, denominator = star.combination(failure, ((fact, ONE),))
            self.norms.append(norm := sum(map(abs, row)) or mpz(1))
            # Only a strict row needs a margin, but without one any row may as well have it.
            has_margin = fact < self.count and failure.strict[fact] == any(failure.strict)
            self.rows.append([*row, -2 * norm * has_margin])
            self.units.append(Rational(denominator, norm))
        scaled = zip(self.rows, self.norms, strict=True)
        self.matrix = np.array([[float(entry / norm) for entry in row] for row, norm in scaled])
        self.solver = _solver(self.matrix)

    def aim(self, failure: Failure) -> None:
        """Change to a failure of one row that differs only in its constant."""
        change = (failure.rows.bias[0] - self.failure.rows.bias[0]) * self.units[0]
        constant = self.rows[0][0] + change * self.norms[0]
        self.rows[0] = [constant.numerator] + [a * constant.denominator for a in self.rows[0][1:]]
        self.norms[0] *= constant.denominator
        self.matrix[0, 0] = float(self.rows[0][0] / self.norms[0])
        self.failure = failure

    def _multipliers(self, duals: Array) -> Multipliers:
        scale = abs(duals).max()
        return tuple(
            (self.facts[i], round_down(rational(duals[i]) * self.units[i], MULTIPLIER_BITS))
            for i in np.flatnonzero(abs(duals) > 1e-12 * scale)
        )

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
        closed = (point is None or point[-1] < 0) and np.isfinite(duals).all()
        return self._multipliers(duals) if closed else (), point, np.array(solution.col_dual)

    def finish(self, vanishing: int) -> tuple[Multipliers, list[Rational] | None]:
        """Exactly: the best multipliers, and a best point if there is one."""
        signed = [(i, 1) for i in range(len(self.facts))]
        signed += [(i, -1) for i, fact in enumerate(self.facts) if vanishing >> fact & 1]
        rows = self.rows + [[-entry for entry in self.rows[i]] for i, _ in signed[len(self.rows) :]]
        duals, point = maximize(rows, self._basis(signed))
        return tuple(
            (self.facts[i], sign * duals[row] * self.units[i] * self.norms[i])
            for row, (i, sign) in enumerate(signed)
            if duals.get(row)
        ), point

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
        for place, neuron in enumerate(self.star.unsettled):
            if not vanishing >> self.count + 2 * neuron & 3:
                yield place, neuron

    def worst(self, vanishing: int, point: Array, costs: Array) -> tuple[int, int] | None:
        """The neuron whose relaxation the point gains most from, and 1 if it is active there."""
        slacks = (self.matrix[:, 0] + self.matrix[:, 1:] @ point)[self.count :].reshape(-1, 2)
        gaps, first = slacks.min(axis=1), len(point) - 1 - len(slacks)
        gains = np.sqrt(abs(gaps)) * (abs(costs[first:-1]) + TOLERANCE)
        open_ones = [(gains[i], i) for i, _ in self.undecided(vanishing) if gaps[i] > TOLERANCE]
        if not open_ones:
            return None
        _, place = max(open_ones)
        return self.star.unsettled[place], int(slacks[place].argmin())

    def broken(self, vanishing: int, point: list[Rational]) -> int:
        """A neuron that the exact point gives a value other than relu of its argument."""

        def positive(row: list[mpz]) -> bool:
            return row[0] + sum(a * b for a, b in zip(row[1:], point, strict=True)) > 0

        rows = self.rows[self.count :]
        neurons = self.undecided(vanishing)
        return next(n for i, n in neurons if positive(rows[2 * i]) and positive(rows[2 * i + 1]))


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


def _preorder(nodes: dict[int, int | Multipliers], count: int) -> Cases:
    ordered, pending = [], [0]
    while pending:
        ordered.append(node := nodes[vanishing := pending.pop()])
        if isinstance(node, int):
            pending += [vanishing | side << count + 2 * node for side in (2, 1)]
    return tuple(ordered)


def find_cases(
    question: Question, way: int, star: Star, box: Box, floats: FloatCircuit | None, limit: float
) -> Cases | None:
    """Cases that exclude a failure. None if it happens, or if they would be over `limit` nodes."""
    program = Program(star, question.failures()[way])
    nodes: dict[int, int | Multipliers] = {}
    pending, inputs = [0], len(free_inputs(box))

    def beats(symbols: Sequence[Any]) -> bool:
        return question.offer(_input_at(box, symbols[:inputs]))

    while pending:
        checkpoint()
        if question.counterexample is not None or len(nodes) > limit:
            return None
        vanishing, choice = pending[-1], None
        multipliers, point, costs = program.solve(vanishing)
        closed, moved = star.excludes(program.failure, multipliers, vanishing), False
        if not closed and point is not None and point[-1] > TOLERANCE:
            choice = program.worst(vanishing, point, costs)
            if choice and floats and floats.promises(question, way, box, point[:inputs]):
                moved = beats(point.tolist())
        if not closed and choice is None:
            multipliers, exact = program.finish(vanishing)
            if exact is not None and not star.excludes(program.failure, multipliers, vanishing):
                moved = beats(exact)
                choice = None if moved else (program.broken(vanishing, exact), 0)
        if moved:
            program.aim(question.failures()[way])
            continue
        pending.pop()
        nodes[vanishing] = multipliers if choice is None else choice[0]
        if choice is not None:
            fact = program.count + 2 * choice[0]
            pending += [vanishing | 1 << fact + side for side in (1 - choice[1], choice[1])]
    return _preorder(nodes, program.count)
