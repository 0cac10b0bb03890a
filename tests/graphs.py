"""Seeded random graphs with every kind of node, and their meaning in plain loops."""

import itertools
from fractions import Fraction
from math import prod

import numpy as np

from exact_relu.kernel.graph.block import Graph
from exact_relu.kernel.graph.nodes import Convolution, Dense, Gather, Relu, Scale, Sum
from exact_relu.kernel.graph.tensor import Tensor
from exact_relu.kernel.numbers import rational


def tensor(array):
    array = np.asarray(array)
    if array.dtype == object:
        return Tensor("rational", array.shape, tuple(map(rational, array.flat)))
    return Tensor(array.dtype.name, array.shape, array.tobytes())


def _weights(random, *shape):
    kind = random.choice(["float16", "float32", "float64", "int8", "rational"])
    if kind in ("int8", "rational"):
        whole = random.integers(-3, 4, shape)
        thirds = np.asarray(whole.astype(object) * Fraction(1, 3), dtype=object)
        return tensor(whole.astype(kind) if kind == "int8" else thirds)
    return tensor(random.normal(size=shape).astype(kind))


def _linear(random, sizes):
    last, other = len(sizes) - 1, int(random.integers(len(sizes)))
    size, width = sizes[last], int(random.choice([2, 4, 6]))
    match random.integers(5):
        case 0:
            shape, weights = (width,), _weights(random, width, size + sizes[other])
            return Dense, {"sources": (last, other), "shape": shape, "weights": weights}
        case 1:
            return Scale, {
                "sources": (last,),
                "shape": (1, size),
                "weights": _weights(random, size),
            }
        case 2:
            sources = (last, sizes.index(size))
            return Sum, {"sources": sources, "shape": (size,), "weights": _weights(random, 2)}
        case 3:
            length = size + sizes[other]
            indices = tensor(random.integers(-1, length, width).astype("int32"))
            fields = {"length": length, "indices": indices}
            return Gather, {"sources": (last, other), "shape": (width,), **fields}
    channels = 1 if size % 2 else 2
    groups = int(random.choice([1, channels]))
    pairs = [tuple(random.integers(low, 3, 2).tolist()) for low in (1, 1, 0, 1, 1)]
    strides, dilations, pads, kernel, positions = pairs
    return Convolution, {
        "sources": (last,),
        "shape": (1, 2, *positions),
        "weights": _weights(random, 2, channels // groups, *kernel),
        "image": (channels, *random.permutation([1, size // channels]).tolist()),
        "strides": strides,
        "dilations": dilations,
        "pads": pads,
    }


def random_graph(seed, inputs=2, depth=2):
    random, nodes, sizes = np.random.default_rng(seed), [], [inputs]
    for level in range(depth + 1):
        for _ in range(random.integers(1, 3)):
            kind, fields = _linear(random, sizes)
            nodes.append(kind(**fields, bias=_weights(random, fields["shape"][-1])))
            sizes.append(nodes[-1].size)
        if level < depth:
            nodes.append(Relu(sources=(len(nodes),), shape=(sizes[-1],)))
            sizes.append(sizes[-1])
    return Graph(inputs, nodes)


def entries(tensor):
    stored = tensor.data if tensor.type == "rational" else np.frombuffer(tensor.data, tensor.type)
    numbers = stored if tensor.type == "rational" else stored.tolist()
    exact = [Fraction(*map(int, number.as_integer_ratio())) for number in numbers]
    return np.array(exact, dtype=object).reshape(tensor.shape)


def _convolved(node, x):
    weights, images = entries(node.weights), x.reshape(-1, *node.image)
    per_group = len(weights) * weights.shape[1] // node.image[0]
    y = np.zeros(node.shape, dtype=object)
    for (n, o, *p), (c, *k) in itertools.product(
        np.ndindex(y.shape), np.ndindex(weights.shape[1:])
    ):
        at = np.multiply(p, node.strides) + np.multiply(k, node.dilations) - node.pads
        if (at >= 0).all() and (at < node.image[1:]).all():
            y[n, o, *p] += weights[o, c, *k] * images[n, o // per_group * weights.shape[1] + c, *at]
    return y


def graph_outputs(graph, point):
    values = [np.array([Fraction(str(x)) for x in point], dtype=object)]
    for node in graph.nodes:
        x = np.concatenate([values[source] for source in node.sources])
        match node:
            case Relu():
                values.append(np.array([max(entry, 0) for entry in x], dtype=object))
                continue
            case Dense():
                y = entries(node.weights) @ x
            case Scale():
                y = entries(node.weights) * x
            case Sum():
                y = entries(node.weights) @ x.reshape(-1, prod(node.shape))
            case Gather():
                y = np.array([0 if i < 0 else x[int(i)] for i in entries(node.indices)], object)
            case Convolution():
                y = _convolved(node, x)
        values.append((y.reshape(node.shape) + entries(node.bias)).ravel())
    return values[-1].tolist()
