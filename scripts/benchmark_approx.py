"""Size, error, time and memory of `certify approx` and of checking what it writes."""

import argparse
import shlex
import tempfile
from pathlib import Path

from timing import certify_cost, print_table

import exact_relu as xr
from exact_relu.kernel.certificate import Certificate

LINE, SQUARE = "sin(pi*x)/4 --domain 0:1", "sin(pi*x)*sin(pi*y)/4 --domain 0:1"
JOBS = [
    "sin(pi*x) --domain 0:1 --eps 1e-6",
    "sin(pi*x) --domain 0:1 --eps 1e-6 --method spline",
    "sin(pi*x) --domain 0:1 --eps 1e-30",
    "exp(-(x^2+y^2+z^2)) --domain -1:1 --eps 1e-3",
    "abs(x-1/3) --domain 0:1 --eps 1e-6",
    f"{LINE} --eps 1e-4 --method compact --smoothness 2",
    "sqrt(x) --domain 0:1 --eps 1e-3 --method compact --smoothness 1 --integrability 3/2",
    f"{SQUARE} --eps 1e-3 --method compact",
    f"{SQUARE} --eps 1e-3 --method simplex",
    f"{SQUARE} --method paper --n 19",
    *(
        f"{LINE} --method paper --n 49 --smoothness {s} --norm {p}"
        for p in ("inf", 2)
        for s in (1, 2)
    ),
]
LONG_JOBS = [
    "sin(pi*x) --domain 0:1 --eps 1e-100",
    "sqrt(x) --domain 0:1 --eps 1e-6 --method compact",
    "sqrt(x^2+y^2) --domain -1:1 --eps 1e-2",
    "exp(-(x^2+y^2+z^2)) --domain -1:1 --eps 1e-3 --method compact",
    "sin(x0+x1+x2+x3) --domain 0:1 --eps 1e-2",
    f"{LINE} --method paper --n 343",
]


def row(job: str, path: Path) -> list:
    built, build_memory, status = certify_cost("approx", *shlex.split(job), "-o", path)
    if status:
        return [f"`{job}`", f"exit {status}", *[""] * 7]
    checked, check_memory, status = certify_cost("check", path)
    claim = Certificate.read(path.read_bytes()).claim
    network = xr.Network(claim.network)
    return [
        f"`{job}`",
        f"check exits {status}" if status else float(claim.upper),
        *(f"{size:,}" for size in (network.depth, network.width, network.nonzeros)),
        built,
        checked,
        round(max(build_memory, check_memory)),
        f"{path.stat().st_size // 1000:,}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--long", action="store_true", help="add larger jobs")
    jobs = JOBS + LONG_JOBS * parser.parse_args().long
    header = ["approx", "error", "depth", "width", "non-zeros", "s", "check, s", "MB", "file, kB"]
    with tempfile.TemporaryDirectory() as folder:
        print_table(header, (row(job, Path(folder, "certificate.json")) for job in jobs))


if __name__ == "__main__":
    main()
