"""Systems given by formulas.

At each time t >= 0 the inputs arrive, every state takes its `next` value, and then the outputs are
read. Before time 0 the inputs are at `rest` and the states have their `initial` values.
"""

import re
from collections.abc import Callable, Iterable
from typing import TypeVar

from exact_relu.kernel.box import Box, Interval
from exact_relu.kernel.document import Record
from exact_relu.kernel.errors import InputError, quoted
from exact_relu.kernel.formulas.balls import Unenclosed
from exact_relu.kernel.formulas.formula import Formula, names_in
from exact_relu.kernel.formulas.intervals import enclose_at
from exact_relu.kernel.formulas.operations import multiply
from exact_relu.kernel.limits import MAX_LAG, MAX_SIGNALS
from exact_relu.kernel.numbers import Rational, readable
from exact_relu.kernel.systems.filters import Response

T = TypeVar("T")

_LAGGED = re.compile(r"(\w+)\[t-([1-9][0-9]{0,8})\]")


class Input(Record):
    name: str
    lo: Rational
    hi: Rational
    rest: Rational

    @property
    def reach(self) -> Rational:
        """How far the input can be from rest: the paper's D."""
        return max(self.hi - self.rest, self.rest - self.lo)

    def require_ordered(self) -> None:
        if not self.lo <= self.rest <= self.hi:
            raise InputError(f"the rest value {readable(self.rest)} is outside the range of {self}")

    def __str__(self) -> str:
        return f"{self.name} in [{readable(self.lo)}, {readable(self.hi)}]"


class State(Record):
    name: str
    next: str
    initial: Rational


class Filter(Record):
    """The sum over all lags l of response(l) * input[t - l]."""

    name: str
    input: str
    response: str


class Output(Record):
    name: str
    value: str


class Equations(Record, tag_field="given_by", tag="equations"):
    inputs: tuple[Input, ...]
    outputs: tuple[Output, ...]
    states: tuple[State, ...] = ()
    filters: tuple[Filter, ...] = ()


def require_names(names: Iterable[str]) -> None:
    seen = set()
    for name in names:
        if not name.isidentifier() or name in seen:
            raise InputError(f"{quoted(name)} is not a name, or names two signals")
        seen.add(name)


class Model:
    """The parsed equations. Their variables are the states, the filters and then the `taps`."""

    def __init__(self, system: Equations) -> None:
        self.inputs, self.states = system.inputs, system.states
        groups = (system.inputs, system.states, system.filters, system.outputs)
        if not system.inputs or not system.outputs or max(map(len, groups)) > MAX_SIGNALS:
            raise InputError(
                f"a system has 1 to {MAX_SIGNALS} inputs and outputs, and at most "
                f"{MAX_SIGNALS} states and filters"
            )
        names = [signal.name for group in groups[:3] for signal in group]
        require_names(names)
        require_names(output.name for output in system.outputs)
        for signal in self.inputs:
            signal.require_ordered()
        self._sources = {signal.name: index for index, signal in enumerate(self.inputs)}
        self.filters = [(self._source(v.input), Response(v.response)) for v in system.filters]
        texts = [h.next for h in self.states] + [y.value for y in system.outputs]
        used = {name: tap for text in texts for name in names_in(text) if (tap := self._tap(name))}
        used |= {name: (index, 0) for name, index in self._sources.items()}
        self.taps: list[tuple[int, int]] = sorted(used.values())
        """The (input, lag) pairs that the formulas may use."""
        variables = names[len(self.inputs) :] + sorted(used, key=used.__getitem__)
        formulas = [Formula(text, variables) for text in texts]
        self.next, self.outputs = formulas[: len(self.states)], formulas[len(self.states) :]
        self.initial = tuple(state.initial for state in self.states)
        for state, formula in zip(self.states, self.next, strict=True):
            if any(
                0 <= index - len(self.states) < len(self.filters) for index in formula.variables
            ):
                raise InputError(f"the state {state.name} uses a filter, which only outputs may do")

    def _source(self, name: str) -> int:
        if name not in self._sources:
            raise InputError(f"a filter's input {quoted(name)} is not one of the inputs")
        return self._sources[name]

    def _tap(self, name: str) -> tuple[int, int] | None:
        match = _LAGGED.fullmatch(name)
        if match is None or match[1] not in self._sources:
            return None
        if int(match[2]) > MAX_LAG:
            raise InputError(f"the lag of {name} is above {MAX_LAG:,}, which is the limit")
        return self._sources[match[1]], int(match[2])

    def variables(
        self, states: Iterable[T], filters: Iterable[T], tap: Callable[[int, int], T]
    ) -> tuple[T, ...]:
        """A value for each variable. `tap(input, lag)` gives those of the inputs."""
        return (*states, *filters, *(tap(*pair) for pair in self.taps))

    def for_next(
        self, states: Iterable[T], unused: T, tap: Callable[[int, int], T]
    ) -> tuple[T, ...]:
        """The same for a `next` formula, which uses no filter."""
        return self.variables(states, [unused] * len(self.filters), tap)

    def range_of(self, source: int, _lag: int = 0) -> Interval:
        return self.inputs[source].lo, self.inputs[source].hi

    def box(self, states: Box) -> Box:
        """The ranges of all the variables, given those of the states."""
        filters = [multiply(k.tail(0), self.range_of(source)) for source, k in self.filters]
        return self.variables(states, filters, self.range_of)

    def starts_at_rest(self) -> bool:
        """Whether the initial state is shown to stay where it is while the inputs rest."""
        point = self.for_next(self.initial, Rational(0), lambda i, _: self.inputs[i].rest)
        try:
            pairs = zip(self.next, self.initial, strict=True)
            return all(enclose_at(formula, point) == (value, value) for formula, value in pairs)
        except Unenclosed:
            return False
