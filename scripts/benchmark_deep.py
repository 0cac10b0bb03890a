"""Proofs about deep networks, and the time that `certify` takes to start."""

import tempfile
import time
from functools import partial
from pathlib import Path

import timing
from deep_constructions import multiplier, squaring

import exact_relu as xr

GALLERY = Path(__file__).parents[1] / "certificates"
COMMANDS = [
    ["--help"],
    ["check", GALLERY / "range.json"],
    ["approx", "sin(pi*x)", "--domain", "0:1", "--eps", "1e-6", "-o", "sin.json"],
    ["check", "sin.json"],
    ["approx", "sin(pi*x)", "--domain", "0:1", "--eps", "1e-6", "--method", "spline"],
    ["bits", 10_000, "-o", "bits.json"],
    ["eval", "bits.json", "--at", "1023*2^-10000"],
    ["bits", 1_000_000],
    ["bits", "n"],
]


def command_rows(folder):
    for arguments in COMMANDS:
        seconds, megabytes, status = min(timing.certify_cost(*arguments, cwd=folder) for _ in "123")
        name = " ".join(getattr(argument, "name", str(argument)) for argument in arguments)
        yield name, seconds, megabytes, status


def product_rows():
    for steps in (200, 2000):
        start = time.process_time()
        result = xr.prove_error(xr.gadgets.product(steps), "x*y", domain=(-1, 1))
        yield steps, time.process_time() - start, result


def family_rows():
    """Networks that read a digit in some base at each of n steps."""
    n = xr.parameter("n")
    [x], (z, q) = xr.inputs(1), xr.inputs(2)
    for bits in (1, 4):
        base, gap = 2**bits, 2 ** -(bits * n)
        edges = (xr.rational(j) / base for j in range(1, base))
        digit = sum(xr.relu(z - edge + gap) - xr.relu(z - edge) for edge in edges) / gap
        step = xr.Network.of([z, q], [base * z - digit, base * q + digit])
        family = xr.sequence(xr.Network.of([x], [x, 0]), xr.repeat(step, n))
        for name, question in {
            "every n": partial(xr.prove_bits, family, bits * n),
            "60 bits": partial(xr.prove_bits, family.at(n=60 // bits), 60),
        }.items():
            start = time.process_time()
            verdict = question().verdict
            yield base, name, time.process_time() - start, verdict


def stepwise_rows():
    """Families whose invariants depend on the step."""
    n = xr.parameter("n")
    for name, question in {
        "the tutorial's square": lambda: xr.prove_error(squaring(n, False), "x^2", domain=(0, 1)),
        "a multiplier": lambda: multiplier(n),
    }.items():
        start = time.process_time()
        verdict = question().verdict
        yield name, time.process_time() - start, verdict


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        timing.print_table(["certify", "wall s", "MB", "status"], command_rows(folder))
    timing.print_table(["steps of the product", "CPU s", "result"], product_rows())
    timing.print_table(["base", "with no hints", "CPU s", "verdict"], family_rows())
    timing.print_table(["every n, with no hints", "CPU s", "verdict"], stepwise_rows())
