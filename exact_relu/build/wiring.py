"""Networks made of gadgets that run in rounds, keeping the gadgets' blocks and contracts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import TypeAlias

from exact_relu.kernel.affine import Affine, sparse_row
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.polynomial import Atom, Polynomial, variable
from exact_relu.network.combine import parallel, sequence
from exact_relu.network.core import Network

Call: TypeAlias = tuple[Network, Sequence[Polynomial]]
"""A gadget, with its inputs as affine forms in earlier wires."""


@dataclass(frozen=True)
class _Round:
    gadgets: list[Network]
    arguments: list[Polynomial]
    results: list[Polynomial]


def _wires_in(forms: Iterable[Polynomial]) -> set[Atom]:
    return {wire for form in forms for wire in form.atoms}


def _affine(wires: Sequence[Polynomial], forms: Sequence[Polynomial]) -> Network:
    columns = {wire.monomials[0]: column for column, wire in enumerate(wires)}
    rows = [sparse_row({columns[m]: c for m, c in form.terms.items() if m}) for form in forms]
    bias = tuple(form.constant_term for form in forms)
    return Network.from_layers([Affine(len(wires), tuple(rows), bias)])


class Wiring:
    """A wire that a later round needs is carried past the rounds between, at two neurons."""

    def __init__(self, inputs: int) -> None:
        self._numbers = count()
        self._rounds: list[_Round] = []
        self.inputs = self._fresh(inputs)

    def _fresh(self, wires: int) -> list[Polynomial]:
        return [variable("w", next(self._numbers)) for _ in range(wires)]

    def run(self, calls: Iterable[Call]) -> list[Polynomial]:
        """Run gadgets side by side, and return all their outputs."""
        gadgets, arguments = zip(*calls, strict=True)
        results = self._fresh(sum(gadget.outputs for gadget in gadgets))
        self._rounds.append(_Round(list(gadgets), [a for own in arguments for a in own], results))
        return results

    def gather(self, form: Polynomial) -> Polynomial:
        """One wire with the value of `form`, so that its terms are not carried one by one."""
        if len(form.atoms) <= 1:
            return form
        return self.run([(Network.from_layers([Affine.identity(1)]), [form])])[0]

    def network(self, outputs: Sequence[Polynomial]) -> Network:
        parts, wanted = [], list(outputs)
        for step in reversed(self._rounds):
            checkpoint()
            older = _wires_in(wanted) - _wires_in(step.results)
            carried = [wire.polynomial for wire in sorted(older, key=lambda wire: wire.order)]
            carry = [Network.from_layers([Affine.identity(len(carried))])] if carried else []
            parts += [_affine(step.results + carried, wanted), parallel(*step.gadgets, *carry)]
            wanted = step.arguments + carried
        return sequence(_affine(self.inputs, wanted), *reversed(parts))
