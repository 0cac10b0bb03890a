"""Exports to Lean: how long they take to write, and how long Lean takes to accept them."""

import timing  # isort: skip

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from deep_constructions import digits, product, squaring

import exact_relu as xr


def trained(seed: int, width: int = 12, steps: int = 20_000) -> xr.Network:
    """Two ReLU layers in float32, fitted to sin(3x) cos(3y) by gradient descent."""
    random = np.random.default_rng(seed)
    sizes = (2, width), (width, width), (width, 1)
    layers = [
        [random.normal(size=(n, m)) * (2 / n) ** 0.5, random.normal(size=m) / 3] for n, m in sizes
    ]
    points = random.uniform(-1, 1, (256, 2))
    wanted = np.sin(3 * points[:, :1]) * np.cos(3 * points[:, 1:])
    for _ in range(steps):
        values = [points]
        for weights, bias in layers:
            values.append(np.maximum(output := values[-1] @ weights + bias, 0))
        change = (output - wanted) * 0.05 / len(points)
        for layer, read in zip(layers[::-1], values[-2::-1], strict=True):
            earlier = change @ layer[0].T * (read > 0)
            layer[:] = layer[0] - read.T @ change, layer[1] - change.sum(axis=0)
            change = earlier
    return xr.Network.from_arrays((w.T.astype("float32"), b.astype("float32")) for w, b in layers)


def constructions():
    n = xr.parameter("n")
    yield "bits, for every n", xr.prove_bits(xr.gadgets.bit_extractor(n), n)
    for steps in n, 40:
        yield f"squaring in {steps} steps", xr.prove_error(squaring(steps), "x^2", domain=(0, 1))
    yield "product in 40 steps", product(40)
    yield "60 bits, 3 in a layer", digits(3, 20)


def claims():
    yield from ((name, result, False) for name, result in constructions())
    yield (
        "the prelude alone",
        xr.prove_values(xr.Network.from_arrays([([[1]], [0])]), [[0, 0]]),
        False,
    )
    for seed in range(3):
        yield f"range of 2-12-12-1, seed {seed}", xr.prove_range(trained(seed), (-1, 1)), False
    files = (timing.shared(f"networks/acasxu_{name}") for name in ("1_1.onnx", "prop_4.vnnlib"))
    yield "ACAS Xu 1_1, property 4", xr.prove_property(*files), True


def rows(path: Path):
    for name, result, native in claims():
        seconds, _ = timing.best_time(partial(result.export, path, native_decide=native), 1)
        cost = timing.process_cost("lean", path)
        size, megabytes = path.stat().st_size // 1000, round(cost.megabytes)
        yield name, native, seconds, size, cost.cpu, cost.wall, megabytes, cost.status


if __name__ == "__main__":
    header = "claim", "native_decide", "export CPU s", "KB", "Lean CPU s", "wall s", "MB", "exit"
    with tempfile.TemporaryDirectory() as folder:
        timing.print_table(header, rows(Path(folder, "proof.lean")))
