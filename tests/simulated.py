"""Small random models, and runs of them that share no code with the kernel or the readers.

A model is a list of steps. Each reads the value before it, and all values have one shape.
"""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import ml_dtypes
import numpy as np
import torch
from onnx import helper, numpy_helper

from exact_relu.formats.onnx.reader import read_onnx

KINDS = ("float16", "bfloat16", "float32", "float64")
OPERATORS = (
    *("Matrix", "Matrix", "Affine", "Affine", "Mul", "Div", "Shift", "BatchNormalization"),
    *("Add", "Max", "Square", "Relu", "LeakyRelu", "Clip", "Tanh", "Sigmoid", "Cast"),
)
REGIMES = ("plain", "cancelling", "lopsided", "tiny", "huge")
EPSILON, SLOPE = float(np.float32(1e-5)), float(np.float32(0.3))
F = torch.nn.functional


def held(x, kind):
    return np.asarray(x, float).astype(kind).astype(float)


@dataclass(frozen=True)
class Step:
    operator: str
    kind: str
    constants: tuple
    other: int
    """The earlier value that Add and Max also read."""


@dataclass(frozen=True)
class Model:
    kind: str
    shape: tuple
    """(features,), or (channels, length) if its matrices are convolutions."""
    steps: list
    magnitude: float
    """That of its inputs."""

    def points(self, count, seed=0):
        shares = np.random.default_rng(seed).uniform(-1, 1, (count, np.prod(self.shape)))
        return held(shares * self.magnitude, self.kind)

    def in_type(self, kind):
        return replace(self, kind=kind, steps=[replace(step, kind=kind) for step in self.steps])

    def spread(self, constant):
        """A constant for each channel, in the shape of a value."""
        return constant.reshape(-1, *(1,) * len(self.shape[1:]))

    def onnx(self):
        nodes, stored = [], []
        for index, step in enumerate(self.steps):
            name, given, fields = step.operator, [f"v{index}"], {}
            for constant in step.constants:
                given.append(f"c{len(stored)}")
                constant = self.spread(constant) if name in ("Mul", "Div", "Shift") else constant
                stored.append(numpy_helper.from_array(constant.astype(step.kind), given[-1]))
            match name:
                case "Matrix" | "Affine" if self.shape[1:]:
                    name, fields = "Conv", {"pads": [1, 1]}
                case "Matrix" | "Affine":
                    name = "MatMul" if name == "Matrix" else "Gemm"
                case "Shift":
                    name = "Add"
                case "Square":
                    name, given = "Mul", given * 2
                case "Add" | "Max":
                    given.append(f"v{step.other}")
                case "LeakyRelu":
                    fields = {"alpha": SLOPE}
                case "BatchNormalization":
                    fields = {"epsilon": EPSILON}
                case "Cast":
                    fields = {"to": _code(step.kind)}
            nodes.append(helper.make_node(name, given, [f"v{index + 1}"], **fields))
        first, last = (
            helper.make_tensor_value_info(f"v{index}", _code(kind), (1, *self.shape))
            for index, kind in [(0, self.kind), (len(nodes), self.steps[-1].kind)]
        )
        graph, opsets = helper.make_graph(nodes, "g", [first], [last], stored), [("", 19)]
        opsets = [helper.make_opsetid(*opset) for opset in opsets]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString()

    def network(self):
        return read_onnx(self.onnx(), Path())


def _code(kind):
    return helper.np_dtype_to_tensor_dtype(np.dtype(kind))


