"""Proofs about deep networks, and the time that `certify` takes to start."""

import tempfile
import time
from pathlib import Path

import timing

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


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        timing.print_table(["certify", "wall s", "MB", "status"], command_rows(folder))
    timing.print_table(["steps of the product", "CPU s", "result"], product_rows())
