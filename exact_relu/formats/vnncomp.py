"""VNN-COMP's files: the result of one instance, a benchmark's instances, and their results."""

import csv
import io
import os
from collections.abc import Iterable, Sequence
from decimal import Context
from pathlib import Path
from typing import NamedTuple

from exact_relu.formats.files import (
    PathLike,
    extension,
    guarding_inputs,
    naming,
    read_text,
    reserve,
    write_atomically,
)
from exact_relu.kernel.errors import InputError, quoted

INPUT_DIGITS = 40
"""A float needs 17. With more, an input on a face of the box reads as the face's own float."""
OUTPUT_DIGITS = 17
COLUMNS = "network", "property", "result", "seconds"


class Instance(NamedTuple):
    """A row of instances.csv. The names are as written there, and relative to `folder`."""

    network: str
    spec: str
    timeout: float
    folder: Path

    def find(self, name: str) -> Path:
        """Benchmarks are published with their files packed, and their lists name them unpacked."""
        path, packed = self.folder / name, self.folder / f"{name}.gz"
        return packed if os.path.exists(packed) and not os.path.exists(path) else path


def _seconds(cell: str) -> float | None:
    try:
        return float(cell)
    except ValueError:
        return None


def read_instances(path: PathLike) -> list[Instance]:
    """The rows of a network, a property and a timeout. The first may name the columns instead."""
    instances = []
    with naming(path):
        reader = csv.reader(io.StringIO(read_text(path), newline=None), skipinitialspace=True)
        try:
            rows = [(reader.line_num, row) for row in reader if "".join(row).strip()]
        except csv.Error as error:
            raise InputError(f"line {reader.line_num}: {error}") from None
        for index, (line, row) in enumerate(rows):
            if len(row) < 3 or "".join(row[3:]).strip():
                raise InputError(f"line {line}: expected network,property,timeout, with commas")
            network, spec, timeout = map(str.strip, row[:3])
            if (seconds := _seconds(timeout)) is not None and seconds >= 0:
                instances.append(Instance(network, spec, seconds, Path(path).parent))
            elif index or extension(network):
                raise InputError(f"line {line}: {quoted(timeout)} is not a number of seconds")
        if not instances:
            raise InputError("this lists no instance")
    return instances


def _assignments(name: str, values: Sequence, digits: int) -> list[str]:
    rounding = Context(prec=digits)
    decimals = (rounding.divide(int(value.numerator), int(value.denominator)) for value in values)
    return [f"({name}_{index} {decimal:f})" for index, decimal in enumerate(decimals)]


def write_result(path: PathLike, word: str, inputs: Sequence = (), outputs: Sequence = ()) -> None:
    """The word, and after `sat` the counterexample and the network's outputs there."""
    pairs = _assignments("X", inputs, INPUT_DIGITS) + _assignments("Y", outputs, OUTPUT_DIGITS)
    assignment = "(" + "\n ".join(pairs) + ")\n" if pairs else ""
    write_atomically(path, f"{word}\n{assignment}".encode(), "result")


def write_table(path: PathLike, rows: Iterable[Sequence[object]]) -> None:
    table = io.StringIO()
    csv.writer(table, lineterminator="\n").writerows([COLUMNS, *rows])
    write_atomically(path, table.getvalue().encode(), "table of results")


def clear_result(path: PathLike, inputs: Iterable[PathLike]) -> None:
    """Make the file say what it should if the run gets no further: `error`, or no rows."""
    is_table = extension(path) == ".csv"
    with guarding_inputs(*inputs):
        reserve(path, "table of results" if is_table else "result")
    if os.path.exists(path) and not os.path.isfile(path):
        return  # A pipe holds nothing stale, and would pass on both this and the result.
    if is_table:
        write_table(path, [])
    else:
        write_result(path, "error")
