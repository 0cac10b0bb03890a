import json
import random
from contextlib import suppress

import numpy as np
import onnxruntime
import pytest
from support import shared

import exact_relu as xr

DYADIC = xr.Network.from_arrays(
    [([[1, "1/2"], [0, 0], [1, "1/2"]], [0, 3, 0]), ([[1, 0, -2], [0, 0, "1/4"]], [5, 0])]
)
ONNX_MODELS = [
    *("acasxu_1_1", "acasxu_1_7", "cartpole", "double_pendulum_less_robust", "lindex"),
    *("linearizenn_10_10", "marabou_fc_2-2-3", "sherlock_sine_2x20", "single_pendulum"),
    *("test_nano", "test_small", "tll_n8_0", "tora"),
]


@pytest.mark.parametrize("name", ["a.json", "a.ONNX", "a.npz", "a.bits"])
@pytest.mark.parametrize("network", [DYADIC, DYADIC.recurrent(1), xr.repeat(DYADIC, 3)], ids=repr)
def test_a_saved_network_loads_as_itself(tmp_path, network, name):
    xr.save(network, tmp_path / name)
    assert xr.load(tmp_path / name) == network


@pytest.mark.parametrize("name", ["a.onnx", "a.npz"])
def test_floats_are_widened_if_needed_and_never_rounded(tmp_path, name):
    path = tmp_path / name
    xr.save(double := xr.Network.from_arrays([([[0.1]], [5e-324])]), path)
    for weight in ("1/3", "1e-400", "2^2000", 2**53 + 1):
        with pytest.raises(xr.InputError, match="is not a binary float"):
            xr.save(xr.Network.from_arrays([([[weight]], [0])]), path)
    assert xr.load(path) == double


def test_onnxruntime_runs_a_written_model(tmp_path):
    xr.save(DYADIC, tmp_path / "a.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "a.onnx")
    [outputs] = session.run(None, {"x": np.array([[1, 2], [-3, 1]], np.float32)})
    assert outputs.tolist() == [[3, 0.5], [5, 0]]


def test_json_is_written_flat_and_a_certificate_gives_its_network(tmp_path):
    deep = xr.repeat(DYADIC, 2)
    xr.save(deep, tmp_path / "a.json")
    assert len(json.loads((tmp_path / "a.json").read_text())["layers"]) == 3
    xr.quantize(deep, m=2, eps="1/4").save(tmp_path / "c.json")
    assert xr.load(tmp_path / "c.json") == deep


@pytest.mark.parametrize("extension", ["json", "onnx", "npz", "nnet", "safetensors", "pt"])
def test_a_missing_empty_or_foreign_file_is_named(tmp_path, extension):
    path = tmp_path / f"a.{extension}"
    with pytest.raises(xr.InputError, match=f"a.{extension}: No such file"):
        xr.load(path)
    for data in (b"", b"\xff\x00garbage", b"[1, 2]"):
        path.write_bytes(data)
        with pytest.raises(xr.InputError, match=f"a.{extension}: "):
            xr.load(path)


@pytest.mark.parametrize("name", ["a.onnx", "a.npz"])
def test_a_corrupted_file_loads_or_gets_a_message(tmp_path, name):
    xr.save(DYADIC, path := tmp_path / name)
    data, choose, loaded = path.read_bytes(), random.Random(0), 0
    for _ in range(300):
        changed = bytearray(data)
        changed[choose.randrange(len(data))] = choose.randrange(256)
        path.write_bytes(changed)
        with suppress(xr.InputError):
            loaded += bool(xr.load(path))
    assert 0 < loaded < 300


@pytest.mark.parametrize("name", ONNX_MODELS)
def test_a_published_model_agrees_with_onnxruntime(name):
    path = shared(f"networks/{name}.onnx")
    network, session = xr.load(path), onnxruntime.InferenceSession(path)
    [given] = session.get_inputs()
    shape = [size if isinstance(size, int) else 1 for size in given.shape]
    for point in np.random.default_rng(0).uniform(-1, 1, (3, *shape)).astype(np.float32):
        [expected] = session.run(None, {given.name: point})
        found = np.array(network(point.ravel()), float)
        np.testing.assert_allclose(found, expected.ravel(), rtol=1e-4, atol=1e-4)


def test_the_model_that_onnxruntime_rejects_agrees_with_its_arrays():
    import onnx

    path = shared("networks/acc.onnx")
    stored = {t.name: onnx.numpy_helper.to_array(t) for t in onnx.load(path).graph.initializer}
    point = np.array([30, 1.4, 30.1, 90, 2])
    values = point - stored["input_AvgImg"].ravel()
    for index in range(1, 6):
        values = stored[f"Operation_{index}_W"] @ values + stored[f"Operation_{index}_B"]
        values = np.maximum(values, 0)
    [expected] = stored["linear_6_W"] @ values + stored["linear_6_B"]
    assert float(xr.load(path)(point)[0]) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("name", ["nav_point_tanh", "marabou_batchnorm"])
def test_a_published_model_that_is_not_rational_has_no_layers(name):
    network = xr.load(shared(f"networks/{name}.onnx"))
    with pytest.raises(xr.InputError, match="needs a rational piecewise-linear network"):
        network.sizes()
