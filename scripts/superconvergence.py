"""Certified error against depth, using one derivative in one dimension, and the fitted slope.

Siegel's Theorem 1 gives a slope of -2. A network that spends a weight on each cell gives -1.
"""

import argparse
import time
from pathlib import Path

from timing import print_table

# isort: split
import numpy as np
from matplotlib.figure import Figure

import exact_relu as xr

TARGET = "sin(pi*x)/4"
COMPACT = ["1e-2", "3e-3", "1e-3", "3e-4", "1e-4", "3e-5"], ["1e-5", "5e-6", "2e-6"]
PAPER = [49, 343], [2401]


def measured(method: str, points: list, settings: list[dict]):
    for setting in settings:
        start = time.process_time()
        result = xr.approximate(
            TARGET, (0, 1), method=method, smoothness=1, timeout=3600, **setting
        )
        if not result:
            raise SystemExit(repr(result))
        network, error = result.network, float(result.upper)
        points.append((network.depth, error))
        yield method, error, network.depth, network.width, time.process_time() - start


def slope(points: list) -> float:
    return np.polyfit(*np.log(points).T, 1)[0]


def draw(series: dict[str, list], path: Path) -> None:
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots()
    for (method, points), marker in zip(series.items(), "os", strict=True):
        label = f"{method}: slope {slope(points):.2f}"
        axes.loglog(*np.transpose(points), marker=marker, label=label)
    (first, error), (last, _) = series["compact"][0], series["compact"][-1]
    for rate, style, name in (-1, ":", "classical"), (-2, "--", "Theorem 1"):
        line = [error, error * (last / first) ** rate]
        axes.loglog([first, last], line, style, color="grey", label=f"{name}: slope {rate}")
    axes.set(xlabel="depth, at a width of at most 56", ylabel="certified sup error")
    axes.set_title(f"{TARGET} on [0, 1], smoothness 1")
    axes.legend(frameon=False, loc="lower left")
    figure.savefig(path, dpi=90, metadata={"Software": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--long", action="store_true", help="add jobs that take minutes")
    parser.add_argument("--plot", type=Path, metavar="FILE.png")
    options = parser.parse_args()
    settings = {
        "compact": [{"eps": eps} for eps in COMPACT[0] + COMPACT[1] * options.long],
        "paper": [{"n": n} for n in PAPER[0] + PAPER[1] * options.long],
    }
    series = {method: [] for method in settings}
    rows = (row for method in series for row in measured(method, series[method], settings[method]))
    print_table(["method", "error", "depth", "width", "CPU s"], rows)
    slopes = ((method, slope(points), slope(points[-3:])) for method, points in series.items())
    print_table(["method", "fitted slope", "over the last three"], slopes)
    if options.plot:
        draw(series, options.plot)


if __name__ == "__main__":
    main()