def random_model(seed, operators=None, kind=None, regime=None, shape=None):
    random = np.random.default_rng(seed)
    first = kind = kind or KINDS[seed % 4]
    regime, limits = regime or str(random.choice(REGIMES)), ml_dtypes.finfo(kind)
    shape = shape or [(1,), (2,), (3,), (8,), (1, 3), (2, 3)][random.integers(6)]
    edge = {"tiny": max(float(limits.tiny), 2.0**-500), "huge": min(float(limits.max), 2.0**250)}
    size, channels, steps = edge.get(regime, 1) ** 0.5, shape[0], []

    def draw(*shape, size=1.0):
        values = random.normal(size=shape) * size
        return (
            random.choice([-size, size], shape) + values / 64 if regime == "cancelling" else values
        )

    for name in operators or random.choice(OPERATORS, random.integers(1, 6)).tolist():
        constants, matrix = (), (channels, channels, 3)[: len(shape) + 1]
        match name:
            case "Matrix" | "Affine":
                weights = draw(*matrix, size=size / (300 if regime == "lopsided" else 1))
                constants = (weights, draw(channels, size=size**2 / 8))[: 1 + (name == "Affine")]
            case "Mul" | "Div":
                factor = np.sign(own := draw(channels)) * (abs(own) + 0.1) * size
                constants = (1 / factor if name == "Div" else factor,)
            case "Shift":
                constants = (draw(channels, size=size**2 / 8),)
            case "BatchNormalization":
                variance = random.uniform(0, 2, channels) * (1e-6 if regime == "tiny" else 1)
                constants = (*draw(3, channels) * random.integers(2, size=(3, 1)), variance)
                constants = (draw(channels), *constants[1:])
            case "Clip":
                constants = tuple(np.sort(draw(2, size=size)))
            case "Cast":
                kind = str(random.choice([other for other in KINDS if other != kind]))
        most = float(ml_dtypes.finfo(kind).max)
        constants = tuple(held(np.clip(c, -most, most), kind) for c in constants)
        if name == "Div":
            constants = (np.where(constants[0] == 0, 1, constants[0]),)
        kinds = [first, *(step.kind for step in steps)]
        peers = [index for index, own in enumerate(kinds) if own == kind] or [0]
        steps.append(Step(name, kind, constants, int(random.choice(peers[:-1] or peers))))
    return Model(first, shape, steps, size * 2.0 ** random.integers(-10, 2))


def in_pytorch(model, points):
    values = [torch.tensor(points).to(getattr(torch, model.kind)).reshape(-1, *model.shape)]
    for step in model.steps:
        x, kind, other = values[-1], getattr(torch, step.kind), values[step.other]
        constants = [torch.tensor(constant).to(kind) for constant in step.constants]
        match step.operator, constants:
            case "Matrix" | "Affine", [weights, *bias] if model.shape[1:]:
                x = F.conv1d(x, weights, *bias, padding=1)
            case "Matrix" | "Affine", [weights, *bias]:
                x = F.linear(x, weights.T, *bias)
            case "Mul" | "Div" | "Shift" as name, [constant]:
                x = getattr(torch, name.replace("Shift", "Add").lower())(x, model.spread(constant))
            case "BatchNormalization", [weight, bias, mean, variance]:
                x = F.batch_norm(x, mean, variance, weight, bias, eps=EPSILON)
            case "Add" | "Max" as name, _:
                x = x + other if name == "Add" else torch.maximum(x, other)
            case "LeakyRelu", _:
                x = F.leaky_relu(x, SLOPE)
            case "Softmax" | "LogSoftmax" as name, _:
                x = getattr(torch.nn, name)(-1)(x)
            case "Cast", _:
                x = x.to(kind)
            case name, _:
                x = getattr(torch, name.lower())(x, *constants)
        values.append(x)
    return values[-1].double().reshape(len(points), -1).numpy()


