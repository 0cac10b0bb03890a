"""What the benchmarks share. Import this first: it keeps BLAS and Numba on one core."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

for _name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "NUMBA_NUM_THREADS", "RAYON_NUM_THREADS"):
    os.environ[_name] = "1"

CERTIFY = sys.executable, "-m", "exact_relu"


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


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float
    status: int


# A process's peak memory starts from its parent's, so a bare interpreter stands in between.
_LAUNCHER = """
import os, sys, time
quiet = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_WRONLY, 0) for stream in (1, 2)]
start = time.perf_counter()
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(child, 0)
wall, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
print(wall, cpu, usage.ru_maxrss, os.waitstatus_to_exitcode(status))
"""
_RSS_PER_MEGABYTE = 2**20 if sys.platform == "darwin" else 2**10


def process_cost(*command, cwd=None) -> Cost:
    """What a command takes, in seconds and at its peak, and its exit status."""
    launch = [sys.executable, "-I", "-S", "-c", _LAUNCHER, *map(str, command)]
    wall, cpu, peak, status = subprocess.check_output(launch, cwd=cwd).split()
    return Cost(float(wall), float(cpu), int(peak) / _RSS_PER_MEGABYTE, int(status))


def certify_cost(*arguments, cwd=None) -> tuple[float, float, int]:
    """Wall seconds, peak megabytes and exit status of `certify`."""
    cost = process_cost(*CERTIFY, *arguments, cwd=cwd)
    return cost.wall, cost.megabytes, cost.status


def print_table(header, rows) -> None:
    """A Markdown table, each row printed as soon as it is measured."""
    print("\n| " + " | ".join(header) + " |\n|" + "---|" * len(header))
    for row in rows:
        cells = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row)
        print("| " + " | ".join(cells) + " |", flush=True)
