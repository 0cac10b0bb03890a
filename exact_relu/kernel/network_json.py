"""The JSON form of a network: flat layers, or blocks that refer only to earlier blocks."""

from collections.abc import Callable
from typing import Any, Literal

import msgspec

from exact_relu.kernel.affine import Affine, sparse_row
from exact_relu.kernel.blocks import Block, Layers, Parallel, Recurrent, Repeat, Sequence
from exact_relu.kernel.document import Record
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.numbers import Index, Rational

FORMAT: Literal["exact-relu-network/1"] = "exact-relu-network/1"


class LayerForm(Record):
    weights: list[tuple[Index, Index, Rational]]
    bias: list[Rational]


class LayersForm(Record, tag_field="block", tag="layers"):
    inputs: Index
    layers: list[LayerForm]


class SequenceForm(Record, tag_field="block", tag="sequence"):
    parts: list[Index]


class ParallelForm(Record, tag_field="block", tag="parallel"):
    parts: list[Index]


class RepeatForm(Record, tag_field="block", tag="repeat"):
    body: Index
    times: Index


BlockForm = LayersForm | SequenceForm | ParallelForm | RepeatForm


class NetworkForm(Record):
    """Has either `layers` or `blocks`, whose last entry is the network."""

    format: Literal["exact-relu-network/1"]
    inputs: Index
    state: Index | msgspec.UnsetType = msgspec.UNSET
    layers: list[LayerForm] | msgspec.UnsetType = msgspec.UNSET
    blocks: list[BlockForm] | msgspec.UnsetType = msgspec.UNSET


def _read_layers(inputs: int, forms: list[LayerForm]) -> Layers:
    layers = []
    for index, form in enumerate(forms):
        rows: list[dict[int, Rational]] = [{} for _ in form.bias]
        for row, column, weight in form.weights:
            if row >= len(rows) or column >= inputs:
                shape = f"{len(rows)} rows and {inputs} columns"
                raise InputError(f"layer {index}: weight [{row}, {column}] is outside its {shape}")
            if column in rows[row]:
                raise InputError(f"layer {index}: weight [{row}, {column}] is given twice")
            rows[row][column] = weight
        layers.append(Affine(inputs, tuple(map(sparse_row, rows)), tuple(form.bias)))
        inputs = len(rows)
    return Layers(layers)


def _read_blocks(forms: list[BlockForm]) -> Block:
    blocks: list[Block] = []

    def earlier(index: int) -> Block:
        if index >= len(blocks):
            raise InputError(f"block {len(blocks)} refers to block {index}, which is not earlier")
        return blocks[index]

    for form in forms:
        match form:
            case LayersForm():
                blocks.append(_read_layers(form.inputs, form.layers))
            case SequenceForm():
                blocks.append(Sequence(map(earlier, form.parts)))
            case ParallelForm():
                blocks.append(Parallel(map(earlier, form.parts)))
            case RepeatForm():
                blocks.append(Repeat(earlier(form.body), form.times))
    return blocks[-1]


def network_from_form(form: NetworkForm) -> Block:
    if form.layers and form.blocks is msgspec.UNSET:
        block: Block = _read_layers(form.inputs, form.layers)
    elif form.blocks and form.layers is msgspec.UNSET:
        block = _read_blocks(form.blocks)
    else:
        raise InputError("a network needs a non-empty list of either `layers` or `blocks`")
    if block.inputs != form.inputs:
        raise InputError(f"`inputs` is {form.inputs}, but the last block takes {block.inputs}")
    return block if form.state is msgspec.UNSET else Recurrent(block, form.state)


def _layer_forms(block: Block) -> list[LayerForm]:
    return [
        LayerForm([(r, c, w) for r, row in enumerate(layer.rows) for c, w in row], list(layer.bias))
        for layer in block.layers
    ]


def numbered_blocks(network: Block) -> dict[Block, int]:
    """The distinct blocks, numbered in the order that a depth-first walk finishes them."""
    numbers: dict[Block, int] = {}

    def visit(block: Block) -> None:
        if block not in numbers:
            for part in block.parts:
                visit(part)
            numbers[block] = len(numbers)

    visit(network)
    return numbers


def _block_form(block: Block, number: Callable[[Block], int]) -> BlockForm:
    match block:
        case Sequence():
            return SequenceForm(list(map(number, block.parts)))
        case Parallel():
            return ParallelForm(list(map(number, block.parts)))
        case Repeat():
            return RepeatForm(number(block.body), block.times)
    return LayersForm(block.inputs, _layer_forms(block))


def network_to_form(network: Block, *, flat: bool = False) -> NetworkForm:
    fields: dict[str, Any] = {}
    if isinstance(network, Recurrent):
        fields["state"], network = network.state, network.step
    if flat or isinstance(network, Layers):
        fields["layers"] = _layer_forms(network)
    else:
        numbers = numbered_blocks(network)
        fields["blocks"] = [_block_form(block, numbers.__getitem__) for block in numbers]
    return NetworkForm(FORMAT, network.inputs, **fields)
