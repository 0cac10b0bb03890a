"""Small ONNX classifiers with each kind of head, and what they compute in plain NumPy."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

import exact_relu as xr

ML = {"domain": "ai.onnx.ml"}


def model_of(nodes, outputs, stored, shape=(1, 2), kind=TensorProto.FLOAT, opset=17):
    graph = helper.make_graph(
        nodes,
        "model",
        [helper.make_tensor_value_info("x", kind, shape)],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [numpy_helper.from_array(np.asarray(array), name) for name, array in stored.items()],
    )
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("ai.onnx.ml", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=9)


def loaded(model, folder):
    onnx.save(model, folder / "model.onnx")
    return xr.load(folder / "model.onnx")


def node(operator, inputs, output, **attributes):
    return helper.make_node(operator, inputs.split(), [output], **attributes)


def weights(seed, logits, inputs=2):
    random = np.random.default_rng(seed)
    shapes = {"W": (inputs, 6), "b": (6,), "V": (6, logits), "c": (logits,)}
    return {name: random.normal(size=shape).astype("float32") for name, shape in shapes.items()}


BODY = [node("Gemm", "x W b", "a"), node("Relu", "a", "h"), node("Gemm", "h V c", "z")]


def logits(stored, points):
    return (
        np.maximum(np.array(points, float) @ stored["W"] + stored["b"], 0) @ stored["V"]
        + stored["c"]
    )


def sklearn_model(stored, classes):
    """The tail that skl2onnx gives an MLPClassifier: a label, and then a map of probabilities."""
    classes = np.array(classes, object if isinstance(classes[0], str) else "int32")
    keys = "classlabels_strings" if classes.dtype == object else "classlabels_int64s"
    shares = [node("Softmax", "z", "p")]
    if len(classes) == 2:
        shares = [node("Sigmoid", "z", "s"), node("Sub", "one s", "t")]
        shares.append(node("Concat", "t s", "p", axis=1))
    tail = [
        node("ArgMax", "p", "index", axis=1),
        node("ZipMap", "p", "map", **{keys: classes.tolist()}, **ML),
        node("ArrayFeatureExtractor", "classes index", "picked", **ML),
        node("Reshape", "picked flat", "row"),
        node("Identity", "row", "y") if classes.dtype == object else node("Cast", "row", "y", to=7),
    ]
    stored = stored | {"classes": classes, "flat": np.int64([-1]), "one": np.float32(1)}
    return model_of([*BODY, *shares, *tail], ["y", "map"], stored, ("N", len(stored["W"])))
