"""Rule `contraction`: a recurrent network whose own state follows the system's.

Theorem. Let one step of the network be the surrogates of the system's formulas, and let those of
`next` err by at most e on the states' box, widened by some margins. If the `Loop` holds there with
the pushes e, for drifts that are within the margins, then at every time the network's state is
within the drifts of the system's. So its outputs err by at most what their surrogates do.

Proof. By induction on time. The system's states stay in the box, and the network's earlier states
were within the drifts of them, so in the widened box. There the network runs the system's own
recurrence, pushed by at most e at each step, and the loop bounds the difference by the drifts.

In a run, what a state loses is one more push, and what an output loses is added to its error. An
input's wire errs by its stray. So does a past input's, if that covers what it lost on the way.
"""

from collections.abc import Iterator, Sequence
from operator import le
from typing import NamedTuple, TypeVar

from exact_relu.kernel.affine import Affine
from exact_relu.kernel.blocks import Block, Layers, run
from exact_relu.kernel.box import Box, Interval, includes
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.constructions.interpolation import is_within
from exact_relu.kernel.document import Record
from exact_relu.kernel.errors import InvalidCertificate, require
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.operations import add, multiply
from exact_relu.kernel.limits import MAX_LAG
from exact_relu.kernel.numbers import ONE, ZERO, Index, Point, Rational
from exact_relu.kernel.polynomial import Polynomial, relu, variables
from exact_relu.kernel.symbolic.wires import OnPolynomials, Wires
from exact_relu.kernel.systems.invariant_box import Dynamics, Loop
from exact_relu.kernel.systems.model import Model
from exact_relu.kernel.systems.runs import Step
from exact_relu.kernel.systems.sensitivity import Grids, shortened
from exact_relu.kernel.systems.surrogate import Spline, Surrogate, Value, Wire, Wiring

T = TypeVar("T")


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
        self,
        model: Model,
        box: Box,
        margins: Point,
        filters: Sequence[Truncation],
        bits: int,
        strays: Point = (),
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
        self.strays = strays or (ZERO,) * (len(model.inputs) + self.state)

    @property
    def box(self) -> Box:
        """Of the step's inputs, if nothing strays."""
        model = self.model
        sides = [(u.lo, u.hi) for u in model.inputs]
        sides += [(lo - c, hi - c) for (lo, hi), c in zip(self.widened, model.initial, strict=True)]
        for u, lags in zip(model.inputs, self.lags, strict=True):
            sides += [(u.lo - u.rest, u.hi - u.rest)] * lags
        return tuple(sides)

    def _windows(self, wires: Sequence[Wire]) -> list[list[Value]]:
        """For each input, its value at each lag."""
        windows, start = [], len(self.model.inputs) + len(self.model.states)
        for index, (signal, lags) in enumerate(zip(self.model.inputs, self.lags, strict=True)):
            past = (
                Value(wires[i] + signal.rest, self.strays[i]) for i in range(start, start + lags)
            )
            windows.append([Value(wires[index], self.strays[index]), *past])
            start += lags
        return windows

    def advance(self, wiring: Wiring, wires: Sequence[Wire]) -> list[Value]:
        """The new states, each with its distance from `next` of the network's own old state."""
        model, windows = self.model, self._windows(wires)
        held = zip(wires[len(model.inputs) :], model.initial, strict=False)
        states = [Value(wire + initial) for wire, initial in held]
        before = model.for_next(states, Value(None), lambda i, lag: windows[i][lag])
        return [surrogate(wiring, before) for surrogate in self._next]

    def read(self, wiring: Wiring, wires: Sequence[Wire], states: Sequence[Value]) -> list[Value]:
        """The outputs, from new states that are given with their distances from the true ones."""
        windows, filters = self._windows(wires), []
        for (source, _), cut in zip(self.model.filters, self.filters, strict=True):
            wire, error = wiring.mix(zip(windows[source], cut.taps, strict=False))
            left = wiring.constant(cut.left)
            filters.append(Value(wire + left.wire, error + left.error))
        now = self.model.variables(states, filters, lambda i, lag: windows[i][lag])
        return [surrogate(wiring, now) for surrogate in self._outputs]

    def kept(self, wires: Sequence[Wire], states: Sequence[Value]) -> list[Value]:
        """The network's next state. A past input keeps its error."""
        kept = [Value(h.wire - c) for h, c in zip(states, self.model.initial, strict=True)]
        for window, signal in zip(self._windows(wires), self.model.inputs, strict=True):
            kept += [Value(wire - signal.rest, error) for wire, error in window[:-1]]
        return kept


