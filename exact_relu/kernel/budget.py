"""What a running job carries with it: its time limit, its listener, its `map` and its caches.

None of them can change what is true. They are context variables, so threads do not share them.
"""

import math
import time
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import lru_cache, wraps
from numbers import Real
from typing import Any, ParamSpec, TypeAlias, TypeVar

from exact_relu.kernel.errors import InputError, OutOfBudget

T = TypeVar("T")
U = TypeVar("U")
P = ParamSpec("P")
Listener: TypeAlias = Callable[[str, int, int | None], None]
Map: TypeAlias = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]
Caches: TypeAlias = dict[Hashable, Callable[..., Any]]

DEFAULT_TIMEOUT = 600.0

_deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
_map: ContextVar[Map] = ContextVar("map", default=map)
# Searches share the default. Every check has its own.
_caches: ContextVar[Caches] = ContextVar("caches", default={})  # noqa: B039


@contextmanager
def _setting(variable: ContextVar[T], value: T) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def time_limit(seconds: float) -> AbstractContextManager[None]:
    """Make `checkpoint` raise after `seconds`, or at the enclosing limit if that is sooner."""
    if not (isinstance(seconds, Real) and seconds >= 0):
        raise InputError(f"the timeout must be a number of seconds, at least 0, not {seconds!r}")
    return _setting(_deadline, min(_deadline.get(), time.monotonic() + seconds))


def time_left() -> float:
    return max(0.0, _deadline.get() - time.monotonic())


def checkpoint() -> None:
    """Called inside every loop whose length an input controls."""
    if time.monotonic() > _deadline.get():
        raise OutOfBudget("the time limit ran out")


def progress(activity: str, done: int, total: int | None = None) -> None:
    """A checkpoint that also tells whoever is watching how far the job has come."""
    if listener := _listener.get():
        listener(activity, done, total)
    checkpoint()


def watching(listener: Listener | None) -> AbstractContextManager[None]:
    return _setting(_listener, listener)


def mapping_with(function: Map) -> AbstractContextManager[None]:
    """Run independent tasks by this function, which must give what `map` gives."""
    return _setting(_map, function)


def spread(task: Callable[[T], U], items: Iterable[T]) -> Iterator[U]:
    """`map(task, items)`, on the job's workers if it has any.

    The items must not depend on the number of workers, so that results do not either.
    """
    return _map.get()(task, items)


def in_chunks(
    task: Callable[[Any], T], items: Any, size: int, activity: str | None = None
) -> Iterator[T]:
    """The task's result for each run of `size` items. A single run stays in this process."""
    chunks = [items[start : start + size] for start in range(0, len(items), size)]
    for done, result in enumerate((spread if chunks[1:] else map)(task, chunks), 1):
        if activity and chunks[1:]:
            progress(activity, min(done * size, len(items)), len(items))
        yield result


def caching_in(caches: Caches) -> AbstractContextManager[None]:
    return _setting(_caches, caches)


def memoized(size: int | None) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """`lru_cache`, kept in the job's caches. The kernel has no other cache of its own results."""

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        @wraps(function)
        def remembering(*arguments: P.args, **keywords: P.kwargs) -> T:
            if function not in (caches := _caches.get()):
                caches[function] = lru_cache(size)(function)
            return caches[function](*arguments, **keywords)

        return remembering

    return decorate
