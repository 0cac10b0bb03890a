"""The `certify` command: argument parsing and printing, nothing else."""

import gc
import io
import logging
import os
import sys
from contextlib import suppress

from exact_relu.cli.output import fail
from exact_relu.cli.progress import showing_progress


class _BestEffort(io.FileIO):
    """Standard error, whose failure must cost neither the job nor its exit status."""

    def write(self, data: bytes) -> int:  # type: ignore[override]
        with suppress(OSError):
            super().write(data)
        return len(data)


def run(arguments: list[str]) -> int:
    """Run `certify` with these arguments, and return its exit status."""
    try:
        # Left to Python, any error would exit with 1, which means "refuted". So every library is
        # imported in here.
        from exact_relu.cli.application import invoke

        with showing_progress():
            status = invoke(arguments or ["--help"])
        print(end="", flush=True)
        return status
    except BaseException as error:  # A library may exit, or panic.
        return fail(error)


def main() -> None:
    # Cores come from --workers. Threads of BLAS would compete with them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports and exact numbers make many objects and few cycles, so most collections find nothing.
    gc.set_threshold(50_000)
    # matplotlib works without a folder for its cache, but warns at length.
    logging.getLogger("matplotlib").setLevel(logging.ERROR)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    stream = _BestEffort(os.devnull, "w") if sys.stderr is None else _BestEffort(2, "w", False)
    sys.stderr = io.TextIOWrapper(
        stream, getattr(sys.stderr, "encoding", None), "backslashreplace", line_buffering=True
    )
    status = run(sys.argv[1:])
    # A failure to write has been reported. Python would report it again as it exits.
    with suppress(OSError):
        if sys.stdout is not None:
            sys.stdout.close()
    gc.freeze()  # Spares the collections that Python makes as it exits.
    sys.exit(status)
