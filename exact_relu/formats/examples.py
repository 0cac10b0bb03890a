"""The points that a classifier is asked about: a table or an array of images, and their labels."""

import math
import os
from dataclasses import replace
from typing import Any

from exact_relu.formats.files import extension, naming, read_bytes
from exact_relu.formats.tables import Table, as_table
from exact_relu.kernel.errors import InputError, quoted
from exact_relu.kernel.numbers import Point
from exact_relu.network.core import Network
from exact_relu.network.points import as_point


def _as_rows(array: Any, network: Network) -> Any:
    """Images are flattened row by row, so they must have the shape that the network takes."""
    if not array.ndim or (array.ndim <= 2 and math.prod(array.shape) != network.inputs):
        return array
    is_one = math.prod(array.shape) == network.inputs
    own = [size for size in array.shape[0 if is_one else 1 :] if size != 1]
    tensors = network.shapes[0] if network.shapes else ()
    wanted = [size for size in tensors[0] if size != 1] if len(tensors) == 1 else []
    if math.prod(own) != network.inputs or (own[1:] and wanted[1:] and own != wanted):
        raise InputError(
            f"the network takes inputs of the shape {tuple(wanted or [network.inputs])}, "
            f"but the points are an array of the shape {tuple(array.shape)}"
        )
    return array.reshape(-1, network.inputs)


def _table(data: Any, network: Network) -> Table:
    if isinstance(data, str | os.PathLike) and extension(data) == ".npy":
        from exact_relu.formats.arrays import exact, read_npy

        with naming(data):
            rows = exact(_as_rows(read_npy(read_bytes(data)), network))
            return replace(as_table(rows), source=str(data))
    return as_table(_as_rows(data, network) if hasattr(data, "reshape") else data)


def read_examples(data: Any, network: Network, labels: Any) -> tuple[Table, Point | None]:
    """A column for each input, and the labels if any. They are listed, or their column is named."""
    table, inputs = _table(data, network), network.inputs
    if not isinstance(labels, str):
        advice = "; name a column of labels with --labels" * (len(table.columns) == inputs + 1)
        table.require_columns(inputs, f"one for each input{advice}")
        if labels is not None and len(labels := as_point(labels)) != len(table):
            raise InputError(f"there are {len(labels):,} labels for {len(table):,} points")
        return table, labels
    named = {name: at for at, name in enumerate(table.names)}
    places = {name.lower(): at for name, at in named.items()} | {"first": 0, "last": -1} | named
    if (place := places.get(labels, places.get(labels.lower()))) is None:
        raise InputError(
            f"{table.source} has no column of numbers named {quoted(labels)}: "
            "the labels are the first, the last, or one that its header names"
        )
    columns, names = list(table.columns), list(table.names)
    column = tuple(columns.pop(place))
    if names:
        del names[place]
    rest = replace(table, columns=columns, names=tuple(names))
    return rest.require_columns(inputs, "one for each input, besides the labels"), column
