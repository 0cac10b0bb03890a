import subprocess
import sys
from fractions import Fraction

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper

import exact_relu as xr
from exact_relu.formats.onnx.node import OPERATORS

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
        ("y = Sign(x)", "Sign .* not a supported"),
        ("y = own.Relu(x)", r"own\.Relu .* not a supported"),
        ("t = Transpose(x) y = MatMul(x, t)", "MatMul .* depends on the input"),
        ("y = Pow(B, x)", "an exponent depends on the input"),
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
    [("bool[2] x", "real"), ("float[N,M] x", "fixed size"), ("float[1000000000000] x", "limit")],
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


def function(signature, body, opset=17):
    return f'<domain: "own", opset_import: ["": {opset}, "own": 1]> {signature} {{{body}}}'


@pytest.mark.parametrize(("call", "slope"), [("Act", 0.5), ("Act<s=2.0>", 2), ("Outer", 0.5)])
def test_a_function_keeps_its_default_attributes(write, call, slope):
    extra = function("Act <s: float = 0.5> (a) => (b)", "b = LeakyRelu<alpha: float = @s>(a)")
    extra += function("Outer <t> (a) => (b)", "b = own.Act<s: float = @t>(a)")
    assert xr.load(write(f"y = own.{call}(x)", extra=extra))([-1, 1]) == [-slope, 1]


def test_a_function_keeps_its_own_opset(write):
    extra = function("Floor (a) => (b)", "b = Clip<min=0.5>(a)", opset=10)
    assert xr.load(write("y = own.Floor(x)", extra=extra))([-1, 1]) == [0.5, 1]


def test_a_function_that_calls_itself_is_refused(write):
    with pytest.raises(xr.InputError, match="functions nest"):
        xr.load(write("y = own.F(x)", extra=function("F (a) => (b)", "b = own.F(a)")))


def test_nodes_may_come_in_any_order_but_not_in_a_cycle(write):
    assert xr.load(write("y = Neg(b) b = Relu(a) a = MatMul(x, B)", B=B))([1, -1 / 4]) == [
        -0.25,
        -1,
    ]
    with pytest.raises(xr.InputError, match="depends on its own result"):
        xr.load(write("y = Add(x, a) a = Relu(y)"))


@pytest.mark.parametrize(
    "share",
    [
        "k = Mul(n, r)",
        "c = Constant<value_float=0.7>() k = Mul(n, c)",
        "t = Div(n, n) c = Mul(t, r) k = Mul(c, n)",
        "p = ReduceProd(n) k = Mul(p, r)",
    ],
)
def test_constants_fold_in_their_own_type(write, share):
    body = f"""s = Shape<start=1>(x) n = Cast<to=1>(s) {share} end = Cast<to=7>(k)
        h = Slice(x, zero, end, one) y = ReduceSum(h)"""
    path = write(body, "float[N,10] x", r=np.float32(0.7), zero=[0], one=[1])
    assert assert_agrees(path)([1] * 10) == [7]


def test_integers_divide_towards_zero(write):
    path = write("q = Div(a, b) c = Cast<to=1>(q) y = Mul(x, c)", a=[-7, 7], b=[2, 2])
    assert assert_agrees(path)([1, 1]) == [-3, 3]


def test_a_folded_constant_is_the_float_that_a_runtime_holds(write):
    network = xr.load(write("r = Sqrt(a) c = Div(r, a) y = Mul(x, c)", "float[1] x", a=B[1, 0]))
    assert network(1) == [Fraction(float(np.sqrt(B[1, 0]) / B[1, 0]))]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("s = ReduceSum(tenths) t = Neg(s) c = Floor(t)", "round its operand in different ways"),
        ("s = MatMul(tenths, tenths) t = Cast<to=7>(s) c = Cast<to=1>(t)", "different ways"),
        ("s = Cast<to=2>(minus) c = Cast<to=1>(s)", "outside the range of uint8"),
        ("c = ScatterElements(B, same, B)", "written twice"),
    ],
)
def test_a_constant_that_the_model_leaves_open_is_refused(write, body, cause):
    stored = {"tenths": np.full(10, 0.1, np.float32), "minus": np.float32(-1), "B": B}
    with pytest.raises(xr.InputError, match=cause):
        xr.load(write(f"{body} y = Add(x, c)", same=np.zeros((2, 2), int), **stored))


