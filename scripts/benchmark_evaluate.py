"""Exact evaluation of a batch, through `Network.evaluate`, against two plain exact methods.

The plain methods run on the first few points only, and their outputs must equal ours.
"""

import math
import resource
from functools import partial

from timing import best_time, print_table, shared  # isort: skip

import numpy as np
from flint import fmpz_mat
from gmpy2 import mpq

import exact_relu as xr

POINTS = 10_000


def dense_layers(network):
    for layer in network.layers:
        rows = [dict(row) for row in layer.rows]
        yield [[row.get(c, mpq(0)) for c in range(layer.inputs)] for row in rows], layer.bias


def with_mpq(layers, points):
    outputs = []
    for point in points:
        values = list(map(mpq, point))
        for index, (matrix, bias) in enumerate(layers):
            if index:
                values = [max(value, 0) for value in values]
            values = [
                sum([w * v for w, v in zip(row, values, strict=True)], b)
                for row, b in zip(matrix, bias, strict=True)
            ]
        outputs.append(values)
    return outputs


def integer_matrix(rows):
    scale = math.lcm(*(int(value.denominator) for row in rows for value in row))
    return fmpz_mat([[int(value * scale) for value in row] for row in rows])


def homogeneous_matrices(layers):
    return [
        integer_matrix(
            [[*row, b] for row, b in zip(matrix, bias, strict=True)] + [[0] * len(matrix[0]) + [1]]
        ).transpose()
        for matrix, bias in layers
    ]


def with_fmpz_mat(matrices, points):
    values = integer_matrix([[*map(mpq, point), 1] for point in points])
    for index, matrix in enumerate(matrices):
        if index:
            entries = [entry if entry > 0 else 0 for entry in values.entries()]
            values = fmpz_mat(values.nrows(), values.ncols(), entries)
        values *= matrix
    return [[mpq(int(value), int(row[-1])) for value in row[:-1]] for row in values.tolist()]


def measure(name, network, points):
    seconds, outputs = best_time(partial(network.evaluate, points))
    ours = seconds / len(points)
    layers = list(dense_layers(network))
    plain = partial(with_mpq, layers), partial(with_fmpz_mat, homogeneous_matrices(layers))
    ratios = []
    for method, count in zip(plain, (100, 1000), strict=True):
        seconds, expected = best_time(partial(method, points[:count].tolist()), runs=2)
        if expected != outputs[:count]:
            raise SystemExit(f"{name}: the outputs differ")
        ratios.append(f"{seconds / count / ours:.1f}x")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    return name, f"{len(points):,}", ours * 1e6, *ratios, peak


def cases():
    random = np.random.default_rng(0)
    points = random.uniform(-0.5, 0.5, (POINTS, 5)).astype(np.float32)
    yield "acasxu_1_1.onnx", xr.load(shared("networks/acasxu_1_1.onnx")), points
    yield "acasxu_1_1.nnet (decimals)", xr.load(shared("networks/acasxu_1_1.nnet"), "raw"), points
    yield "2-64-64-64-64-1.onnx", xr.load(shared("synthetic/2-64-64-64-64-1.onnx")), points[:, :2]
    tent = xr.Network.from_arrays([([[1], [1]], [0, "-1/3"]), ([[3, "-9/2"]], [0])])
    yield "200 tents, width 2", xr.repeat(tent, 200), points[:, :1] + 0.5


if __name__ == "__main__":
    header = "network", "points", "µs a point", "vs mpq loop", "vs fmpz_mat", "peak MB so far"
    print_table(header, (measure(*case) for case in cases()))
