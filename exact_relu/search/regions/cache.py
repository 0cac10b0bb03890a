"""Keeping compiled code between runs. Importing this module does not import Numba."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

_FOLDER = Path(__file__).parent


@cache
def _sources_digest() -> str:
    sources = b"".join(path.read_bytes() for path in sorted(_FOLDER.glob("*.py")))
    return hashlib.sha256(sources).hexdigest()[:16]


def is_cached() -> bool:
    """Whether code compiled from these sources is in one of the places where Numba keeps it."""
    users = os.environ.get("XDG_CACHE_HOME", os.path.expanduser("~/.cache"))
    shared = os.environ.get("NUMBA_CACHE_DIR") or Path(users, "numba")
    index = f"*_{_sources_digest()}-*.nbi"
    return any(_FOLDER.glob(f"__pycache__/{index}")) or any(Path(shared).glob(f"*/{index}"))


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`njit`, with a cache if any folder can be written. It may inline only this package's code."""
    from numba import njit

    def decorate(function: Callable[..., Any]) -> Any:
        # Numba watches only the function's own file, but names its cache after the function.
        function.__qualname__ += f"_{_sources_digest()}"
        with suppress(RuntimeError):
            return njit(cache=True, **options)(function)
        return njit(**options)(function)

    return decorate
