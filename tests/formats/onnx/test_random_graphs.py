"""Random graphs: each is refused, or agrees with onnxruntime."""

import random
from pathlib import Path

import numpy as np
import onnxruntime
from onnx import AttributeProto, TensorProto, helper, numpy_helper

import exact_relu as xr
from exact_relu.formats.onnx.reader import read_onnx

onnxruntime.set_default_logger_severity(4)
OPTIONS = onnxruntime.SessionOptions()
OPTIONS.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
OPTIONS.intra_op_num_threads = 1


class Graph:
    """Each public method adds an operation on `x`, of this shape, and names the result."""

    def __init__(self, seed):
        self.random, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.pick, self.between = self.random.choice, self.random.randint
        self.opset = self.pick([11, 13, 17, 18, 19, 22])
        self.shape = self.pick([(1, 4), (2, 3), (1, 2, 5), (1, 1, 6), (1, 2, 3, 4), (2, 1, 4, 4)])
        self.nodes, self.stored, self.functions = [], [], []

    def _store(self, value, kind=np.float32):
        self.stored.append(numpy_helper.from_array(np.array(value, kind), f"c{len(self.stored)}"))
        return self.stored[-1].name

    def _floats(self, *shape):
        return self._store(self.numbers.normal(size=shape))

    def _node(self, operator, *operands, outputs=1, **attributes):
        names = [x if isinstance(x, str) else self._store(x, np.int64) for x in operands]
        results = [f"t{len(self.nodes)}_{index}" for index in range(outputs)]
        self.nodes.append(helper.make_node(operator, names, results, **attributes))
        return self.pick(results)

    def _axis(self, shape):
        return self.between(-len(shape), len(shape) - 1) if shape else 0

    def _with_axes(self, operator, x, axes, since, **attributes):
        if self.opset >= since:
            return self._node(operator, x, axes, **attributes)
        return self._node(operator, x, axes=axes or None, **attributes)

    def _constant(self, shape):
        """A constant that broadcasts to the shape, and may be the result of a subgraph."""
        shape = [self.pick([size, 1]) for size in shape[self.between(0, len(shape)) :]]
        a, b = self._floats(*shape), self._floats()
        match self.between(0, 7):
            case 0:
                return self._node(self.pick(["Add", "Sub", "Mul", "Div", "Max", "Mean"]), a, b)
            case 1:
                kind = self.pick([TensorProto.FLOAT16, TensorProto.INT32, TensorProto.BOOL])
                narrow = self._node("Identity", self._node("Cast", a, to=kind))
                return self._node("Cast", narrow, to=TensorProto.FLOAT)
            case 2:
                scale, zero = self._store(0.01), self._store(3, self.pick([np.int8, np.uint8]))
                steps = self._node("QuantizeLinear", a, scale, zero)
                return self._node("DequantizeLinear", steps, scale, zero)
            case 3:
                return self._node("Where", self._node("Less", a, b), a, b)
            case 4:
                return self._node(self.pick(["Sqrt", "Floor", "Ceil"]), self._node("Abs", a))
        return a

    def binary(self, x, shape):
        operator = self.pick(["Add", "Sub", "Mul", "Max", "Min", "Sum", "Mean", "PRelu"])
        return self._node(operator, x, self._constant(shape))

    def activation(self, x, shape):
        match self.between(0, 3):
            case 0:
                return self._node("Clip", x, *(self.pick(["", self._floats()]) for _ in range(2)))
            case 1:
                return self._node(self.pick(["LeakyRelu", "HardSigmoid"]), x, alpha=0.3)
        y = self._node(self.pick(["Relu", "Abs", "Neg", "LeakyRelu", "Dropout"]), x)
        return self.pick([y, self._node("Sub", y, x)])

    def linear(self, x, shape):
        size, flip = shape[-1] if shape else 1, self.between(0, 1)
        match self.between(0, 3):
            case 0:
                weights, bias = self._floats(*[size, 3][:: 1 - 2 * flip]), self._constant([3])
                return self._node("Gemm", x, weights, bias, transB=flip, alpha=0.5, beta=-2.0)
            case 1:
                return self._node("Einsum", x, self._floats(2, size), equation="...a,ba->...b")
            case 2:
                reverse = self.between(0, 1)
                return self._node("CumSum", x, self._axis(shape), exclusive=flip, reverse=reverse)
        return self._node("MatMul", x, self._floats(*self.pick([(size,), (size, 2)])))

    def cast(self, x, shape):
        wide = self._node("Cast", x, to=TensorProto.DOUBLE)
        scaled = self._node("Mul", wide, self._node("Cast", self._floats(), to=TensorProto.DOUBLE))
        return self._node("Cast", scaled, to=TensorProto.FLOAT)

    def computed_size(self, x, shape):
        count = self._node("Cast", [self.pick([10, 20, 30])], to=TensorProto.FLOAT)
        share = self._node("Mul", count, self._store(self.pick([0.1, 0.3, 0.7, 0.9])))
        end = self._node("Mod", self._node("Cast", share, to=TensorProto.INT64), [4])
        return self._node("Slice", x, [0], self._node("Add", end, [1]), [-1])

    def call(self, x, shape):
        """A function that passes its attribute on to another. Either may have a default."""
        operator, domain, key = "LeakyRelu", "", "alpha"
        for _ in range(self.between(1, 2)):
            inner = helper.make_node(operator, ["x"], ["t0_0"], domain=domain)
            inner.attribute.append(AttributeProto(name=key, ref_attr_name="slope", type="FLOAT"))
            operator, domain, key = f"f{len(self.functions)}", "own", "slope"
            default = self.pick([[], [helper.make_attribute(key, self.random.random())]])
            body = [inner, helper.make_node("Neg", ["t0_0"], ["y"])]
            bare = [] if default else [key]
            self.functions.append(
                helper.make_function(
                    domain, operator, ["x"], ["y"], body, self._opsets(), bare, default
                )
            )
        return self._node(operator, x, domain="own", slope=self.pick([None, 2.5]))

    def reduce(self, x, shape):
        operator = self.pick(["ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceL1"])
        since, axes = 13 if operator == "ReduceSum" else 18, self.pick([[], [self._axis(shape)]])
        noop = self.between(0, 1) if self.opset >= since else None
        keep = self.between(0, 1)
        return self._with_axes(operator, x, axes, since, keepdims=keep, noop_with_empty_axes=noop)

    def slice(self, x, shape):
        ends = [-(2**63), -9, -3, -2, -1, 0, 1, 2, 3, 9, 2**31 - 1, 2**63 - 1]
        start, end, step = self.pick(ends), self.pick(ends), self.pick([1, 2, -1, -2])
        return self._node("Slice", x, [start], [end], [self._axis(shape)], [step])

    def pad(self, x, shape):
        pads = [self.pick([0, 0, 0, 1, 2, 3, -1]) for _ in 2 * shape]
        mode = self.pick(["constant", "reflect", "edge", "wrap"][: 3 + (self.opset >= 19)])
        return self._node("Pad", x, pads, self.pick(["", self._floats()]), mode=mode)

    def move(self, x, shape):
        axis, rank = self._axis(shape), len(shape)
        chosen = self.numbers.integers(-1, 2, shape)
        match self.between(0, 10):
            case 0:
                return self._node(
                    "Transpose", x, perm=self.random.sample(range(rank), rank) or None
                )
            case 1:
                operator = self.pick(["Squeeze", "Unsqueeze"])
                return self._with_axes(operator, x, self.pick([[], [axis], [0]]), 13)
            case 2:
                return self._node("Reshape", x, self.pick([[0, -1], [1, 1, -1], [1, 2, -1]]))
            case 3:
                return self._node("Flatten", x, axis=axis)
            case 4:
                return self._node("Concat", x, self._floats(*shape), axis=axis)
            case 5:
                count = self.between(2, 3)
                parts = count if self.opset >= 18 else None
                return self._node("Split", x, outputs=count, axis=axis, num_outputs=parts)
            case 6:
                return self._node("Gather", x, self.pick([-1, [1, 0], [[0], [-2]]]), axis=axis)
            case 7:
                return self._node("GatherElements", x, chosen, axis=axis)
            case 8:
                return self._node("ScatterND", x, [[-1]], self._floats(1, *shape[1:]))
            case 9:
                return self._node("SpaceToDepth", x, blocksize=2)
        return self._node(self.pick(["Tile", "Expand"]), x, [self.between(1, 2) for _ in shape])

    def window(self, x, shape):
        def sizes(least, most, times=1):
            return [self.between(least, most) for _ in times * shape[2:]] or None

        operator = self.pick(["Conv", "ConvTranspose", "MaxPool", "AveragePool"])
        padding = self.pick(["NOTSET", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"])
        window = {"kernel_shape": sizes(1, 3), "strides": sizes(1, self.pick([2, 5]))}
        window |= {"auto_pad": padding, "pads": sizes(0, 2, 2) if padding == "NOTSET" else None}
        window["dilations"] = self.pick([None, sizes(1, 2)])
        if "Pool" in operator:
            counted = self.between(0, 1) if operator == "AveragePool" else None
            ceil = self.between(0, 1)
            return self._node(operator, x, ceil_mode=ceil, count_include_pad=counted, **window)
        group = self.between(1, 2)
        if operator == "ConvTranspose":
            window["output_padding"] = sizes(0, 1)
        weights = self._floats(2, 2 // group, *window["kernel_shape"] or ())
        return self._node(operator, x, weights, group=group, **window)

    def _opsets(self):
        return [helper.make_opsetid("", self.opset), helper.make_opsetid("own", 1)]

    def _model(self, output):
        given = helper.make_tensor_value_info("x", TensorProto.FLOAT, self.shape)
        result = helper.make_tensor_value_info(output, TensorProto.FLOAT, None)
        graph = helper.make_graph(self.nodes, "random", [given], [result], self.stored)
        return helper.make_model(
            graph, opset_imports=self._opsets(), functions=self.functions, ir_version=10
        ).SerializeToString()


OPERATIONS = [method for name, method in vars(Graph).items() if not name.startswith("_")]


def random_model(seed, operations=OPERATIONS, length=3):
    """A model that onnxruntime runs, with its nodes shuffled, and a point and the result there."""
    graph = Graph(seed)
    name, point = "x", graph.numbers.normal(size=graph.shape).astype(np.float32)
    result = point
    while length:
        nodes, functions = len(graph.nodes), len(graph.functions)
        output = graph.pick(operations)(graph, name, result.shape)
        try:
            session = onnxruntime.InferenceSession(graph._model(output), OPTIONS)
            [found] = session.run(None, {"x": point})
        except Exception:
            found = np.empty(0)
        if 0 < found.size <= 100 and abs(found).max() < 1000:
            name, result, length = output, found, length - 1
        else:
            del graph.nodes[nodes:], graph.functions[functions:]
    graph.random.shuffle(graph.nodes)
    return graph._model(name), point, result


def test_a_random_graph_is_refused_or_agrees_with_onnxruntime():
    seeds, refusals = range(200), []
    for seed in seeds:
        model, point, expected = random_model(seed)
        try:
            network = read_onnx(model, Path())
        except xr.InputError as error:
            refusals.append(str(error))
            continue
        assert network.shapes == ((point.shape,), (expected.shape,)), seed
        found = np.array(network(point.ravel()), float)
        np.testing.assert_allclose(found, expected.ravel(), 1e-3, 1e-3, err_msg=f"seed {seed}")
    assert len(refusals) < len(seeds) / 10
    assert not [cause for cause in refusals if "onnx.reference" in cause]


def curve(graph, x, shape):
    match graph.between(0, 3):
        case 0:
            return graph._node(graph.pick(["Softmax", "LogSoftmax"]), x, axis=graph.between(-1, 0))
        case 1:
            weight, bias, mean, spread = (graph._floats(*shape[1:2]) for _ in range(4))
            variance = graph._node("Abs", spread)
            return graph._node("BatchNormalization", x, weight, bias, mean, variance)
    y = graph._node(graph.pick(["Tanh", "Sigmoid"]), x)
    return graph.pick([y, graph._node("Mul", x, y)])


def test_the_runs_of_a_random_graph_with_curves_hold_that_of_onnxruntime():
    operations = [curve, curve, curve, Graph.linear, Graph.activation, Graph.cast]
    for seed in range(100):
        model, point, expected = random_model(seed, operations, length=4)
        [bounds] = read_onnx(model, Path()).enclose([point.ravel()], "file")
        lo, hi = np.array(bounds, float).T
        assert ((lo <= expected.ravel()) & (expected.ravel() <= hi)).all(), seed
        assert (hi - lo < 0.01 * (1 + abs(expected).max())).all(), seed
