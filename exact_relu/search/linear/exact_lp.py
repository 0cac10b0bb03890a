"""An exact dual simplex method, for the linear programs that floats cannot decide.

The program is: make the last variable greatest, with every variable in [-1, 1] and every row,
a constant followed by coefficients, at least zero.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import mul

from flint import fmpz_mat
from gmpy2 import mpz

from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.numbers import ONE, ZERO, Rational


@dataclass
class Basis:
    """As many tight rows as free variables. Each other variable is at the end `sides` gives."""

    tight: list[int]
    free: list[int]
    sides: list[int]


def _solve(matrix: list[list[int]], right: list[int]) -> tuple[list[int], int]:
    """A square system's solution, as numerators and their positive denominator."""
    if not matrix:
        return [], mpz(1)
    left = fmpz_mat([list(map(int, row)) for row in matrix])
    solved = left.solve(fmpz_mat([[int(value)] for value in right]))
    solution, denominator = solved.numer_denom()  # type: ignore[attr-defined]
    return [mpz(int(value)) for value in solution.entries()], mpz(int(denominator))


class _Pivoting:
    def __init__(self, rows: Sequence[Sequence[int]], basis: Basis) -> None:
        self.rows, self.basis = rows, basis
        self.size = len(basis.sides)
        self.objective = self._axis(self.size - 1, 1)

    def _axis(self, variable: int, sign: int) -> list[int]:
        return [mpz(sign * (other == variable)) for other in range(self.size)]

    def cancel(self, vector: Sequence[int]) -> tuple[list[Rational], list[Rational]]:
        """The multiples of the tight rows that clear the vector's free entries, and the rest."""
        tight, free = [self.rows[row][1:] for row in self.basis.tight], self.basis.free
        amounts, common = _solve(
            [[row[v] for row in tight] for v in free], [-vector[v] for v in free]
        )
        columns = zip(vector, *tight, strict=True)
        left = [Rational(sum(map(mul, [common, *amounts], column)), common) for column in columns]
        return [Rational(amount, common) for amount in amounts], left

    def vertex(self) -> list[int]:
        """A positive denominator, and then the variables' numerators."""
        tight, free = [self.rows[row] for row in self.basis.tight], self.basis.free
        ends = [1] + [0 if v in free else side for v, side in enumerate(self.basis.sides)]
        matrix = [[row[1 + v] for v in free] for row in tight]
        values, common = _solve(matrix, [-sum(map(mul, row, ends)) for row in tight])
        point = [common * end for end in ends]
        for variable, value in zip(free, values, strict=True):
            point[1 + variable] = value
        return point

    def run(self) -> tuple[dict[int, Rational], list[Rational] | None]:
        basis = self.basis
        while True:
            checkpoint()
            duals, costs = self.cancel(self.objective)
            basis.sides = [(c > 0) - (c < 0) or s for c, s in zip(costs, basis.sides, strict=True)]
            point = self.vertex()
            # Bland's rule: the first violated constraint enters, and the first tie leaves.
            variable = min((v for v in basis.free if abs(point[1 + v]) > point[0]), default=None)
            row = None
            if variable is None:
                broken = (i for i, row in enumerate(self.rows) if sum(map(mul, row, point)) < 0)
                if (row := next(broken, None)) is None:
                    values = [Rational(value, point[0]) for value in point[1:]]
                    return dict(zip(basis.tight, duals, strict=True)), values
                amounts, changes = self.cancel(self.rows[row][1:])
            else:
                basis.sides[variable] = 1 if point[1 + variable] > 0 else -1
                amounts, changes = self.cancel(self._axis(variable, -basis.sides[variable]))
            ratios = [
                (-costs[v] / change, False, v)
                for v, change in enumerate(changes)
                if change * basis.sides[v] < 0
            ]
            leaving = zip(basis.tight, duals, amounts, strict=True)
            ratios += [(-dual / amount, True, i) for i, dual, amount in leaving if amount < 0]
            if not ratios:
                ray = dict(zip(basis.tight, amounts, strict=True))
                return ray if row is None else {**ray, row: ONE}, None
            _, is_row, index = min(ratios)
            if is_row:
                basis.tight.remove(index)
            else:
                basis.free.append(index)
            if variable is not None:
                basis.free.remove(variable)
            if row is not None:
                basis.tight.append(row)


def maximize(
    rows: Sequence[Sequence[int]], start: Basis | None = None
) -> tuple[dict[int, Rational], list[Rational] | None]:
    """The rows' optimal multipliers and a best point; or None, with multipliers that show why."""
    if start is not None and len(start.tight) == len(start.free):
        pivoting = _Pivoting(rows, start)
        try:
            usable = min(pivoting.cancel(pivoting.objective)[0], default=ZERO) >= 0
        except ZeroDivisionError:  # The basis is singular.
            usable = False
        if usable:
            return pivoting.run()
    return _Pivoting(rows, Basis([], [], [1] * (len(rows[0]) - 1))).run()
