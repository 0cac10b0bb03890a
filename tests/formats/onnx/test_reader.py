from fractions import Fraction

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper

import exact_relu as xr

B = np.array([[1, 2], [3, 4]], np.float32)


def floats(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


@pytest.fixture
def write(tmp_path):
    def call(body, given="float[1,2] x", opset=17, outputs="float y", extra="", **stored):
        header = f'<ir_version: 8, opset_import: ["": {opset}, "ai.onnx.ml": 1, "own": 1]>'
        model = onnx.parser.parse_model(f"{header} g ({given}) => ({outputs}) {{{body}}} {extra}")
        for output in model.graph.output:
            output.type.tensor_type.ClearField("shape")
        for name, value in stored.items():
            model.graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
        onnx.save(model, tmp_path / "m.onnx")
        return tmp_path / "m.onnx"

    return call


def assert_agrees(path):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    network, session = xr.load(path), onnxruntime.InferenceSession(path, options)
    random = np.random.default_rng(0)
    for _ in range(3):
        feed = {
            given.name: random.normal(size=[1 if s == "N" else s for s in given.shape]).astype("f")
            for given in session.get_inputs()
        }
        expected = np.concatenate([output.ravel() for output in session.run(None, feed)])
        found = network(np.concatenate([value.ravel() for value in feed.values()]))
        np.testing.assert_allclose(np.array(found, float), expected, atol=1e-4)
    return network


def test_gemm_scales_and_transposes(write):
    body = "y = Gemm<transB=1, alpha=2.0, beta=0.5>(x, B, C)"
    assert xr.load(write(body, B=B, C=np.float32([2, 4])))([1, 1]) == [7, 16]


def test_transpose_without_perm_reverses(write):
    assert xr.load(write("t = Transpose(B) y = MatMul(x, t)", B=B))([1, 0]) == [1, 3]


def test_a_chain_keeps_its_zero_repeated_and_unused_neurons(write):
    layers = [[[1, 2], [0, 0], [1, 2], [5, 1]], [[0, 0, 0, 0], [0, 0, 0, 0]], [[0, 0], [1, 0]]]
    stored = {f"W{i}": np.float32(layer) for i, layer in enumerate(layers)}
    body = "a = Gemm<transB=1>(x, W0) b = Relu(a) c = Gemm<transB=1>(b, W1) d = Relu(c) "
    path = write(body + "e = Gemm<transB=1>(d, W2) y = Relu(e)", **stored)
    assert xr.load(path) == xr.Network.from_arrays((w, None) for w in [*layers, np.eye(2)])


def test_skip_connections_and_several_inputs_and_outputs(write):
    body = """a = MatMul(x, W) b = LeakyRelu(a) c = Add(b, x) d = Max(c, u, x) e = Abs(d)
        f = Concat<axis=1>(e, x) y = Clip(f, lo, hi) z = Min(a, lo)"""
    stored = {"W": floats(2, 2), "lo": np.float32(-0.5), "hi": np.float32(1)}
    assert_agrees(write(body, "float[N,2] x, float[1] u", outputs="float y, float z", **stored))


def test_the_shape_plumbing_that_exporters_emit(write):
    body = """s = Shape(x) n = Gather(s, zero) m = Unsqueeze(n, axes) k = Div(twelve, two)
        t = Concat<axis=0>(m, k) r = Reshape(x, t) c = Cast<to=1>(r)
        y = Slice(c, k, far, one, back)"""
    names = {"zero": 0, "axes": [0], "twelve": [13], "two": [2], "one": [1], "back": [-2]}
    assert_agrees(write(body, "float[N,2,3] x", far=[-(2**63)], **names))


def test_scikit_learn_operators(write):
    body = """s = ai.onnx.ml.Scaler<offset=[1.0, 2.0], scale=[0.5, 3.0]>(x)
        y = ai.onnx.ml.LinearRegressor<coefficients=[1.0, 2.0, 3.0, 4.0], intercepts=[1.0, 5.0],
        targets=2>(s)"""
    assert_agrees(write(body))


def test_local_functions_are_inlined(write):
    extra = '<domain: "own", opset_import: ["": 17]> Hat (a) => (c) {b = Abs(a) c = Neg(b)}'
    assert xr.load(write("y = own.Hat(x)", extra=extra))([1, -2]) == [-1, -2]


@pytest.mark.parametrize(
    ("opset", "node"),
    [
        (9, "Slice<starts=[1], ends=[-1], axes=[3]>(x)"),
        (10, "Clip<min=-0.5>(x)"),
        (10, "Pad<pads=[0,0,1,-1,0,0,0,2], value=1.5>(x)"),
        (11, "Squeeze<axes=[0]>(x)"),
        (11, "Unsqueeze<axes=[-1, 0]>(x)"),
        (11, "ReduceSum<axes=[1], keepdims=0>(x)"),
        (13, "ReduceMin<axes=[-1, 1]>(x)"),
        (17, "Conv<group=2, strides=[2,1], dilations=[1,2], pads=[1,0,0,2]>(x, W, b)"),
        (17, 'Conv<group=2, strides=[2,3], auto_pad="SAME_LOWER">(x, W)'),
        (17, "ConvTranspose<group=2, strides=[2,1], pads=[1,0,0,1], output_padding=[1,0]>(x, W)"),
        (17, "MaxPool<kernel_shape=[2,2], strides=[2,2], pads=[1,0,0,1], ceil_mode=1>(x)"),
        (17, 'AveragePool<kernel_shape=[2,3], auto_pad="SAME_UPPER">(x)'),
        (19, "AveragePool<kernel_shape=[3,2], pads=[1,1,1,1], count_include_pad=1>(x)"),
        (17, "BatchNormalization<epsilon=0.25>(x, b, b, b, v)"),
    ],
)
def test_attributes_of_each_opset_agree_with_onnxruntime(write, opset, node):
    stored = {"W": floats(2, 1, 2, 2), "b": floats(2), "v": np.float32([2, 0])}
    assert_agrees(write(f"y = {node}", "float[1,2,4,5] x", opset, **stored))


def test_opset_6_broadcasts_from_an_axis(write):
    path = write("y = Add<broadcast=1, axis=0>(x, b)", "float[2,2] x", 6, b=np.float32([10, 20]))
    assert xr.load(path)([1, 2, 3, 4]) == [11, 12, 23, 24]
    path = write("y = PRelu(x, b)", "float[1,2,2] x", 6, b=np.float32([10, 20]))
    assert xr.load(path)([-1, -2, -3, 4]) == [-10, -20, -60, 4]


def test_numbers_are_the_binary_values_that_the_model_holds(write):
    assert xr.load(write("y = LeakyRelu(x)"))([-1, 0])[0] == -Fraction(float(np.float32(0.01)))
    half = write("c = CastLike(w, x) y = Mul(x, c)", "float16[1] x", w=0.1)
    assert xr.load(half)(1) == [Fraction(819, 8192)]
    assert xr.load(write("y = Mul(x, w)", "double[1] x", w=0.1))(1) == [Fraction(0.1)]
    assert xr.load(write("y = Div(x, w)", "float[1] x", w=np.float32(3)))(1) == [Fraction(1, 3)]


def test_an_infinite_bound_is_no_bound(write):
    network = xr.load(write("y = Clip(x, lo, hi)", lo=np.float32(0), hi=np.float32(np.inf)))
    assert (network([-1, 10**50]), network.width) == ([0, 10**50], 2)
    floor = np.full((2, 1), -np.inf, np.float32)
    assert xr.load(write("y = Max(x, floor)", floor=floor))([1, 2]) == [1, 2, 1, 2]


def test_an_operation_that_no_output_needs_is_ignored(write):
    assert xr.load(write("t = Tanh(x) y = Neg(x)"))([1, 2]) == [-1, -2]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("y = Sigmoid(x)", "Sigmoid .* not a supported"),
        ("y = own.Relu(x)", r"own\.Relu .* not a supported"),
        ("y = Mul(x, x)", "Mul .* multiply two variables"),
        ("t = Transpose(x) y = MatMul(x, t)", "MatMul .* depends on the input"),
        ("y = Div(B, x)", "a divisor depends on the input"),
        ("y = Cast<to=7>(x)", "rounding to int64"),
        ("y = Relu<alpha=1.0>(x)", "no such attribute 'alpha'"),
        ("y = Add(x, missing)", "'missing' is undefined"),
        ("y = MatMul(B, x)", "cannot be multiplied"),
        ("y = Mul(x, bad)", "nan, which is not a finite number"),
        ("y = Expand(x, huge)", "limit"),
        ("e = Expand(x, large) y = Relu(e)", "limit"),
        ("c = ConstantOfShape(huge) y = Add(x, c)", "limit"),
    ],
)
def test_a_refusal_names_the_node_and_the_cause(write, body, cause):
    with pytest.raises(xr.InputError, match=f"m.onnx: .*{cause}"):
        xr.load(write(body, B=B, bad=np.float32(np.nan), huge=[10**12, 2], large=[10**7, 2]))