@pytest.mark.parametrize(
    ("given", "body"),
    [
        ("float[1,T] x", "y = ReduceSum(x)"),
        ("float[1,N] x", "y = Relu(x)"),
        ("float[N] x", "y = ReduceSum(x)"),
        ("float[T,2] x", "y = ReduceMean<axes=[0]>(x)"),
        ("float[N,2] x", "y = ReduceMax<axes=[0]>(x)"),
        ("float[N,2] x", "h = ReduceMax<axes=[0]>(x) y = ReduceSum(h)"),
        ("float[T,2] x", "y = ReduceSum(x)"),
        ("float[?,2] x", "y = CumSum(x, zero)"),
        ("float[T,2] x", "y = Add(x, B)"),
        ("float[T,2] x", "s = Size(x) n = Cast<to=1>(s) y = Div(x, n)"),
    ],
)
def test_an_open_axis_that_is_no_batch_is_refused(write, given, body):
    with pytest.raises(xr.InputError, match=r"'x' has no size on axis .* fixed size"):
        xr.load(write(body, given, B=B, zero=0))


@pytest.mark.parametrize(
    ("given", "body"),
    [
        ("float[?,2] x", "y = MatMul(x, B)"),
        ("float[N,2] x", "h = MatMul(x, B) y = Abs(h)"),
        ("float[unk__6,2] x", "h = MatMul(x, B) a = Abs(h) y = Transpose(a)"),
        ("float[T,2] x", "h = MatMul(x, B) y = Squeeze(h)"),
        ("float[T,2] x", "h = Reshape(x, row) y = MatMul(h, B)"),
        ("float[2,batch_size] x", "y = Gemm<transA=1>(x, B)"),
    ],
)
def test_a_batch_is_read_at_the_size_one(write, given, body):
    assert xr.load(write(body, given, B=B, row=[1, 2]))([1, 1]) == [4, 6]


@pytest.mark.parametrize(
    "node",
    [
        "Squeeze(x, none)",
        'Conv<auto_pad="SAME_UPPER", strides=[5]>(x, W)',
        'MaxPool<auto_pad="VALID", ceil_mode=1, kernel_shape=[2], strides=[2]>(x)',
        'MaxPool<auto_pad="SAME_UPPER", kernel_shape=[2], dilations=[2]>(x)',
        'AveragePool<auto_pad="SAME_LOWER", kernel_shape=[2], dilations=[2]>(x)',
        "Slice(x, last, far, last, last)",
    ],
)
def test_what_the_runtime_and_the_specification_dispute_is_refused(write, node):
    stored = {"none": np.zeros(0, int), "W": floats(1, 1, 1), "last": [-1], "far": [2**63 - 1]}
    with pytest.raises(xr.InputError, match="the specification disagree"):
        xr.load(write(f"y = {node}", "float[1,1,5] x", 19, **stored))


def test_einsum_is_limited_by_its_work_and_not_its_operands(write):
    path = write('y = Einsum<equation="ab,bc->ac">(x, W)', "float[1,2000] x", W=floats(2000, 15))
    assert xr.load(path).nonzeros == 30_000


def test_an_integer_input_is_read_once_it_is_a_float(write):
    body = "t = Transpose(x) f = Cast<to=1>(t) y = Div(f, s)"
    assert xr.load(write(body, "uint8[1,2] x", s=np.float32(255)))([255, 51]) == [1, Fraction(1, 5)]
    stored = {"s": np.float32(0.5), "z": np.uint8(128)}
    assert xr.load(write("y = DequantizeLinear(x, s, z)", "uint8[1] x", **stored))(0) == [-64]
    for body, cause in [("t = Sub(x, z)", "wraps round"), ("t = Cast<to=3>(x)", "to int8")]:
        with pytest.raises(xr.InputError, match=cause):
            xr.load(write(f"{body} y = Cast<to=1>(t)", "uint8[1] x", **stored))


