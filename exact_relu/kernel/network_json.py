"""The JSON form of a network: flat layers, or blocks that refer only to earlier blocks."""

from collections.abc import Callable
from typing import Any, Literal

import msgspec

from exact_relu.kernel.affine import Affine, sparse_row
from exact_relu.kernel.blocks import Block, Layers, Parallel, Repeat, Sequence, recurrent
from exact_relu.kernel.document import Reader, Record
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.numbers import Index, Rational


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


class GraphForm(Record, tag_field="block", tag="graph"):
    """Its type and nodes are read on use, as they need NumPy."""

    inputs: Index
    type: Any
    nodes: Any


class CurvedForm(GraphForm, tag="curved"):
    """A graph that may have nodes which are not rational and piecewise linear."""


class RunsForm(Record):
    arithmetic: Literal["file", "float64", "float32", "float16", "bfloat16"]
    saturation: bool = True


BlockForm = LayersForm | GraphForm | CurvedForm | SequenceForm | ParallelForm | RepeatForm


class NetworkForm(Record):
    """Has either `layers` or `blocks`, whose last entry is the network."""

    format: Literal["exact-relu-network/1", "exact-relu-network/2"]
    inputs: Index
    state: Index | msgspec.UnsetType = msgspec.UNSET
    layers: list[LayerForm] | msgspec.UnsetType = msgspec.UNSET
    blocks: list[BlockForm] | msgspec.UnsetType = msgspec.UNSET
    runs: RunsForm | msgspec.UnsetType = msgspec.UNSET


def read_layers(inputs: int, forms: list[LayerForm]) -> Layers:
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


def _read_graph(form: GraphForm, reader: Reader) -> Block:
    from exact_relu.kernel.graph.block import Graph
    from exact_relu.kernel.graph.nodes import AnyNode
    from exact_relu.kernel.graph.tensor import Type

    if isinstance(form, CurvedForm):
        from exact_relu.kernel.inexact.block import read_curved

        return read_curved(form.inputs, form.nodes, form.type, reader)
    return Graph(form.inputs, *reader.read((form.nodes, form.type), tuple[list[AnyNode], Type]))


Earlier = Callable[[int], Block]


def read_blocks(forms: list[BlockForm], other: Callable[[Any, Earlier], Block]) -> Block:
    """`other` reads the kinds of block that networks and families do not share."""
    blocks: list[Block] = []

    def earlier(index: int) -> Block:
        if index >= len(blocks):
            raise InputError(f"block {len(blocks)} refers to block {index}, which is not earlier")
        return blocks[index]

    for form in forms:
        match form:
            case LayersForm():
                blocks.append(read_layers(form.inputs, form.layers))
            case SequenceForm():
                blocks.append(Sequence(map(earlier, form.parts)))
            case ParallelForm():
                blocks.append(Parallel(map(earlier, form.parts)))
            case RepeatForm():
                blocks.append(Repeat(earlier(form.body), form.times))
            case _:
                blocks.append(other(form, earlier))
    return blocks[-1]


def read_network(value: object, reader: Reader) -> Block:
    form = reader.read(value, NetworkForm)
    graphs = any(isinstance(block, GraphForm) for block in form.blocks or ())
    if form.format[-1] == "1" and (graphs or form.runs):
        raise InputError("a network of format 1 has no graph and no runs")
    if form.layers and form.blocks is msgspec.UNSET:
        block: Block = read_layers(form.inputs, form.layers)
    elif form.blocks and form.layers is msgspec.UNSET:
        block = read_blocks(form.blocks, lambda graph, _: _read_graph(graph, reader))
    else:
        raise InputError("a network needs a non-empty list of either `layers` or `blocks`")
    if block.inputs != form.inputs:
        raise InputError(f"`inputs` is {form.inputs}, but the last block takes {block.inputs}")
    if form.state is not msgspec.UNSET:
        block = recurrent(block, form.state)
    if form.runs:
        from exact_relu.kernel.inexact.runs import Runs

        block = Runs(block, form.runs.arithmetic, form.runs.saturation)
    return block
