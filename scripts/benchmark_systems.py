"""Recurrent networks for systems: their sizes against the printed construction, and their cost.

Each time and memory figure is that of one `certify system` command, start-up and check included.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import certify_cost, print_table

import exact_relu as xr
from exact_relu.build.recurrent.compact import plan_compact
from exact_relu.build.recurrent.printed import PrintedLattice
from exact_relu.build.recurrent.window import Window
from exact_relu.entropy.bounds import packing_bound
from exact_relu.formats.bitstring import printed_bit_count
from exact_relu.kernel.systems.fading import Memory
from exact_relu.kernel.systems.memory_weights import Weights
from exact_relu.kernel.systems.model import Input
from exact_relu.kernel.systems.traces import Extension, Samples, Traces
from exact_relu.kernel.weights.quantization import Quantization


def system(output, state=None, weights="2^-t", inputs="-1:1", response=None):
    sections = {
        "input": ("u", inputs),
        "state": ("h", state),
        "filter": ("v", response),
        "output": ("y", output),
        "memory": ("weights", weights),
    }
    return "".join(
        f"[{name}]\n{key} = {json.dumps(value)}\n"
        for name, (key, value) in sections.items()
        if value
    )


EXAMPLES = {
    "Volterra series": system("u/4 + u*u[t-1]/8 + u[t-2]^3/48"),
    "leaky neuron": system("h", "tanh(h/4 + u/2)"),
    "filter and limiter": system("max(-1/4, min(h, 1/4))", "(h + u)/3"),
    "variance recursion": system("h", "h/4 + u^2/4"),
    "peak detector": system("h", "max(abs(u), h/2)"),
    "power-law filter": system("v", weights="(1+t)^-2", response="(3/5)*(1+t)^-4"),
}
CLASSES = [
    ("exp(-t)", "1/8"),
    ("exp(-t)", "1/32"),
    ("2^-t", "1/8"),
    ("2^-t", "1/16"),
    ("(1+t)^-2", "1/16"),
]
HEATER = system("20 + h", "0.9*h + 0.4*u", "0.95^t", "0:10")
CURVED_HEATER = system("20 + h", "0.9*h + 4*tanh(u/10)", "0.95^t", "0:10")


def measured(text, eps, method):
    """What `check` reports, and the command's wall seconds and peak megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "s.toml").write_text(text)
        command = "system", "s.toml", "--eps", eps, "--method", method, "-o", "c.json"
        seconds, megabytes, status = certify_cost(*command, cwd=folder)
        if status:
            raise SystemExit(f"certify {' '.join(command)} exited with {status} on\n{text}")
        check = sys.executable, "-m", "exact_relu", "check", "c.json", "--json"
        return json.loads(subprocess.check_output(check, cwd=folder)), seconds, round(megabytes)


def cost_rows(jobs):
    for name, text, eps, method in jobs:
        result, seconds, megabytes = measured(text, eps, method)
        yield (
            name,
            eps,
            method,
            float(xr.rational(result["upper"])),
            f"{result['network']['nonzeros']:,}",
            seconds,
            megabytes,
        )


def class_rows():
    """Two systems of gain 1 that use each lag of the printed lattice as fully as the others."""
    for text, eps in CLASSES:
        weights, grid, one = Weights(text), Quantization(2, xr.rational(eps)), xr.rational(1)
        printed = PrintedLattice.of(weights, one, grid.eps, grid)
        printed_bits = printed_bit_count(printed.nonzeros, grid.fraction_bits)
        terms = [
            f"{text.replace('t', str(lag))}*sin(u[t-{lag}])" for lag in range(len(printed.radii))
        ]
        shapes = {
            "mean": f"tanh(({' + '.join(terms)})/{len(terms)})",
            "max": f"sin(max({', '.join(terms)}))",
        }
        for shape, output in shapes.items():
            result, seconds, megabytes = measured(system(output, weights=text), eps, "compact")
            nonzeros, bits = result["network"]["nonzeros"], result["bits"]
            yield (
                *(text, eps, shape, f"{printed.nonzeros:,}", f"{nonzeros:,}"),
                *(f"{printed.nonzeros // nonzeros:,}x", f"{bits:,}", f"{printed_bits // bits:,}x"),
                *(f"{packing_bound(weights, one, 2 * grid.eps):,}", seconds, megabytes),
            )


def worst_case_rows():
    """The lattice for traces assumes nothing but the class, so its size bounds every system's."""
    for text, eps in CLASSES:
        weights, grid, one = Weights(text), Quantization(2, xr.rational(eps)), xr.rational(1)
        signal, memory = Input("u", -one, one, 0 * one), Memory(weights, one)
        unknown = Extension(Samples(Traces(signal, "y", (), one, resting=one), weights), memory)
        most = plan_compact(Window(unknown, signal, memory, grid.eps), 0).nonzeros
        printed = PrintedLattice.of(weights, one, grid.eps, grid).nonzeros
        bits = [printed_bit_count(count, grid.fraction_bits) for count in (printed, most)]
        yield text, eps, f"{most:,}", f"{printed // most:,}x", f"{bits[0] // bits[1]:,}x"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--long", action="store_true", help="add the largest networks")
    jobs = [
        (name, text, "1/16", m) for name, text in EXAMPLES.items() for m in ("compact", "state")
    ]
    jobs += [
        ("neuron, w = exp(-t)", system("h", "tanh(h/4 + u/4)", "exp(-t)"), "1/8", "paper"),
        ("heater", HEATER, "0.01", "auto"),
        ("heater with tanh", CURVED_HEATER, "0.01", "auto"),
        ("heater with tanh", CURVED_HEATER, "1e-6", "auto"),
    ]
    if parser.parse_args().long:
        jobs += [
            ("heater with tanh", CURVED_HEATER, "1e-8", "auto"),
            ("leaky neuron", EXAMPLES["leaky neuron"], "1/64", "compact"),
            ("leaky neuron", EXAMPLES["leaky neuron"], "1/8", "paper"),
        ]
    print_table(["system", "eps", "method", "bound", "non-zeros", "seconds", "MB"], cost_rows(jobs))
    sizes = ["printed non-zeros", "compact", "fewer", "compact bits", "fewer than (116)"]
    print_table(["w", "eps", "system", *sizes, "class needs, bits", "seconds", "MB"], class_rows())
    header = ["w", "eps", "compact for any system, at most", "fewer", "fewer bits, both by (116)"]
    print_table(header, worst_case_rows())


if __name__ == "__main__":
    main()
