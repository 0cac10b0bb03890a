"""The VNN-COMP instances of ../shared/vnncomp, against the best float verifier on each.

Times are CPU seconds of the whole command on one core, with its check and its certificate. Peers'
times are stored in Y, regioncam's time on 2-64-64-64-64-1, which is measured here. Marabou, if it
is on the PATH, is run again wherever it was within three times of the best.
"""

import argparse
import compileall
import csv
import gzip
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from timing import CERTIFY, Cost, print_table, process_cost, shared

# isort: split
from benchmark_regions import peer, synthetic

import exact_relu as xr

ANSWERS = {0: "unsat", 1: "sat", 3: "undecided"}
PEERS = "abcrown", "nnenum", "marabou"
PEER_SECONDS = 30
CONTENDER = 3
"""Marabou is run again if its stored time is within this factor of the best peer's."""
LONG_SECONDS = 5
"""From this time on, checking is compared with finding."""


class Measured(NamedTuple):
    name: str
    published: str
    answer: str
    """As `published`, or `undecided`, or `late` for a verdict after the timeout, or `error`."""
    ours: Cost
    check: Cost | None
    peers: dict[str, float]


def unpacked(path: Path, folder: Path) -> Path:
    """The competition unpacks files before it starts the clock."""
    target = folder / path.stem
    target.write_bytes(gzip.decompress(path.read_bytes()))
    return target


def marabou_seconds(network: Path, spec: Path, published: str, folder: Path) -> float | None:
    """None unless it gives the published verdict."""
    summary = folder / "summary"
    options = "--num-workers", 1, "--timeout", PEER_SECONDS, "--summary-file", summary
    cost = process_cost("Marabou", network, spec, *options, cwd=folder)
    return cost.cpu if summary.exists() and summary.read_text().split()[:1] == [published] else None


def measure(row: dict[str, str], yardstick: float, timeout: float, folder: Path) -> Measured:
    source = shared("vnncomp") / row["benchmark"]
    network, spec = (unpacked(source / row[column], folder) for column in ("network", "property"))
    certificate = folder / "certificate.json"
    # The command's own limit is in wall time, which is more than CPU time on a busy machine.
    options = "-o", certificate, "--timeout", 1.5 * timeout
    ours = process_cost(*CERTIFY, "property", network, spec, *options)
    answer, check = ANSWERS.get(ours.status, "error"), None
    if answer in ("sat", "unsat"):
        check = process_cost(*CERTIFY, "check", certificate)
        if check.status != ours.status:
            answer = "error"
        elif answer == row["verdict"] and ours.cpu > timeout:
            answer = "late"

    peers = {name: float(row[f"{name}_Y"]) * yardstick for name in PEERS if row[f"{name}_Y"]}
    contends = "marabou" in peers and peers["marabou"] <= CONTENDER * min(peers.values())
    if contends and shutil.which("Marabou"):
        if seconds := marabou_seconds(network, spec, row["verdict"], folder):
            del peers["marabou"]
            peers["Marabou, in this run"] = seconds
        else:
            print(f"Marabou failed on {spec.name}: its stored time is used", file=sys.stderr)
    name = f"{row['benchmark']} {network.stem[:24]} {spec.stem[:32]}"
    return Measured(name, row["verdict"], answer, ours, check, peers)


def start_up(folder: Path) -> tuple[float, float]:
    """The times of `property` and of `check` when there is next to nothing to do."""
    xr.save(xr.Network.from_arrays([([[1]], [0]), ([[1]], [0])]), folder / "relu.onnx")
    (folder / "relu.vnnlib").write_text(
        "(declare-const X_0 Real) (declare-const Y_0 Real)"
        "(assert (and (>= X_0 -1) (<= X_0 1) (>= Y_0 2)))"
    )
    certificate = folder / "relu.json"
    find = *CERTIFY, "property", folder / "relu.onnx", folder / "relu.vnnlib", "-o", certificate
    subprocess.run(find, check=True, stdout=subprocess.DEVNULL)
    commands = find, (*CERTIFY, "check", certificate)
    finding, checking = (min(process_cost(*each).cpu for _ in range(3)) for each in commands)
    return finding, checking


def speedup(each: Measured, timeout: float) -> float:
    """A miss of ours costs twice the timeout."""
    seconds = each.ours.cpu if each.answer == each.published else 2 * timeout
    return min(each.peers.values()) / seconds


def cells(each: Measured, timeout: float) -> list[object]:
    ours = [each.name, each.published, each.answer, each.ours.cpu, round(each.ours.megabytes)]
    check = each.check.cpu if each.check else ""
    if not each.peers:
        return [*ours, check, "", "", ""]
    best = min(each.peers, key=each.peers.__getitem__)
    return [*ours, check, best, each.peers[best], speedup(each, timeout)]


def summarise(runs: list[Measured], timeout: float, finding: float, checking: float) -> None:
    solved = [each for each in runs if each.answer == each.published]
    print(f"\nSolved within {timeout:g} s: {len(solved)} of {len(runs)}")
    if ratios := [speedup(each, timeout) for each in runs if each.peers]:
        mean = geometric_mean(ratios)
        print(f"Times faster than the best peer, on the {len(ratios)} that have one: {mean:.3g}")
    peak = max(cost.megabytes for each in runs for cost in (each.ours, each.check) if cost)
    print(f"Most memory: {peak:,.0f} MB")
    for each in runs:
        if each.check and each.ours.cpu > LONG_SECONDS:
            share = (each.check.cpu - checking) / (each.ours.cpu - finding)
            print(f"Checking over finding, start-up aside: {share:.2f} on {each.name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for the names")
    parser.add_argument("--timeout", type=float, default=30, help="CPU seconds for each instance")
    options = parser.parse_args()
    with shared("vnncomp/instances.tsv").open() as file:
        rows = [
            row
            for row in csv.DictReader(file, delimiter="\t")
            if re.search(options.pattern, "{benchmark} {network} {property}".format_map(row))
        ]
    if not rows:
        sys.exit("no instance matches the pattern")

    compileall.compile_dir(Path(xr.__file__).parent, quiet=1)  # As installing it would.
    yardstick, _ = peer(synthetic("2-64-64-64-64-1"))
    with tempfile.TemporaryDirectory() as folder:
        finding, checking = start_up(Path(folder))
    print(f"Y = {yardstick:.3g} s. Start-up: property {finding:.3g} s, check {checking:.3g} s.")
    if not shutil.which("Marabou"):
        print("Marabou is not on the PATH, so its stored times are used.")

    runs = []

    def table():
        for row in rows:
            with tempfile.TemporaryDirectory() as folder:
                runs.append(measure(row, yardstick, options.timeout, Path(folder)))
            yield cells(runs[-1], options.timeout)

    ours = ["Instance", "Published", "Ours", "Seconds", "MB", "Check"]
    print_table([*ours, "Best peer", "Its seconds", "Times faster"], table())
    summarise(runs, options.timeout, finding, checking)
    if bad := [
        each.name for each in runs if each.answer not in (each.published, "undecided", "late")
    ]:
        sys.exit(f"An error, or a verdict against the published one: {', '.join(bad)}")


if __name__ == "__main__":
    main()
