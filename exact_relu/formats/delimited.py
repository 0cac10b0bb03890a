"""Finding the numbers in CSV and TSV text, as people and spreadsheets save it.

Only what cannot be a damaged row is left out, and all of it is named. The rest is passed on as
data, so that a cell that is not a number is reported with its place.
"""

import csv
import io
import re
from collections.abc import Collection, Sequence
from itertools import islice
from typing import NamedTuple, TypeAlias

from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.errors import InputError, quoted

MAX_CELLS = 5 * 10**7

_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?[.,]?[0-9][-+\N{MINUS SIGN}0-9.,eE/*^() ]*")
_SPREADSHEET_ERROR = re.compile(r"#\S*[!?]$|#N/?[ADV]\b|#NAN$|Err:\d{3}$", re.IGNORECASE)
_MEANT_AS_NUMBER = re.compile(
    r"""\W*\d
    | \W*(nan|nat|inf|infinity|n[./]?a|null|nil|none|missing)\W*$
    | \W*(pi|\N{GREEK SMALL LETTER PI})(\W[\W\d]*)?$ | \W*e\^\W*\d
    | \W*(sqrt|exp|log|ln|sin|cos|tan)\(\W*(\d|pi\b)
    | (np\.\w+|tensor|array|decimal|fraction|mpq)\(\W*\d""",
    re.IGNORECASE | re.VERBOSE,
)
"""Besides cells with no letter: a damaged or missing number, one such as pi/2, or Python's repr."""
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
    places: list[int]
    """Which column of the file each one is, counted from 1."""
    left_out: list[str]
    """A phrase for each kind of thing that is in the file and not in `columns`."""
    row_numbers: Sequence[str] = ()
    """The first column, if it was left out as the rows' own numbers."""


class _Lines(NamedTuple):
    """The records that hold something, their line numbers, and those of the other lines."""

    records: list[Record]
    numbers: list[int]
    comments: list[int]
    blanks: list[int]
    tagged: list[int]
    """The comments such as `#1,5`, which could be a label and its numbers."""


def listed(noun: str, items: Sequence[object]) -> list[str]:
    """A phrase such as "lines 1, 2", or none if there are no items."""
    more = f" and {len(items) - 8:,} more" if len(items) > 8 else ""
    shown = ", ".join(map(str, items[:8]))
    return [f"{noun}{'s' * (len(items) > 1)} {shown}{more}"] if items else []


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


def _lines(text: str, delimiter: str) -> _Lines:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    found, line = _Lines([], [], [], [], []), 1
    try:
        for record in reader:
            checkpoint()
            content = "".join(record).lstrip()
            if "\n" in content and _has_number(content.partition("\n")[2].split(delimiter)):
                raise InputError(f"line {line}: a quote is left open, and takes in the next rows")
            if not content:
                found.blanks.append(line)
            elif content[0] == "#" and _is_comment(record, at_top=not found.records):
                found.comments.append(line)
                if re.match(r"#\w", record[0]) and _has_number(record[1:]):
                    found.tagged.append(line)
            else:
                found.records.append(tuple(record))  # The garbage collector ignores tuples of text.
                found.numbers.append(line)
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {reader.line_num}: {error}") from None
    return found


def _filled(record: Sequence[str]) -> list[str]:
    return list(filter(None, map(str.strip, record)))


def _is_comment(record: Sequence[str], at_top: bool) -> bool:
    """A spreadsheet shows #N/A for a missing value, and ##### for one that is too wide."""
    first, *others = _filled(record)
    if re.fullmatch("#{3,}", first):
        return at_top and not others
    return not _SPREADSHEET_ERROR.match(first)


def _is_words(cell: str) -> bool:
    """Whether the cell cannot have been meant as a number."""
    return any(map(str.isalpha, cell)) and not (
        _MEANT_AS_NUMBER.match(cell) or _SPREADSHEET_ERROR.match(cell)
    )


def _is_label(cell: str) -> bool:
    return _is_words(cell) or bool(_DATE_OR_TIME.fullmatch(cell))


def _opens_a_title(cell: str) -> bool:
    """As "Run 7" and "2024 results" do, and "5 kg" does not."""
    return _is_label(cell) or bool(re.search(r"\d\s+[^\W\d]{4}", cell))


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip())) and not _DATE_OR_TIME.fullmatch(cell.strip())


def _has_number(record: Sequence[str]) -> bool:
    return any(map(_is_number, record))


def _holds_labels(records: list[Record], column: int) -> bool:
    """One number makes a column numeric, so that damage among numbers is reported, not dropped.

    So does NaN, or a number with its unit, in every row.
    """
    if any(_is_number(row[column]) for row in records if column < len(row)):
        return False
    return any(
        _is_label(row[column].strip()) and _has_number(row) for row in records if column < len(row)
    )


def _values(record: Record, labels: Collection[int]) -> dict[int, str]:
    """The cells that are filled, outside the columns of labels."""
    return {at: cell for at, cell in enumerate(record) if cell.strip() and at not in labels}


def counts_from_zero(cells: Sequence[object]) -> bool:
    return all(str(cell) == str(index) for index, cell in enumerate(cells))


def _numbers_the_columns(records: list[Record], index: int) -> bool:
    """pandas calls columns 0, 1, ... unless told their names, and gives the rows' labels none."""
    below = records[index + 1][0].strip() if index + 1 < len(records) else ""
    if records[index][0].strip() or not below:
        return False
    return below == "0" or counts_from_zero(_filled(records[index]))


def _preamble(found: _Lines, labels: Collection[int]) -> tuple[int, Record]:
    """How many records are titles, and the header that follows them, if there is one.

    The header is the first record that names every column of numbers, or a later one that a blank
    line sets apart from the titles. All below it is data.
    """
    records, lines, blanks = found.records, found.numbers, set(found.blanks)

    def is_numbers(index: int) -> bool:
        values = _values(records[index], labels).values()
        return bool(values) and all(map(_is_number, values))

    first = next(filter(is_numbers, range(len(records))), len(records))
    if first < len(records) and _numbers_the_columns(records, first):
        first += 1
    columns = _values(records[min(first, len(records) - 1)], labels).keys()

    def is_header(index: int) -> bool:
        filled, last = _values(records[index], labels).keys(), index == first - 1
        # Right above the numbers, a first column with no name is that of the rows' own numbers.
        wide = filled >= columns or (last and bool(filled) and filled >= columns - {0})
        named = all(map(_is_words, _filled(records[index])))
        return wide and (named or (last and _numbers_the_columns(records, index)))

    def is_set_apart(index: int) -> bool:
        # In one column, a word with a blank line on each side could be a double-spaced value.
        close = lines[index] + 1 in lines[index + 1 : index + 2]
        return lines[index] - 1 in blanks and (close or len(columns) > 1)

    headers = list(filter(is_header, range(first)))
    apart = next(filter(is_set_apart, reversed(headers)), None)
    titles = min(headers, default=first) if apart is None else apart
    for index, record in enumerate(records[:titles]):
        narrow = not _values(record, labels).keys() >= columns
        # With no header between, a title could be a label that has lost its numbers.
        unlike_data = narrow and bool(headers or not (labels or _has_number(record)))
        if not _opens_a_title(_filled(record)[0]) or not (apart or unlike_data):
            return index, ()
    return titles, records[titles] if headers else ()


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
    columns = []
    for index in range(width):
        checkpoint()
        columns.append([record[index].strip() for record in records])
    return columns


def _refuse_missing_values(text: str, after: int) -> None:
    """In a table of one column, `""` is how CSV writers tell a missing value from a blank line."""
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if number > after and line.strip() == '""':
            raise InputError(f"line {number}: the cell is empty, but other rows have a number")


def _refuse_totals(labels: list[list[str]], lines: list[int]) -> None:
    for line, label in zip(lines, labels[0] if labels else (), strict=False):
        if _SUMMARY.fullmatch(label):
            raise InputError(f"line {line}: remove the row of the {quoted(label)}")


def _row_numbers(column: list[str], name: str) -> list[str]:
    """The first column, if it has no name: that is where pandas and R number the rows."""
    if name not in ("", "Unnamed: 0"):
        return []
    if not all(cell.isascii() and cell.isdecimal() and len(cell) < 20 for cell in column):
        raise InputError("column 1 has no name, and is not row numbers: name it, or remove it")
    return column


def read_cells(text: str) -> Cells:
    """There are no columns if the text has only comments and a header."""
    if not text.isascii():
        text = _THOUSANDS_SPACE.sub("", text)
    delimiter = _delimiter(text)
    found = _lines(text, delimiter)
    width = max(map(len, found.records), default=0)
    labels = [column for column in range(width) if _holds_labels(found.records, column)]
    titles, header = _preamble(found, labels) if found.records else (0, ())
    start = titles + bool(header)
    records, lines = found.records[start:], found.numbers[start:]
    left_out = listed("the title on line", found.numbers[:titles])
    if header:
        left_out += [
            f"the header {quoted(', '.join(_filled(header)))} on line {found.numbers[titles]}"
        ]
    left_out += listed("comment line", found.comments)
    if not records:
        if titles:
            raise InputError("there are no rows of numbers")
        return Cells([], [], [], [], left_out)
    left_out += listed("blank line", [line for line in found.blanks if line < lines[-1]])
    columns = _columns(records)
    if len(columns) == 1 and '""' in text:
        _refuse_missing_values(text, found.numbers[start - 1] if start else 0)
    labels = [at for at in labels if at < len(columns)]
    if 0 in labels and found.tagged:
        raise InputError(
            f"line {found.tagged[0]}: this could be a comment, or a row whose label starts with #: "
            "remove the #, or put a space after it"
        )
    _refuse_totals([columns[at] for at in labels], lines)
    left_out += listed("the text in column", [at + 1 for at in labels])
    used = [at for at, column in enumerate(columns) if any(column) and at not in labels]
    names = [name.strip() for name in header] + [""] * len(columns)
    row_numbers = _row_numbers(columns[0], names[0]) if header and used[:1] == [0] else []
    if row_numbers:
        del used[0]
        left_out += ["the row numbers in column 1"]
    names = [names[at] for at in used] if all(names[at] for at in used) else []
    places = [at + 1 for at in used]
    cells = Cells([columns[at] for at in used], names, lines, places, left_out, row_numbers)
    return _with_decimal_points(cells, delimiter)
