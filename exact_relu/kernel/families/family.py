"""A family of networks: its parameters, its sizes and its JSON form."""

from collections.abc import Mapping
from functools import cached_property, reduce
from typing import Any

from msgspec.structs import replace

from exact_relu.kernel import network_json as forms
from exact_relu.kernel.blocks import Block, Repeat, Sequence, numbered_blocks
from exact_relu.kernel.document import Reader, Record
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.families.blocks import Loop, parametric_range, simplest, weights_of
from exact_relu.kernel.numbers import Index
from exact_relu.kernel.polynomial import Polynomial, as_polynomial, relu
from exact_relu.kernel.powers import Parameter, is_parametric, parameters_in


class LayerForm(Record):
    weights: list[tuple[Index, Index, Polynomial]]
    bias: list[Polynomial]


class LayersForm(Record, tag_field="block", tag="layers"):
    inputs: Index
    layers: list[LayerForm]


class LoopForm(Record, tag_field="block", tag="loop"):
    body: Index
    times: Polynomial
    index: Polynomial | None = None


FamilyForm: Any = list[
    LayersForm | LoopForm | forms.SequenceForm | forms.ParallelForm | forms.RepeatForm
]


def as_parameter(p: Polynomial) -> Parameter:
    match list(p.terms.items()):
        case [((Parameter() as atom,), 1)]:
            return atom
    raise InputError(f"{p} is not a parameter")


def _greater(a: Polynomial, b: Polynomial) -> Polynomial:
    lo, hi = parametric_range(a - b)
    return a if lo >= 0 else b if hi <= 0 else b + relu(a - b)


class Family:
    """It is no `Block`, so that no claim about one network can be given one."""

    def __init__(self, block: Block) -> None:
        self.block = block

    @cached_property
    def parameters(self) -> set[Parameter]:
        """Those that are not the index of a loop around them."""
        free: dict[Block, set[Parameter]] = {}
        for block in numbered_blocks(self.block):
            own = [] if block.parts else list(weights_of(block))
            if not all(is_parametric(atom) for weight in own for atom in weight.atoms):
                raise InputError("a weight is a polynomial in n and c^n, for parameters n")
            free[block] = parameters_in(*own).union(*map(free.__getitem__, block.parts))
            if isinstance(block, Loop):
                free[block] = free[block] - {block.index} | parameters_in(block.times)
        return free[self.block]

    @cached_property
    def size(self) -> tuple[int, Polynomial]:
        """A bound on the width of every network in it, and the depth."""
        sizes: dict[Block, tuple[int, Polynomial]] = {}
        for block in numbered_blocks(self.block):
            sizes[block] = _size(block, sizes)
        return sizes[self.block]

    @staticmethod
    def from_json(value: object, reader: Reader) -> "Family":
        def read(form: Any, earlier: forms.Earlier) -> Block:
            if isinstance(form, LoopForm):
                index = None if form.index is None else as_parameter(form.index)
                return Loop(earlier(form.body), form.times, index)
            return forms.read_layers(form.inputs, list(map(_with_numbers, form.layers)))

        if not (blocks := reader.read(value, FamilyForm)):
            raise InputError("a family needs at least one block")
        return Family(forms.read_blocks(blocks, read))


def _with_numbers(form: LayerForm) -> Any:
    weights = [(row, column, simplest(weight)) for row, column, weight in form.weights]
    return replace(form, weights=weights, bias=list(map(simplest, form.bias)))


def _size(block: Block, sizes: Mapping[Block, tuple[int, Polynomial]]) -> tuple[int, Polynomial]:
    if not block.parts:
        return block.width, as_polynomial(block.depth)
    widths, depths = zip(*map(sizes.__getitem__, block.parts), strict=True)
    if isinstance(block, Loop) and block.index in depths[0].all_atoms:
        raise InputError(f"the depth of a step cannot depend on its index, {block.index}")
    if isinstance(block, Repeat):
        return widths[0], depths[0] * block.times
    if isinstance(block, Sequence):
        return max(widths), Polynomial.total(depths)
    depth = reduce(_greater, depths)
    # A part that ends early has its outputs carried, at two neurons each.
    carried = (2 * part.outputs * (sizes[part][1] != depth) for part in block.parts)
    return sum(map(max, widths, carried)), depth
