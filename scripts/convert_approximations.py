"""Build networks for twenty formulas, convert each, and run the file in onnxruntime.

It reports how many were written in each type, how many were refused and why, and any that missed.
The runs are at sampled points, so this tests the proofs and is not one.
"""

import argparse
import re
import tempfile
import time
from collections import Counter
from itertools import product
from pathlib import Path

import numpy as np
import onnxruntime
import sympy

import exact_relu as xr

FORMULAS: dict[str, list[tuple[str, str]]] = {
    "sin(pi*x)": [("0", "1")],
    "sqrt(x)": [("0", "1")],
    "log(x)": [("0.001", "1000")],
    "exp(x)": [("-1", "2")],
    "exp(-x^2)": [("-3", "3")],
    "tanh(4*x)": [("-1", "1")],
    "1/(1 + 25*x^2)": [("-1", "1")],
    "1/x": [("0.1", "10")],
    "x^3 - x": [("-1.5", "1.5")],
    "atan(x)": [("-5", "5")],
    "cos(10*x)": [("0", "1")],
    "x*log(x)": [("0.01", "1")],
    "sqrt(1 - x^2)": [("-0.9", "0.9")],
    "300 + sin(x)": [("100", "103")],
    "abs(x^2 - 1/2)": [("0", "1")],
    "abs(x - 1/4) + max(x, 1/2)": [("-1", "1")],
    "x*y": [("-1", "1"), ("-1", "1")],
    "sin(x + y)": [("0", "1"), ("0", "1")],
    "x*exp(-y/100)": [("0", "5"), ("250", "400")],
    "x*y + z^2": [("0", "1"), ("0", "1"), ("0", "1")],
}
METHODS = "auto", "exact", "spline", "polynomial", "simplex", "compact", "paper"
SAMPLES, MOST_ENTRIES = 4000, 2**25


def worst_error(path: Path, formula: str, box: list[tuple[str, str]]) -> tuple[str, float]:
    """The file's type, and its greatest error in onnxruntime at inputs of that type in the box."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    kind = {"tensor(float)": "float32", "tensor(double)": "float64", "tensor(float16)": "float16"}[
        session.get_inputs()[0].type
    ]
    lo, hi = np.array([[np.longdouble(end) for end in side] for side in box]).T
    count = min(SAMPLES, MOST_ENTRIES // xr.load(path).block.traffic)
    shares = np.random.default_rng(0).random((count, len(box)))
    shares[::2] **= 8  # The steep end of a root or a logarithm needs its share of the points.
    points = (lo + (hi - lo) * shares).astype(kind)
    points = points[((lo <= points) & (points <= hi)).all(axis=1)]
    [outputs] = session.run(None, {"x": points})
    target = sympy.lambdify(sympy.symbols("x y z")[: len(box)], sympy.sympify(formula), "numpy")
    return kind, float(abs(outputs[:, 0] - target(*points.astype(np.longdouble).T)).max())


def outcome(formula: str, method: str, eps: str, folder: Path, timeout: float) -> str:
    """The type that was written, "MISSED", or why there is no file."""
    box, path = FORMULAS[formula], folder / "network.onnx"
    try:
        result = xr.approximate(formula, box, eps, method=method, timeout=timeout)
    except xr.InputError:
        return "not built: the method does not fit"
    if not result:
        return "not built: undecided"
    try:
        xr.save(result, path, timeout=4 * timeout)
    except xr.InputError as error:
        return "refused: " + re.sub(
            r"-?~?\b\d[\d.,/e+-]*", "N", str(error).split(": ")[1].split("(")[-1].rstrip(")")
        )
    kind, worst = worst_error(path, formula, box)
    return kind if worst <= float(eps) else "MISSED"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", default=METHODS, choices=METHODS)
    parser.add_argument("--digits", nargs="+", type=int, default=range(2, 10))
    parser.add_argument("--timeout", type=float, default=60, help="seconds for each build")
    options = parser.parse_args()
    counts = Counter[tuple[str, str]]()
    with tempfile.TemporaryDirectory() as folder:
        for method, formula, digits in product(options.methods, FORMULAS, options.digits):
            start = time.process_time()
            found = outcome(formula, method, f"1e-{digits}", Path(folder), options.timeout)
            counts[method, found] += 1
            seconds = time.process_time() - start
            print(method, formula, f"1e-{digits}", found, f"{seconds:.1f} s", sep="\t", flush=True)
    for (method, found), count in sorted(counts.items()):
        print(f"{count:4}  {method}: {found}")
    return any(found == "MISSED" for _, found in counts)


if __name__ == "__main__":
    raise SystemExit(main())
