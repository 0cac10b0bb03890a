"""The recurrence rule for a network whose own state follows the system's.

One step of the network is exactly the surrogates of the system's formulas. So its state is the
system's, pushed at each step by at most the surrogates' errors, and the loop bounds the drift.
"""

from collections.abc import Callable, Sequence
from operator import le
from typing import Any, NamedTuple

from exact_relu.kernel.blocks import Block, Recurrent
from exact_relu.kernel.box import Box, Interval, includes
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.constructions.interpolation import is_within
from exact_relu.kernel.constructions.lattice import Lattice
from exact_relu.kernel.document import Record
from exact_relu.kernel.errors import require
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.operations import add, multiply
from exact_relu.kernel.limits import MAX_LAG
from exact_relu.kernel.numbers import ONE, ZERO, Index, Point, Rational
from exact_relu.kernel.polynomial import Polynomial, relu, variables
from exact_relu.kernel.symbolic.wires import applied, rectified
from exact_relu.kernel.systems.invariant_box import Dynamics, Loop
from exact_relu.kernel.systems.model import Model
from exact_relu.kernel.systems.sensitivity import shortened
from exact_relu.kernel.systems.surrogate import Spline, Surrogate, Value, Wiring


class Truncation(NamedTuple):
    """A filter's first taps, and bounds on what they leave of its value."""

    taps: Point
    left: Interval

    @staticmethod
    def of(model: Model, index: int, taps: Point) -> "Truncation":
        require(len(taps) <= MAX_LAG, f"a filter has more than {MAX_LAG:,} taps")
        source, response = model.filters[index]
        signal = model.range_of(source)
        left = multiply(response.tail(len(taps)), signal)
        for lag, tap in enumerate(taps):
            checkpoint()
            lo, hi = add(left, multiply(add(response.at(lag), (-tap, -tap)), signal))
            left = -shortened(-lo), shortened(hi)
        return Truncation(taps, left)


class StepMap:
    """The step that the network must be, on wires: the inputs, the states, then past inputs.

    States are held less their initial values, and past inputs less their rest values.
    """

    def __init__(
        self, model: Model, box: Box, margins: Point, filters: Sequence[Truncation], bits: int
    ) -> None:
        self.model, self.filters = model, filters
        self.widened = tuple((lo - m, hi + m) for (lo, hi), m in zip(box, margins, strict=True))
        near, true = model.box(self.widened), model.box(box)
        self._next = [Surrogate(formula, near, bits) for formula in model.next]
        self._outputs = [Surrogate(formula, true, bits) for formula in model.outputs]
        self.lags = [0] * len(model.inputs)
        lengths = [(i, len(v.taps) - 1) for (i, _), v in zip(model.filters, filters, strict=True)]
        for source, lag in model.taps + lengths:
            self.lags[source] = max(self.lags[source], lag)
        self.state = len(model.states) + sum(self.lags)

    def _windows(self, wires: Sequence[Any]) -> list[list[Any]]:
        windows, start = [], len(self.model.inputs) + len(self.model.states)
        for wire, signal, lags in zip(wires, self.model.inputs, self.lags, strict=False):
            windows.append([wire, *(past + signal.rest for past in wires[start : start + lags])])
            start += lags
        return windows

    def advance(self, wiring: Wiring, wires: Sequence[Any]) -> list[Value]:
        """The new states, each with its distance from `next` of the network's own old state."""
        model, windows = self.model, self._windows(wires)
        held = zip(wires[len(model.inputs) :], model.initial, strict=False)
        states = [Value(wire + initial) for wire, initial in held]
        before = model.for_next(states, Value(None), lambda i, lag: Value(windows[i][lag]))
        return [surrogate(wiring, before) for surrogate in self._next]

    def read(self, wiring: Wiring, wires: Sequence[Any], states: Sequence[Value]) -> list[Value]:
        """The outputs, from new states that are given with their distances from the true ones."""
        windows, filters = self._windows(wires), []
        for (source, _), cut in zip(self.model.filters, self.filters, strict=True):
            terms = (wire * tap for wire, tap in zip(windows[source], cut.taps, strict=False))
            left = wiring.constant(cut.left)
            filters.append(Value(wiring.total(terms) + left.wire, left.error))
        now = self.model.variables(states, filters, lambda i, lag: Value(windows[i][lag]))
        return [surrogate(wiring, now) for surrogate in self._outputs]

    def kept(self, wires: Sequence[Any], states: Sequence[Value]) -> list[Any]:
        """The wires of the network's next state."""
        kept = [h.wire - initial for h, initial in zip(states, self.model.initial, strict=True)]
        for window, signal in zip(self._windows(wires), self.model.inputs, strict=True):
            kept += [wire - signal.rest for wire in window[:-1]]
        return kept


