"""Every command and its API call, on a small input and on one ten times larger.

The inputs are made here, from a seed. Each command runs in a new process, start-up included. The
API calls of a row share another, after a call on a tiny input has loaded their imports; reading
their files is timed. Each cell is "small / large", and "growth" is the ratio of the API times.
Sizes in pieces, regions, weights and results are approximate, and the papers' results differ so
much that their growth means nothing. The first run also compiles the walk over regions.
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
from math import isqrt
from pathlib import Path

from command_inputs import SURFACE, WAVE, Inputs, accuracy

import exact_relu as xr

SCRIPT = Path(__file__).resolve()
HEADER = "certify", "Size", "Wall, s", "CPU, s", "Peak, MB", "API CPU, s", "API peak, MB", "Growth"
BOX = "-1:1"
SINGULAR = "x^(-1/4)+log(x)+floor(3*x)"
PAPER_PARTS = {1: "C.5", 3: "corollary", 30: "lemma"}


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
        return self.command.replace("{}", "…")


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
        f"approx {SINGULAR} --domain 0:1 --eps {{}} --norm 1 -o out.json",
        "1/eps",
        1000,
        lambda _, n: [f"1/{n}"],
        lambda eps: xr.approximate(SINGULAR, "0:1", eps, norm=1),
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
        f"error {{}} --target {SINGULAR} --domain 0:2 --norm 1 -o out.json",
        "pieces",
        30,
        lambda files, n: [files.spline(n)],
        lambda net: xr.prove_error(xr.load(net), SINGULAR, domain="0:2", norm=1),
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
        f"regions {{}} --domain {BOX} --maximal -o out.json",
        "regions",
        500,
        lambda files, n: [files.planar(n)],
        lambda net: xr.prove_regions(net, BOX, maximal=True),
    ),
    Job(
        f"range {{}} --domain {BOX} -o out.json",
        "regions",
        3000,
        lambda files, n: [files.planar(n)],
        lambda net: xr.prove_range(xr.load(net), BOX),
    ),
    Job(
        "range {} --domain R -o out.json",
        "regions",
        300,
        lambda files, n: [files.capped(n)],
        lambda net: xr.prove_range(net, "R"),
    ),
    Job(
        "error {} --against {} --domain R --bound 0 -o out.json",
        "regions",
        300,
        lambda files, n: [files.capped(n), files.capped(n, rewritten=True)],
        lambda net, other: xr.prove_error(net, against=other, domain="R", bound=0),
    ),
    Job(
        f"range {{}} --domain x={BOX},y={BOX} --where x<=y -o out.json",
        "regions",
        3000,
        lambda files, n: [files.planar(n)],
        lambda net: xr.prove_range(net, {"x": BOX, "y": BOX}, where="x<=y"),
    ),
    Job(
        f"range {{}} --domain {BOX} --arithmetic float32 -o out.json",
        "regions",
        3000,
        lambda files, n: [files.planar(n)],
        lambda net: xr.prove_range(net, BOX, arithmetic="float32"),
    ),
    Job(
        "range {} --domain u=-1:1 -o out.json",
        "recurrent weights",
        30,
        lambda files, n: [files.recurrent(isqrt(n))],
        lambda net: xr.prove_range(net, BOX),
    ),
    Job(
        f"rounding {{}} --domain {BOX} -o out.json",
        "ONNX weights",
        1000,
        lambda files, n: [files.weights(n, "onnx")],
        lambda net: xr.prove_rounding(net, BOX),
    ),
    Job(
        f"lipschitz {{}} --domain {BOX} -o out.json",
        "regions",
        500,
        lambda files, n: [files.planar(n)],
        lambda net: xr.prove_lipschitz(xr.load(net), BOX),
    ),
    Job(
        f"monotone {{}} --domain {BOX} --increasing 0 -o out.json",
        "regions",
        500,
        lambda files, n: [files.rising(n)],
        lambda net: xr.prove_monotone(xr.load(net), BOX, increasing=0),
    ),
    *(
        Job(f"{words} -o out.json", "layers", 100, lambda files, n: [files.square(n)], call)
        for words, call in {
            "pieces {} --domain 0:1": partial(xr.prove_pieces, domain="0:1"),
            "range {} --domain 0:1": partial(xr.prove_range, domain="0:1"),
            "lipschitz {} --domain 0:1": partial(xr.prove_lipschitz, domain="0:1"),
            "error {} --target x^2 --domain 0:1": partial(
                xr.prove_error, target="x^2", domain="0:1"
            ),
            "error {} --target x^2 --domain 0:1 --norm 1": partial(
                xr.prove_error, target="x^2", domain="0:1", norm=1
            ),
        }.items()
    ),
    Job(
        "property {} {} -o out.json",
        "weights",
        500,
        lambda files, n: [files.shallow(2 * isqrt(n), 4), files.specification(2 * isqrt(n))],
        lambda net, specification: xr.prove_property(net, specification),
    ),
    Job(
        f"robust {{}} --points {{}} --clip {BOX} -o out.json",
        "points",
        5,
        lambda files, n: [files.network(4, 16, 16, 3), files.points(n)],
        lambda net, points: xr.prove_robust(xr.load(net), points, clip=BOX),
    ),
    Job(
        "entropy --exponential 1 1 --eps {} -o out.json",
        "digits",
        30,
        lambda _, n: [f"1e-{n}"],
        lambda eps: xr.entropy_bounds("exp(-t)", eps),
    ),
    Job(
        "bits n --take {} -o out.json",
        "bits of every length",
        100,
        lambda _, n: [n],
        lambda take: xr.extract_bits("n", take),
    ),
    Job(
        "entropy --weights {} -o out.json",
        "terms",
        30,
        lambda _, n: ["+".join(f"exp(-{k}*sqrt(t))/(1+t^{k})" for k in range(1, n + 1))],
        lambda weights: xr.entropy.prove_growth(weights),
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
    Job(
        "export {} -o out.tex",
        "pieces",
        300,
        lambda files, n: [files.spline(n)],
        lambda certificate: xr.check(certificate).export("out.tex"),
    ),
    Job(
        "export {} --native-decide -o out.lean",
        "regions",
        300,
        lambda files, n: [files.planar_range(n)],
        lambda certificate: xr.check(certificate).export("out.lean", native_decide=True),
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
