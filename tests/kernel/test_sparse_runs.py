import random

import numpy as np

import exact_relu as xr
from exact_relu.kernel.graph.flattening import affine_of
from exact_relu.kernel.graph.sparse import Sparse
from exact_relu.kernel.inexact import runs


def mostly_zeros():
    """Some rows and some columns are empty."""
    draw, matrix = random.Random(0), np.zeros((150, 200))
    for _ in range(300):
        matrix[draw.randrange(150), draw.randrange(200)] = np.float32(draw.uniform(-1, 1))
    first = np.linspace(-1, 1, 200, dtype=np.float32)[:, None]
    layers = [(first, first[::-1, 0] / 2), (matrix, np.ones(150)), (np.ones((1, 150)), [0])]
    return xr.Network.from_arrays(layers), matrix


def test_a_sparse_node_is_its_matrix():
    network, matrix = mostly_zeros()
    node, x = runs.as_graph(network.block).nodes[2], np.arange(600.0).reshape(3, 200)
    assert isinstance(node, Sparse) and affine_of(node) == network.layers[1]
    assert np.allclose(node.apply(x), x @ matrix.T)
    assert np.allclose(node.transpose(x[:, :150]), x[:, :150] @ matrix)


def test_its_runs_are_those_of_the_dense_matrix(monkeypatch):
    network, _ = mostly_zeros()
    sparse = xr.prove_rounding(network, (0, 1), arithmetic="float32")
    monkeypatch.setattr(runs, "SPARSE", 10**9)
    dense = xr.prove_rounding(network, (0, 1), arithmetic="float32")
    assert xr.prove_rounding(network, (0, 1), arithmetic="float32", certificate=sparse)
    assert 0 < dense.lower <= sparse.upper <= dense.upper * 2
