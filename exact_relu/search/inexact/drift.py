"""Finding a tree of boxes on which the drift of the runs is small."""

import heapq
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any

import numpy as np

from exact_relu.kernel.box import Box, apart
from exact_relu.kernel.budget import in_chunks, progress, time_left
from exact_relu.kernel.errors import OutOfBudget
from exact_relu.kernel.graph.tensor import Array, approximately
from exact_relu.kernel.inexact.drift import Drift, drifts
from exact_relu.kernel.judgement import Constraints
from exact_relu.kernel.linear.constraints import is_outside
from exact_relu.kernel.numbers import Point, Rational, round_up
from exact_relu.search.inexact.floats import TRIAL_COST, InexactProblem
from exact_relu.search.inexact.question import Estimate
from exact_relu.search.inexact.tree import NO_INPUT, SEARCH_SHARE
from exact_relu.search.linear.boxes import MAX_BLAMED_INPUTS, shares_of
from exact_relu.search.linear.dual_ascent import by_neuron
from exact_relu.search.linear.question import point_in
from exact_relu.search.linear.tree import NARROWEST, RANGE_BUDGETS, TASK_ENTRIES

USUAL_WORK = 2**26
"""In products. Without a bound to reach, the search then takes what it has."""
FEWEST_BOXES, TRIALS = 256, 64
NEAR_ENOUGH = 1.25
"""A bound is not improved once it is within this factor of what is allowed at some point."""
MARGIN = 1 + 2.0**-20


@dataclass
class Drifted:
    upper: Rational | None
    """None if a run may overflow."""
    hints: Drift
    allowed: float
    """The most that the rounding model allows at a point that was tried."""
    suspects: Array
    """Points of the unit cube near which the drift may be greatest."""


@np.errstate(all="ignore")
def _bounded(problem: InexactProblem, boxes: Array) -> list[tuple[float, int]]:
    """For each box, its bound and the input that leaves the most neurons open."""
    runs: Any = problem.relaxed(boxes[:, 0], boxes[:, 1])
    widths = blame = boxes[:, 1] - boxes[:, 0]
    if 1 < widths.shape[1] <= MAX_BLAMED_INPUTS:
        is_open = by_neuron(runs, "height") > 0
        shares = shares_of(problem, runs)[:, :, : is_open.shape[1]]
        blame = np.nan_to_num((shares @ is_open[:, :, None])[..., 0]) + widths
    axes = np.pad(blame, ((0, 0), (0, 1))).argmax(axis=1)
    return list(zip((drifts(runs) * MARGIN).tolist(), axes.tolist(), strict=True))


def _is_outside(problem: InexactProblem, box: Array) -> bool:
    if not problem.walls.strict:
        return False
    lows, highs = (point_in(problem.box, end) for end in box.tolist())
    return is_outside(tuple(zip(lows, highs, strict=True)), problem.walls)


def find_drift(
    problem: InexactProblem, bound: Rational | None = None, work: float = np.inf
) -> Drifted:
    """Halve the worst boxes until the bound is reached or out of reach, or else well estimated.

    In any case it stops after about `work` products.
    """
    inputs, batch = len(problem.free), max(2, TASK_ENTRIES // problem.graph.traffic)
    cube = np.arange(2.0)[:, None] + np.zeros(inputs)
    problem.relaxed(cube[:1], cube[1:], int(min(RANGE_BUDGETS[1], 4 * work)))
    task, numbers = partial(_bounded, problem), count()
    waiting: list[tuple[float, int, int, Array, list]] = []

    def file(boxes: Array, nodes: list[list]) -> None:
        found = [pair for pairs in in_chunks(task, boxes, batch) for pair in pairs]
        for box, node, (upper, axis) in zip(boxes, nodes, found, strict=True):
            if not _is_outside(problem, box):
                heapq.heappush(waiting, (-upper, next(numbers), axis, box, node))

    file(cube[None], [root := list[Any]()])
    allowed, reserve = 0.0, time_left() * (1 - SEARCH_SHARE)
    most = max(FEWEST_BOXES, USUAL_WORK / problem.cost)
    while True:
        progress("bounding boxes", len(waiting))
        suspects = np.array([entry[3].mean(axis=0) for entry in heapq.nsmallest(2, waiting)])
        suspects = problem.projected(suspects)
        allowed = max(allowed, *(upper for upper, _ in task(np.stack([suspects] * 2, axis=1))))
        exact = bound is not None and allowed < bound
        level: Any = bound if exact else NEAR_ENOUGH * allowed
        parents: list[Any] = []
        spent = time_left() < reserve or (not exact and 2 * len(waiting) > most)
        spent = spent or 2 * len(waiting) * problem.cost > work
        while waiting and not spent and len(parents) <= min(len(waiting) // 2, 8 * batch):
            upper, _, axis, box, _ = waiting[0]
            if -upper <= level or not inputs or np.ptp(box[:, axis]) < NARROWEST:
                break
            parents.append(heapq.heappop(waiting))
        if not parents:
            break
        halves = np.repeat([entry[3] for entry in parents], 2, axis=0)
        for index, (_, _, axis, box, node) in enumerate(parents):
            halves[2 * index, 1, axis] = halves[2 * index + 1, 0, axis] = box[:, axis].mean()
            node += [problem.free[axis], [], []]
        file(halves, [child for *_, node in parents for child in node[1:]])
    upper = -waiting[0][0]
    short = round_up(Rational(upper), 12) if np.isfinite(upper) else None
    short = (
        min(short, bound) if short is not None and bound is not None and upper <= bound else short
    )
    return Drifted(short, Drift(_preorder(root), problem.bounding.loose), allowed, suspects)


def _preorder(root: list) -> tuple[int | None, ...]:
    """A node is empty, or holds an input and its two halves."""
    tree, pending = [], [root]
    while pending:
        axis, *halves = pending.pop() or [None]
        tree.append(axis)
        pending += reversed(halves)
    return tuple(tree)


def worst_run(problem: InexactProblem, near: Array | None = None) -> tuple[Rational | None, Point]:
    """The greatest drift of the stated run near these points, or anywhere. None if it overflows."""
    if near is None:
        shares = np.random.default_rng(0).uniform(-0.2, 1.2, (TRIALS, len(problem.free)))
        points = np.clip(shares, 0, 1)[: 2 + TRIAL_COST // problem.cost]
    else:
        points = problem.around(near, TRIALS)
    if not (runs := list(problem.stated(points))):
        raise OutOfBudget(NO_INPUT)
    if runs[0][1] is None:
        return None, runs[0][0]
    outputs = approximately([[lo for lo, _ in own or ()] for _, own in runs])
    rough = abs(outputs - problem.values(approximately([point for point, _ in runs]))[-1])
    point, stated = runs[rough.max(axis=1).argmax()]
    return max(map(apart, stated or (), problem.graph.ideal.enclosure(point))), point


def problem_of(block: Any, box: Box, where: Constraints = ()) -> InexactProblem:
    return Estimate.of_outputs(block, box, where).problem
