"""Enumerating regions, against regioncam in the same run. `--long` adds the large jobs.

Our time runs from the exact network to every region's activation pattern. regioncam takes only two
inputs, so other rows are in Y, its time on 2-64-64-64-64-1.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

from timing import best_time, certify_cost, print_table, shared

# isort: split
from functools import partial

import numpy as np
import regioncam

import exact_relu as xr
from exact_relu.kernel.certificate import verify

CERTIFY = sys.executable, "-m", "exact_relu"
CUBE = (-1, 1)
LONG = "--long" in sys.argv
TRAINED = {
    "lindex.onnx": "0:1",
    "single_pendulum.onnx": "-1:1",
    "tll_n8_0.onnx": "-2:2",
    "sherlock_sine_2x20.onnx": "0:0.5",
    "double_pendulum_less_robust.onnx": "1:1.3",
    "tora.onnx": "0.6:0.7,-0.7:-0.6,-0.4:-0.3,0.5:0.6",
}


def synthetic(name):
    return xr.load(shared(f"synthetic/{name}.onnx"))


def fresh(name, seed, parts=None):
    """A random network in float32, or with its weights rounded to multiples of 1 / `parts`."""
    generator = np.random.default_rng(seed)

    def weights(spread, shape):
        values = generator.normal(0, spread, shape).astype("f")
        return np.round(values * parts) / parts if parts else values

    return xr.Network.from_arrays(
        (weights((2 / inputs) ** 0.5, (outputs, inputs)), weights(0.1, outputs))
        for inputs, outputs in pairwise(map(int, name.split("-")))
    )


def ours(network, domain=CUBE):
    return best_time(lambda: len(xr.regions(network, domain).patterns()), runs=5)


def peer(network, radius=1.0):
    arrays = []
    for layer in network.layers:
        weights = np.zeros((layer.inputs, layer.outputs), "f")
        for neuron, row in enumerate(layer.rows):
            weights[[column for column, _ in row], neuron] = [float(weight) for _, weight in row]
        arrays.append((weights, np.array(list(map(float, layer.bias)), "f")))

    def count():
        camera = regioncam.Regioncam(radius)
        for weights, bias in arrays[:-1]:
            camera.linear(weights, bias)
            camera.relu()
        camera.linear(*arrays[-1])
        return camera.num_faces

    return best_time(count, runs=5)


def plane_rows():
    networks = {name: synthetic(name) for name in ["2-32-32-32-1", "2-64-64-64-64-1", "quant8"]}
    for name in ["2-32-32-32-1", "2-64-64-64-64-1", "2-128-128-1", "2-24-24-24-24-24-24-1"]:
        networks |= {f"{name}, seed {seed}": fresh(name, seed) for seed in (101, 102)}
        networks |= {f"{name}, in 1/{parts}": fresh(name, 103, parts) for parts in (8, 4)}
    for name, network in networks.items():
        (seconds, count), (other, faces) = ours(network), peer(network)
        yield name, count, faces, seconds, other, other / seconds


def space_rows(yardstick):
    networks = {name: synthetic(name) for name in ["3-16-16-16-1", "3-32-32-32-1", "4-16-16-1"]}
    for name in ["3-32-32-32-1", "4-16-16-1", "3-64-32-1", "5-12-12-1"]:
        networks |= {f"{name}, seed {seed}": fresh(name, seed) for seed in (101, 102)}
    for name, network in networks.items():
        seconds, count = ours(network)
        yield name, count, seconds, seconds / yardstick, 1e6 * seconds / count


def trained_rows():
    for name, domain in TRAINED.items():
        network = xr.load(shared(f"networks/{name}"))
        seconds, count = ours(network, domain)
        square = network.inputs == 2 and domain.startswith("-")
        other, faces = peer(network, float(domain.split(":")[1])) if square else ("", "")
        yield name, count, faces, seconds, other


def kernel_rows():
    for path in sorted(shared("synthetic").glob("*.onnx")):
        network = xr.load(path)
        if LONG or len(xr.regions(network, CUBE)) < 2 * 10**5:
            result = xr.prove_regions(network, CUBE)
            seconds, _ = best_time(
                partial(verify, result.certificate.data), runs=1 if result.count > 5000 else 3
            )
            yield path.stem, result.count, seconds, 1e6 * seconds / result.count


def lipschitz_rows():
    networks = {name: synthetic(name) for name in ["2-32-32-32-1", "3-16-16-16-1", "4-16-16-1"]}
    for name, network in (networks | {"20-12-1": fresh("20-12-1", 101)}).items():
        seconds, result = best_time(lambda net=network: xr.prove_lipschitz(net, CUBE), runs=1)
        yield name, result.verdict, seconds


def interrupt_delay(*arguments):
    """Seconds from Ctrl-C, sent once progress shows, to the exit; and the exit status."""
    command = [*CERTIFY, *map(str, arguments)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, start_new_session=True) as process:
        process.stderr.readline()
        time.sleep(3)
        start = time.perf_counter()
        os.killpg(process.pid, signal.SIGINT)
        process.communicate()
    return time.perf_counter() - start, "", process.returncode


def command_rows(folder):
    def job(network, name):
        xr.save(network, path := Path(folder, f"{name}.json"))
        return "regions", path, "--domain", "-1:1"

    yield "quant8", *certify_cost(*job(synthetic("quant8"), "quant8"))
    counting = job(fresh("4-48-48-48-1", 101), "large")
    yield "4-48-48-48-1, --timeout 3", *certify_cost(*counting, "--timeout", 3)
    yield "4-48-48-48-1, from Ctrl-C to exit", *interrupt_delay(*counting)
    if LONG:
        answer = subprocess.check_output([*CERTIFY, *map(str, counting), "--json", "--workers=2"])
        count = json.loads(answer)["count"]
        proving = *job(fresh("3-40-40-40-1", 101), "proved"), "-o", Path(folder, "certificate.json")
        for name, arguments in [(f"{count:,} regions", counting), ("3-40-40-40-1, -o", proving)]:
            for workers in (1, 2):
                yield (
                    f"{name}, --workers {workers}",
                    *certify_cost(*arguments, "--workers", workers),
                )


def main():
    # A job that is large enough to compile the float walk, so that no row waits for that.
    xr.regions(fresh("3-64-64-64-1", 101), CUBE)
    with tempfile.TemporaryDirectory() as folder:
        print_table(["certify regions", "Wall seconds", "MB", "Exit status"], command_rows(folder))
    widest = synthetic("2-64-64-64-64-1")
    yardstick, _ = peer(widest)
    print(f"\nY = {yardstick:.3g} s")
    header = ["Network", "Regions", "regioncam's count", "Seconds", "regioncam"]
    print_table([*header, "Times faster"], plane_rows())
    print_table(["Network", "Regions", "Seconds", "Y", "µs a region"], space_rows(yardstick))
    print_table(header, trained_rows())
    print_table(["Kernel's check", "Regions", "Seconds", "µs a region"], kernel_rows())
    print_table(["Lipschitz constant", "Verdict", "Seconds, check included"], lipschitz_rows())


if __name__ == "__main__":
    main()
