"""System files: TOML that gives a system in its own units, by formulas or by recorded traces."""

import os
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

from exact_relu.formats.files import naming, read_text
from exact_relu.formats.signals import Signals
from exact_relu.formats.tables import Table, as_table, read_table
from exact_relu.kernel.box import readable_box
from exact_relu.kernel.errors import InputError, quoted
from exact_relu.kernel.formulas.grammar import split_list
from exact_relu.kernel.numbers import Rational, rational, readable
from exact_relu.kernel.systems.filters import Response
from exact_relu.kernel.systems.memory_weights import Weights
from exact_relu.kernel.systems.model import Equations, Filter, Input, Model
from exact_relu.kernel.systems.traces import Traces
from exact_relu.network.domain import bracket

_SECTIONS = ("input", "state", "filter", "output", "memory", "traces")
_REMARKS = ("title", "name", "description", "comment", "unit", "units")
_ALIASES = {"init": "initial", "taps": "response", "kernel": "response", "tol": "tolerance"}


@dataclass(frozen=True)
class SystemFile:
    """A system, the class that it is to be shown in, and where its recorded rows came from."""

    system: Equations | Traces
    weights: Weights | None = None
    gain: Rational | None = None
    tables: Sequence[Table] = ()
    notes: tuple[str, ...] = ()
    """How the files of traces were read."""

    def place(self, run: int, time: int) -> str:
        return "the output at rest" if run < 0 else self.tables[run].place(time)


