"""Progress on standard error, for work that takes over a second."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from exact_relu.kernel.budget import watching


@contextmanager
def showing_progress() -> Iterator[None]:
    """A terminal gets one line, rewritten in place. A log gets a line every ten seconds."""
    terminal = sys.stderr.isatty()
    start = time.monotonic()
    due = start + 1

    def show(activity: str, done: int, total: int | None) -> None:
        nonlocal due
        now = time.monotonic()
        if now >= due:
            due = now + (0.2 if terminal else 10)
            line = f"{activity}: {done:,}{f' of {total:,}' if total else ''} ({now - start:.0f} s)"
            print(f"\x1b[K{line}\r" if terminal else f"{line}\n", end="", file=sys.stderr)
            sys.stderr.flush()

    with watching(show):
        yield


def clear_progress() -> None:
    if sys.stderr.isatty():
        print("\x1b[K", end="", file=sys.stderr, flush=True)