@pytest.mark.parametrize(
    ("given", "cause"),
    [("int64[2] x", "real"), ("float[N,M] x", "fixed size"), ("float[1000000000000] x", "limit")],
)
def test_an_input_must_be_real_and_of_a_known_modest_size(write, given, cause):
    with pytest.raises(xr.InputError, match=cause):
        xr.load(write("y = Relu(x)", given))


def test_external_data_must_be_in_the_models_folder(write, tmp_path):
    path = tmp_path / "inner" / "m.onnx"
    path.parent.mkdir()
    model = onnx.load(write("y = MatMul(x, B)", B=B))
    onnx.save(model, path, save_as_external_data=True, location="w.bin", size_threshold=0)
    assert xr.load(path)([1, 0]) == [1, 2]
    (path.parent / "w.bin").rename(tmp_path / "w.bin")
    with pytest.raises(xr.InputError, match="which is missing"):
        xr.load(path)
    (path.parent / "w.bin").symlink_to(tmp_path / "w.bin")
    for location in ("w.bin", "../w.bin", str(tmp_path / "w.bin")):
        model.graph.initializer[0].external_data[0].value = location
        path.write_bytes(model.SerializeToString())
        with pytest.raises(xr.InputError, match="outside the model's folder"):
            xr.load(path)


def test_the_network_knows_the_shapes_of_its_tensors(write):
    body, outputs = "y = Transpose(x) z = Neg(u)", "float y, float z"
    network = xr.load(write(body, "float[N,2,3] x, float[4] u", outputs=outputs))
    assert network.shapes == (((1, 2, 3), (4,)), ((3, 2, 1), (4,)))
