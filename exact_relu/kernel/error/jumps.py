"""A formula without the jumps that only touch a patch.

Theorem. `without_jumps` gives a formula that is equal almost everywhere on the patch.

Proof. Let a jump's argument be a polynomial between lo and hi, with no jump strictly between those.
Bernstein's bounds on a constant are equal. Any other polynomial is lo or hi only on a set of
measure zero. So the operation almost always has the value that it has at (lo + hi)/2.
"""

from contextlib import suppress

from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.error.patches import Patch
from exact_relu.kernel.formulas.balls import Unenclosed
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.hull import is_plain
from exact_relu.kernel.formulas.operations import JUMPS, OPERATIONS
from exact_relu.kernel.formulas.program import Builder
from exact_relu.kernel.numbers import ZERO, Rational, ceil, floor
from exact_relu.kernel.polynomial import Polynomial


def as_polynomial(formula: Formula, patch: Patch) -> Polynomial | None:
    found = patch.simplify(formula).polynomial
    return found if found is not None and is_plain(found, len(patch.box)) else None


def jump_between(op: str, lo: Rational, hi: Rational) -> Rational | None:
    """An argument strictly between the two at which the operation jumps, if there is one."""
    middle = (lo + hi) / 2
    nearest = (floor(middle), ceil(middle)) if op == "floor" else (ZERO,)
    return next((Rational(place) for place in nearest if lo < place < hi), None)


def _constant(op: str, argument: Formula, patch: Patch) -> Rational | None:
    with suppress(Unenclosed):
        if (polynomial := as_polynomial(argument, patch)) is not None:
            lo, hi = patch.bounds(polynomial)
            if jump_between(op, lo, hi) is None:
                return OPERATIONS[op].enclose(((lo + hi) / 2,) * 2)[0]
    return None


def without_jumps(formula: Formula, patch: Patch) -> Formula:
    if not any(node.op in JUMPS for node in formula.program):
        return formula
    build, copies = Builder(), list[int]()
    for op, args, value in formula.program:
        checkpoint()
        own = [copies[arg] for arg in args]
        level = _constant(op, formula.running(build.program(*own)), patch) if op in JUMPS else None
        copies.append(build.node(op, *own, value=value) if level is None else build.constant(level))
    return formula.running(build.program(copies[-1]))
