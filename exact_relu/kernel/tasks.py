"""Sharing a list of like jobs among workers."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from exact_relu.kernel.budget import progress, spread

T = TypeVar("T")


def in_chunks(
    task: Callable[[Any], T], items: Any, size: int, activity: str | None = None
) -> Iterator[T]:
    """The task's result for each run of `size` items. A single run stays in this process."""
    starts = range(0, len(items), size)
    chunks = [items[start : start + size] for start in starts]
    results = spread(task, chunks) if len(chunks) > 1 else map(task, chunks)
    for start, result in zip(starts, results, strict=True):
        if activity and len(chunks) > 1:
            progress(activity, start + len(items[start : start + size]), len(items))
        yield result
