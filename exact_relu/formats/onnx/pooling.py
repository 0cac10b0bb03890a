"""The ONNX operators that slide a window."""

from dataclasses import replace
from typing import Any

import numpy as np

from exact_relu.formats.onnx.node import Node, disputed, operator
from exact_relu.formats.tensors import Tensor, along, within_entries
from exact_relu.formats.windows import Slide, average_pool, convolve, max_pool
from exact_relu.kernel.errors import InputError, quoted

_GIVE_PADS = "give explicit pads"


def _slides(x: Tensor, *, kernel_shape: Any, auto_pad: str, strides: Any = None, pads: Any = None,
            dilations: Any = None, ceil_mode: int = 0) -> list[Slide]:  # fmt: skip
    rank = x.ndim - 2
    strides, dilations = strides or [1] * rank, dilations or [1] * rank
    if auto_pad not in ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"):
        raise InputError(f"{quoted(auto_pad)} is not a kind of padding")
    if auto_pad != "NOTSET" and any(pads or ()):
        raise InputError("pads and auto_pad cannot both be given")
    pads = pads or [0] * (2 * rank)
    if rank < 1 or {len(kernel_shape), len(strides), len(dilations), len(pads) / 2} != {rank}:
        raise InputError(f"the window does not have the {rank} axes of the data {x.shape}")
    slides = []
    for axis, size in enumerate(x.shape[2:]):
        kernel, stride, dilation = kernel_shape[axis], strides[axis], dilations[axis]
        before, after = pads[axis], pads[rank + axis]
        if auto_pad.startswith("SAME"):
            padding = (kernel - 1) * dilation - (size - 1) % stride
            lower = auto_pad == "SAME_LOWER"
            if padding + lower < -1:  # onnxruntime then crops the start of the data.
                raise disputed(f"{auto_pad} with a stride so far beyond the window", _GIVE_PADS)
            before = (max(0, padding) + lower) // 2
            after = max(0, padding) - before
        slide = Slide(size, kernel, stride, dilation, before, after, bool(ceil_mode))
        if auto_pad != "NOTSET" and slide.count != replace(slide, ceil=False).count:
            raise disputed(f"{auto_pad} with ceil_mode", _GIVE_PADS)
        slides.append(slide)
    return slides


@operator("Conv")
def _conv(node: Node, x: Tensor, w: Tensor, b: Any = None, *, group: int, **window: Any) -> Tensor:
    if tuple(window.setdefault("kernel_shape", w.shape[2:])) != w.shape[2:]:
        raise InputError(f"kernel_shape is not the shape of the weights {w.shape}")
    result = convolve(node.trace, x, w, _slides(x, **window), group)
    return result if b is None else node.trace.add(result, along(b, 1, x.ndim))


@operator("ConvTranspose")
def _conv_transpose(node: Node, x: Tensor, w: Tensor, b: Any = None, *, group: int, auto_pad: str,
                    kernel_shape: Any = None, strides: Any = None, dilations: Any = None,
                    pads: Any = None, output_padding: Any = None,
                    output_shape: Any = None) -> Tensor:  # fmt: skip
    """A convolution of the spread-out data with the mirrored kernel, cropped by the padding."""
    if auto_pad not in (("NOTSET",) if any(pads or ()) else ("NOTSET", "VALID")) or output_shape:
        raise InputError("give explicit pads, and no auto_pad or output_shape")
    rank = x.ndim - 2
    strides, dilations = strides or [1] * rank, dilations or [1] * rank
    sizes = [(size - 1) * stride + 1 for size, stride in zip(x.shape[2:], strides, strict=True)]
    spread = np.zeros(within_entries((*x.shape[:2], *sizes)), x.dtype)
    steps: list[Any] = [slice(None, None, stride) for stride in strides]
    spread[(..., *steps)] = x
    grouped = np.flip(w, tuple(range(2, w.ndim))).reshape(group, -1, *w.shape[1:]).swapaxes(1, 2)
    reach = np.multiply(np.subtract(w.shape[2:], 1), dilations)
    full = np.concatenate([reach, reach + (output_padding or 0)]).tolist()
    result = _conv(
        node, spread, np.concatenate(grouped), b, group=group, auto_pad="NOTSET", pads=full,
        kernel_shape=kernel_shape or w.shape[2:], dilations=dilations,
    )  # fmt: skip
    befores, afters = np.reshape(pads or [0] * (2 * rank), (2, rank))
    if min(*befores, *afters) < 0:
        raise InputError("the padding is negative")
    crops: Any = map(slice, befores, np.maximum(result.shape[2:] - afters, 0))
    return result[(..., *crops)]


def _pool_slides(x: Tensor, window: dict[str, Any]) -> list[Slide]:
    slides = _slides(x, **window)
    if window["auto_pad"].startswith("SAME") and any(min(s.dilation, s.kernel) > 1 for s in slides):
        raise disputed(f"{window['auto_pad']} with dilations", _GIVE_PADS)
    return slides


@operator("AveragePool")
def _average_pool(node: Node, x: Tensor, *, count_include_pad: int = 0, **window: Any) -> Tensor:
    return average_pool(
        node.trace, x, _pool_slides(x, window), count_padding=bool(count_include_pad)
    )


@operator("MaxPool")
def _max_pool(node: Node, x: Tensor, *, storage_order: int = 0, **window: Any) -> Tensor:
    return max_pool(node.trace, x, _pool_slides(x, window))


@operator("GlobalAveragePool", "GlobalMaxPool")
def _global_pool(node: Node, x: Tensor) -> Tensor:
    pool = node.trace.greatest if node.operator == "GlobalMaxPool" else node.trace.mean
    return along(pool(x, tuple(range(2, x.ndim))), 0, x.ndim)
