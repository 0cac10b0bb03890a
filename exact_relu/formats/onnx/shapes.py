"""The ONNX operators that only make constants or move entries about."""

import math
from typing import Any

import numpy as np

from exact_relu.formats.heads import looked_up
from exact_relu.formats.onnx.node import (
    Node,
    axes_of,
    axis_of,
    disputed,
    indices,
    integers,
    operator,
)
from exact_relu.formats.tensors import Tensor, alike, constant, is_constant, within_entries
from exact_relu.kernel.errors import InputError, quoted

MOVES = {
    *("Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Concat", "Split"),
    *("Slice", "Gather", "GatherElements", "DepthToSpace", "SpaceToDepth", "Expand", "Tile", "Pad"),
}
"""The operators that an integer input may pass before it is cast to a float."""

_ON_CONSTANTS = {
    "Equal": np.equal,
    "Less": np.less,
    "LessOrEqual": np.less_equal,
    "Greater": np.greater,
    "GreaterOrEqual": np.greater_equal,
    "And": np.logical_and,
    "Or": np.logical_or,
    "Not": np.logical_not,
    "Floor": np.floor,
    "Ceil": np.ceil,
}


@operator("Identity")
def _identity(node: Node, x: Tensor) -> Tensor:
    return x


@operator("Constant")
def _constant(node: Node, **given: Any) -> Tensor:
    [(name, value)] = given.items()
    if name not in ("value", "value_float", "value_floats", "value_int", "value_ints"):
        raise InputError(f"{name} is not supported")
    return (
        value if name == "value" else np.array(value, np.float32 if "float" in name else np.int64)
    )


@operator("ConstantOfShape")
def _constant_of_shape(node: Node, shape: Tensor, *, value: Any = None) -> Tensor:
    fill = np.float32(0) if value is None else value.reshape(())
    return np.full(within_entries(integers(shape)), fill)


@operator("Range")
def _range(node: Node, start: Tensor, limit: Tensor, delta: Tensor, *, stash_type: int = 1) -> Any:
    steps = range(*integers([start, limit, delta]))
    within_entries([len(steps)])
    return np.array(steps, dtype=start.dtype)


@operator(*_ON_CONSTANTS)
def _on_constants(node: Node, *operands: Tensor, broadcast: int = 0) -> Tensor:
    if not all(map(is_constant, operands)):
        raise InputError("it is not continuous, and its operand depends on the input")
    within_entries(np.broadcast_shapes(*(operand.shape for operand in operands)))
    return _ON_CONSTANTS[node.operator](*alike(operands))


@operator("Mod")
def _mod(node: Node, a: Tensor, b: Tensor, *, fmod: int) -> Tensor:
    within_entries(np.broadcast_shapes(a.shape, b.shape))
    if not indices(b).all():
        raise InputError("division by zero")
    return (np.fmod if fmod else np.mod)(indices(a), indices(b)).astype(a.dtype)


@operator("Where")
def _where(node: Node, condition: Tensor, x: Tensor, y: Tensor) -> Tensor:
    within_entries(np.broadcast_shapes(condition.shape, x.shape, y.shape))
    return np.where(constant(condition, "a condition").astype(bool), *alike([x, y]))


@operator("Shape")
def _shape(node: Node, x: Tensor, *, start: int = 0, end: int | None = None) -> Tensor:
    return np.array(x.shape[start:end], dtype=np.int64)


@operator("Size")
def _size(node: Node, x: Tensor) -> Tensor:
    return np.array(x.size)


@operator("Reshape")
def _reshape(node: Node, x: Tensor, shape: Any, *, allowzero: int = 0) -> Tensor:
    sizes = enumerate(integers(shape))
    return x.reshape([size if size or allowzero else x.shape[axis] for axis, size in sizes])


@operator("Flatten")
def _flatten(node: Node, x: Tensor, *, axis: int) -> Tensor:
    cut = axis if axis == x.ndim else axis_of(axis, x.ndim)
    return x.reshape(math.prod(x.shape[:cut]), math.prod(x.shape[cut:]))


@operator("Squeeze")
def _squeeze(node: Node, x: Tensor, axes: Any = None) -> Tensor:
    if axes is not None and not integers(axes) and 1 in x.shape:
        raise disputed("an empty list of axes", "list the axes, or leave the list out")
    return np.squeeze(x, None if axes is None else tuple(integers(axes)))


@operator("Unsqueeze")
def _unsqueeze(node: Node, x: Tensor, axes: Any) -> Tensor:
    return np.expand_dims(x, integers(axes))


@operator("Transpose")
def _transpose(node: Node, x: Tensor, *, perm: list[int] | None = None) -> Tensor:
    return np.transpose(x, perm)


@operator("Concat")
def _concat(node: Node, *parts: Tensor, axis: int = 1) -> Tensor:
    within_entries([sum(part.size for part in parts)])
    return np.concatenate(alike(parts), axis)


