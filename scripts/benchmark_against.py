"""The rows of docs/performance.md, in this checkout and in one of an earlier release.

The two take turns, and a row's figure is its least CPU time. A job is run again while it has taken
little time, and for longer if it seems slower, since noise only ever adds. The exit status is 1
if a job fails, or a row is more than 20% slower.
"""

import timing  # isort: skip

import argparse
import compileall
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

HERE = Path(__file__).resolve().parents[1]
MOST_RUNS = 4
SECONDS_FOR_A_JOB, SECONDS_FOR_A_SUSPECT = 1, 6
SUSPECT, TOO_SLOW = 1.15, 1.2

Rows = dict[str, float]


class JobFailed(Exception):
    pass


class Timer:
    """A process that runs benchmark_rows.py in one checkout."""

    def __init__(self, process: subprocess.Popen) -> None:
        self._process = process
        self.jobs: list[str] = json.loads(process.stdout.readline())

    def measure(self, job: str) -> Rows:
        print(json.dumps(job), file=self._process.stdin, flush=True)
        rows = json.loads(self._process.stdout.readline())
        if isinstance(rows, str):
            raise JobFailed(rows)
        return rows


@contextmanager
def timer_for(checkout: Path, copy: Path) -> Iterator[Timer]:
    """It works on a copy, which gets the compiled code that an installed package has."""
    for folder in ("exact_relu", "scripts", "certificates"):
        shutil.copytree(checkout / folder, copy / folder)
    shutil.copy(HERE / "scripts/benchmark_rows.py", copy / "scripts")
    compileall.compile_dir(copy, quiet=1)
    options = {"cwd": copy, "env": os.environ | {"PYTHONPATH": str(copy)}, "text": True}
    command = sys.executable, "scripts/benchmark_rows.py"
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, **options) as process:
        yield Timer(process)


def best_times(job: str, timers: list[Timer]) -> list[tuple[str, float, float]]:
    """Each row of the job, with its seconds then and now."""
    start, runs = time.monotonic(), []
    for _ in range(MOST_RUNS):
        runs.append([timer.measure(job) for timer in timers])
        rows = [
            (row, min(then[row] for then, _ in runs), min(now[row] for _, now in runs))
            for row in runs[0][0]
            if row in runs[0][1]
        ]
        suspect = any(now > SUSPECT * then for _, then, now in rows)
        if time.monotonic() - start > (SECONDS_FOR_A_SUSPECT if suspect else SECONDS_FOR_A_JOB):
            break
    return rows


def table(jobs: list[str], timers: list[Timer], faults: list[str]) -> Iterator[tuple]:
    for job in jobs:
        try:
            for row, then, now in best_times(job, timers):
                yield f"`{job}`", row, then, now, f"{now / then:.2f}"
                if now > TOO_SLOW * then:
                    faults.append(f"{job}, {row}: {now / then:.2f} times as long")
        except JobFailed as error:
            faults.append(f"{job}: {error}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", type=Path, help="a checkout of the earlier release")
    parser.add_argument("pattern", nargs="?", default="", help="run only the jobs that it matches")
    options = parser.parse_args()
    if not (options.release / "scripts/timing.py").exists():
        parser.error(f"{options.release} is not a checkout of exact-relu")
    faults: list[str] = []
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        Path(folder, "shared").symlink_to(HERE.parent / "shared")
        checkouts = {"then": options.release, "now": HERE}
        timers = [stack.enter_context(timer_for(p, Path(folder, n))) for n, p in checkouts.items()]
        shared = [job for job in timers[1].jobs if job in timers[0].jobs]
        if not (jobs := [job for job in shared if re.search(options.pattern, job)]):
            parser.error("the pattern matches none of these jobs:\n" + "\n".join(shared))
        header = "Job", "Row", "Release, s", "Now, s", "Ratio"
        timing.print_table(header, table(jobs, timers, faults))
    if faults:
        sys.exit("\n" + "\n".join(faults))


if __name__ == "__main__":
    main()
