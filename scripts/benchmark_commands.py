"""Every command and its API call, on a small input and on one ten times larger.

The inputs are made here, from a seed. Each command runs in a new process, start-up included. The
API calls of a row share another, after a call on a tiny input has loaded their imports; reading
their files is timed. Each cell is "small / large", and "growth" is the ratio of the API times.
Sizes in pieces, regions, weights and results are approximate. The first run after an installation
also compiles the walk over regions.
"""

import timing  # isort: skip

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import chdir
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from math import isqrt
from pathlib import Path
from random import Random

import exact_relu as xr

SCRIPT = Path(__file__).resolve()
HEADER = "certify", "Size", "Wall, s", "CPU, s", "Peak, MB", "API CPU, s", "API peak, MB", "Growth"
BOX = "-1:1"
WAVE = "exp(-x)*sin(5*x)"
SURFACE = "sin(2*x)*cos(y)"
PAPER_PARTS = {1: "C.5", 3: "corollary", 30: "lemma"}
PENDULUM = """
[input]
u = "-1:1"
[state]
h = "0.7*h + 0.2*sin(h) + 0.3*tanh(u)"
[output]
y = "h"
"""


@dataclass(frozen=True)
class Inputs:
    """Writes input files to the current folder, once each, and gives their names."""

    seed: int

    def _file(self, name: str, write: Callable[[Path, Random], object]) -> str:
        if not Path(name).exists():
            write(Path(name), Random(f"{self.seed} {name}"))
        return name

    def _text(self, name: str, lines: Callable[[Random], list[str]]) -> str:
        return self._file(name, lambda path, chance: path.write_text("\n".join(lines(chance))))

    def network(self, *widths: int, suffix: str = "json") -> str:
        """Dense layers of float32 weights, as at the start of training."""

        def write(path, chance):
            def draw(count, spread):
                return [round(chance.gauss(0, spread) * 2**22) / 2**22 for _ in range(count)]

            layers = [
                ([draw(m, (2 / m) ** 0.5) for _ in range(n)], draw(n, 0.3))
                for m, n in pairwise(widths)
            ]
            xr.save(xr.Network.from_arrays(layers), path)

        return self._file("-".join(map(str, widths)) + f".{suffix}", write)

    def shallow(self, neurons: int, inputs: int = 2) -> str:
        """Two hidden layers. With two inputs, regions grow as the square of the neurons."""
        return self.network(inputs, neurons // 2, neurons // 2, 1)

    def planar(self, regions: int) -> str:
        return self.shallow(isqrt(4 * regions))

    def weights(self, count: int, suffix: str) -> str:
        return self.network(8, isqrt(count), isqrt(count), 1, suffix=suffix)

    def points(self, count: int) -> str:
        def lines(chance):
            return [
                ",".join(f"{chance.uniform(-1, 1):.6f}" for _ in range(4)) for _ in range(count)
            ]

        return self._text(f"points-{count}.csv", lines)

    def values(self, count: int) -> str:
        def lines(_):
            points = Path(self.points(count)).read_text().split()
            outputs = xr.load(self.shallow(64, 4)).evaluate([p.split(",") for p in points])
            return [f"{p},{float(y):.6f}" for p, [y] in zip(points, outputs, strict=True)]

        return self._text(f"values-{count}.csv", lines)

    def column(self, count: int) -> str:
        return self._text(
            f"column-{count}.csv", lambda chance: [str(chance.randint(-9, 9)) for _ in range(count)]
        )

    def sparse(self, count: int) -> str:
        """One index in a hundred holds 1 or -1."""

        def lines(chance):
            indices = sorted(chance.sample(range(1, count + 1), count // 100))
            return [f"{index},{chance.choice((1, -1))}" for index in indices]

        return self._text(f"sparse-{count}.csv", lines)

    def system(self) -> str:
        return self._text("system.toml", lambda _: [PENDULUM])

    def specification(self, neurons: int) -> str:
        """Unsafe a little above the greatest output at 2,000 points."""

        def lines(_):
            points = xr.read_table(self.points(2000)).rows
            [top] = max(xr.load(self.shallow(neurons, 4)).evaluate(points))
            names = [f"X_{k}" for k in range(4)]
            return [
                *(f"(declare-const {name} Real)" for name in [*names, "Y_0"]),
                *(f"(assert (>= {name} -1)) (assert (<= {name} 1))" for name in names),
                f"(assert (>= Y_0 {float(top) + 1:.3f}))",
            ]

        return self._text(f"unsafe-{neurons}.vnnlib", lines)

    def surrogate(self, regions: int) -> str:
        """Random neurons, with the last layer fitted to SURFACE: the error is small everywhere."""

        def write(path, chance):
            import numpy as np

            draw = np.random.default_rng(chance.getrandbits(32))
            weights, bias = np.hsplit(draw.normal(size=(isqrt(4 * regions), 3)).astype("f"), [2])
            x, y = points = draw.uniform(-1, 1, (2, 4000))
            features = np.maximum(weights @ points + bias, 0).T
            last = np.linalg.lstsq(features, np.sin(2 * x) * np.cos(y), rcond=1e-4)[0].astype("f")
            xr.save(xr.Network.from_arrays([(weights, bias[:, 0]), (last[None], [0])]), path)

        return self._file(f"surrogate-{regions}.json", write)

    def spline(self, pieces: int) -> str:
        """A certificate."""
        return self._file(
            f"spline-{pieces}.json",
            lambda path, _: xr.approximate(WAVE, "0:2", accuracy(pieces), method="spline").save(
                path
            ),
        )


def accuracy(pieces: int) -> str:
    """About what a spline of WAVE with so many pieces reaches."""
    return f"2/{pieces**2}"


@dataclass(frozen=True)
class Job:
    """`arguments` makes the words that fill the gaps of `command`, and that `call` is given."""

    command: str
    unit: str
    size: int
    arguments: Callable[[Inputs, int], list]
    call: Callable

    @property
    def name(self) -> str:
        return self.command.split()[0]

    @property
    def title(self) -> str:
        return self.command.replace(" -o out.json", "").replace("{}", "…")


JOBS = [
    Job(
        f"approx {WAVE} --domain 0:2 --eps {{}} --method spline -o out.json",
        "pieces",
        300,
        lambda _, n: [accuracy(n)],
        lambda eps: xr.approximate(WAVE, "0:2", eps, method="spline"),
    ),
    Job(
        f"approx {SURFACE} --domain 0:1 --eps {{}} --method simplex -o out.json",
        "1/eps",
        500,
        lambda _, n: [f"1/{n}"],
        lambda eps: xr.approximate(SURFACE, "0:1", eps, method="simplex"),
    ),
    Job(
        f"approx {WAVE} --domain 0:2 --eps {{}} -o out.json",
        "digits",
        2,
        lambda _, n: [f"1e-{n}"],
        lambda eps: xr.approximate(WAVE, "0:2", eps),
    ),
    Job(
        "lookup {} -o out.json",
        "entries",
        2000,
        lambda files, n: [files.column(n)],
        lambda data: xr.lookup(data),
    ),
    Job(
        "lookup {} --length {} --method paper -o out.json",
        "indices",
        10_000,
        lambda files, n: [files.sparse(n), n],
        lambda data, length: xr.lookup(data, length, "paper"),
    ),
    Job("bits {} -o out.json", "bits", 1000, lambda _, n: [n], lambda n: xr.extract_bits(n)),
    Job(
        "system {} --eps {} -o out.json",
        "eps^(-1/2)",
        10,
        lambda files, n: [files.system(), f"1/{n * n}"],
        lambda system, eps: xr.approximate_system(system, eps),
    ),
    Job(
        "values {} {} --tol 1e-6 -o out.json",
        "rows",
        1000,
        lambda files, n: [files.shallow(64, 4), files.values(n)],
        lambda net, data: xr.prove_values(xr.load(net), data, "1e-6"),
    ),
    Job(
        f"error {{}} --target {WAVE} --domain 0:2 -o out.json",
        "pieces",
        300,
        lambda files, n: [files.spline(n)],
        lambda net: xr.prove_error(xr.load(net), WAVE, domain="0:2"),
    ),
    Job(
        f"error {{}} --target {WAVE} --domain 0:2 --norm 1 -o out.json",
        "pieces",
        30,
        lambda files, n: [files.spline(n)],
        lambda net: xr.prove_error(xr.load(net), WAVE, domain="0:2", norm=1),
    ),
    Job(
        f"error {{}} --target {SURFACE} --domain {BOX} -o out.json",
        "regions",
        300,
        lambda files, n: [files.surrogate(n)],
        lambda net: xr.prove_error(xr.load(net), SURFACE, domain=BOX),
    ),
    Job(
        f"error {{}} --target {SURFACE} --domain {BOX} --norm 2 -o out.json",
        "regions",
        30,
        lambda files, n: [files.surrogate(n)],
        lambda net: xr.prove_error(xr.load(net), SURFACE, domain=BOX, norm=2),
    ),
    Job(
        f"error {{}} --against {{}} --domain {BOX} -o out.json",
        "regions",
        300,
        lambda files, n: [files.planar(n), files.shallow(8)],
        lambda net, other: xr.prove_error(xr.load(net), against=xr.load(other), domain=BOX),
    ),
    Job(
        "quantize {} --to float16 -o out.json",
        "weights",
        10_000,
        lambda files, n: [files.weights(n, "json")],
        lambda net: xr.quantize(xr.load(net), to="float16"),
    ),
    Job(
        f"quantize {{}} --to float16 --domain {BOX} -o out.json",
        "regions",
        500,
        lambda files, n: [files.planar(n)],
        lambda net: xr.quantize(xr.load(net), to="float16", domain=BOX),
    ),
    Job(
        f"regions {{}} --domain {BOX}",
        "regions",
        3000,
        lambda files, n: [files.planar(n)],
        lambda net: xr.regions(xr.load(net), BOX),
    ),
    Job(
        f"regions {{}} --domain {BOX} -o out.json",
        "regions",
        500,
        lambda files, n: [files.planar(n)],
        lambda net: xr.prove_regions(xr.load(net), BOX),
    ),
    Job(
        f"range {{}} --domain {BOX} -o out.json",
        "regions",
        3000,
        lambda files, n: [files.planar(n)],
        lambda net: xr.prove_range(xr.load(net), BOX),
    ),
    Job(
        f"lipschitz {{}} --domain {BOX} -o out.json",
        "regions",
        500,
        lambda files, n: [files.planar(n)],
        lambda net: xr.prove_lipschitz(xr.load(net), BOX),
    ),
    Job(
        "property {} {} -o out.json",
        "weights",
        500,
        lambda files, n: [files.shallow(2 * isqrt(n), 4), files.specification(2 * isqrt(n))],
        lambda net, specification: xr.prove_property(net, specification),
    ),
    Job(
        "entropy --exponential 1 1 --eps {} -o out.json",
        "digits",
        30,
        lambda _, n: [f"1e-{n}"],
        lambda eps: xr.entropy_bounds("exp(-t)", eps),
    ),
    Job("paper {}", "results", 3, lambda _, n: [PAPER_PARTS[n]], lambda name: xr.audit(name)),
    Job(
        "check {}",
        "pieces",
        300,
        lambda files, n: [files.spline(n)],
        lambda certificate: xr.check(certificate),
    ),
    Job(
        "eval {} --points {}",
        "rows",
        2000,
        lambda files, n: [files.shallow(64, 4), files.points(n)],
        lambda net, data: xr.load(net).evaluate(xr.read_table(data).rows),
    ),
    Job(
        "info {}",
        "ONNX weights",
        30_000,
        lambda files, n: [files.weights(n, "onnx")],
        lambda net: xr.describe(xr.load(net)),
    ),
    Job(
        "convert {} out.onnx",
        "JSON weights",
        10_000,
        lambda files, n: [files.weights(n, "json")],
        lambda net: xr.save(xr.load(net), "out.onnx"),
    ),
    Job(
        "report {} -o out.html",
        "pieces",
        300,
        lambda files, n: [files.spline(n)],
        lambda certificate: xr.write_report(xr.check(certificate), "out.html"),
    ),
]


def time_calls(row: int, calls: str) -> None:
    """What the API's process does: it leaves the CPU seconds of each call in a file."""
    seconds = []
    for arguments in json.loads(calls):
        taken, value = timing.best_time(partial(JOBS[row].call, *arguments), runs=1)
        if getattr(value, "verdict", None) in ("undecided", "refuted"):
            sys.exit(1)
        seconds.append(taken)
    Path("seconds.json").write_text(json.dumps(seconds))


def measure(job: Job, files: Inputs) -> list:
    sizes = job.size, 10 * job.size
    calls = [job.arguments(files, size) for size in (max(job.size // 10, 1), *sizes)]
    words = (job.command.format(*arguments).split() for arguments in calls[1:])
    api = timing.process_cost(sys.executable, SCRIPT, "--api", JOBS.index(job), json.dumps(calls))
    commands = [timing.process_cost(*timing.CERTIFY, *each) for each in words]
    cells = [f"`{job.title}`", f"{sizes[0]:,} / {sizes[1]:,} {job.unit}"]
    if any(statuses := [cost.status for cost in (*commands, api)]):
        return [*cells, f"FAILED, with the exit statuses {statuses}"]
    _, small, large = json.loads(Path("seconds.json").read_text())
    return [
        *cells,
        " / ".join(f"{cost.wall:.2f}" for cost in commands),
        " / ".join(f"{cost.cpu:.2f}" for cost in commands),
        " / ".join(f"{cost.megabytes:.0f}" for cost in commands),
        f"{small:.3f} / {large:.3f}",
        f"{api.megabytes:.0f}",
        f"{large / small:.1f}",
    ]


def main() -> None:
    names = sorted({job.name for job in JOBS})
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commands", nargs="*", help=f"run only some of: {', '.join(names)}")
    parser.add_argument("--seed", type=int, default=1, help="another seed gives other inputs")
    parser.add_argument("--api", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.api:
        time_calls(int(options.api[0]), options.api[1])
        return
    if unknown := set(options.commands) - set(names):
        parser.error(f"there is no command {min(unknown)}")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.
    chosen = [job for job in JOBS if job.name in (options.commands or names)]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        timing.print_table(HEADER, (measure(job, Inputs(options.seed)) for job in chosen))


if __name__ == "__main__":
    main()
