"""Arranging a graph of sums and neurons in layers.

The work goes from the outputs back. What a layer needs is split into the neurons just before it,
and older values, which that layer of neurons carries: as few sums of them as can be found cheaply.
"""

from collections.abc import Container, Iterable, Mapping, Sequence
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple, TypeAlias, TypeVar

from exact_relu.kernel.affine import Affine, sparse_row, within_weights
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.numbers import ONE, ZERO, Rational
from exact_relu.network.parameters import is_invertible, sign_of

_serials = count()


class Node:
    """A variable. `sign` is 1 for a value that is never negative, and -1 if never positive."""

    __slots__ = ("depth", "serial", "sign")

    def __init__(self, depth: int = 0, sign: int = 0) -> None:
        self.depth, self.sign, self.serial = depth, sign, next(_serials)


Terms: TypeAlias = dict[Node, Rational]


class Form(NamedTuple):
    terms: Terms
    constant: Rational = ZERO


class Sum(Node):
    __slots__ = ("terms",)

    def __init__(self, terms: Terms) -> None:
        super().__init__(_depth(terms), _sign(terms))
        self.terms = terms


class Neuron(Node):
    __slots__ = ("argument",)

    def __init__(self, argument: Form, earliest: int = 1) -> None:
        super().__init__(max(_depth(argument.terms) + 1, earliest), 1)
        self.argument = argument


def _depth(nodes: Iterable[Node]) -> int:
    return max([node.depth for node in nodes], default=0)


def _sign(terms: Terms) -> int:
    signs = (node.sign and node.sign * sign_of(weight) for node, weight in terms.items())
    first = next(signs)
    return first if first and all(sign == first for sign in signs) else 0


def _opened(terms: Terms, depth: int) -> Terms:
    """The same value, with every sum of at least this depth multiplied out."""
    opened: Terms = {}
    sums: list[tuple[int, Sum]] = []
    factor = ONE
    while True:
        for node, weight in terms.items():
            if factor != 1:
                weight *= factor
            if node in opened:
                opened[node] += weight
                continue
            opened[node] = weight
            if type(node) is Sum and node.depth >= depth:
                heappush(sums, (-node.serial, node))
        if not sums:
            return {node: weight for node, weight in opened.items() if weight}
        # The newest sum is a term of none that remain, so its weight is final.
        _, newest = heappop(sums)
        terms, factor = newest.terms, opened.pop(newest)


K = TypeVar("K")
V = TypeVar("V")


def _scale(vector: Mapping[V, Rational]) -> Rational:
    """The first entry, if one can divide by it."""
    first = next(iter(vector.values()))
    return first if type(first) is Rational or is_invertible(first) else ONE


def _proportional(vectors: Mapping[K, dict[V, Rational]]) -> list[tuple[dict, dict]]:
    """(direction, multiples) for each class of vectors that are multiples of one direction."""
    classes: dict[tuple, tuple[dict, dict]] = {}
    for name, vector in vectors.items():
        scale = _scale(vector)
        direction = {key: weight / scale for key, weight in vector.items()}
        classes.setdefault(tuple(direction.items()), (direction, {}))[1][name] = scale
    return list(classes.values())


Carry: TypeAlias = tuple[Terms, dict[int, Rational]]
"""A value to carry, and its weight in each row that needs it."""


def _carries(needs: dict[int, Terms]) -> list[Carry]:
    """Few values from which each row's need can be added up."""
    users: dict[Node, dict[int, Rational]] = {}
    for row, terms in needs.items():
        for node, weight in terms.items():
            users.setdefault(node, {})[row] = weight
    by_column = []
    for rows, terms in _proportional(users):
        scale = _scale(terms)
        value = {node: weight / scale for node, weight in terms.items()}
        by_column.append((value, {row: weight * scale for row, weight in rows.items()}))
    if len(by_column) <= 1:
        return by_column
    ordered = {
        row: dict(sorted(terms.items(), key=lambda term: term[0].serial))
        for row, terms in needs.items()
    }
    return min(by_column, _proportional(ordered), key=_cost)


def _cost(carries: list[Carry]) -> int:
    return sum(1 if _sign(value) else 2 for value, _ in carries)