@contextmanager
def _at(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def _fields(value: Any, *known: str) -> dict[str, Any]:
    """A table's entries under their own names. Anything else is the value of the first."""
    if not isinstance(value, Mapping):
        return {known[0]: value}
    spellings = {name.removesuffix("s"): name for name in known}
    found: dict[str, Any] = {}
    for key, entry in value.items():
        word = str(key).strip().lower()
        name = spellings.get(_ALIASES.get(word, word).removesuffix("s"))
        if name is None and word in _REMARKS:
            continue
        if name is None or name in found:
            fault = "is given twice" if name else f"is not one of {', '.join(known)}"
            raise InputError(f"{quoted(key)} {fault}")
        found[name] = entry
    return found


def _needed(fields: Mapping[str, Any], name: str) -> Any:
    if name not in fields:
        raise InputError(f"`{name}` is missing")
    return fields[name]


def _text(value: Any) -> str:
    """A formula, which may be a bare number, or a list of them."""
    if isinstance(value, list | tuple):
        return ", ".join(map(_text, value))
    if isinstance(value, Decimal) and value.is_finite() and abs(value.adjusted()) > 100:
        return str(value)  # Left to the formula parser, which limits the size of its numbers.
    return value if isinstance(value, str) else str(rational(value))


def _entries(sections: Mapping[str, Any], section: str) -> Iterator[tuple[str, str, Any]]:
    entries = sections.get(section, {})
    if not isinstance(entries, Mapping):
        raise InputError(f"[{section}] must be a section, with a line for each signal")
    return ((f"[{section}] {quoted(name)[1:-1]}", str(name), v) for name, v in entries.items())


def _input(name: str, value: Any) -> Input:
    fields = _fields(value, "range", "rest")
    try:
        [(lo, hi)] = bracket(_needed(fields, "range"), 1)[1].box
    except InputError as error:
        raise InputError(str(error).removeprefix("domain: ")) from None
    if "rest" not in fields and not lo <= 0 <= hi:
        raise InputError(
            "0 is outside the range, so give the input's value before time 0 as `rest`"
        )
    signal = Input(name, lo, hi, rational(fields.get("rest", 0)))
    signal.require_ordered()
    return signal


def _add_filter(signals: Signals, name: str, value: Any) -> None:
    fields = _fields(value, "response", "input")
    source = fields.get("input", signals.inputs[0].name if len(signals.inputs) == 1 else None)
    if source not in [signal.name for signal in signals.inputs]:
        raise InputError("`input` must name one of the inputs")
    response = _needed(fields, "response")
    if len(taps := split_list(_text(response))) > 1 or not isinstance(response, str):
        signals.finite[name] = source, taps
    else:
        Response(response)
        signals.endless[name] = Filter(name, source, response)


def _equations(sections: Mapping[str, Any], inputs: list[Input]) -> Equations:
    signals = Signals(inputs)
    for place, name, value in _entries(sections, "filter"):
        with _at(place):
            _add_filter(signals, name, value)
    for section, key, defined in (
        ("state", "next", signals.states),
        ("output", "value", signals.outputs),
    ):
        for place, name, value in _entries(sections, section):
            with _at(place):
                fields = _fields(value, key, "initial")
                defined[name] = _text(_needed(fields, key)), rational(fields.get("initial", 0))
    if not signals.outputs:
        raise InputError('there is no [output] section with a line such as y = "20 + h"')
    equations = signals.equations()
    Model(equations)
    return equations


def _columns(table: Table, source: str, output: str | None) -> tuple[int, int]:
    names = [name.strip().lower() for name in table.names]
    places = [
        names.index(n.lower()) if n.lower() in names else None for n in (source, output or "y")
    ]
    first, second = places
    if any(place is not None and names.count(names[place]) > 1 for place in places):
        raise InputError(f"{table.source}: the header names the input or the output twice")
    if first is not None and second is not None and first != second:
        return first, second
    # With one of the two names out of its place, the other column may be anything, such as time.
    misplaced = first == 1 or second == 0 or (names and output and second is None)
    if len(table.columns) == 2 and not misplaced:
        return 0, 1
    raise InputError(
        f"{table.source}: expected two columns (input, output), or a header that names "
        f"{quoted(source)} and {quoted(output or 'y')}"
    )


def _traces(value: Any, signal: Input, folder: Path) -> tuple[Traces, list[Table], list[str]]:
    fields = _fields(value, "files", "output", "tolerance", "rest")
    files, output = _needed(fields, "files"), fields.get("output")
    output = None if output is None else str(output)
    names = signal.name, output or "y"
    tables = [
        read_table(folder / data, names) if isinstance(data, str | os.PathLike) else as_table(data)
        for data in (files if isinstance(files, list | tuple) else [files])
    ]
    runs, notes = [], list[str]()
    for table in tables:
        places = _columns(table, signal.name, output)
        inputs, outputs = (table.columns[c] for c in places)
        notes += table.notes
        found = [table.names[c] for c in places if table.names]
        if found and sorted(map(str.lower, table.names)) != sorted(map(str.lower, names)):
            first, second = map(quoted, found)
            notes.append(f"In {table.source}, the input is {first} and the output is {second}.")
        for row, u in enumerate(inputs):
            if not signal.lo <= u <= signal.hi:
                allowed = readable_box(((signal.lo, signal.hi),))
                raise InputError(f"{table.place(row)}: the input {readable(u)} is not in {allowed}")
        runs.append(tuple(zip(inputs, outputs, strict=True)))
    resting = rational(fields["rest"]) if "rest" in fields else None
    tolerance = rational(fields.get("tolerance", 0))
    return Traces(signal, output or "y", tuple(runs), tolerance, resting), tables, notes


def _system(document: Mapping[str, Any], folder: Path) -> SystemFile:
    sections, inputs = _fields(document, *_SECTIONS), []
    for place, name, value in _entries(sections, "input"):
        with _at(place):
            inputs.append(_input(name, value))
    if not inputs:
        raise InputError('there is no [input] section with a line such as u = { range = "0:10" }')
    with _at("[memory]"):
        memory = _fields(sections.get("memory", {}), "weights", "gain")
        weights = Weights(_text(_needed(memory, "weights"))) if memory else None
        gain = rational(memory["gain"]) if "gain" in memory else None
        if gain is not None and gain <= 0:
            raise InputError("the gain must be positive")
    if "traces" not in sections:
        return SystemFile(_equations(sections, inputs), weights, gain)
    with _at("[traces]"):
        if len(inputs) > 1 or any(sections.get(name) for name in ("state", "filter", "output")):
            raise InputError("traces have one input, and take the place of states and outputs")
        if weights is None:
            raise InputError('traces need a [memory] section, with a line such as weights = "2^-t"')
        traces, tables, notes = _traces(sections["traces"], inputs[0], folder)
    return SystemFile(traces, weights, gain, tables, tuple(notes))


def read_system(source: Any) -> SystemFile:
    """The system in a TOML file, or in a mapping that has the same sections."""
    if isinstance(source, Mapping):
        return _system(source, Path())
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"a system is a path or a mapping, not a {type(source).__name__}")
    with naming(source):
        try:
            text = "\n".join(read_text(source).replace("\N{NO-BREAK SPACE}", " ").splitlines())
            document = tomllib.loads(text, parse_float=Decimal)
        except RecursionError:
            raise InputError("the TOML is nested too deeply") from None
        except (InputError, UnicodeDecodeError):
            raise
        except (ValueError, ArithmeticError) as error:
            raise InputError(
                f"not valid TOML: {error}; formulas, ranges and fractions go in straight quotes"
            ) from None
        return _system(document, Path(source).parent)