class Run:
    """One way to evaluate, drawn at random. An overflow anywhere makes every output NaN."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.flushes, self.fuses, self.folds, self.sorts = self.random.integers(2, size=4)
        self.widens = self.random.random() < 0.25

    def rounded(self, x, kind, wide=False):
        kind = {"float32": "float64", "float64": "float64"}.get(kind, "float32") if wide else kind
        x = held(x, kind)
        return np.where(self.flushes and abs(x) < ml_dtypes.finfo(kind).tiny, 0, x)

    def sums(self, read, matrix, bias, kind):
        """read @ matrix + bias. Any two parts are added at a time, or all in a row by size."""
        inner = partial(self.rounded, kind=kind, wide=self.widens)
        read, matrix, bias = (self.rounded(x, kind) for x in (read, matrix, bias))
        terms = read.T[:, :, None] * matrix[:, None]
        terms = [*(terms if self.fuses else inner(terms)), bias + 0 * terms[0]]
        if self.sorts:
            terms = list(np.sort(terms, axis=0))
        while len(terms) > 1:
            first, second = (
                (0, 0) if self.sorts else self.random.integers(len(terms) - np.arange(2))
            )
            terms.insert(0, inner(terms.pop(first) + terms.pop(second)))
        return self.rounded(terms[0], kind)

    def scaling(self, step, constants, rounded):
        """The factor and the shift of a step that has them."""
        match step.operator, constants:
            case "Mul", [factor]:
                return factor, 0 * factor
            case "Div", [divisor]:
                return rounded(1 / divisor), 0 * divisor
            case "Shift", [shift]:
                return 1 + 0 * shift, shift
            case "BatchNormalization", [weight, bias, mean, variance]:
                root = rounded(np.sqrt(held(variance + EPSILON, step.kind)))
                factor = rounded(weight * rounded(1 / root))
                return factor, rounded(bias - rounded(mean * factor))

    @np.errstate(all="ignore")
    def __call__(self, model, points):
        values, before, size = [points], None, points.shape[1]
        for step in model.steps:
            x, other, rounded = (
                values[-1],
                values[step.other],
                partial(self.rounded, kind=step.kind),
            )
            constants, own = [held(c, step.kind) for c in step.constants], None
            if step.operator in ("Matrix", "Affine"):
                unit = replace(step, kind="float64", constants=constants[:1], other=0)
                matrix = in_pytorch(replace(model, kind="float64", steps=[unit]), np.eye(size))
                own = x, matrix, np.repeat([*constants, [0]][1], size // len([*constants, [0]][1]))
            elif scaling := self.scaling(step, constants, rounded):
                factor, shift = (np.repeat(c, size // len(c)) for c in scaling)
                read, matrix, bias = before or (x, np.eye(size), 0)
                own = read, matrix * factor, rounded(bias * factor) + shift
            elif step.operator == "Add":
                read, matrix, bias = before or (x, np.eye(size), 0)
                joined = np.hstack([read, other]), np.vstack([matrix, np.eye(size)])
                x = self.sums(*joined, bias, step.kind)
            else:
                x = _PLAIN[step.operator](x, other, rounded, *constants)
            values.append(self.sums(*own, step.kind) if own else x)
            before = own if self.folds else None
        return np.where(np.isfinite(np.hstack(values)).all(1, keepdims=True), values[-1], np.nan)


def _log_softmax(x):
    return x - np.logaddexp.reduce(x, axis=1, keepdims=True)


_PLAIN = {
    "Max": lambda x, other, rounded: np.maximum(x, other),
    "Relu": lambda x, other, rounded: np.maximum(x, 0),
    "Clip": lambda x, other, rounded, lo, hi: np.clip(x, lo, hi),
    "Cast": lambda x, other, rounded: rounded(x),
    "Square": lambda x, other, rounded: rounded(rounded(x) ** 2),
    "LeakyRelu": lambda x, other, rounded: np.where(x > 0, x, rounded(rounded(SLOPE) * x)),
    "Softmax": lambda x, other, rounded: rounded(np.exp(_log_softmax(rounded(x)))),
    "LogSoftmax": lambda x, other, rounded: rounded(_log_softmax(rounded(x))),
    "Tanh": lambda x, other, rounded: rounded(np.tanh(x)),
    "Sigmoid": lambda x, other, rounded: rounded(1 / (1 + np.exp(-x))),
}
