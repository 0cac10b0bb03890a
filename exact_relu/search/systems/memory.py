"""Finding weights and a gain with which a system has fading memory."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from exact_relu.formats.systems import SystemFile
from exact_relu.kernel.box import readable_box
from exact_relu.kernel.errors import InputError, InvalidCertificate
from exact_relu.kernel.formulas.balls import Unenclosed
from exact_relu.kernel.numbers import (
    ONE,
    ZERO,
    Rational,
    bit_size,
    decimal_above,
    rational,
    readable,
    round_down,
)
from exact_relu.kernel.systems.decay import PowerLaw
from exact_relu.kernel.systems.fading import Fading, Influence, Memory, Plant
from exact_relu.kernel.systems.filters import slowest_ratio
from exact_relu.kernel.systems.invariant_box import Loop, Settling
from exact_relu.kernel.systems.memory_weights import Weights
from exact_relu.kernel.systems.model import Model
from exact_relu.kernel.systems.traces import Sample, Samples
from exact_relu.search.error.defined import require_defined
from exact_relu.search.systems.invariant_box import (
    GriddedDynamics,
    NotShown,
    least_radii,
    settlings,
)
from exact_relu.statements.systems import readable_memory

_RATES = [
    *("0.125", "0.25", "0.375", "0.5", "0.6", "0.7", "0.8"),
    *(f"0.{'9' * nines}{digit}" for nines in range(12) for digit in ("85", "9", "93", "95", "97")),
]
_LEADS = (0, 4, 16, 64, 256, 1024, 4096, 16384)


@dataclass(frozen=True)
class Analysis:
    """What is known of a system given by formulas. One that is not Lipschitz has no memory."""

    dynamics: GriddedDynamics
    settling: Settling
    memory: Memory | None = None
    influence: Influence | None = None


def short_above(value: Rational, digits: int = 8) -> Rational:
    """The value if it is short, and otherwise a decimal just above it."""
    return value if bit_size(value) <= 8 else rational(decimal_above(value, digits))


def _influence(plant: Plant, weights: Weights, lead: int) -> Influence:
    if not plant.model.states:
        return Influence(plant, Fading(lead=lead))
    rate = slowest_ratio(weights, lead)
    rate = rate if bit_size(rate) <= 48 else round_down(rate, 48)
    radii = least_radii(Loop(plant.dynamics, plant.remainders, rate), (ZERO,) * len(plant.next))
    if radii is None:
        raise InvalidCertificate("the weights fade faster than the states are shown to")
    return Influence(plant, Fading(rate, radii, lead))


def _membership(plant: Plant, weights: Weights) -> tuple[Memory, Influence]:
    """The least gain that is found. The ratio of power laws rises, so they may start later."""
    best = failure = None
    for lead in _LEADS if isinstance(weights.form, PowerLaw | None) else _LEADS[:1]:
        try:
            influence = _influence(plant, weights, len(weights.head) + lead)
            gain = influence.gain(weights)
        except InvalidCertificate as error:
            failure = error
            continue
        if best is not None and gain >= best[0].gain * 63 / 64:
            break
        best = Memory(weights, short_above(gain)), influence
    if best is None:
        raise NotShown(f"the system is not shown to have fading memory for {weights}: {failure}")
    return best


def _candidates(model: Model) -> Iterator[Weights]:
    powers = [k.form.power for _, k in model.filters if isinstance(k.form, PowerLaw)]
    if powers:
        p = (min(powers) - 1) * 2 / 3
        return iter([Weights(f"(1+t)^-{p}" if p.denominator == 1 else f"(1+t)^-({p})")])
    return (Weights(f"{rate}^t") for rate in sorted(set(_RATES), key=rational))


def _derived(plant: Plant, eps: Rational) -> tuple[Memory, Influence] | None:
    """The class whose lattice is about the smallest: its logarithm is lg(range/eps)^2 / lg(1/r)."""
    reach = max(signal.reach for signal in plant.model.inputs)
    best, least = None, math.inf
    for weights in _candidates(plant.model):
        with suppress(NotShown):
            found = _membership(plant, weights)
            levels = math.log2(int(256 * (1 + 4 * found[0].gain * reach / eps))) - 8
            cost = levels**2 / -math.log2(weights.enclose(1)[0])
            if cost >= least:
                break
            best, least = found, cost
    return best


def _require_outputs_defined(model: Model, settling: Settling) -> None:
    for formula in model.outputs:
        try:
            require_defined(formula, model.box(settling.box))
        except InputError as error:
            if min(formula.variables, default=math.inf) >= len(model.states):
                raise
            where = readable_box(settling.box)
            raise NotShown(f"the states are only shown to stay in {where}, and {error}") from None


def analyse(model: Model, source: SystemFile, eps: Rational) -> Analysis:
    """Show that the system forgets, with the file's weights and gain if it gives them."""
    for formula in model.next:
        require_defined(formula, model.box(tuple((value, value) for value in model.initial)))
    failure, fallback = None, None
    for dynamics, settling in settlings(model):
        _require_outputs_defined(model, settling)
        fallback = fallback or Analysis(dynamics, settling)
        try:
            plant = Plant(dynamics, settling.box, settling.grids)
            found = _membership(plant, source.weights) if source.weights else _derived(plant, eps)
        except Unenclosed as error:
            failure = NotShown(f"the system is not shown to be Lipschitz: its slope meets {error}")
        except NotShown as error:
            serving = _derived(plant, eps)
            known = f"; it has {readable_memory(serving[0])}" if serving else ""
            failure = NotShown(f"{error}{known}")
        else:
            if found and (source.gain is None or found[0].gain <= source.gain):
                return Analysis(dynamics, settling, *found)
            gain = f"at most {readable(found[0].gain)}" if found else "finite"
            failure = NotShown(
                f"the system's gain is {'only' if found else 'not'} shown to be {gain}"
            )
    if fallback is None or source.weights:
        raise failure or NotShown("the system is not shown to forget")
    return fallback


def trace_memory(samples: Samples, source: SystemFile, weights: Weights) -> tuple[Memory, str]:
    """The file's gain or about the least that fits the traces, and the two rows that force it."""

    def needed(pair: tuple[Sample, Sample]) -> Rational | float:
        distance, rise = samples.distance(*pair), pair[1].output - pair[0].output
        return (rise - 2 * samples.traces.tolerance) / distance if distance else math.inf

    span = samples.all[-1].output - samples.all[0].output
    gain, rows = source.gain or (span or ONE) / (samples.signal.reach or ONE) / 2**20, ""
    while conflicts := list(islice(samples.conflicts(gain), 5000)):
        pair = max(conflicts, key=needed)
        rows = " and ".join(
            source.place(sample.run, sample.time) for sample in sorted(pair, key=lambda s: s[1:])
        )
        if isinstance(least := needed(pair), float):
            raise InputError(
                f"{rows} conflict: after the same inputs their outputs differ by "
                f"{readable(pair[1].output - pair[0].output)}, which is over twice the tolerance"
            )
        gain = short_above(least, 4)
        if source.gain is not None:
            raise InputError(
                f"{rows} conflict: with these weights and this tolerance they need a gain of "
                f"{readable(gain)}, not {readable(source.gain)}"
            )
        if len(conflicts) < 5000:
            break
    return Memory(weights, gain if rows or source.gain else short_above(gain, 1)), rows
