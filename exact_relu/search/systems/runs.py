"""Finding how far a recurrent network's state strays in a run, and what that adds to its error."""

from collections.abc import Iterable, Iterator
from itertools import accumulate, chain, repeat
from operator import le
from typing import Any, NamedTuple, cast

from msgspec.structs import replace

from exact_relu.kernel.blocks import Recurrent
from exact_relu.kernel.box import Box, free_inputs
from exact_relu.kernel.errors import InvalidCertificate
from exact_relu.kernel.inexact.runs import Runs
from exact_relu.kernel.linear.dual import neurons_of
from exact_relu.kernel.numbers import ONE, ZERO, Point, Rational, round_up
from exact_relu.kernel.systems.contraction import Contraction, StepMap
from exact_relu.kernel.systems.invariant_box import Dynamics, Loop
from exact_relu.kernel.systems.model import Equations, Model
from exact_relu.kernel.systems.register import Register
from exact_relu.kernel.systems.runs import Rounded, Step, input_stray
from exact_relu.kernel.systems.surrogate import Spline, Value, Wiring
from exact_relu.kernel.systems.system_error import SystemWitness
from exact_relu.kernel.systems.traces import Traces
from exact_relu.search.systems.invariant_box import NotShown, least_radii

MAX_ROUNDS = 8
DEPTHS, MOST_TRAFFIC = (4, 7, 10), 2**23
"""How often the box is halved, and how many numbers all its parts may pass on."""
GROWS = "rounding errors are not shown to die away"


class InRuns(NamedTuple):
    witness: SystemWitness
    error: Rational


def _roomy(bounds: Iterable[Rational]) -> Point:
    return tuple(round_up(bound * 65 / 64, 12) for bound in bounds)


class RunSearch:
    """For a network with a witness of its `error` in real numbers. Raises `NotShown`."""

    def __init__(
        self,
        network: Recurrent,
        system: Equations | Traces,
        witness: SystemWitness,
        error: Rational,
    ) -> None:
        self.network, self.system, self.witness, self.error = network, system, witness, error

    def in_runs(self, kind: Any, eps: Rational | None) -> InRuns:
        """On one box of the step's inputs, and on ever more while that misses an eps."""
        runs, box = Runs(self.network, kind), self._box()
        strays = tuple(input_stray(signal, kind) for signal in self.system.inputs)
        # Interval arithmetic costs one pass for a box, and these networks are wide and shallow.
        loose = tuple(neurons_of(runs))
        hints = Rounded(kind, strays + (ZERO,) * self.network.state, loose=loose)
        try:
            best = self._with(hints)
            for depth in DEPTHS:
                if eps is None or best.error <= eps or runs.traffic * 2**depth > MOST_TRAFFIC:
                    break
                known = cast(Rounded, best.witness.rounded)
                found = self._with(replace(known, tree=_even_tree(free_inputs(box), depth)))
                if found.error - self.error > (best.error - self.error) * 3 / 4:
                    return min(best, found, key=lambda own: own.error)
                best = found
        except InvalidCertificate as cause:
            raise NotShown(str(cause)) from None
        return best

    def _box(self) -> Box:
        if isinstance(rule := self.witness.recurrence, Register):
            return rule.box(self.system.inputs[0], self.network.state)
        return rule.step(self._model, self.witness.settling.box).box

    @property
    def _model(self) -> Model:
        return Model(cast(Equations, self.system))

    def _with(self, hints: Rounded) -> InRuns:
        rule = self.witness.recurrence
        return self._register(hints) if isinstance(rule, Register) else self._follow(rule, hints)

    def _register(self, hints: Rounded) -> InRuns:
        """Each round settles the stray of one more lag."""
        for _ in range(self.network.state + MAX_ROUNDS):
            lost, *needed = Step(self.network, hints).losses(self._box(), carried=True)
            held = list(map(le, _barely_above(needed), hints.strays[1:]))
            if all(held):
                return InRuns(replace(self.witness, rounded=hints), self.error + _roomy([lost])[0])
            choices = zip(held, hints.strays[1:], _roomy(needed), strict=True)
            grown = (old if holds else new for holds, old, new in choices)
            hints = replace(hints, strays=(hints.strays[0], *grown))
        raise NotShown(GROWS)

    def _follow(self, rule: Contraction, hints: Rounded) -> InRuns:
        """Widen the margins and the strays until they hold what is lost on the box they give."""
        model, box = self._model, self.witness.settling.box
        dynamics, count = Dynamics(model, self.witness.settling), len(model.outputs)
        step = rule.step(model, box)
        losses = Step(self.network, hints).losses(step.box, carried=False)
        for _ in range(MAX_ROUNDS):
            allowed = _roomy(losses)
            hints = replace(hints, strays=_strays(step, hints, allowed[count + len(box) :]))
            step, wiring = rule.step(model, box, hints.strays), _errors_only(rule)
            wires = [ZERO] * self.network.inputs
            pushed = zip(step.advance(wiring, wires), allowed[count:], strict=False)
            loop = Loop(
                dynamics, dynamics.remainders(step.widened, rule.grids, inputs_move=False), ONE
            )
            if (drifts := least_radii(loop, tuple(h.error + loss for h, loss in pushed))) is None:
                break
            losses = Step(self.network, hints).losses(step.box, carried=False)
            if all(map(le, (*drifts, *_barely_above(losses)), (*rule.margins, *allowed))):
                outputs = step.read(wiring, wires, [Value(ZERO, drift) for drift in drifts])
                error = max(y.error + loss for y, loss in zip(outputs, allowed, strict=False))
                rule = replace(rule, drifts=drifts)
                return InRuns(replace(self.witness, recurrence=rule, rounded=hints), error)
            pairs = zip(rule.margins, drifts, strict=True)
            rule = replace(
                rule, margins=tuple(m if d <= m else round_up(2 * d, 4) for m, d in pairs)
            )
        raise NotShown(GROWS)


def _even_tree(axes: list[int], depth: int) -> tuple[int | None, ...]:
    """It halves each axis in turn."""
    if not (axes and depth):
        return (None,)
    return axes[0], *_even_tree(axes[1:] + axes[:1], depth - 1) * 2


def _barely_above(bounds: Iterable[Rational]) -> Point:
    """Another machine's floats may give slightly greater bounds."""
    return tuple(bound + bound / 2**20 for bound in bounds)


def _strays(step: StepMap, hints: Rounded, losses: Point) -> Point:
    """A past input strays by the input's own stray and all that it has lost since."""
    inputs, lost = hints.strays[: len(step.lags)], iter(losses)
    strays = [*inputs, *[ZERO] * len(step.widened)]
    for stray, lags in zip(inputs, step.lags, strict=True):
        strays += list(accumulate((next(lost) for _ in range(lags)), initial=stray))[1:]
    return tuple(strays)


def _errors_only(rule: Contraction) -> Wiring:
    """Every wire is 0. A wider margin may call for more hints, which the kernel will then miss."""
    splines: Iterator[Spline] = chain(rule.splines, repeat(Spline((ZERO,), (ZERO,), ZERO)))
    numbers = chain(rule.numbers, repeat(ONE))
    return Wiring(abs, lambda _: ZERO, lambda *_: next(splines), lambda _: next(numbers), rule.bits)
