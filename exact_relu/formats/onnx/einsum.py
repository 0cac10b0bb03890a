"""ONNX's Einsum, as one product of matrices between two moves."""

import math
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import TypeAlias

import numpy as np

from exact_relu.formats.onnx.node import Node, operator
from exact_relu.formats.tensors import Tensor, is_constant
from exact_relu.kernel.affine import within_weights
from exact_relu.kernel.errors import InputError

Label: TypeAlias = str | int
"""The letter of an axis, or its place in an ellipsis, counted from the end."""


def _labels(term: str, rank: int) -> list[Label]:
    before, _, after = term.partition("...")
    return [*before, *range(len(before + after) - rank, 0), *after]


def _arranged(
    tensor: Tensor, labels: Sequence[Label], wanted: Sequence[Label], sizes: Mapping[Label, int]
) -> Tensor:
    """The tensor with the wanted axes. It is repeated along new ones, and equal ones are merged."""
    shape = [sizes[label] for label in wanted]
    ranges = dict(zip(wanted, np.indices(shape, sparse=True), strict=True))
    whole = np.broadcast_to(tensor, [sizes[label] for label in labels])
    return np.broadcast_to(np.asarray(whole[tuple(ranges[x] for x in labels)], whole.dtype), shape)


@operator("Einsum")
def _einsum(node: Node, *operands: Tensor, equation: str) -> Tensor:
    if sum(not is_constant(operand) for operand in operands) > 1:
        raise InputError("each factor of a product depends on the input")
    # NumPy checks the equation, and gives the rank of the result.
    rank = np.einsum(equation, *(np.ones((1,) * operand.ndim) for operand in operands)).ndim
    given, arrow, result = equation.replace(" ", "").partition("->")
    if not arrow:
        result = "..." + "".join(sorted(x for x in given if x.isalpha() and given.count(x) == 1))
    terms = zip(operands, given.split(","), strict=True)
    factors = [(tensor, _labels(term, tensor.ndim)) for tensor, term in terms]
    sizes: dict[Label, int] = {}
    for tensor, labels in factors:
        sizes |= {x: n for x, n in zip(labels, tensor.shape, strict=True) if sizes.get(x, 1) == 1}
    within_weights(math.prod(sizes.values()))

    (values, own), *others = sorted(factors, key=lambda factor: is_constant(factor[0]))
    wanted, theirs = _labels(result, rank), {x for _, labels in others for x in labels}
    batch = [x for x in wanted if x in own and x in theirs]
    rows = [x for x in wanted if x not in theirs]
    columns = [x for x in wanted if x not in own]
    inner = [x for x in sizes if x in own and x not in wanted]
    summed = [x for x in sizes if x not in own and x not in wanted]

    def grouped(tensor: Tensor, labels: Sequence[Label], *groups: list[Label]) -> Tensor:
        arranged = _arranged(tensor, labels, [x for group in groups for x in group], sizes)
        return arranged.reshape([math.prod(sizes[x] for x in group) for group in groups])

    matrices = grouped(values, own, batch, rows, inner)
    if others:
        parts = (grouped(*factor, batch, inner, columns, summed) for factor in others)
        weights = node.trace.total(reduce(node.trace.multiply, parts), [3])
        product = node.trace.matmul(matrices, weights)
    else:
        product = node.trace.total(matrices, [2])
    found = [*batch, *rows, *columns]
    return _arranged(product.reshape([sizes[x] for x in found]), found, wanted, sizes)
