"""The search for covers: branch and bound on the error of polynomials against formulas."""

import heapq
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple, TypeVar

from exact_relu.kernel.box import Box, apart
from exact_relu.kernel.budget import checkpoint, progress
from exact_relu.kernel.error.covers import (
    Bernstein,
    Chord,
    Cover,
    Cut,
    Leaf,
    Ranges,
    Slice,
    Sturm,
    Taylor,
)
from exact_relu.kernel.error.patches import Patch, as_patch
from exact_relu.kernel.error.subtract import linear_targets
from exact_relu.kernel.error.vertices import Vertices
from exact_relu.kernel.errors import OutOfBudget
from exact_relu.kernel.formulas.balls import Unenclosed
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.hull import corners, is_plain, value_at
from exact_relu.kernel.formulas.intervals import enclose_at
from exact_relu.kernel.formulas.operations import hull
from exact_relu.kernel.limits import MAX_PRECISION, MAX_TAYLOR_ORDER
from exact_relu.kernel.linear.polytope import Polytope
from exact_relu.kernel.numbers import ONE, ZERO, Point, Rational
from exact_relu.kernel.polynomial import Polynomial
from exact_relu.search.error.bisection import bits_for, first_bound, usual_leaves
from exact_relu.search.error.demand import DEFAULT_RTOL, Demand
from exact_relu.search.error.dividing import (
    flat_kink,
    middle,
    ridge_cut,
    simplest,
    stationary_point,
    widest_cut,
    worst_vertex,
)

T = TypeVar("T")

MAX_STEPS = 300_000
MAX_DEPTH = 3000
STEPS_AT_ZERO = 2000
"""How long to look for an error above zero, where none was seen and none is allowed."""
STEPS_TO_EXACT = 150
"""How long to try for a polynomial's exact error, once it is known within the tolerance."""
CLOSEST = Rational(1, 2**256)
"""A bound this near to the error, relative to it, is left undecided."""


class Found(NamedTuple):
    """The error is at least `lower` at `point`, and the covers show that it is at most `upper`.

    `upper` is None if there are no covers. `settled` says that the demand was reached.
    """

    lower: Rational
    point: Point | None
    upper: Rational | None
    covers: list[Cover]
    settled: bool


@dataclass(slots=True)
class _Node:
    polynomial: Polynomial
    formula: Formula
    patch: Patch
    bits: int
    depth: int = 0
    upper: Any = math.inf
    leaf: Leaf | None = None
    examined: bool = False
    sketched: bool = False
    """Only the quick leaf has been tried."""
    smooth: bool = False
    cut: Cut | Slice | None = None
    children: tuple["_Node", ...] = ()

    def attempt(self, *leaves: Leaf) -> None:
        upper, leaf = first_bound(list(leaves), self.polynomial, self.formula, self.patch)
        if upper < self.upper:
            self.upper, self.leaf = upper, leaf

    def assess(self, quick: Vertices | None = None) -> "_Node":
        if quick is not None:
            self.attempt(quick)
            self.smooth = self.leaf is quick
        self.sketched = quick is not None and self.smooth
        if not self.sketched:
            self.attempt(*usual_leaves(self.polynomial, self.formula, self.patch, self.bits))
        return self

    def exact_error(self) -> Polynomial | None:
        target = self.patch.simplify(self.formula).polynomial
        plain = target is not None and is_plain(target, len(self.patch.box))
        return self.polynomial - target if plain else None

    def hints(self, level: Rational) -> Iterator[Any]:
        pending = [self]
        while pending:
            node = pending.pop()
            if node.upper <= level:
                yield node.leaf
            else:
                yield node.cut
                pending += reversed(node.children)


