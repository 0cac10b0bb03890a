"""Rewriting a system file's formulas so that only inputs have lags.

A lag of a state or an output becomes one more state, and a finite filter is written out.
"""

import re
from collections.abc import Sequence
from typing import TypeAlias

from exact_relu.kernel.errors import InputError, quoted
from exact_relu.kernel.formulas.formula import Formula, names_in
from exact_relu.kernel.limits import MAX_FORMULA_LENGTH, MAX_FORMULA_NESTING, MAX_SIGNALS
from exact_relu.kernel.numbers import Rational
from exact_relu.kernel.systems.model import Equations, Filter, Input, Output, State, require_names

_REFERENCE = re.compile(r"(?<![\w.])([^\W\d]\w*+)(?:\s*\[([^][]*)\]|(?!\s*\())")
_LAG = re.compile(r"\s*[tnk]\s*(?:[-\N{MINUS SIGN}]\s*([0-9]{1,9})\s*)?")

Definitions: TypeAlias = dict[str, tuple[str, Rational]]
"""The formula and the initial value of each signal."""


def _lagged(name: str, lag: int) -> str:
    return f"{name}[t-{lag}]" if lag else name


class Signals:
    def __init__(self, inputs: Sequence[Input]) -> None:
        self.inputs = inputs
        self.states: Definitions = {}
        self.outputs: Definitions = {}
        self.endless: dict[str, Filter] = {}
        self.finite: dict[str, tuple[str, list[str]]] = {}
        self._depths: dict[str, int] = {}  # How many steps back each stored signal is needed.
        self._open: list[str] = []

    def equations(self) -> Equations:
        sources = [signal.name for signal in self.inputs]
        require_names([*sources, *self.states, *self.endless, *self.finite])
        for name in self.outputs:
            self._formula(name, stepping=False)
        # An output whose past is used is a state, and its formula is that state's.
        fed_back = {name for name in self._depths if name not in self.states}
        self._depths = dict.fromkeys([*self.states, *sorted(fed_back)], 0)
        outputs = [
            Output(name, name if name in fed_back else self._formula(name, stepping=False))
            for name in self.outputs
        ]
        nexts: dict[str, str] = {}
        while waiting := [name for name in self._depths if name not in nexts]:
            nexts[waiting[0]] = self._formula(waiting[0], stepping=True)
        states = []
        for name, depth in self._depths.items():
            formulas = [nexts[name], *(self._stored(name, back) for back in range(depth))]
            initial = (self.outputs | self.states)[name][1]
            states += [State(self._stored(name, k), f, initial) for k, f in enumerate(formulas)]
        return Equations(
            tuple(self.inputs), tuple(outputs), tuple(states), tuple(self.endless.values())
        )

    def _formula(self, name: str, *, stepping: bool) -> str:
        """A definition, over the states before the step if `stepping`, and else after it."""
        of_state = stepping and name in self.states
        text = (self.states if of_state else self.outputs)[name][0]
        if name in self._open or len(self._open) > MAX_FORMULA_NESTING:
            raise InputError(f"{name} depends on itself: its last value is {name}[t-1]")
        self._open.append(name)
        try:
            Formula(text, names_in(text))
            written = self._written_out(text, stepping, of_state)
        except InputError as error:
            if len(self._open) > 1:
                raise
            raise InputError(f"[{'state' if of_state else 'output'}] {name}: {error}") from None
        finally:
            self._open.pop()
        return written

    def _written_out(self, text: str, stepping: bool, of_state: bool) -> str:
        length = len(text)

        def replacement(match: re.Match[str]) -> str:
            nonlocal length
            written = self._reference(match, stepping, of_state)
            if (length := length + len(written) - len(match[0])) > MAX_FORMULA_LENGTH:
                raise InputError(
                    f"written out, it has over {MAX_FORMULA_LENGTH:,} characters, the limit"
                )
            return written

        return _REFERENCE.sub(replacement, text)

    def _reference(self, match: re.Match[str], stepping: bool, of_state: bool) -> str:
        name, index = match.groups()
        timed = _LAG.fullmatch("t" if index is None else index)
        if timed is None:
            raise InputError(
                f"{quoted(match[0])} is not a present or past value such as {name}[t-1]"
            )
        lag = int(timed[1] or 0)
        if any(name == signal.name for signal in self.inputs):
            return _lagged(name, lag)
        if name in self.finite:
            source, taps = self.finite[name]
            terms = (f"({tap})*{_lagged(source, lag + k)}" for k, tap in enumerate(taps))
            return f"({' + '.join(terms)})"
        if name in self.endless:
            if lag or stepping:
                raise InputError(f"the endless filter {name} may be used only in outputs, unlagged")
            return name
        if name not in self.states and name not in self.outputs:
            if index is None and not names_in(name):
                return name
            known = [*(u.name for u in self.inputs), *self.states, *self.endless, *self.finite]
            raise InputError(f"{quoted(name)} is not one of the signals {', '.join(known)[:200]}")
        if of_state and not lag:
            if index is not None or name not in self.states:
                raise InputError(
                    f"{match[0]} is ambiguous in `next`: its last value is {name}[t-1]"
                )
            lag = 1
        if lag or (name in self.states and not stepping):
            return self._stored(name, lag - stepping)
        return f"({self._formula(name, stepping=stepping)})"

    def _stored(self, name: str, back: int) -> str:
        """The state that holds what this signal was, so many steps before that state's own time."""
        if back >= MAX_SIGNALS:
            raise InputError(f"{name} is lagged by more than {MAX_SIGNALS} steps, the limit")
        self._depths[name] = max(self._depths.get(name, 0), back)
        return f"{name}_lag{back}" if back else name
