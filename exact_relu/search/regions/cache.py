"""Keeping compiled code between runs. Importing this module does not import Numba."""

import hashlib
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
    """Whether code compiled from these sources is stored beside them."""
    return any(_FOLDER.glob(f"__pycache__/*_{_sources_digest()}-*.nbi"))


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
