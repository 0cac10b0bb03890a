import json
import struct

import numpy as np
import pytest
from safetensors.numpy import save_file

import exact_relu as xr

RANDOM = np.random.default_rng(0)
W0, B0, W1, B1 = (RANDOM.normal(size=shape) for shape in [(3, 2), 3, (1, 3), 1])
SQUARE = RANDOM.normal(size=(3, 3))


@pytest.fixture
def load(tmp_path):
    def call(arrays):
        np.savez(tmp_path / "net.npz", **arrays)
        return xr.load(tmp_path / "net.npz")

    return call


@pytest.mark.parametrize(
    "arrays",
    [
        {"2.weight": W1, "2.bias": B1, "0.weight": W0, "0.bias": B0},
        {"W1": W0, "b1": B0, "W2": W1, "b2": B1[0]},
        {"W1": W0.T, "b1": B0[None], "W2": W1.T, "b2": B1},
        {"arr_0": W0, "arr_1": B0, "arr_2": W1, "arr_3": B1},
        {"Dense_0/kernel": W0.T, "Dense_0/bias": B0, "Dense_1/kernel": W1.T, "Dense_1/bias": B1},
        {
            "dense/kernel:0": W0.T,
            "dense/bias:0": B0,
            "dense_1/kernel:0": W1.T,
            "dense_1/bias:0": B1,
        },
        {"coefs_0": W0.T, "intercepts_0": B0, "coefs_1": W1.T, "intercepts_1": B1},
        {"head.weight": W1, "head.bias": B1, "stem.weight": W0, "stem.bias": B0},
    ],
)
def test_the_usual_names_give_the_same_network(load, arrays):
    assert load(arrays) == xr.Network.from_arrays([(W0, B0), (W1, B1)])


def test_layer_10_follows_layer_8(tmp_path):
    matrices = list(RANDOM.normal(size=(7, 2, 2)).astype(np.float16))
    save_file(
        {f"net.{2 * i}.weight": w for i, w in enumerate(matrices)}, tmp_path / "n.safetensors"
    )
    assert xr.load(tmp_path / "n.safetensors") == xr.Network.from_arrays(
        (w, None) for w in matrices
    )


def test_the_first_keras_layer_has_no_number(load):
    first, second = [[1, 0, 1], [0, 1, 1]], [[1, 0], [0, 1], [1, 1]]
    assert load({"dense_1/kernel": second, "dense/kernel": first})([1, 2]) == [4, 5]


def test_a_tied_layer_is_read_each_time_it_is_used(tmp_path):
    path = tmp_path / "n.safetensors"
    arrays = {"0.weight": np.ones((1, 1)), "2.weight": np.full((1, 1), 2.0)}
    save_file(arrays, path, {"format": "pt", "4.weight": "2.weight"})
    assert xr.load(path)(1) == [4]
    save_file(arrays, path, {"4.weight": "6.weight"})
    with pytest.raises(xr.InputError, match=r"tied to '6\.weight', which is missing"):
        xr.load(path)


def test_bfloat16_is_read_exactly(tmp_path):
    header = json.dumps({"weight": {"dtype": "BF16", "shape": [1, 1], "data_offsets": [0, 2]}})
    path = tmp_path / "n.safetensors"
    path.write_bytes(struct.pack("<Q", len(header)) + header.encode() + struct.pack("<H", 0xC049))
    assert xr.load(path)(64) == [-201]


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"W0": SQUARE, "W1": SQUARE}, "more than one order or orientation"),
        ({"arr_0": W0[:1], "arr_1": W0[:2, :1]}, "'arr_1' may be a bias or the next matrix"),
        ({"A": W0[:1], "B": W0[:2, :1]}, "'B' may be a bias or the next matrix"),
        ({"left.weight": SQUARE, "right.weight": SQUARE}, "more than one order"),
        ({f"{i}.{part}.weight": SQUARE for i in "01" for part in "pq"}, "do not show their order"),
        ({"0.weight": W0, "1.weight": SQUARE, "3.weight": W1}, "unclear where the ReLUs are"),
        ({"0.weight": W0, "1.weight": W0}, "do not form a chain"),
        ({"0.weight": W0, "1.weight": B0}, "'1.weight', of shape"),
        ({"0.weight": W0, "1.bias": B0}, "'1.bias'"),
        ({"0.weight": W0, "0.running_var": B0}, "'0.running_var'"),
        ({"0.weight": W0 * np.inf}, "not a finite number"),
        ({"0.weight": W0 * 1j}, "real numbers"),
        ({"0.weight": np.array([[{}]])}, "not a .npy array of numbers"),
        ({}, "no weights"),
    ],
)
def test_nothing_is_guessed(load, arrays, cause):
    with pytest.raises(xr.InputError, match=cause):
        load(arrays)
