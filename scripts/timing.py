"""What the benchmarks share. Import this first: it keeps BLAS and Numba on one core."""

import os
import subprocess
import sys
import time
from pathlib import Path

for _name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "NUMBA_NUM_THREADS", "RAYON_NUM_THREADS"):
    os.environ[_name] = "1"


def shared(name: str) -> Path:
    """The path of a file of outside data, which is kept beside the checkout."""
    path = Path(__file__).resolve().parents[2] / "shared" / name
    if not path.exists():
        sys.exit(f"skipped: the outside data ../shared/{name} is absent")
    return path


def best_time(job, runs: int = 3):
    """The least CPU time of `job()` in seconds, and its last value."""
    times = []
    for _ in range(runs):
        start = time.process_time()
        value = job()
        times.append(time.process_time() - start)
    return min(times), value


def process_cost(*command, cwd=None) -> tuple[float, float, int]:
    """Wall seconds, peak megabytes and exit status of a command."""
    start = time.perf_counter()
    quiet = subprocess.DEVNULL
    process = subprocess.Popen(list(map(str, command)), stdout=quiet, stderr=quiet, cwd=cwd)
    _, status, usage = os.wait4(process.pid, 0)
    return time.perf_counter() - start, usage.ru_maxrss / 1024, os.waitstatus_to_exitcode(status)


def certify_cost(*arguments, cwd=None) -> tuple[float, float, int]:
    return process_cost(sys.executable, "-m", "exact_relu", *arguments, cwd=cwd)


def print_table(header, rows) -> None:
    """A Markdown table, each row printed as soon as it is measured."""
    print("\n| " + " | ".join(header) + " |\n|" + "---|" * len(header))
    for row in rows:
        cells = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row)
        print("| " + " | ".join(cells) + " |", flush=True)
