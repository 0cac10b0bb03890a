"""The rows of a failure that speak only of inputs: its *limits*. Points are moved to meet them."""

from collections.abc import Sequence
from itertools import compress
from math import lcm

from exact_relu.kernel.affine import Affine
from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.judgement import Constraints
from exact_relu.kernel.linear.constraints import free_forms, has_room, limits_of
from exact_relu.kernel.linear.failures import Failure
from exact_relu.kernel.numbers import ONE, ZERO, Point, Rational

NEARBY = Rational(1, 2**24)
"""As a share of each range: how far a point may be moved to meet the limits exactly."""


def is_limit(way: Failure, inputs: int) -> list[bool]:
    """By row. A failure that names no output has no limits, as something must be left to bound."""
    flags = [all(column < inputs for column, _ in row) for row in way.rows.rows]
    return [False] * len(flags) if all(flags) else flags


def shared_limits(ways: Sequence[Failure], inputs: int) -> Failure:
    """The limits that all the failures have, as the domain's constraints are."""
    each = [
        set(
            compress(
                zip(way.rows.rows, way.rows.bias, way.strict, strict=True), is_limit(way, inputs)
            )
        )
        for way in ways
    ]
    rows, bias, strict = list(zip(*sorted(set.intersection(*each)), strict=True)) or ((), (), ())
    return Failure(Affine(ways[0].rows.inputs, rows, bias), strict)


def limited(ways: Sequence[Failure], limits: Failure) -> list[Failure]:
    """Each failure, with the limits' rows after its own."""
    more = limits.rows
    return [
        Failure(
            Affine(more.inputs, way.rows.rows + more.rows, way.rows.bias + more.bias),
            way.strict + limits.strict,
        )
        for way in ways
    ]


def point_within(box: Box, limits: Failure) -> Point | None:
    """A point of the box that meets the limits with as much room as can be, if there is one."""
    from exact_relu.search.linear.exact_lp import maximize

    centre, radii = [(lo + hi) / 2 for lo, hi in box], [(hi - lo) / 2 for lo, hi in box]
    rows = []
    for row, value in zip(limits.rows.rows, limits.least(tuple(centre), ()), strict=True):
        weights = dict(row)
        slopes = [weights.get(axis, ZERO) * radius for axis, radius in enumerate(radii)]
        entries = [value, *slopes, -(sum(map(abs, slopes)) or ONE)]
        scale = lcm(*(int(entry.denominator) for entry in entries))
        rows.append([int(entry * scale) for entry in entries])
    _, found = maximize(rows, None)
    if found is None or found[-1] < 0:
        return None
    return tuple(c + r * t for c, r, t in zip(centre, radii, found, strict=False))


def admitted(point: Point, box: Box, limits: Failure) -> Point | None:
    """The point, or one very near it, that meets the limits."""
    if limits.happens(point, ()):
        return point
    near = tuple(
        (max(lo, x - (hi - lo) * NEARBY), min(hi, x + (hi - lo) * NEARBY))
        for x, (lo, hi) in zip(point, box, strict=True)
    )
    return point_within(near, limits)


def interior_point(block: Block, box: Box, where: Constraints) -> Point:
    """A point that is on no face of the domain, for the jobs that look at cells with interior."""
    centre, limits = tuple((lo + hi) / 2 for lo, hi in box), limits_of(where, block)
    if has_room(block, box, where, centre):
        return centre
    require_inhabited(box, limits)
    # A row that only pinned inputs enter may be 0 everywhere, and would leave the others no room.
    moving = [any(form[:-1]) for form in free_forms(block, box, where)]
    rows = tuple(compress(limits.rows.rows, moving))
    bias = tuple(compress(limits.rows.bias, moving))
    best = point_within(box, Failure(Affine(limits.rows.inputs, rows, bias), (False,) * len(rows)))
    if best is None or not has_room(block, box, where, best):
        raise InputError(
            "where: these constraints leave the domain no interior, which this job needs: "
            "for an equality, pin an input or give a thin band"
        )
    while True:
        centre = tuple((a + b) / 2 for a, b in zip(centre, best, strict=True))
        if has_room(block, box, where, centre):
            return tuple((a + b) / 2 for a, b in zip(centre, best, strict=True))


def require_inhabited(box: Box, limits: Failure) -> Point:
    centre = tuple((lo + hi) / 2 for lo, hi in box)
    if (point := centre if limits.happens(centre, ()) else point_within(box, limits)) is None:
        raise InputError("where: no input of the domain meets these constraints")
    return point
