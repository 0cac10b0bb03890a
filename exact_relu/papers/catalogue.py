"""The two papers' rows, and finding them by name."""

import re
from typing import NamedTuple

from exact_relu.kernel.errors import InputError, quoted
from exact_relu.papers import (
    pan_bitstring,
    pan_entropy,
    pan_networks,
    siegel_gadgets,
    siegel_limits,
    siegel_lookup,
    siegel_sobolev,
)
from exact_relu.papers.rows import Row


class Paper(NamedTuple):
    citation: str
    rows: tuple[Row, ...]


def _place(row: Row) -> tuple[str, int]:
    section, _, number = row.name.split()[1].rpartition(".")
    return section or "Table", int(number)


PAPERS = {
    "siegel": Paper(
        "Siegel, Optimal Approximation Rates for Deep ReLU Neural Networks on Sobolev Spaces",
        siegel_gadgets.ROWS + siegel_lookup.ROWS + siegel_sobolev.ROWS + siegel_limits.ROWS,
    ),
    "pan": Paper(
        "Pan, Hutter and Bölcskei, Metric-Entropy Limits on Nonlinear Dynamical System Learning",
        tuple(sorted(pan_entropy.ROWS + pan_networks.ROWS + pan_bitstring.ROWS, key=_place)),
    ),
}

_NAME = re.compile(
    r"(?P<paper>siegel|pan(?:\W*hutter\W*b(?:ö|oe?)lcskei|\W*et\W*al)?|phb)?[\s:,._/-]*"
    r"(?P<kind>lem(?:ma)?|prop(?:osition)?|th(?:eore)?m|cor(?:ollary)?|alg(?:orithm)?"
    r"|def(?:inition)?|table)?s?[\s:._-]*"
    r"(?:(?P<number>(?:[0-9]+|[abc])(?:\.[0-9]+)?)|(?P<equation>\([0-9.]+\)))?"
)


def _mentions(row: Row, equation: str) -> bool:
    texts = [note.text for note in row.notes] + [check.label for check in row.checks]
    return any(equation in text for text in texts)


def select(name: str) -> list[tuple[str, Row]]:
    """The rows of a paper, a kind of result or a number, or those that mention an equation."""
    parts = _NAME.fullmatch(str(name).strip().lower())
    chosen = [
        (key, row)
        for key, paper in PAPERS.items()
        for row in paper.rows
        if parts is not None
        and key.startswith((parts["paper"] or "")[:1])
        and row.name.lower().startswith((parts["kind"] or "")[:2])
        and parts["number"] in (None, row.name.lower().split()[1])
        and (parts["equation"] is None or _mentions(row, parts["equation"]))
    ]
    if not chosen:
        raise InputError(
            f"no result is called {quoted(name)}: try 'Lemma 7', 'C.3', '(4.9)', 'siegel' or 'pan'"
        )
    return chosen
