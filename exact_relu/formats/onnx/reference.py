"""Running a graph on numbers with `onnx.reference`, to test a reading and an open axis."""

import warnings
from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import ml_dtypes
import numpy as np

from exact_relu.formats import runtimes
from exact_relu.formats.onnx.graph import Step
from exact_relu.formats.onnx.node import REAL_TYPES
from exact_relu.network.core import Network, Shape

_UNRELIABLE = {"AveragePool", "MaxPool", "ConvTranspose", "BatchNormalization", "RNN", "LogSoftmax"}


class Input(NamedTuple):
    name: str
    dtype: np.dtype
    shape: Shape
    doubtful: bool
    """Whether its first axis is open, with no name that says it is the batch."""


class NoResult(Exception):
    """The reference implementation cannot run this graph on these inputs."""


class Reference:
    def __init__(
        self,
        steps: Sequence[Step],
        inputs: Sequence[Input],
        outputs: Sequence[str],
        values: Mapping[str, np.ndarray],
        rounded: Set[str],
    ) -> None:
        """`values` has the stored tensors. A runtime computes the `rounded` ones only roughly."""
        self._steps, self._inputs, self._outputs = steps, inputs, outputs
        self._values, self._rounded = values, rounded

    def test(self, network: Network) -> None:
        """Refuse a reading that differs from the reference's results, if it has any to trust."""
        if not all(map(self._is_reliable, self._steps)):
            return
        with suppress(NoResult):
            for feed in self._feeds():
                point, expected = runtimes.flattened(feed), runtimes.flattened(self._run(feed))
                shaken = partial(self._shaken, feed)
                runtimes.require_agreement(network, point, expected, shaken, "onnx.reference")

    def mixes_items(self) -> bool:
        """Whether items that are joined along the open axes give other results than each alone."""
        feeds = self._feeds()
        for index, given in enumerate(self._inputs):
            if not given.doubtful:
                for feed in feeds:
                    feed[index] = feeds[0][index]
        joined = [
            np.concatenate(parts) if given.doubtful else parts[0]
            for given, *parts in zip(self._inputs, *feeds, strict=True)
        ]
        batched = {given.name for given in self._inputs if given.doubtful}
        for node, _ in self._steps:
            batched.update(() if batched.isdisjoint(node.input) else filter(None, node.output))
        together = self._run(joined)
        for item, feed in enumerate(feeds):
            alone, shares = self._run(feed), []
            for name, whole, own in zip(self._outputs, together, alone, strict=True):
                if name not in batched:
                    shares.append(whole)
                    continue
                if whole.size != len(feeds) * own.size:
                    return True
                # The batch is the axis that grew, or the first if a Squeeze took it from one item.
                axis = (
                    np.argmax(np.not_equal(whole.shape, own.shape)) if whole.ndim == own.ndim else 0
                )
                shares.append(np.array_split(whole, len(feeds), axis)[item])
            found, expected = runtimes.flattened(shares), runtimes.flattened(alone)
            if runtimes.differs(found, expected, partial(self._shaken, feed)):
                return True
        return False

    def _is_reliable(self, step: Step) -> bool:
        """Whether `onnx.reference` itself keeps to the specification on such a step."""
        if step.operator == "Slice" and any(strides := step.node.input[4:]):
            return bool((self._values[strides[0]] > 0).all())
        if step.operator == "QuantizeLinear":  # The network that is tested does not round.
            return step.node.input[0] not in self._rounded
        oldest = 13 if step.operator == "Softmax" else 7
        return step.operator not in _UNRELIABLE and (bool(step.domain) or step.opset >= oldest)

    def _feeds(self) -> list[list[np.ndarray]]:
        ends = np.cumsum([np.prod(given.shape, dtype=int) for given in self._inputs])
        return [
            [
                (part if given.dtype in REAL_TYPES else abs(part))
                .astype(given.dtype)
                .reshape(given.shape)
                for given, part in zip(self._inputs, np.split(point, ends[:-1]), strict=True)
            ]
            for point in runtimes.sample_points(ends[-1])
        ]

    def _shaken(self, feed: Sequence[np.ndarray], random: np.random.Generator) -> np.ndarray:
        return runtimes.flattened(self._run(feed, random))

    def _run(
        self, feed: Sequence[np.ndarray], random: np.random.Generator | None = None
    ) -> list[np.ndarray]:
        from onnx.reference import ReferenceEvaluator  # Most files do without this slow import.

        values = {**self._values, **{i.name: x for i, x in zip(self._inputs, feed, strict=True)}}
        for step in self._steps:
            node = step.node
            operands = {name: values[name] for name in node.input if name}
            if node.op_type == "ZipMap":  # The reference has none, and it is read as its values.
                values[node.output[0]] = values[node.input[0]]
                continue
            shaking = None if self._rounded.isdisjoint(node.output) else random
            try:
                with warnings.catch_warnings(action="ignore"):
                    evaluator = ReferenceEvaluator(node, opsets={node.domain: step.opset})
                    results = evaluator.run(
                        None, {n: _shake(x, shaking) for n, x in operands.items()}
                    )
                    results = [_shake(np.asarray(result), shaking) for result in results]
            except Exception as error:  # Its operators share no error class.
                raise NoResult from error
            values.update(zip(node.output, results, strict=False))
        return [values[name] for name in self._outputs]


def _shake(tensor: np.ndarray, random: np.random.Generator | None) -> np.ndarray:
    if random is None or tensor.dtype not in REAL_TYPES:
        return tensor
    kind = ml_dtypes.finfo(tensor.dtype)
    shaken = runtimes.shake(tensor.astype(float), float(kind.eps), float(kind.tiny), random)
    return np.asarray(shaken).astype(tensor.dtype)
