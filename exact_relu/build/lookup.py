"""Networks that store integer tables: Siegel (2023), Theorem 3."""

from collections.abc import Mapping, Sequence
from functools import partial
from math import inf
from typing import Any, TypeAlias

from exact_relu.build.lookups.compact_lookup import Plan
from exact_relu.build.lookups.paper_lookup import paper_lookup
from exact_relu.kernel.budget import DEFAULT_TIMEOUT, time_limit
from exact_relu.kernel.errors import InputError, OutOfBudget, quoted
from exact_relu.kernel.linear.pieces import Line
from exact_relu.kernel.linear.sweep import Sweep, integers, looked_up
from exact_relu.kernel.numbers import Number, Rational
from exact_relu.kernel.tables import Table
from exact_relu.network.algebra import affine, fan_out
from exact_relu.network.arguments import whole
from exact_relu.network.arithmetic import as_arithmetic
from exact_relu.network.combine import sequence
from exact_relu.network.core import Network
from exact_relu.network.hints import Contract, promising
from exact_relu.prove.check import Stored, answered
from exact_relu.prove.exactness import built_for
from exact_relu.prove.lookup import as_vector, prove_lookup, sparse_entries
from exact_relu.result import Result, undecided
from exact_relu.statements.query import Query

Entries: TypeAlias = Mapping[int, int] | Mapping[Rational, Rational]
Tables: TypeAlias = Entries | Sequence[Entries]
"""The entries of one table by their indices, or of several tables that share an index."""

METHODS = ("compact", "paper")
WIDTH = 17
DIGITS = {"bfloat16": 8, "float16": 11, "float32": 24, "float64": 53}
MOST_TRIED = 20_000
"""With more entries, codes that fit a float never come at a small cost in depth."""


def _listed(tables: Tables, length: int, first: int) -> list[dict[int, int]]:
    listed = [tables] if isinstance(tables, Mapping) else tables
    if not listed:
        raise InputError("a lookup needs at least one table")
    last = first + whole(length, "the length") - 1
    return [sparse_entries(table.items(), first, last) for table in listed]


def _plan(
    tables: list[dict[int, int]], length: int, first: int, width: int | None, arithmetic: str | None
) -> Plan:
    """With no arithmetic, it is for floats if that makes it at most a third deeper."""
    room = WIDTH - 1 + len(tables) if width is None else whole(width, "the width", len(tables) + 1)
    plan = partial(Plan.of, tables, Line.of_integers(first, first + length - 1), room)
    if arithmetic is not None:
        return plan(DIGITS.get(as_arithmetic(arithmetic), inf))
    best = plan()
    if best.packing is not None and sum(map(len, tables)) <= MOST_TRIED:
        # Even plain interpolation has sums of about this size.
        size = room * length * max(abs(entry) for table in tables for entry in table.values())
        for digits in (DIGITS["float32"], DIGITS["float64"]):
            if size < 2**digits and 3 * (own := plan(digits)).depth <= 4 * best.depth:
                return own
    return best


def lookup_depth(tables: Tables, length: int, *, first: int = 1, width: int | None = None) -> int:
    """At least the depth of the `compact` network, found without building it."""
    return _plan(_listed(tables, length, first), length, first, width, "real").depth


def lookup_network(
    tables: Tables,
    length: int,
    method: str = "compact",
    *,
    first: int = 1,
    width: int | None = None,
    arithmetic: str | None = "real",
) -> Network:
    """An output for each table, right at the `length` integers from `first`, with that contract.

    For k tables, `compact` has the given width, 16 + k by default, and `paper` has 17 k.
    """
    if method not in METHODS:
        raise InputError(f"the method is `compact` or `paper`, not {quoted(method)}")
    listed = _listed(tables, length, first)
    if method == "compact":
        network = _plan(listed, length, first, width, arithmetic).network()
    elif width is not None:
        raise InputError(f"the method `paper` has the fixed width {WIDTH}")
    else:
        shift = 1 - first
        parts = (paper_lookup({i + shift: v for i, v in t.items()}, length) for t in listed)
        network = sequence(affine([[1]], [shift]), fan_out(*parts))
    shows = looked_up(list(map(Table, listed)))
    return promising(network, Contract(integers(first, first + length - 1), shows, Sweep()))


def lookup(
    data: Any,
    length: Number | None = None,
    method: str = "compact",
    *,
    width: int | None = None,
    arithmetic: str | None = None,
    certificate: Stored | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Result:
    """Build a network whose output at each integer n from 1 to N is the n-th entry, and prove it.

    `data` is a file, a list of integers, or a mapping from indices to entries with `length`.
    In an `arithmetic` that rounds, the proof is of every run.

    >>> result = xr.lookup({7: -2, 2**99: 5}, length=2**100)
    >>> print(result.verdict, *result.network([2**99]))
    proved 5
    """
    try:
        with time_limit(timeout):
            vector = as_vector(data, length)
            if certificate is not None:
                limit = {} if width is None else {"width": whole(width, "the width")}
                query = Query(("lookup",), details=vector.details, at_most=limit)
                return built_for(arithmetic, answered(query, certificate, timeout)).noting(
                    *vector.notes
                )
            network = lookup_network(
                vector.entries, vector.length, method, width=width, arithmetic=arithmetic
            )
            return prove_lookup(network, vector, arithmetic=arithmetic, timeout=timeout)
    except OutOfBudget as error:
        return undecided("lookup", str(error))
