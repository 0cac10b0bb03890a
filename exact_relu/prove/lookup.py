"""Whether a network takes a table's values at the integers 1 to N."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from exact_relu.formats import tables
from exact_relu.kernel.budget import DEFAULT_TIMEOUT, time_limit
from exact_relu.kernel.claims.lookup import MAX_LENGTH_BITS, Lookup, LookupBroken
from exact_relu.kernel.errors import InputError, InvalidCertificate, OutOfBudget
from exact_relu.kernel.judgement import Proof, ProofWitness
from exact_relu.kernel.numbers import Number, Rational, readable
from exact_relu.kernel.polynomial import Table
from exact_relu.kernel.rules.sweep import Sweep, first_failure
from exact_relu.network.arguments import whole
from exact_relu.network.core import Network
from exact_relu.result import Result, undecided, verified


class Vector(NamedTuple):
    """An integer vector, by its non-zero entries. Indices count from 1."""

    entries: dict[int, int]
    length: int


def _require_integer(table: tables.Table, row: int, name: str, value: Rational) -> int:
    if value.denominator != 1:
        raise InputError(f"{table.place(row)}: the {name} {readable(value)} is not an integer")
    return int(value)


def _sparse_entries(table: tables.Table, length: int) -> dict[int, int]:
    indices, values = table.require_columns(2, "index, value").columns
    if [name.lower() for name in table.names] == ["value", "index"]:
        indices, values = values, indices
    entries: dict[int, int] = {}
    for row, (exact, value) in enumerate(zip(indices, values, strict=True)):
        index = _require_integer(table, row, "index", exact)
        if index in entries or not 1 <= index <= length:
            fault = "is given twice" if index in entries else f"is not from 1 to {length:,}"
            raise InputError(f"{table.place(row)}: the index {readable(exact)} {fault}")
        entries[index] = _require_integer(table, row, "entry", value)
    return {index: entries[index] for index in sorted(entries) if entries[index]}


def as_vector(data: Any, length: Number | None = None) -> Vector:
    """From one column of entries, or from (index, value) rows or a mapping and a length."""
    if isinstance(data, Vector):
        return data
    size = None if length is None else whole(length, "the length")
    if size is not None and size > 2**MAX_LENGTH_BITS:
        raise InputError(f"the length is above 2^{MAX_LENGTH_BITS}, which is the limit")
    if isinstance(data, Mapping):
        data = list(data.items()) or [(1, 0)]
    table = tables.as_table(data)
    if len(table.columns) > 1:
        if size is None:
            raise InputError(
                f"{table.source}: {len(table.columns)} columns: give one column of entries, "
                "or index,value rows and their --length"
            )
        return Vector(_sparse_entries(table, size), size)
    if size not in (None, len(table)):
        raise InputError(f"{table.source}: {len(table):,} entries, but the length is {size:,}")
    entries = {
        row + 1: _require_integer(table, row, "entry", value)
        for row, value in enumerate(table.columns[0])
        if value
    }
    return Vector(entries, len(table))


def prove_lookup(
    network: Network, data: Any, length: Number | None = None, *, timeout: float = DEFAULT_TIMEOUT
) -> Result:
    """Prove that the output at each integer n from 1 to N is the n-th entry, or find where not.

    >>> [n] = xr.inputs(1)
    >>> prove_lookup(xr.Network.of([n], [n + 1]), [1, 2, 3])
    refuted: at n = 1, the table has 1 and the output is off by 1
    """
    if network.inputs != 1 or network.outputs != 1:
        raise InputError(
            f"a lookup has 1 input and 1 output, not {network.inputs} and {network.outputs}"
        )
    try:
        with time_limit(timeout):
            entries, size = as_vector(data, length)
            claim = Lookup(network.block, Rational(size), Table(entries))
            try:
                return verified(claim, ProofWitness(Proof([Sweep()])), network)
            except InvalidCertificate:
                point = (Rational(first_failure(claim.goal())),)
            broken = LookupBroken(claim.network, claim.length, claim.table, point)
            return verified(broken, network=network)
    except OutOfBudget as error:
        return undecided("lookup", str(error), network)