def _cheapest_carries(needs: dict[int, Terms], depth: int) -> list[Carry]:
    """Sums as they were written are usually best, but x + y, x - y and x are only two values."""
    written = _carries(needs)
    if len(written) <= 1 or not any(type(n) is Sum for value, _ in written for n in value):
        return written
    opened = {row: _opened(terms, depth) for row, terms in needs.items()}
    return min(written, _carries({r: terms for r, terms in opened.items() if terms}), key=_cost)


def _layer_before(
    forms: list[Form], neurons: list[Neuron], depth: int
) -> tuple[list[dict[int, Rational]], list[Form]]:
    """The forms as rows over a layer that starts with `neurons`, and that layer's arguments."""
    columns: dict[Node, int] = {neuron: column for column, neuron in enumerate(neurons)}
    arguments = [neuron.argument for neuron in neurons]
    rows = [{columns[n]: w for n, w in form.terms.items() if n in columns} for form in forms]
    needs = {
        row: {node: weight for node, weight in form.terms.items() if node not in columns}
        for row, form in enumerate(forms)
        if len(form.terms) > len(rows[row])
    }
    for value, users in _cheapest_carries(needs, depth - 1):
        known = _sign(value)
        for sign in (known,) if known else (1, -1):
            for row, weight in users.items():
                rows[row][len(arguments)] = weight * sign
            arguments.append(Form({node: weight * sign for node, weight in value.items()}))
    return rows, arguments


class Draft(NamedTuple):
    rows: list[dict[int, Rational]]
    bias: list[Rational]
    kept: Container[int]
    """The rows that stay even if they equal an earlier one."""


def _without_twins(inputs: int, drafts: list[Draft]) -> list[Affine]:
    """The layers, with each set of equal neurons merged into one."""
    layers: list[Affine] = []
    merged: Sequence[int] = range(inputs)
    for rows, bias, kept in drafts:
        checkpoint()
        if inputs < len(merged):
            rows = [_renumbered(row, merged) for row in rows]
        neurons = list(zip(map(sparse_row, rows), bias, strict=True))
        places: dict[object, int] = {}
        merged = [
            places.setdefault(i if i in kept else n, len(places)) for i, n in enumerate(neurons)
        ]
        left = dict(zip(merged, neurons, strict=True)).values()
        layers.append(Affine(inputs, tuple(n[0] for n in left), tuple(n[1] for n in left)))
        inputs = len(places)
    return layers


def _renumbered(row: dict[int, Rational], columns: Sequence[int]) -> dict[int, Rational]:
    weights: dict[int, Rational] = {}
    for column, weight in row.items():
        weights[columns[column]] = weights.get(columns[column], ZERO) + weight
    return weights


def layers_of(variables: Sequence[Node], forms: list[Form], keep: Iterable[Neuron]) -> list[Affine]:
    """The affine maps of a network whose outputs are `forms`, and which has the neurons `keep`."""
    required: dict[int, set[Neuron]] = {}
    for neuron in keep:
        required.setdefault(neuron.depth, set()).add(neuron)
    drafts: list[Draft] = []
    kept: Container[int] = range(len(forms))
    weights = 0
    for depth in range(max([0, *required, *(_depth(form.terms) for form in forms)]), 0, -1):
        checkpoint()
        forms = [Form(_opened(form.terms, depth), form.constant) for form in forms]
        used = {n for form in forms for n in form.terms if type(n) is Neuron and n.depth == depth}
        if neurons := sorted(used.union(required.get(depth, ())), key=lambda n: n.serial):
            rows, arguments = _layer_before(forms, neurons, depth)
            weights = within_weights(weights + sum(map(len, rows)))
            drafts.append(Draft(rows, [form.constant for form in forms], kept))
            forms = arguments
            kept = {row for row, n in enumerate(neurons) if n in required.get(depth, ())}
    columns = {variable: column for column, variable in enumerate(variables)}
    first = [_opened(form.terms, 0) for form in forms]
    if any(node not in columns for terms in first for node in terms):
        raise InputError("an output depends on a variable that is not among the inputs")
    rows = [{columns[node]: weight for node, weight in terms.items()} for terms in first]
    drafts.append(Draft(rows, [form.constant for form in forms], kept))
    return _without_twins(len(variables), drafts[::-1])
