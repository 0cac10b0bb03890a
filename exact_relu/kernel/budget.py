"""The time limit, progress reports and workers of the running job."""

import math
import pickle
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import lru_cache, partial
from numbers import Real
from typing import Any, TypeVar

from exact_relu.kernel.errors import InputError, OutOfBudget

T = TypeVar("T")
U = TypeVar("U")
Listener = Callable[[str, int, int | None], None]

DEFAULT_TIMEOUT = 600.0

_deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
_executor: ContextVar[Executor | None] = ContextVar("executor", default=None)


@contextmanager
def _setting(variable: ContextVar[Any], value: object) -> Iterator[None]:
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


def watching(listener: Listener) -> AbstractContextManager[None]:
    return _setting(_listener, listener)


def using(executor: Executor | None) -> AbstractContextManager[None]:
    """Run the independent tasks of every job in this context on `executor`."""
    return _setting(_executor, executor)


@lru_cache(maxsize=1)
def _unpacked(task: bytes) -> Callable[[Any], Any]:
    """A worker keeps its task, and so whatever it has derived from the network, between items."""
    return pickle.loads(task)  # noqa: S301 (made by `spread`, never read from a file)


def _run_until(wall_clock: float, task: bytes, item: Any) -> Any:
    with using(None), _setting(_listener, None), time_limit(max(0.0, wall_clock - time.time())):
        return _unpacked(task)(item)


def spread(task: Callable[[T], U], items: Iterable[T]) -> Iterator[U]:
    """`map(task, items)`, in order, on the job's workers if it has any.

    The items must not depend on the number of workers, so that results do not either.
    """
    executor = _executor.get()
    if executor is None:
        return map(task, items)
    run = partial(_run_until, time.time() + time_left(), pickle.dumps(task))
    return executor.map(run, list(items))
