"""Whether a network takes a table's values at the integers 1 to N."""

from collections.abc import Callable, Iterable, Mapping
from itertools import compress
from typing import Any, NamedTuple, cast

from exact_relu.formats import tables
from exact_relu.kernel.budget import DEFAULT_TIMEOUT, checkpoint, time_limit
from exact_relu.kernel.errors import InputError, InvalidCertificate, OutOfBudget
from exact_relu.kernel.judgement import Proof, ProofWitness
from exact_relu.kernel.limits import MAX_LOOKUP_BITS
from exact_relu.kernel.linear.lookup import Lookup, LookupBroken
from exact_relu.kernel.linear.sweep import Sweep, first_failure
from exact_relu.kernel.numbers import Number, Rational, rational, readable
from exact_relu.kernel.tables import Table
from exact_relu.network.arguments import whole
from exact_relu.network.arithmetic import as_written, meant
from exact_relu.network.core import Network, NetworkLike, as_network
from exact_relu.prove.check import Stored, answered
from exact_relu.prove.exactness import unrounded
from exact_relu.result import Result, undecided, verified
from exact_relu.statements.query import Query


class Vector(NamedTuple):
    """An integer vector, by its non-zero entries. Indices count from 1."""

    entries: dict[int, int]
    length: int
    notes: tuple[str, ...] = ()

    @property
    def details(self) -> dict[str, Any]:
        """The vector as a part of a question."""
        return {"length": Rational(self.length), "table": Table(self.entries)}


def _integer(value: Any, name: str) -> int:
    if type(value) is not int and (value := rational(value)).denominator != 1:
        raise InputError(f"the {name} {readable(value)} is not an integer")
    return int(value)


def sparse_entries(
    rows: Iterable[tuple[Any, Any]],
    first: int,
    last: int,
    place: Callable[[int], str] = lambda row: f"row {row + 1}",
) -> dict[int, int]:
    """The non-zero entries among (index, value) rows. An error names the `place` of its row."""
    entries: dict[int, int] = {}
    for row, (given, value) in enumerate(rows):
        checkpoint()
        try:
            index = _integer(given, "index")
            if index in entries or not first <= index <= last:
                fault = "given twice" if index in entries else f"not from {first} to {last:,}"
                raise InputError(f"the index {readable(Rational(index))} is {fault}")
            entries[index] = _integer(value, "entry")
        except InputError as error:
            raise InputError(f"{place(row)}: {error}") from None
    return {index: entries[index] for index in sorted(entries) if entries[index]}


def _from_column(table: tables.Table, length: int | None) -> Vector:
    if length not in (None, len(table)):
        raise InputError(f"{table.source}: {len(table):,} entries, but the length is {length:,}")
    [column] = table.columns
    filled = list(compress(range(len(column)), column))
    rows = ((row + 1, column[row]) for row in filled)
    entries = sparse_entries(rows, 1, len(table), lambda row: table.place(filled[row]))
    return Vector(entries, len(table))


def _from_table(table: tables.Table, length: int | None) -> Vector:
    if len(table) == 1 and len(table.columns) > 2:
        lines = list(table.lines) * len(table.columns)
        table = tables.Table(table.rows, source=table.source, lines=lines)
    if len(table.columns) == 1:
        if table.labelled_out_of_order:
            raise InputError(
                f"{table.source}: the rows' own numbers do not go up by one, so they may be the "
                "indices: make them a column named index, or remove them"
            )
        return _from_column(table, length)
    indices, values = table.require_columns(2, "index, value; or one of entries").columns
    if length is None:
        raise InputError(f"{table.source}: index,value rows need the length N, as in --length 1000")
    if [name.lower() for name in table.names] == ["value", "index"]:
        indices, values = values, indices
    return Vector(sparse_entries(zip(indices, values, strict=True), 1, length, table.place), length)


def as_vector(data: Any, length: Number | None = None) -> Vector:
    """From one column of entries, or from (index, value) rows or a mapping and a length."""
    if isinstance(data, Vector):
        return data
    size = None if length is None else whole(length, "the length")
    if size is not None and size > 2**MAX_LOOKUP_BITS:
        raise InputError(f"the length is above 2^{MAX_LOOKUP_BITS}, which is the limit")
    try:
        table = tables.as_table(list(data.items()) if isinstance(data, Mapping) else data)
    except tables.NoRows as empty:
        if size is None:
            raise
        return Vector({}, size, empty.notes)
    return _from_table(table, size)._replace(notes=table.notes)


def prove_lookup(
    network: NetworkLike,
    data: Any,
    length: Number | None = None,
    *,
    arithmetic: str | None = None,
    certificate: Stored | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Result:
    """Prove that the output at each integer n from 1 to N is the n-th entry, or find where not.

    >>> [n] = xr.inputs(1)
    >>> prove_lookup(xr.Network.of([n], [n + 1]), [1, 2, 3])
    refuted: at n = 1, the table has 1 and the output is off by 1
    """
    network = as_network(network)
    if network.inputs != 1 or network.outputs != 1:
        raise InputError(
            f"a lookup has 1 input and 1 output, not {network.inputs} and {network.outputs}"
        )
    block = meant(network, arithmetic)
    try:
        with time_limit(timeout):
            entries, size, notes = vector = as_vector(data, length)
            if certificate is not None:
                query = Query(("lookup", "lookup_broken"), block, details=vector.details)
                return answered(query, certificate, timeout).noting(*notes)
            claim = Lookup(network.block, Rational(size), Table(entries))
            try:
                real = verified(claim, ProofWitness(Proof([Sweep()])), network)
            except InvalidCertificate:
                if (index := first_failure(claim.goal())) is None:
                    raise
                point = (Rational(index),)
                broken = LookupBroken(claim.network, claim.length, claim.table, point)
                real = verified(broken, network=network)
            return unrounded(real, block, 0).noting(*notes)
    except OutOfBudget as error:
        return undecided("lookup", str(error), network)


def for_runs(stored: Result, kind: str) -> Result:
    return unrounded(stored, as_written(cast(Network, stored.network), kind), 0)
