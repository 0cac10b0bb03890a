"""Bounding an affine function's distance from a smooth formula by its values at the vertices.

Theorem. Let e = p - f on a polytope within a box of half-widths r, with p affine and each second
Taylor coefficient D^a f / a! in K_a there. Then e lies between its extremes at the vertices, plus
the sum of K_a r^a times [0, 1] for a square and [-1, 1] for a mixed term.

Proof. Write x as a mean of the vertices v, and expand each f(v) about x. The linear terms cancel,
and a mean of (v_i - x_i)^2 is a variance, so it is at most r_i^2.

Neighbouring cells share their vertices, and the bounds on a box of a coarse grid.
"""

from operator import mul

from flint import arb

from exact_relu.kernel.box import Box, Interval
from exact_relu.kernel.budget import memoized
from exact_relu.kernel.document import Record
from exact_relu.kernel.error.patches import Patch, plane_of
from exact_relu.kernel.errors import InvalidCertificate, require
from exact_relu.kernel.formulas.balls import (
    Ball,
    above,
    ball,
    ball_around,
    below,
    finite,
    precision,
)
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.series import run
from exact_relu.kernel.formulas.taylor import derivative_bounds
from exact_relu.kernel.limits import MAX_VERTEX_INPUTS
from exact_relu.kernel.linear.polytope import Polytope, Vertex
from exact_relu.kernel.numbers import Index, Rational, ceil, floor
from exact_relu.kernel.polynomial import Polynomial


@memoized(4096)
def _at_vertex(formula: Formula, vertex: Vertex, bits: int) -> tuple[list[Ball], Ball]:
    """The coordinates, and the formula's value."""
    with precision(bits):
        scale = arb(int(vertex[-1]))
        point = [arb(int(entry)) / scale for entry in vertex[:-1]]
        return point, run(formula, point)


def vertex_errors(affine: Polynomial, formula: Formula, cell: Polytope, bits: int) -> list[Ball]:
    with precision(bits):
        *slopes, level = map(ball, plane_of(affine, len(cell.vertices[0]) - 1))
        known = [_at_vertex(formula, vertex, bits) for vertex in cell.vertices]
        return [finite(sum(map(mul, slopes, point), level - value)) for point, value in known]


@memoized(1024)
def _bends(formula: Formula, box: Box, bits: int) -> list[tuple[int, int, Ball]]:
    """Each (i, j, K) adds K times the widths along axes i and j to the remainder."""
    bends = []
    with precision(bits):
        for powers, (lo, hi) in derivative_bounds(formula, box, 2, bits).items():
            axes = [axis for axis, power in enumerate(powers) for _ in range(power)]
            if len(axes) == 2 and (lo or hi):
                bend = ball_around((lo, hi))
                bends.append((axes[0], axes[1], bend.union(0 if 2 in powers else -bend) / 4))
    return bends


class Vertices(Record, array_like=True, tag="vertices"):
    """Derivatives are bounded on the patch's box, rounded outward to multiples of `step`."""

    bits: Index
    step: Rational

    def bounds(self, polynomial: Polynomial, formula: Formula, patch: Patch) -> Interval:
        box, polytope, step = patch.box, patch.polytope, self.step
        if polytope is None or polynomial.degree > 1:
            raise InvalidCertificate("vertices need a polytope and an affine function")
        require(len(box) <= MAX_VERTEX_INPUTS, f"vertices need at most {MAX_VERTEX_INPUTS} inputs")
        require(step > 0, "a grid's step is not positive")
        smooth = patch.simplify(formula)
        around = tuple([(floor(lo / step) * step, ceil(hi / step) * step) for lo, hi in box])
        bends = _bends(smooth, around, self.bits)
        with precision(self.bits):
            errors = vertex_errors(polynomial, smooth, polytope, self.bits)
            widths = [ball(hi - lo) for lo, hi in box]
            rest = sum([bend * widths[i] * widths[j] for i, j, bend in bends], arb(0))
            least, most = min(map(arb.lower, errors)), max(map(arb.upper, errors))
            return below(least + rest), above(most + rest)
