"""The jobs of docs/performance.md, as benchmark_against.py times them in one checkout.

This runs with that checkout's package and scripts, so it uses only names that releases share.
It prints the names of the jobs, and then answers each name that it reads with the CPU seconds of
the job's rows, all as lines of JSON. Peers are not timed, nor jobs that need `--long`.
"""

import timing  # isort: skip

import gc
import json
import multiprocessing
import os
import shlex
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import benchmark_approx
import benchmark_bounds
import benchmark_commands
import benchmark_deep
import benchmark_entropy
import benchmark_error
import benchmark_evaluate
import benchmark_lookup
import benchmark_regions
import benchmark_systems
from command_inputs import Inputs

import exact_relu as xr
from exact_relu.kernel.formulas.formula import Formula

Rows = dict[str, float]
CUBE = (-1, 1)


def call(function: Callable, *arguments, **options) -> float:
    """One run, since a second would find the caches full."""
    gc.collect()  # Or a short call may pay for collecting what came before it.
    seconds, value = timing.best_time(partial(function, *arguments, **options), runs=1)
    if getattr(value, "verdict", None) == "undecided":
        raise RuntimeError(f"undecided: {value}")
    return seconds


def certify(*arguments, status: int = 0) -> float:
    cost = timing.process_cost(*timing.CERTIFY, *arguments)
    if cost.status != status:
        raise RuntimeError(f"certify {' '.join(map(str, arguments))} exited with {cost.status}")
    return cost.cpu


def and_check(*arguments, status: int = 0) -> Rows:
    seconds = certify(*arguments, "-o", "out.json", status=status)
    return {"command": seconds, "check": certify("check", "out.json", status=status)}


