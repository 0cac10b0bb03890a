"""Convolution and pooling on tensors of shape (batch, channels, *space)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from exact_relu.formats.tensors import Tensor, Trace, empty, matmul, numbers, total
from exact_relu.kernel.affine import within_weights
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.errors import InputError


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

    def positions(self, index: int) -> range:
        start = index * self.stride - self.before
        return range(start, start + self.kernel * self.dilation, self.dilation)

    def taps(self, index: int) -> list[int]:
        """The entries of the kernel that fall on the data."""
        return [tap for tap, at in enumerate(self.positions(index)) if 0 <= at < self.size]


def _output(data: Tensor, channels: int, slides: Sequence[Slide], fan_in: int) -> Tensor:
    shape = (len(data), channels, *(slide.count for slide in slides))
    if min(shape) < 1:
        raise InputError("the window is larger than the padded data")
    within_weights(math.prod(shape) * fan_in * math.prod(slide.kernel for slide in slides))
    return empty(shape)


def _window(data: Tensor, slides: Sequence[Slide], place: tuple[int, ...]) -> tuple[tuple, Tensor]:
    """An index of the kernel's entries that fall on the data, and the data under them."""
    checkpoint()
    taps = [slide.taps(index) for slide, index in zip(slides, place, strict=True)]
    under = [
        [slide.positions(index)[tap] for tap in own]
        for slide, index, own in zip(slides, place, taps, strict=True)
    ]
    window: Any = (..., *np.ix_(*under))
    return (..., *np.ix_(*taps)), data[window].reshape(*data.shape[:2], -1)


def convolve(data: Tensor, kernel: Tensor, slides: Sequence[Slide], groups: int) -> Tensor:
    """`kernel` has the shape (output channels, input channels of a group, *window)."""
    if groups < 1 or len(kernel) % groups or data.shape[1] != groups * kernel.shape[1]:
        raise InputError(f"the kernel {kernel.shape} does not fit the data {data.shape}")
    data, kernel = numbers(data), numbers(kernel)
    result = _output(data, len(kernel), slides, kernel.shape[1])
    for place in np.ndindex(result.shape[2:]):
        taps, window = _window(data, slides, place)
        weights = kernel[taps].reshape(groups, len(kernel) // groups, -1)
        sums = matmul(weights, window.reshape(len(data), groups, -1, 1))
        result[(..., *place)] = sums.reshape(len(data), -1)
    return result


def average_pool(data: Tensor, slides: Sequence[Slide], *, count_padding: bool) -> Tensor:
    result = _output(data, data.shape[1], slides, 1)
    for place in np.ndindex(result.shape[2:]):
        window = _window(numbers(data), slides, place)[1]
        padded = math.prod(
            sum(at < slide.size + slide.after for at in slide.positions(index))
            for slide, index in zip(slides, place, strict=True)
        )
        result[(..., *place)] = total(window, (2,)) / (padded if count_padding else window.shape[2])
    return result


def max_pool(trace: Trace, data: Tensor, slides: Sequence[Slide]) -> Tensor:
    result = _output(data, data.shape[1], slides, 1)
    for place in np.ndindex(result.shape[2:]):
        result[(..., *place)] = trace.greatest(_window(data, slides, place)[1], (2,))
    return result