class _Search:
    def __init__(self, demand: Demand, floor: Rational, step: Rational | None) -> None:
        self.demand, self.floor = demand, floor
        self.lower = ZERO
        self.point: Point | None = None
        self.bits = bits_for((demand.bound or ONE) * (demand.rtol or DEFAULT_RTOL) * 8)
        self.quick = None if step is None else Vertices(self.bits, step)
        self.roots: list[_Node] = []
        self.heap: list[tuple[Any, int, _Node]] = []
        self.ticket = count(0, -1)
        self.seen: dict[tuple[int, int, int, Point], Rational] = {}

    @property
    def top(self) -> Any:
        return -self.heap[0][0]

    @property
    def level(self) -> Rational:
        return self.demand.level(max(self.lower, self.floor))

    @cached_property
    def extent(self) -> Box:
        return tuple(map(hull, *(root.patch.box for root in self.roots)))

    def push(self, node: _Node) -> None:
        heapq.heappush(self.heap, (-node.upper, next(self.ticket), node))

    def run(self, problems: Iterable[tuple[Polynomial, Formula, Box | Polytope]]) -> None:
        for polynomial, formula, cell in problems:
            checkpoint()
            self.roots.append(_Node(polynomial, formula, as_patch(cell), self.bits))
            self.push(self.roots[-1].assess(self.quick))
        formulas = list({root.formula for root in self.roots})
        exact = self.demand.bound is None and all(f.polynomial is not None for f in formulas)
        lines = all(root.polynomial.degree <= 1 for root in self.roots)
        linear = exact and lines and linear_targets(formulas) is not None
        spare = STEPS_TO_EXACT
        for step in range(MAX_STEPS):
            progress("enclosing the error", step)
            if (step or self.floor) and self.top <= self.level:
                spare -= not linear
                if not (exact and spare and self.top > max(self.lower, self.floor)):
                    return
            if self.demand.refuted_by(self.lower) or (step > STEPS_AT_ZERO and not self.level):
                return
            if not self.refine(self.heap[0][2]):
                return

    def refine(self, node: _Node) -> bool:
        """Improve the node with the greatest bound. False if nothing more can be done."""
        if node.sketched:
            node.assess()
        elif not node.examined:
            self.examine(node)
        elif node.depth > MAX_DEPTH or self.is_tied(node) or not self.divide(node):
            return False
        heapq.heappop(self.heap)
        for child in node.children or (node,):
            self.push(child)
        return True

    def is_tied(self, node: _Node) -> bool:
        return node.leaf is not None and node.upper - self.lower < self.lower * min(
            CLOSEST, self.demand.rtol / 4 or CLOSEST
        )

    def examine(self, node: _Node) -> None:
        """Look for large errors in the patch, and try the dearer ways to enclose it."""
        patch, error = node.patch, node.exact_error()
        if len(patch.box) == 1 and node.polynomial.degree <= 1:
            self.follow_tangent(node, exact=error is not None)
            if error is None and self.point and node.upper <= self.level:
                node.examined = True
                return
        if brief := node.smooth and error is None and node.depth % 4 < 3:
            noise = self.probe(node, worst_vertex(node.polynomial, node.formula, patch, node.bits))
        else:
            noise = self.probe_all(node)
        if error is not None:
            node.attempt(Bernstein())
            level = self.lower if self.demand.bound is None else self.demand.bound
            if len(patch.box) == 1 and level < node.upper < level * (1 + DEFAULT_RTOL):
                node.attempt(Sturm(level))
        elif node.upper > self.level:
            if not brief:
                node.attempt(Ranges(node.bits))
            if (extra := self.extra_order(node)) and node.upper > self.level:
                node.attempt(
                    Taylor(node.bits, min(node.polynomial.degree + extra, MAX_TAYLOR_ORDER))
                )
        gap = node.upper - self.lower if node.leaf else 1
        blurred = node.upper > self.level and noise * 2**12 > gap and node.bits < MAX_PRECISION
        node.examined = not blurred
        if blurred:
            node.bits = min(2 * node.bits, MAX_PRECISION)
            node.assess()

    def probe_all(self, node: _Node) -> Any:
        """Probe the corners and the centre, and return how uncertain the centre is."""
        patch = node.patch
        centre = patch.polytope.centre() if patch.polytope else tuple(middle(*s) for s in patch.box)
        noise = self.probe(node, centre)
        for point in patch.vertices or self.promising_corners(node, centre):
            self.probe(node, point)
        return noise

    def extra_order(self, node: _Node) -> int:
        """Depth without success means that the error is flat, which a higher order resolves."""
        if len(node.formula.variables) > 1:
            return 3 * (node.polynomial.degree <= 1 and node.depth >= 6 * len(node.patch.box))
        return min(node.depth, 12) if node.depth >= 4 else 0

    def promising_corners(self, node: _Node, centre: Point) -> list[Point]:
        box = node.patch.box
        if len(box) <= 4:
            return corners(box)
        steps = [
            sorted(
                ends, key=lambda end: self.signed_error(node, (*centre[:i], end, *centre[i + 1 :]))
            )
            for i, ends in enumerate(box)
        ]
        return list(zip(*steps, strict=True))

    def signed_error(self, node: _Node, point: Point) -> Rational:
        with suppress(Unenclosed):
            return value_at(node.polynomial, point) - enclose_at(node.formula, point, node.bits)[0]
        return ZERO

    def follow_tangent(self, node: _Node, exact: bool) -> None:
        at = stationary_point(node.polynomial, node.formula, node.patch, node.bits)
        if at is not None:
            if exact:
                [(lo, hi)] = node.patch.box
                reach = (hi - lo) / 2 ** (node.bits // 2 - 4)
                self.probe(node, (simplest(max(lo, at - reach), min(hi, at + reach)),))
            self.probe(node, (at,))
            node.attempt(Chord(node.bits, at))

    def probe(self, node: _Node, point: Point) -> Any:
        """Note the error at a point, and return how uncertain it is."""
        key = id(node.polynomial), id(node.formula), node.bits, point
        if key not in self.seen:
            try:
                lo, hi = enclose_at(node.formula, point, node.bits)
            except Unenclosed:
                return math.inf
            self.seen[key] = hi - lo
            if (error := apart((value_at(node.polynomial, point),) * 2, (lo, hi))) > self.lower:
                self.lower, self.point = error, point
        return self.seen[key]

    def divide(self, node: _Node) -> bool:
        patch = node.patch
        node.cut = Slice(plane) if (plane := flat_kink(node.formula, patch)) else None
        if node.cut is None and len(patch.box) > 1 and (error := node.exact_error()) is not None:
            turn = node.depth % 4 < 3 if error.degree == 2 else node.depth % 4 == 3
            if turn and len(patch.box) <= 4:
                node.cut = ridge_cut(error, patch)
        curved = (a.argument for m in node.polynomial.terms if len(m) > 1 for a in m)
        axes = sorted({*node.formula.variables, *curved})
        if not isinstance(node.leaf, Taylor | Bernstein | Vertices):
            axes = axes if node.depth % 4 < 3 else list(range(len(patch.box)))
        node.cut = node.cut or widest_cut(patch.box, self.extent, axes)
        node.cut = node.cut or widest_cut(patch.box, self.extent, range(len(patch.box)))
        if node.cut is None:
            return False
        node.children = tuple(
            _Node(node.polynomial, node.formula, half, node.bits, node.depth + 1).assess(self.quick)
            for half in node.cut.halves(patch)
        )
        return True


def search_covers(
    problems: Iterable[tuple[Polynomial, Formula, Box | Polytope]],
    bound: Rational | None = None,
    rtol: Rational = DEFAULT_RTOL,
    floor: Rational = ZERO,
    step: Rational | None = None,
) -> Found:
    """Bound the greatest |polynomial - formula| over all the cells, with a cover for each.

    `floor` is an error that is attained elsewhere, so that no bound need be tighter. If the time
    runs out, the best bounds so far are returned. Affine maps on many polytopes are quicker with a
    `step`, the size of a grid on which they share bounds on the formula's curvature.
    """
    problems, demand = list(problems), Demand(bound, rtol)
    search = _Search(demand, floor, step)
    with suppress(OutOfBudget):
        if problems:
            search.run(problems)
    lower, point = search.lower, search.point
    if len(search.roots) < len(problems) or demand.refuted_by(lower):
        return Found(lower, point, None, [], demand.refuted_by(lower))
    top = search.top if problems else ZERO
    if top == math.inf:
        return Found(lower, point, None, [], False)
    covers = [tuple(root.hints(top)) for root in search.roots]
    return Found(lower, point, demand.rounded(max(lower, floor), top), covers, top <= search.level)


def usual_and_special(trees: Mapping[str, T]) -> tuple[T, dict[str, T]]:
    """The commonest tree, and the others by name."""
    [(usual, _)] = Counter(trees.values()).most_common(1)
    return usual, {name: tree for name, tree in trees.items() if tree != usual}