def command(job: benchmark_commands.Job) -> Rows:
    sizes = max(job.size // 10, 1), job.size, 10 * job.size
    tiny, small, large = (job.arguments(Inputs(1), size) for size in sizes)
    job.call(*tiny)
    return {
        "small API call": call(job.call, *small),
        "large API call": call(job.call, *large),
        # Start-up is most of a small command, and the large call has timed the rest.
        "small command": certify(*job.command.format(*small).split()),
    }


def deep_commands() -> Rows:
    return {
        " ".join(Path(word).name for word in map(str, arguments)): certify(*arguments)
        for arguments in benchmark_deep.COMMANDS
    }


def product() -> Rows:
    def prove(steps: int) -> xr.Result:
        return xr.prove_error(xr.gadgets.product(steps), "x*y", domain=CUBE)

    return {f"{steps} steps": call(prove, steps) for steps in (200, 2000)}


def chords(text: str, bits: int) -> Rows:
    formula, rtol = Formula(text), xr.rational(f"2^-{bits}")
    pieces = benchmark_error.chords_of(formula)
    prove = partial(xr.prove_error, target=text, domain=(0, 1), rtol=rtol)
    prove(benchmark_error.network_of(pieces[:10]), domain=(0, pieces[9][1]))
    return {
        "network": call(prove, benchmark_error.network_of(pieces)),
        "each chord": call(benchmark_error.each_chord, formula, pieces, rtol),
    }


def lookup(length: int, norm: int) -> Rows:
    entries = benchmark_lookup.random_vector(length, norm)
    network = benchmark_lookup.lookup_network(entries, length, "compact")
    Path("table.csv").write_text("".join(f"{entries.get(n + 1, 0)}\n" for n in range(length)))
    return {
        "API check": call(xr.prove_lookup, network, entries, length),
        "command": certify("lookup", "table.csv", "-o", "out.json"),
    }


def system(text: str, eps: str, *methods: str) -> Rows:
    Path("system.toml").write_text(text)
    arguments = "system", "system.toml", "--eps", eps, "-o", "out.json"
    return {method: certify(*arguments, "--method", method) for method in methods}


def system_classes() -> Rows:
    """The script makes these systems as it goes, so its commands are timed together."""
    before = os.times()
    list(benchmark_systems.class_rows())
    return {"commands and checks": sum(os.times()[2:4]) - sum(before[2:4])}


def entropy(option: tuple) -> Rows:
    ends = benchmark_entropy.ACCURACIES[0], benchmark_entropy.ACCURACIES[-1]
    return {eps: certify("entropy", *option, "--eps", eps) for eps in ends}


def regions(file: str, domain: object) -> Rows:
    return {"walk": benchmark_regions.ours(xr.load(timing.shared(file)), domain)[0]}


def small_network(name: str) -> Rows:
    def timed(prove: Callable) -> float:
        prove(benchmark_regions.fresh("2-16-16-1", 0), CUBE)
        return call(prove, benchmark_regions.synthetic(name), CUBE)

    return {"range": timed(xr.prove_range), "regions certificate": timed(xr.prove_regions)}


def published_property(network: str, spec: str, verdict: str) -> Rows:
    files = timing.shared(f"networks/{network}.onnx"), timing.shared(f"networks/{spec}.vnnlib")
    return and_check("property", *files, status=int(verdict == "refuted"))


def evaluation() -> Rows:
    cases = benchmark_evaluate.cases()
    return {name: call(network.evaluate, points) for name, network, points in cases}


def jobs() -> dict[str, Callable[[], Rows]]:
    found: dict[str, Callable[[], Rows]] = {}
    for job in benchmark_commands.JOBS:
        found[job.title] = partial(command, job)
    for text in benchmark_approx.JOBS:
        found[f"approx {text}"] = partial(and_check, "approx", *shlex.split(text))
    found |= {"start-up and deep proofs": deep_commands, "product network": product}
    for text in ("sin(pi*x)", "exp(x)"):
        for bits in (20, 60):
            found[f"chords of {text} to 2^-{bits}"] = partial(chords, text, bits)
    found["lookup of 10^6 entries"] = partial(lookup, 10**6, 10**4)
    for name, text in benchmark_systems.EXAMPLES.items():
        found[f"system: {name}"] = partial(system, text, "1/16", "compact", "state")
    neuron = benchmark_systems.system("h", "tanh(h/4 + u/4)", "exp(-t)")
    found["system: neuron"] = partial(system, neuron, "1/8", "paper")
    found["system: heater"] = partial(system, benchmark_systems.CURVED_HEATER, "0.01", "auto")
    found["system: every lag"] = system_classes
    for weights, option in benchmark_entropy.FAMILIES.items():
        found[f"entropy of {weights}"] = partial(entropy, option)
    found["audit"] = lambda: {"both papers": call(xr.audit)}
    for name in ("2-32-32-32-1", "2-64-64-64-64-1", "3-32-32-32-1", "4-16-16-1", "quant8"):
        found[f"regions of {name}"] = partial(regions, f"synthetic/{name}.onnx", CUBE)
    for name, domain in benchmark_regions.TRAINED.items():
        found[f"regions of {name}"] = partial(regions, f"networks/{name}", domain)
    for name in benchmark_bounds.NNENUM:
        found[f"range and regions of {name}"] = partial(small_network, name)
    for network, spec, verdict in benchmark_bounds.PROPERTIES + benchmark_bounds.ACAS[:4]:
        if verdict != "none":
            found[f"property {spec}"] = partial(published_property, network, spec, verdict)
    found["eval at 10,000 points"] = evaluation
    return found


def measure(name: str) -> Rows | str:
    try:
        return jobs()[name]()
    except (Exception, SystemExit) as error:
        return f"{type(error).__name__}: {error}"


def compile_the_walk() -> None:
    """A job so large that Numba's cache is filled, and no row depends on whether it was."""
    xr.regions(benchmark_regions.fresh("3-64-64-64-1", 101), CUBE)


def in_a_fork(function: Callable, *arguments: object) -> object:
    """A fork has the imports, and nothing that an earlier job computed."""
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply(function, arguments)


def main() -> None:
    in_a_fork(compile_the_walk)
    print(json.dumps(list(jobs())), flush=True)
    for line in sys.stdin:
        print(json.dumps(in_a_fork(measure, json.loads(line))), flush=True)


if __name__ == "__main__":
    main()
