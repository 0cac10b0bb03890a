"""Running a job's independent tasks in other processes."""

import pickle
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from contextlib import AbstractContextManager
from functools import lru_cache, partial
from typing import Any

from exact_relu.kernel.budget import (
    Caches,
    caching_in,
    mapping_with,
    time_left,
    time_limit,
    watching,
)


def using(executor: Executor | None) -> AbstractContextManager[None]:
    """Run the independent tasks of every job in this context on `executor`."""
    return mapping_with(map if executor is None else partial(_map_on, executor))


def _map_on(executor: Executor, task: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
    run = partial(_run_until, time.time() + time_left(), pickle.dumps(task))
    return executor.map(run, list(items))


@lru_cache(maxsize=1)
def _unpacked(task: bytes) -> tuple[Callable[[Any], Any], Caches]:
    """A worker keeps its task between items, with caches that no other task sees."""
    return pickle.loads(task), {}  # noqa: S301 (made by `_map_on`, never read from a file)


def _run_until(wall_clock: float, task: bytes, item: Any) -> Any:
    function, caches = _unpacked(task)
    seconds = max(0.0, wall_clock - time.time())
    with using(None), watching(None), caching_in(caches), time_limit(seconds):
        return function(item)
