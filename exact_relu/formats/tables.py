"""Tables of exact numbers, from CSV, TSV and .npy files or from Python."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

from gmpy2 import mpq

from exact_relu.formats.delimited import counts_from_zero, listed, read_cells
from exact_relu.formats.files import PathLike, extension, naming, read_bytes
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.document import Reader
from exact_relu.kernel.errors import InputError, quoted
from exact_relu.kernel.numbers import Point, Rational
from exact_relu.network.points import Tally, as_point, as_rows, is_frame

# GMP reads these itself, several times faster than the general parser.
_PLAIN = re.compile(r"(?:-?[0-9]++(?:\.[0-9]++(?:[eE][-+]?[0-9]{1,2})?)?+;)*+")
_NOT_TABLES = {".json", ".toml", ".onnx", ".nnet", ".vnnlib", ".npz", ".xls", ".xlsx", ".ods"}


class NoRows(InputError):
    """The data are well-formed, but empty."""

    notes: tuple[str, ...] = ()
    """What was left out of the file."""


@dataclass(frozen=True)
class Table:
    """At least one row and one column of exact numbers."""

    columns: Sequence[Sequence[Rational]]
    names: tuple[str, ...] = ()
    """The header's name for each column, or nothing."""
    source: str = "the data"
    lines: Sequence[int] = ()
    """Each row's line in a text file."""
    notes: tuple[str, ...] = ()
    """What was left out of the file."""
    labelled_out_of_order: bool = False
    """Whether the rows had numbers of their own, which were left out, that do not go up by one."""

    def __len__(self) -> int:
        return len(self.columns[0])

    @cached_property
    def rows(self) -> list[Point]:
        return list(zip(*self.columns, strict=True))

    def place(self, row: int) -> str:
        """How a message names the row with this index."""
        return f"{self.source}: " + (f"line {self.lines[row]}" if self.lines else f"row {row + 1}")

    def require_columns(self, count: int, meaning: str) -> "Table":
        """This table, if it has `count` columns. `meaning` says what they are for."""
        found = len(self.columns)
        if found != count:
            commas = self.lines and not self.names and count == 1 and found == 2
            raise InputError(
                f"{self.source}: expected {count} column{'s' * (count != 1)} ({meaning}), "
                f"found {found}"
                + (": write any decimal commas as points" if commas else "")
                + "".join(f". {note}" for note in self.notes)
            )
        matches = [re.fullmatch("([xyz])_?([0-9]{0,9})", name.lower()) for name in self.names]
        order = [(match[1], int(match[2] or 0)) for match in matches if match]
        if len(order) == count and order != sorted(order):
            raise InputError(
                f"{self.source}: columns are read by position ({meaning}), but the header "
                f"{quoted(', '.join(self.names))} suggests another order: reorder or rename them"
            )
        return self


def _numbers(cells: list[str], lines: list[int], column: int, reader: Reader) -> list[Rational]:
    checkpoint()
    joined = ";".join(cells) + ";"
    if _PLAIN.fullmatch(joined) and joined.count(";") == len(cells):
        return list(map(mpq, cells))
    numbers = []
    for cell, line in zip(cells, lines, strict=True):
        try:
            if not cell:
                raise InputError("the cell is empty, but other rows have a number there")
            numbers.append(reader.read(cell, Rational))
        except InputError as error:
            advice = (
                "" if numbers else "; if this or a line above is a title or units, start it with #"
            )
            raise InputError(f"line {line}, column {column}: {error}{advice}") from None
    return numbers


def _out_of_order(labels: Sequence[Any]) -> bool:
    return any(type(label) is int and after != label + 1 for label, after in pairwise(labels))


def _text_table(data: bytes, source: str, wanted: Sequence[str]) -> Table:
    if b"\0" in data:
        raise InputError("not UTF-8 text: save the table as CSV")
    # Only titles, names and labels can hold letters, so their encoding cannot change a number.
    text = data.decode("utf-8-sig", errors="replace")
    if not text.strip():
        raise InputError("the file is empty")
    cells, reader = read_cells(text), Reader()
    header, asked = [name.lower() for name in cells.names], {name.lower() for name in wanted}
    kept, left_out = list(range(len(cells.columns))), cells.left_out
    if asked and asked <= set(header):
        unread = [cells.places[at] for at in kept if header[at] not in asked]
        kept = [at for at in kept if header[at] in asked]
        left_out = left_out + listed("unused column", unread)
    notes = [f"Left out of {source}: {'; '.join(left_out)}."] if left_out else []
    if len(kept) > 1 and not header and counts_from_zero([column[0] for column in cells.columns]):
        notes.append(
            f"Line {cells.lines[0]} of {source} was read as data. "
            "If pandas wrote it as a header, save with header=False."
        )
    return Table(
        [_numbers(cells.columns[at], cells.lines, cells.places[at], reader) for at in kept],
        tuple(cells.names[at] for at in kept if header),
        source,
        cells.lines,
        tuple(notes),
        _out_of_order(list(map(int, cells.row_numbers))),
    )


def _array_table(data: bytes, source: str) -> Table:
    from exact_relu.formats.arrays import exact, read_npy

    array = read_npy(data)
    if not array.size:
        return Table([])
    if array.ndim not in (1, 2):
        raise InputError(f"a table has rows and columns, and this array has shape {array.shape}")
    return Table(exact(array).reshape(len(array), -1).T.tolist(), source=source)


def read_table(path: PathLike, wanted: Sequence[str] = ()) -> Table:
    """The numbers in a .npy file, or in delimited text.

    If the header has all the `wanted` names, in any letter case, other columns are left unread.
    """
    with naming(path):
        if (suffix := extension(path)) in _NOT_TABLES:
            raise InputError(f"a table is a CSV, TSV or .npy file, and not {suffix}")
        data, is_array = read_bytes(path), suffix == ".npy"
        table = _array_table(data, str(path)) if is_array else _text_table(data, str(path), wanted)
    if not table.columns:
        empty = NoRows(f"{path}: there are no rows of numbers")
        empty.notes = table.notes
        raise empty
    return table


def as_table(data: Any) -> Table:
    """A table from a path, an array, a data frame, a list of rows or a list of numbers.

    >>> as_table([(0, "1/3"), (1, 0.5)]).rows
    [(mpq(0,1), mpq(1,3)), (mpq(1,1), mpq(1,2))]
    """
    if isinstance(data, Table):
        return data
    if isinstance(data, str | os.PathLike):
        return read_table(data)
    rows, tally = list[Point](), Tally()
    for row in as_rows(data):
        checkpoint()
        try:
            rows.append((tally.read(row),) if type(row) is int else as_point(row, tally))
        except InputError as error:
            raise InputError(f"the data: row {len(rows) + 1}: {error}") from None
        if len(rows[-1]) != len(rows[0]):
            raise InputError(f"the data: rows 1 and {len(rows)} differ in length")
    if not rows or not rows[0]:
        raise NoRows("the data have no numbers")
    names = tuple(map(str, data.columns)) if is_frame(data) else ()
    labels = data.index.tolist() if hasattr(getattr(data, "index", None), "tolist") else []
    columns = list(zip(*rows, strict=True))
    return Table(columns, names, labelled_out_of_order=_out_of_order(labels))
