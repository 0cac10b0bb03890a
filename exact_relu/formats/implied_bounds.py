"""Bounds on single variables that follow from linear inequalities among several."""

from collections.abc import Collection, Sequence
from fractions import Fraction
from typing import Any, TypeAlias

from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.numbers import Rational, rational
from exact_relu.kernel.polynomial import Atom, Polynomial

Side: TypeAlias = tuple[Atom, int]
"""A variable v and a sign s. A bound b on this side says that s * v <= b."""

MAX_PROGRAM = 2000
"""The most coefficients in a linear program, which cannot be interrupted."""


def side_of(atom: Atom, weight: Rational) -> Side:
    """The side that limits weight * atom from above."""
    return atom, 1 if weight > 0 else -1


def _propagate(forms: Sequence[Polynomial], bounds: dict[Side, Rational]) -> bool:
    """Fill in each missing bound that one form gives with known ones. True if there were any."""
    known = len(bounds)
    for form in forms:
        checkpoint()
        weights = {side_of(a, form.terms[a,]): abs(form.terms[a,]) for a in form.atoms}
        greatest = {
            side: weight * bounds[side] for side, weight in weights.items() if side in bounds
        }
        if len(unbounded := weights.keys() - greatest.keys()) <= 1:
            total = form.constant_term + sum(greatest.values())
            # The form is at least 0, so no term is below minus the greatest sum of the others.
            for atom, sign in unbounded or weights:
                others = total - greatest.get((atom, sign), 0)
                bounds.setdefault((atom, -sign), others / weights[atom, sign])
    return len(bounds) > known


def _least_bound(forms: Sequence[Polynomial], side: Side) -> Rational | None:
    """By duality: the least b such that b - s * v is a sum of the forms, with factors >= 0."""
    from sympy import Matrix
    from sympy.solvers.simplex import InfeasibleLPError, UnboundedLPError, linprog

    atom, sign = side
    atoms = list(dict.fromkeys([atom, *(a for form in forms for a in form.atoms)]))
    if len(atoms) * len(forms) > MAX_PROGRAM:
        return None
    checkpoint()

    def matrix(rows: list[list[Any]]) -> Matrix:
        # SymPy would turn GMP's rationals into floats.
        return Matrix([[Fraction(int(v.numerator), int(v.denominator)) for v in r] for r in rows])

    rows = matrix([[form.terms.get((a,), 0) for form in forms] for a in atoms])
    wanted = matrix([[-sign * (a is atom)] for a in atoms])
    costs = matrix([[form.constant_term for form in forms]])
    try:
        _, factors = linprog(costs, rows.col_join(-rows), wanted.col_join(-wanted))
    except (InfeasibleLPError, UnboundedLPError):  # There is no bound, or there is no input.
        return None
    # The bound rests on this sum, and not on the solver.
    total = Polynomial.total(f * max(rational(k), 0) for f, k in zip(forms, factors, strict=True))
    rest = total + atom.polynomial * sign
    return rest.constant_term if rest.is_constant else None


def add_implied_bounds(
    forms: Sequence[Polynomial], bounds: dict[Side, Rational], needed: Collection[Side]
) -> None:
    """Add bounds that hold wherever every form is at least 0. Stops at a needed one not found."""
    while _propagate(forms, bounds):
        pass
    for side in needed:
        if side not in bounds:
            if not forms or (bound := _least_bound(forms, side)) is None:
                return
            bounds[side] = bound