def test_a_constant_is_quantized_to_even_and_saturates(write):
    stored = {"w": np.float32([0.25, 0.75, 99, -99]), "s": np.float32(0.5), "z": np.int8(1)}
    body = "q = QuantizeLinear(w, s, z) d = DequantizeLinear(q, s, z) y = Mul(x, d)"
    assert xr.load(write(body, "float[1] x", **stored))(1) == [0, 1, 63, -64.5]


def test_a_misreading_is_caught_by_the_reference(write, monkeypatch):
    monkeypatch.setitem(OPERATORS, "Abs", OPERATORS["Relu"])
    with pytest.raises(xr.InputError, match=r"onnx\.reference computes something other"):
        xr.load(write("h = MatMul(x, B) y = Abs(h)", B=B))


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        (np.float32, "a = Add(x, big) b = Sub(a, big)"),
        (np.float16, "a = Div(x, big) c = Div(a, big) d = Mul(c, big) b = Mul(d, big)"),
        (np.float16, "a = Mul(x, big) c = Mul(a, big) d = Div(c, big) b = Div(d, big)"),
    ],
)
def test_rounding_is_not_taken_for_a_misreading(write, kind, body):
    given, big = ("float[4] x", 2**40) if kind is np.float32 else ("float16[4] x", 2**15)
    path = write(f"{body} y = Min(b, big)", given, big=kind(big))
    assert xr.load(path)([1, 2, 3, 4]) == [1, 2, 3, 4]


def test_a_plain_graph_is_read_without_the_reference(write):
    path = write("h = MatMul(x, B) y = Relu(h)", "float[?,2] x", B=B)
    code = "import sys, exact_relu; exact_relu.load(sys.argv[1]); print(sorted(sys.modules))"
    modules = subprocess.check_output([sys.executable, "-c", code, path], text=True)
    assert "'onnx'" in modules
    assert "'onnx.reference'" not in modules


def nodes_of(network):
    return [f"{type(node).__name__} {node.type}" for node in network.block.nodes]


@pytest.mark.parametrize(
    ("body", "nodes"),
    [
        ("f = Flatten(x) h = MatMul(f, B) y = Add(h, b)", ["Dense float32"]),
        ("s = Sub(x, zero) h = Gemm(s, B, b) y = Relu(h)", ["Dense float32", "Relu float32"]),
        (
            "h = MatMul(x, B) s = Add(h, b) y = Sub(s, h)",
            ["Dense float32", "Scale float32", "Sum float32"],
        ),
        ("t = Transpose(x) c = Concat<axis=1>(t, t) y = Transpose(c)", ["Gather rational"]),
        (
            "h = Cast<to=10>(x) s = Add(h, half) y = Cast<to=1>(s)",
            ["Scale float16", "Scale float16", "Scale float32"],
        ),
        ("y = Max(x, zero)", ["Relu rational"]),
        ("y = Abs(x)", ["Scale rational", "Relu rational", "Sum rational"]),
        ("y = LeakyRelu(x)", ["Scale rational", "Relu rational", "Sum float32"]),
    ],
)
def test_the_graph_has_few_nodes_in_the_types_of_the_model(write, body, nodes):
    network = xr.load(write(body, B=B, b=B[0], zero=np.float32([0, 0]), half=np.float16(1)))
    assert (network.block.type, nodes_of(network)) == ("float32", nodes)


def test_a_convolution_keeps_its_stored_weights(write):
    kernel = floats(2, 1, 3, 3).astype(np.float16)
    [node] = xr.load(write("y = Conv(x, W)", "float16[1,1,8,8] x", W=kernel)).block.nodes
    assert (node.type, node.weights.type, node.weights.data) == (
        "float16",
        "float16",
        kernel.tobytes(),
    )


@pytest.mark.parametrize(
    "body",
    [
        "y = MatMul(W, x)",
        "y = MatMul(x, V)",
        'y = Einsum<equation="bij,bjk->kbi">(x, V)',
        'y = Einsum<equation="bii,bik">(x, V)',
        'y = Einsum<equation="ai,...ij,bjk->a...">(W, x, V)',
        'y = Einsum<equation="bij->jb">(x)',
    ],
)
def test_products_on_either_side_and_in_batches(write, body):
    assert_agrees(write(body, "float[2,3,3] x", W=floats(4, 3), V=floats(2, 3, 2)))