class _Run:
    """A block's outputs on all inputs, as sums of relu terms in one normal form.

    A value that the layers show to be never negative is its own relu wherever it is met, and the
    relu of its opposite is 0.
    """

    def __init__(self, block: Block, inputs: Sequence[Polynomial]) -> None:
        self._nonnegative: set[Polynomial] = set()
        while True:
            self._bent: set[Polynomial] = set()
            wires = inputs
            for index, layer in enumerate(block.layers[:-1]):
                sums = applied(layer, wires)
                wires = rectified(layer, sums, after_relu=index > 0, rectify=self.relu)
                self._nonnegative.update(wires)
            if self._bent.isdisjoint(self._nonnegative):
                break
        self.outputs = applied(block.layers[-1], wires)

    def relu(self, value: Polynomial) -> Polynomial:
        if value in self._nonnegative:
            return value
        if (opposite := -value) in self._nonnegative:
            return Polynomial({})
        self._bent.update((value, opposite))
        return relu(value)


class Contraction(Record, tag_field="rule", tag="contraction"):
    """The network's states stay within `drifts` of the system's, and those within `margins`."""

    margins: Point
    drifts: Point
    taps: tuple[Point, ...]
    splines: tuple[Spline, ...]
    numbers: Point
    bits: Index

    def error(self, network: Recurrent, dynamics: Dynamics, box: Box) -> Rational:
        """A bound on the error for every admissible input and at every time."""
        model = dynamics.model
        require(
            len(self.margins) == len(self.drifts) == len(box),
            "each state needs a drift and a margin",
        )
        require(all(map(le, self.drifts, self.margins)), "a drift is above its margin")
        require(min(self.drifts, default=ZERO) >= 0, "a drift is negative")
        require(len(self.taps) == len(model.filters), "each filter needs its taps")
        filters = [Truncation.of(model, *pair) for pair in enumerate(self.taps)]
        step = StepMap(model, box, self.margins, filters, self.bits)
        sizes = step.state, len(model.inputs) + step.state, len(model.outputs) + step.state
        fits = sizes == (network.state, network.inputs, network.outputs)
        require(fits, "the network's inputs, outputs and state are not those of the system")
        wires = variables("x", network.inputs)
        run = _Run(network, wires)
        wiring = Wiring(run.relu, Polynomial.total, self._splines(), self._numbers(), self.bits)
        pushed = step.advance(wiring, wires)
        loop = Loop(dynamics, dynamics.stretches(step.widened, inputs_move=False), ONE)
        bounded = loop.holds(self.drifts, tuple(state.error for state in pushed))
        require(bounded, "the network's state is not shown to stay near the system's")
        states = [
            Value(state.wire, drift) for state, drift in zip(pushed, self.drifts, strict=True)
        ]
        outputs = step.read(wiring, wires, states)
        wanted = [output.wire for output in outputs] + step.kept(wires, states)
        for index, (found, expected) in enumerate(zip(run.outputs, wanted, strict=True)):
            require(found == expected, f"output {index} of the step is not the formulas' surrogate")
        return max(output.error for output in outputs)

    def _numbers(self) -> Callable[[Interval], Rational]:
        numbers = list(reversed(self.numbers))

        def number(_: Interval) -> Rational:
            require(numbers, "a number is missing")
            return numbers.pop()

        return number

    def _splines(self) -> Callable[[Formula, Interval], Spline]:
        splines = enumerate(self.splines)

        def spline(formula: Formula, interval: Interval) -> Spline:
            index, found = next(splines, (-1, Spline((), (), ZERO)))
            require(0 < len(found.knots) == len(found.values), "a spline is missing or malformed")
            lattice = Lattice([found.knots])
            require(
                includes(lattice.box, (interval,)), f"spline {index} does not cover its argument"
            )
            near = is_within(formula, lattice, found.values, found.error, self.bits)
            require(near, f"spline {index} is not shown to be within its error")
            return found

        return spline
