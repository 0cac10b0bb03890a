"""Finding the numbers in CSV and TSV text, as people and spreadsheets save it."""

import csv
import io
import re
from collections.abc import Sequence
from itertools import compress, islice
from typing import NamedTuple, TypeAlias

from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.errors import InputError, quoted

MAX_CELLS = 5 * 10**7

_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?[.,]?[0-9][-+\N{MINUS SIGN}0-9.,eE/*^() ]*")
_MEANT_AS_NUMBER = re.compile(
    r"[-+\N{MINUS SIGN}($~<>=']?[.,]?\d|#\S*[!?]$|[-+#]?(nan|inf|infinity|n/?a|null|none)$", re.I
)
_DATE_OR_TIME = re.compile(
    r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])(\d\d?|[^\W\d]{3})\3\d\d(\d\d)?|\d+:\d\d([:.]\d+)*)"
    r"([ T].*)?|\d\d?\.? [^\W\d]{3,}\.?,? \d{4}.*"
)
_THOUSANDS_SPACE = re.compile(r"(?<=[0-9])[\u00a0\u202f](?=[0-9]{3}(?![0-9]))")
_DIGIT = re.compile(r"^[^#]*[0-9]")
_SUMMARY = re.compile(r"(grand |sub)?totals?:?|sum:?|mean:?|average:?", re.I)
_NUMERIC_LINE = re.compile(r"(?=.*[0-9])[-+\N{MINUS SIGN}0-9.,;|eE/*^()\"\s]*")
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]*)?"),
    ",": re.compile(r"[-+]?[1-9][0-9]{0,2}(\.[0-9]{3})+(,[0-9]*)?"),
}
"""For each decimal mark, the numbers in which the other mark separates thousands."""

Record: TypeAlias = tuple[str, ...]


class Cells(NamedTuple):
    """Columns of text with `.` as the decimal mark, their names, and each row's line number."""

    columns: list[list[str]]
    names: list[str]
    lines: list[int]
    skipped: tuple[int, ...] = ()
    """The columns of labels, notes or timestamps, counted from 1."""


def _delimiter(text: str) -> str:
    lines = filter(_NUMERIC_LINE.fullmatch, io.StringIO(text, newline=None))
    sample = "\n".join(line.strip() for line in islice(lines, 100))
    # If every row has a label, the last one with a digit stands for them.
    sample = sample or next(filter(_DIGIT.search, reversed(text.splitlines())), "")
    sample = re.sub(r'"[^"\n]*"', "0", sample)
    if ";" in sample or "|" in sample:
        return ";" if ";" in sample else "|"
    if "\t" in sample and not re.search(r", *\t|\t *,\s", sample):
        return "\t"
    return " " if "," not in sample and re.search(r"[0-9.] +[-+.0-9]", sample) else ","


def _records(text: str, delimiter: str) -> tuple[list[Record], list[int]]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    records, lines = [], []
    try:
        for record in reader:
            checkpoint()
            content = "".join(record).lstrip()
            if content and not (content[0] == "#" and _is_comment(record)):
                records.append(tuple(record))  # The garbage collector ignores tuples of text.
                lines.append(reader.line_num)
    except csv.Error as error:
        raise InputError(f"line {reader.line_num}: {error}") from None
    return records, lines


def _filled(record: Sequence[str]) -> list[str]:
    return list(filter(None, map(str.strip, record)))


def _is_comment(record: Sequence[str]) -> bool:
    """A spreadsheet's #N/A or #DIV/0! starts with the same mark, and must not be skipped."""
    return not _MEANT_AS_NUMBER.match(_filled(record)[0])


def _is_text(cell: str) -> bool:
    return not _MEANT_AS_NUMBER.match(cell) or bool(_DATE_OR_TIME.fullmatch(cell))


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip())) and not _is_text(cell.strip())


def _holds_labels(records: list[Record], column: int) -> bool:
    """One number makes a column numeric, so that damage among numbers is reported, not dropped.

    So does NaN, or a number with its unit, in every row.
    """
    if any(_is_number(row[column]) for row in records if column < len(row)):
        return False
    filled = (row for row in records if column < len(row) and row[column].strip())
    return any(_is_text(row[column].strip()) and _has_number(row) for row in filled)


def _has_number(record: Record) -> bool:
    return any(map(_is_number, record))


def _blank_labels(records: list[Record], lines: list[int]) -> tuple[int, ...]:
    """Empty the cells of labels beside the numbers, and return their columns, counted from 1."""
    width = max(map(len, records), default=0)
    wordy = [column for column in range(width) if _holds_labels(records, column)]
    for index, row in enumerate(records if wordy else ()):
        checkpoint()
        labels = [column for column in wordy if column < len(row) and row[column].strip()]
        if labels and _has_number(row):
            if _SUMMARY.fullmatch(label := row[labels[0]].strip()):
                raise InputError(f"line {lines[index]}: remove the row of the {quoted(label)}")
            records[index] = tuple("" if at in labels else cell for at, cell in enumerate(row))
    return tuple(column + 1 for column in wordy)


def _is_title(cells: list[str], width: int) -> bool:
    """Whether a row with some number in it is too unlike a row of data to be a damaged one."""
    numbers = sum(map(bool, map(_NUMBER.fullmatch, cells)))
    return len(cells) != width and numbers < width and not _NUMBER.fullmatch(cells[0])


def _preamble(records: list[Record]) -> tuple[int, Record]:
    """How many rows are titles or the header, and the header.

    A damaged first row of numbers is not among them, so that it is reported and not dropped.
    """
    numeric = (i for i, row in enumerate(records) if all(map(_NUMBER.fullmatch, _filled(row))))
    start = next(numeric, len(records))
    width = len(_filled(records[min(start, len(records) - 1)]))
    while start:
        cells = _filled(records[start - 1])
        # Under a header, a lone "about 3" is more likely a value than a second header.
        doubtful = start > 1 and len(cells) == width == 1 and re.search(r"\s[-+.]?\d\S*$", cells[0])
        if not doubtful and not any(map(_MEANT_AS_NUMBER.match, cells)):
            return start, records[start - 1] if len(cells) >= width - 1 else ()
        if _is_title(cells, width):
            break
        start -= 1
    return start, ()


def _with_decimal_points(cells: Cells, delimiter: str) -> Cells:
    marks = {m for column in cells.columns for m in ".," if m in "".join(column)}
    if not marks or (marks == {"."} and delimiter != ";"):
        return cells

    def first(mark: str, *, misfit: bool) -> str | None:
        """The first cell that shows thousands, or cannot be read, if `mark` is the decimal mark."""
        other = "," if mark == "." else "."
        for line, row in zip(cells.lines, zip(*cells.columns, strict=True), strict=True):
            for cell in row:
                if other in cell and bool(_GROUPED[mark].fullmatch(cell)) != misfit:
                    return f"{quoted(cell)} on line {line}"
        return None

    if marks == {","} and delimiter == ";":
        comma = True
    else:
        against_point = first(".", misfit=True) if "," in marks else None
        against_comma = first(",", misfit=True) if "." in marks else None
        if against_point and against_comma:
            raise InputError(
                f"decimal commas and points are mixed: {against_point}, {against_comma}"
            )
        if not against_point and not against_comma:
            example = first("." if "," in marks else ",", misfit=False)
            raise InputError(
                f"the mark in {example} could separate decimals or thousands: "
                "save the file with commas between columns and no thousands separators"
            )
        comma = bool(against_point)
    change = str.maketrans({".": None, ",": "."} if comma else {",": None})
    return cells._replace(columns=[[cell.translate(change) for cell in c] for c in cells.columns])


def _columns(records: list[Record]) -> list[list[str]]:
    width = max(map(len, records))
    if width * len(records) > MAX_CELLS:
        raise InputError(f"the table has more than {MAX_CELLS:,} cells, which is the limit")
    if min(map(len, records)) < width:
        records = [record + ("",) * (width - len(record)) for record in records]
    return [[record[index].strip() for record in records] for index in range(width)]


def _is_row_counter(column: list[str]) -> bool:
    return column[0] in ("0", "1") and all(
        cell == str(index) for index, cell in enumerate(column, int(column[0]))
    )


def _refuse_missing_values(text: str, after: int, before: int) -> None:
    """In a table of one column, `""` is how CSV writers tell a missing value from a blank line."""
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if after < number < before and line.strip() == '""':
            raise InputError(f"line {number}: the cell is empty, but other rows have a number")


def read_cells(text: str) -> Cells:
    """There are no columns if the text is blank, or only a header."""
    if not text.isascii():
        text = _THOUSANDS_SPACE.sub("", text)
    delimiter = _delimiter(text)
    records, lines = _records(text, delimiter)
    skipped = _blank_labels(records, lines)
    start, header = _preamble(records) if records else (0, ())
    if start == len(records) <= 1:
        return Cells([], [], [])
    if start == len(records):
        raise InputError("there are no rows of numbers")
    columns = _columns(records[start:])
    if len(columns) == 1 and '""' in text:
        _refuse_missing_values(text, lines[start - 1] if start else 0, lines[-1])
    names = [name.strip() for name in header] + [""] * len(columns)
    used = [any(column) and place not in skipped for place, column in enumerate(columns, 1)]
    # pandas and R number the rows in a first column that has no name.
    if used[0] and header and not names[0] and names[1] and _is_row_counter(columns[0]):
        used[0] = False
    names = list(compress(names, used))
    cells = Cells(
        list(compress(columns, used)), names if all(names) else [], lines[start:], skipped
    )
    return _with_decimal_points(cells, delimiter)
