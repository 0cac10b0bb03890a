"""Convolution and pooling on tensors of shape (batch, channels, *space)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from exact_relu.formats.arrays import as_tensor
from exact_relu.formats.tensors import Tensor, constant, is_constant, settled, within_entries
from exact_relu.formats.trace import Trace
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.graph.nodes import Convolution


@dataclass(frozen=True)
class Slide:
    """How a window moves along one axis of `size` entries, padded `before` and `after`."""

    size: int
    kernel: int
    stride: int = 1
    dilation: int = 1
    before: int = 0
    after: int = 0
    ceil: bool = False

    def __post_init__(self) -> None:
        if min(self.kernel, self.stride, self.dilation) < 1 or min(self.before, self.after) < 0:
            raise InputError("a window needs positive sizes and steps, and no negative padding")

    @property
    def count(self) -> int:
        room = self.before + self.size + self.after - (self.kernel - 1) * self.dilation - 1
        count = (room + self.ceil * (self.stride - 1)) // self.stride + 1
        # Rounding up never adds a window that starts beyond the data.
        return count - (self.ceil and (count - 1) * self.stride >= self.before + self.size)

    @property
    def positions(self) -> np.ndarray:
        """Where each window reads, with a row for each. The data starts at 0."""
        within_entries((self.count, self.kernel))
        starts = np.arange(self.count) * self.stride - self.before
        return starts[:, None] + np.arange(self.kernel) * self.dilation


def _counts(slides: Sequence[Slide]) -> tuple[int, ...]:
    if min(counts := tuple(slide.count for slide in slides)) < 1:
        raise InputError("the window is larger than the padded data")
    return counts


def _windows(data: Tensor, slides: Sequence[Slide]) -> np.ndarray:
    """By window and tap: the index in a flattened channel, or -1 in the padding."""
    counts, kernel = _counts(slides), [slide.kernel for slide in slides]
    within_entries((*data.shape[:2], *counts, *kernel))
    indices = np.zeros((1, 1), int)
    for slide in slides:
        earlier, own = indices[:, None, :, None], slide.positions[:, None]
        inside = (earlier >= 0) & (own >= 0) & (own < slide.size)
        indices = np.where(inside, earlier * slide.size + own, -1)
        indices = indices.reshape(len(earlier) * slide.count, -1)
    return indices


def convolve(
    trace: Trace, data: Tensor, kernel: Tensor, slides: Sequence[Slide], groups: int
) -> Tensor:
    """`kernel` has the shape (output channels, input channels of a group, *window)."""
    if groups < 1 or len(kernel) % groups or data.shape[1] != groups * kernel.shape[1]:
        raise InputError(f"the kernel {kernel.shape} does not fit the data {data.shape}")
    shape = (len(data), len(kernel), *_counts(slides))
    if not is_constant(data):
        return trace.node(
            Convolution,
            data,
            shape,
            weights=as_tensor(constant(kernel, "each factor of a product")),
            image=data.shape[1:],
            strides=tuple(slide.stride for slide in slides),
            dilations=tuple(slide.dilation for slide in slides),
            pads=tuple(slide.before for slide in slides),
        )
    windows, channels = _windows(data, slides), settled(data).reshape(*data.shape[:2], -1)
    patches = np.pad(channels, ((0, 0), (0, 0), (0, 1)))[..., windows.T]
    matrices = kernel.reshape(groups, len(kernel) // groups, -1)
    sums = trace.matmul(matrices, patches.reshape(len(data), groups, -1, len(windows)))
    return sums.reshape(shape)


def average_pool(
    trace: Trace, data: Tensor, slides: Sequence[Slide], *, count_padding: bool
) -> Tensor:
    channels = data.shape[1]
    ones = np.ones(within_entries((channels, 1, *(slide.kernel for slide in slides))), np.int8)
    sums, divisors = convolve(trace, data, ones, slides, channels), np.array(1)
    for slide in slides:
        first, end = (-slide.before, slide.size + slide.after) if count_padding else (0, slide.size)
        terms = ((first <= slide.positions) & (slide.positions < end)).sum(axis=1)
        divisors = np.multiply.outer(divisors, terms[:1] if np.ptp(terms) == 0 else terms)
    return trace.divide(sums, divisors)


def max_pool(trace: Trace, data: Tensor, slides: Sequence[Slide]) -> Tensor:
    windows = _windows(data, slides)
    # The taps that fall on the data come first. The neurons go by window, then by channel.
    taps = np.take_along_axis(windows, np.argsort(windows < 0, kind="stable"), -1)
    lines = np.moveaxis(data.reshape(*data.shape[:2], -1)[..., taps], 2, 0)
    greatest = trace.knockout(lines, (windows >= 0).sum(axis=1))
    return np.moveaxis(greatest, 0, 2).reshape(*data.shape[:2], *_counts(slides))