@operator("Split")
def _split(node: Node, x: Tensor, split: Any = None, *, axis: int = 0,
           num_outputs: int | None = None) -> list[Tensor]:  # fmt: skip
    size = x.shape[axis_of(axis, x.ndim)]
    if split is None:
        share = -(-size // node.outputs)
        split = [min(share, max(0, size - part * share)) for part in range(node.outputs)]
    sizes = integers(split)
    if sum(sizes) != size or min(sizes) < 0 or num_outputs not in (None, len(sizes)):
        raise InputError(f"{size} entries do not split into the given parts")
    return np.split(x, np.cumsum(sizes[:-1], dtype=int), axis)


@operator("Slice")
def _slice(node: Node, x: Tensor, starts: Any, ends: Any, axes: Any = None,
           steps: Any = None) -> Tensor:  # fmt: skip
    starts = integers(starts)
    axes = axes_of(range(len(starts)) if axes is None else axes, x.ndim)
    steps = [1] * len(starts) if steps is None else integers(steps)
    cuts: list[Any] = [slice(None)] * x.ndim
    for axis, start, end, step in zip(axes, starts, integers(ends), steps, strict=True):
        if step < 0 and end in (2**31 - 1, 2**63 - 1):
            raise disputed("a backward slice to the greatest integer", "end it at the least")
        # Going backwards, ONNX clamps a start before the first entry to it, and Python does not.
        cuts[axis] = slice(max(start, -x.shape[axis]), end, step)
    return x[(*cuts, ...)]


@operator("Gather")
def _gather(node: Node, x: Tensor, chosen: Tensor, *, axis: int) -> Tensor:
    if not is_constant(chosen):
        return looked_up(node.trace, x, chosen, node.names)
    within_entries([chosen.size, x.size // max(1, x.shape[axis_of(axis, x.ndim)])])
    return np.take(x, indices(chosen), axis)


def _elements(x: Tensor, chosen: Tensor, axis: int) -> tuple[Tensor, ...]:
    place: list[Any] = list(np.indices(chosen.shape))
    place[axis_of(axis, x.ndim)] = indices(chosen)
    return tuple(place)


@operator("GatherElements")
def _gather_elements(node: Node, x: Tensor, chosen: Tensor, *, axis: int) -> Tensor:
    return x[_elements(x, chosen, axis)].reshape(chosen.shape)


@operator("ScatterND", "ScatterElements")
def _scatter(node: Node, x: Tensor, chosen: Tensor, updates: Tensor, *, axis: int = 0,
             reduction: str = "none") -> Tensor:  # fmt: skip
    if reduction != "none":
        raise InputError(f"the reduction {quoted(reduction)} is not supported")
    if node.operator == "ScatterND":
        place = tuple(np.moveaxis(indices(chosen), -1, 0))
    else:
        place = _elements(x, chosen, axis)
    written = np.arange(x.size).reshape(x.shape)[place]
    if np.unique(written).size < written.size:
        raise InputError("an entry is written twice, and the order is undefined")
    x, updates = alike([x.copy(), updates])
    x[place] = updates[()]
    return x


@operator("DepthToSpace", "SpaceToDepth")
def _reblock(node: Node, x: Tensor, *, blocksize: int, mode: str = "DCR") -> Tensor:
    (batch, _, height, width), side = x.shape, blocksize
    order = {"DCR": (0, 3, 4, 1, 5, 2), "CRD": (0, 1, 4, 2, 5, 3)}[mode]
    if node.operator == "SpaceToDepth":
        blocks = x.reshape(batch, x.shape[1], height // side, side, width // side, side)
        return blocks.transpose(np.argsort(order)).reshape(batch, -1, height // side, width // side)
    depth = (side, side, -1) if mode == "DCR" else (-1, side, side)
    blocks = x.reshape(batch, *depth, height, width)
    return blocks.transpose(order).reshape(batch, -1, height * side, width * side)


@operator("ai.onnx.ml.ArrayFeatureExtractor")
def _extract(node: Node, x: Tensor, chosen: Tensor) -> Tensor:
    return np.atleast_2d(_gather(node, x, chosen.ravel(), axis=-1))


@operator("Expand")
def _expand(node: Node, x: Tensor, shape: Tensor) -> Tensor:
    return np.broadcast_to(x, within_entries(np.broadcast_shapes(x.shape, integers(shape))))


@operator("Tile")
def _tile(node: Node, x: Tensor, repeats: Tensor) -> Tensor:
    within_entries([size * times for size, times in zip(x.shape, integers(repeats), strict=True)])
    return np.tile(x, integers(repeats))


@operator("Pad")
def _pad(node: Node, x: Tensor, pads: Any, value: Any = None, axes: Any = None, *,
         mode: str) -> Tensor:  # fmt: skip
    if mode not in ("constant", "reflect", "edge", "wrap"):
        raise InputError(f"{quoted(mode)} is not a kind of padding")
    axes = axes_of(range(x.ndim) if axes is None else axes, x.ndim)
    befores, afters = np.reshape(integers(pads), (2, -1)).tolist()
    x, fill = alike([x, np.zeros((), x.dtype) if value is None else np.reshape(value, ())])
    for axis, before, after in zip(axes, befores, afters, strict=True):
        size = x.shape[axis]
        within_entries([size + abs(before) + abs(after), x.size // max(1, size)])
        if mode == "constant":
            places = np.arange(-before, size + after)
            places[(places < 0) | (places >= size)] = size
        else:
            kept = np.arange(max(0, -before), size - max(0, -after))
            places = np.pad(kept, (max(0, before), max(0, after)), mode)  # type: ignore[call-overload]
        x = np.take(np.insert(x, size, fill, axis), places, axis)
    return x
