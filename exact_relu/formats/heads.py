"""The operations that end a classifier, for every reader."""

from collections.abc import Sequence

import numpy as np

from exact_relu.formats.arrays import as_tensor
from exact_relu.formats.tensors import Tensor, constant
from exact_relu.formats.trace import Trace
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.limits import MAX_CLASSES, MAX_LABEL


def _rows(x: Tensor, axis: int) -> Tensor:
    if not 0 < x.shape[axis] <= MAX_CLASSES:
        raise InputError(f"it needs from 1 to {MAX_CLASSES:,} classes")
    return np.moveaxis(x, axis, -1)


def softmax(trace: Trace, x: Tensor, axis: int, logarithm: bool = False) -> Tensor:
    from exact_relu.kernel.inexact.heads import Softmax  # Most models do without this theory.

    rows = _rows(x, axis)
    return np.moveaxis(trace.node(Softmax, rows, rows.shape, logarithm=logarithm), -1, axis)


def argmax(trace: Trace, x: Tensor, axis: int, last: bool = False) -> Tensor:
    """The index of the first greatest entry along the axis, or of the last."""
    from exact_relu.kernel.inexact.heads import ArgMax

    order = np.arange((rows := _rows(x, axis)).shape[-1])[:: -1 if last else 1]
    return trace.node(ArgMax, rows[..., order], rows.shape[:-1], labels=as_tensor(order))


def labels_of(trace: Trace, x: Tensor) -> Tensor | None:
    """The values that each entry may take, if the tensor is all that an argmax gives."""
    labels = getattr(trace.builder.maker(x), "labels", None)
    return labels and labels.stored


def looked_up(trace: Trace, table: Tensor, index: Tensor, names: Sequence[str] = ()) -> Tensor:
    """The entries of a constant list, at the indices that an argmax gives."""
    if (places := labels_of(trace, index)) is None or table.ndim != 1:
        raise InputError("an index that depends on the input must be an ArgMax, into a list")
    labels = constant(table, "a list of labels")[places].astype(float)
    if (labels % 1).any() or abs(labels).max() > MAX_LABEL:
        raise InputError(f"a label must be a whole number of size at most {MAX_LABEL:,}")
    node = trace.builder.maker(index)
    fields = {"labels": as_tensor(labels.astype(np.int64)), "names": tuple(names)}
    read = trace.builder.value(node.sources[0])
    return trace.builder.add(type(node), read, index.shape, type=node.type, **fields)
