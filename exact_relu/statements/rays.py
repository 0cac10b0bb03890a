"""Rays, along which a value tends to infinity."""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING, Any

from exact_relu.kernel.box import Box, contains
from exact_relu.kernel.numbers import Point
from exact_relu.statements.phrases import readable_point

if TYPE_CHECKING:
    from exact_relu.kernel.unbounded.domains import Ray


def along(ray: Ray) -> str:
    start, direction = map(readable_point, (ray.start, ray.direction))
    return f"along the ray from {start} in the direction {direction}"


def holds(box: Box, place: Point | Ray) -> bool:
    """A box holds a ray exactly if it holds its start and its limit."""
    if isinstance(place, tuple):
        return contains(box, place)
    pairs = zip(place.start, place.direction, strict=True)
    limit: Any = [inf if way > 0 else -inf if way else x for x, way in pairs]
    return contains(box, place.start) and contains(box, limit)
