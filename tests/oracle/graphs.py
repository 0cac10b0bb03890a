"""Graph blocks read from their JSON and flattened, as the specification defines them."""

import base64
import itertools
from fractions import Fraction

import numpy as np

FLOATS = {"float16": (5, 10), "bfloat16": (8, 7), "float32": (8, 23), "float64": (11, 52)}


def _float(bits, exponent_bits, fraction_bits):
    sign, exponent = divmod(bits >> fraction_bits, 2**exponent_bits)
    digits = bits % 2**fraction_bits + bool(exponent) * 2**fraction_bits
    shift = max(exponent, 1) - (2 ** (exponent_bits - 1) - 1) - fraction_bits
    return (-1) ** sign * digits * Fraction(2) ** shift


def _entries(tensor):
    kind, data = tensor["type"], tensor["data"]
    if kind in FLOATS:
        stored = np.frombuffer(base64.b64decode(data), f"<u{(1 + sum(FLOATS[kind])) // 8}")
        data = [_float(bits, *FLOATS[kind]) for bits in stored.tolist()]
    elif kind != "rational":
        data = np.frombuffer(base64.b64decode(data), kind).tolist()
    return np.array([Fraction(str(entry)) for entry in data], object).reshape(tensor["shape"])


def _convolved(node, w, x):
    image, shape = node["image"], node["shape"]
    x, y = x.reshape(-1, *image, x.shape[-1]), np.zeros((*shape, x.shape[-1]), object)
    groups = image[0] // w.shape[1]
    for (n, o, *p), (c, *k) in itertools.product(np.ndindex(*shape), np.ndindex(w.shape[1:])):
        steps = zip(p, node["strides"], k, node["dilations"], node["pads"], strict=True)
        at = [place * stride + tap * dilation - pad for place, stride, tap, dilation, pad in steps]
        if all(0 <= index < size for index, size in zip(at, image[1:], strict=True)):
            y[n, o, *p] += w[o, c, *k] * x[n, o * groups // len(w) * w.shape[1] + c, *at]
    return y


def _linear(node, x):
    """The node's forms from those that it reads. A form is a row, which ends with its constant."""
    shape, columns = node["shape"], x.shape[1]
    w = _entries(node["indices" if node["node"] == "gather" else "weights"])
    match node["node"]:
        case "scale":
            y = w[..., None] * x.reshape(*shape, columns)
        case "sum":
            y = w @ x.reshape(len(w), -1)
        case "dense":
            y = w @ x.reshape(-1, w.shape[1], columns)
        case "gather":
            y = np.array([x[int(index)] * (index >= 0) for index in w])
        case "convolution":
            y = _convolved(node, w, x)
    y = y.reshape(*shape, columns) + Fraction(0)
    if node.get("bias"):
        y[..., -1] += _entries(node["bias"])
    return y.reshape(-1, columns)


def graph_layers(block):
    """Matrices of `Fraction`s whose last column is the bias."""
    inputs, nodes = block["inputs"], block["nodes"]
    count = inputs + sum(int(np.prod(node["shape"])) for node in nodes if node["node"] == "relu")
    variables = np.eye(count, count + 1, dtype=int).astype(object) + Fraction(0)
    values, levels, neurons = [variables[:inputs]], [0], {}
    for node in nodes:
        x = np.concatenate([values[source] for source in node["sources"]])
        levels.append(max(levels[source] for source in node["sources"]) + (node["node"] == "relu"))
        if node["node"] == "relu":
            start = inputs + len(neurons)
            neurons |= {start + i: (levels[-1], argument) for i, argument in enumerate(x)}
            values.append(variables[start : start + len(x)])
        else:
            values.append(_linear(node, x))
    layers, forms = [], values[-1]
    for level in range(max(levels), 0, -1):
        own = [variable for variable, (at, _) in neurons.items() if at == level]
        older = [v for v in range(count) if v not in own and forms[:, v].any()]
        carried = [(v, sign) for v in older for sign in ((1, -1) if v < inputs else (1,))]
        layers.append(
            np.array([*forms.T[own], *(s * forms.T[v] for v, s in carried), forms.T[-1]]).T
        )
        forms = np.array([*(neurons[v][1] for v in own), *(s * variables[v] for v, s in carried)])
    return [forms[:, [*range(inputs), -1]], *reversed(layers)]


def classifier_outputs(block, point):
    """A graph with heads at one point. A softmax is taken in floats."""
    values = [np.array(point, object)]
    for node in block["nodes"]:
        x = np.concatenate([values[source] for source in node["sources"]])
        match node["node"]:
            case "relu":
                y = np.maximum(x, 0)
            case "softmax":
                rows = x.astype(float).reshape(-1, *node["shape"][-1:] or [1])
                logs = rows - np.logaddexp.reduce(rows, axis=1, keepdims=True)
                y = np.vectorize(Fraction)(logs if node.get("logarithm") else np.exp(logs))
            case "argmax":
                labels = _entries(node["labels"])
                y = labels[x.reshape(-1, len(labels)).argmax(axis=1)]
            case _:
                y = _linear(node, x[:, None])
        values.append(y.ravel())
    return values[-1]
