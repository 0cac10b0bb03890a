"""Reading the smallest floats as they are, even where the processor is set to take them for 0."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from exact_relu.kernel.errors import InputError


def _flushed() -> bool:
    return sys.float_info.min / 2 == 0


@contextmanager
def keeping_subnormals() -> Iterator[None]:
    """Suspend `torch.set_flush_denormal(True)`, which acts on all arithmetic of its thread."""
    torch = sys.modules.get("torch") if _flushed() else None
    if torch:
        torch.set_flush_denormal(False)
    try:
        if _flushed():
            raise InputError(
                "a library has set the processor to flush subnormal floats to 0, so weights "
                "cannot be read exactly: read them before you import it"
            )
        yield
    finally:
        if torch:
            torch.set_flush_denormal(True)