class _NormalForm(OnPolynomials):
    """A block's outputs on all inputs, as sums of relu terms.

    A neuron's value is never negative, so wherever it is met it is its own relu, and the relu of
    its opposite is 0. Every step is an identity, so equal polynomials are equal functions.
    """

    def __init__(self, block: Block, inputs: Wires) -> None:
        self._neurons: set[Polynomial] = set()
        while True:
            self._bent: set[Polynomial] = set()
            self.outputs = run(Layers(block.layers), inputs, self)
            # A value that was bent before it was met as a neuron has two forms: run again.
            if self._bent.isdisjoint(self._neurons):
                break

    def activate(self, layer: Affine, values: Wires, after_relu: bool) -> Wires:
        neurons = super().activate(layer, values, after_relu)
        self._neurons.update(neurons)
        return neurons

    def rectify(self, wire: Polynomial) -> Polynomial:
        if wire in self._neurons:
            return wire
        if (opposite := -wire) in self._neurons:
            return Polynomial({})
        self._bent.update((wire, opposite))
        return relu(wire)


def _take(hints: Iterator[T], name: str) -> T:
    if (hint := next(hints, None)) is None:
        raise InvalidCertificate(f"a {name} is missing")
    return hint


class Contraction(Record, tag_field="rule", tag="contraction"):
    """The network's states stay within `drifts` of the system's, and those within `margins`."""

    margins: Point
    drifts: Point
    taps: tuple[Point, ...]
    splines: tuple[Spline, ...]
    numbers: Point
    bits: Index
    grids: Grids = ()
    """For the `next` formulas on the widened box."""

    def step(self, model: Model, box: Box, strays: Point = ()) -> StepMap:
        fits = len(self.margins) == len(self.drifts) == len(box)
        require(fits, "each state needs a drift and a margin")
        require(all(map(le, self.drifts, self.margins)), "a drift is above its margin")
        require(min(self.drifts, default=ZERO) >= 0, "a drift is negative")
        require(len(self.taps) == len(model.filters), "each filter needs its taps")
        filters = [Truncation.of(model, *pair) for pair in enumerate(self.taps)]
        return StepMap(model, box, self.margins, filters, self.bits, strays)

    def error(self, given: Step, dynamics: Dynamics, box: Box) -> Rational:
        """A bound on the error for every admissible input and at every time."""
        model, network = dynamics.model, given.network
        step = self.step(model, box, given.strays)
        sizes = step.state, len(model.inputs) + step.state, len(model.outputs) + step.state
        fits = sizes == (network.state, network.inputs, network.outputs)
        require(fits, "the network's inputs, outputs and state are not those of the system")
        wires = variables("x", network.inputs)
        form = _NormalForm(network, wires)
        wiring = self._wiring(form)
        pushed = step.advance(wiring, wires)
        remainders = dynamics.remainders(step.widened, self.grids, inputs_move=False)
        losses = given.losses(step.box, carried=False)
        lost = losses[len(model.outputs) :]
        pushes = tuple(h.error + loss for h, loss in zip(pushed, lost, strict=False))
        bounded = Loop(dynamics, remainders, ONE).holds(self.drifts, pushes)
        require(bounded, "the network's state is not shown to stay near the system's")
        states = [Value(h.wire, drift) for h, drift in zip(pushed, self.drifts, strict=True)]
        outputs = step.read(wiring, wires, states)
        kept = step.kept(wires, states)
        for index in range(len(states), step.state):
            covered = kept[index].error + lost[index] <= step.strays[len(model.inputs) + index]
            require(covered, "a past input may stray further")
        wanted = [value.wire for value in outputs + kept]
        for index, (found, expected) in enumerate(zip(form.outputs, wanted, strict=True)):
            require(found == expected, f"output {index} of the step is not the formulas' surrogate")
        return max(y.error + loss for y, loss in zip(outputs, losses, strict=False))

    def _wiring(self, form: _NormalForm) -> Wiring:
        """It takes the numbers and the splines in order, and checks each spline."""
        splines, numbers = enumerate(self.splines), iter(self.numbers)

        def spline(formula: Formula, interval: Interval) -> Spline:
            index, found = _take(splines, "spline")
            lattice = found.lattice()
            covers = includes(lattice.box, (interval,))
            require(covers, f"spline {index} does not cover its argument")
            near = is_within(formula, lattice, found.values, found.error, found.spans, self.bits)
            require(near, f"spline {index} is not shown to be within its error")
            return found

        return Wiring(
            form.rectify, Polynomial.total, spline, lambda _: _take(numbers, "number"), self.bits
        )
