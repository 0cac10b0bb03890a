"""What the claims about recurrent networks over time say."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from exact_relu.kernel.box import Box, includes, readable_box
from exact_relu.kernel.errors import require
from exact_relu.kernel.numbers import ZERO, decimal_above, decimal_below, readable
from exact_relu.kernel.systems.model import Equations, Model
from exact_relu.statements.formulas import same_formula
from exact_relu.statements.linear import asked_span, readable_span
from exact_relu.statements.phrases import readable_outputs, readable_point
from exact_relu.statements.query import Query
from exact_relu.statements.tables import FACTS, WORDS, answers, stated_facts

if TYPE_CHECKING:
    from exact_relu.kernel.entropy.growth import Decay
    from exact_relu.kernel.systems.fading import Memory
    from exact_relu.kernel.systems.memory_weights import Weights
    from exact_relu.kernel.systems.over_time import OverTime, RangeBroken, RangeOverTime
    from exact_relu.kernel.systems.system_error import SystemErrorBound
    from exact_relu.kernel.systems.traces import Traces

SHOWN_STEPS = 8


def _readable_system(system: Equations | Traces) -> str:
    if not isinstance(system, Equations):
        return (
            f"the McShane extension of {sum(map(len, system.runs)):,} recorded values of "
            f"{system.output}, an extension that fits them to within {readable(system.tolerance)} "
            "(this is about the traces, not about the plant that made them)"
        )
    parts = [f"{y.name} = {y.value}" for y in system.outputs]
    parts += [f"{h.name} <- {h.next} from {readable(h.initial)}" for h in system.states]
    parts += [f"{v.name} = {v.input} filtered by {v.response}" for v in system.filters]
    return "the system " + "; ".join(" ".join(part.split()) for part in parts)


def readable_memory(memory: Memory) -> str:
    return f"weights {memory.weights} and gain {readable(memory.gain)}"


@WORDS.of("system_error")
def _system_error(claim: SystemErrorBound) -> str:
    inputs = " and ".join(f"{u} (at rest {readable(u.rest)})" for u in claim.system.inputs)
    sentences = [
        f"for every sequence of {inputs} and at every time, the recurrent network is within "
        f"{decimal_above(claim.upper)} of {_readable_system(claim.system)}"
    ]
    if kind := getattr(claim.network, "arithmetic", None):
        sentences.append(
            f"The inputs are real numbers. The network is given the nearest in {kind}, and the "
            "state that it last gave"
        )
    if claim.memory is not None:
        sentences.append(
            f"That system has Lipschitz fading memory with {readable_memory(claim.memory)}"
        )
    if claim.quantized is not None:
        sentences.append(
            f"The network's weights are (2, {readable(claim.quantized)})-quantized, and its "
            f"canonical bitstring has {claim.bits:,} bits"
        )
    return ".\n".join(sentences) + "."


@FACTS.of("system_error", "range_over_time")
def _present_facts(claim: SystemErrorBound | RangeOverTime) -> dict[str, Any]:
    return {name: value for name, value in stated_facts(claim).items() if value is not None}


def same_weights(first: Weights | Decay, second: Weights | Decay) -> bool:
    return first.head == second.head and same_formula(first.formula, second.formula)


def _signals(system: Equations) -> list[object]:
    """All of the equations but the inputs' ranges, and the formulas of states and outputs."""
    return [
        [(u.name, u.rest) for u in system.inputs],
        [(h.name, h.initial) for h in system.states],
        [(v.name, v.input, "".join(v.response.split())) for v in system.filters],
        [y.name for y in system.outputs],
    ]


def _same_system(own: Equations | Traces, asked: Equations | Traces) -> bool:
    """Equations may differ in notation, and in the ranges of their inputs."""
    if not (isinstance(own, Equations) and isinstance(asked, Equations)):
        return own == asked
    first, second = Model(own), Model(asked)
    formulas = zip([*first.next, *first.outputs], [*second.next, *second.outputs], strict=False)
    alike = _signals(own) == _signals(asked) and first.taps == second.taps
    return alike and all(same_formula(one, other) for one, other in formulas)


def _require_ranges(claim: SystemErrorBound, box: Box, names: tuple[str, ...] = ()) -> None:
    """Named ranges may come in any order."""
    own = {u.name: (u.lo, u.hi) for u in claim.system.inputs}
    require(not names or set(names) == set(own), "the system's inputs have other names")
    covered = includes(tuple(own[name] for name in names or own), box)
    require(covered, "the claim does not cover the given domain")


@answers("system_error", "system", "weights", "gain", "arithmetic", "domain", "norm", "bound")
def _system_error_answer(claim: SystemErrorBound, query: Query) -> SystemErrorBound:
    query.require_inf_norm()
    query.require_met(ZERO, claim.upper)
    own = getattr(claim.network, "arithmetic", "real")
    require(query.details.get("arithmetic", own) == own, f"the claim's arithmetic is {own}")
    system, memory = query.details.get("system", claim.system), claim.memory
    require(_same_system(claim.system, system), "the claim is not about the given system")
    _require_ranges(claim, tuple((u.lo, u.hi) for u in system.inputs))
    if query.domain is not None:
        _require_ranges(claim, query.domain, query.names)
    if (weights := query.details.get("weights")) is not None:
        same = memory is not None and same_weights(memory.weights, weights)
        require(same, "the claim is not about the given memory weights")
    if (gain := query.details.get("gain")) is not None:
        # Equations have every greater gain too. Traces are extended by the gain, so it must match.
        exact = not isinstance(system, Equations)
        shown = memory is not None and (memory.gain == gain if exact else memory.gain <= gain)
        require(shown, "the claim is not about the given gain")
    return replace(claim, system=system)


def _bounds(claim: OverTime) -> str:
    """Rounded outward."""
    lo, hi = claim.lower, claim.upper
    start = "(-inf" if lo is None else f"[{decimal_below(lo)}"
    return f"{start}, " + ("inf)" if hi is None else f"{decimal_above(hi)}]")


@WORDS.of("range_over_time")
def _range_over_time(claim: RangeOverTime) -> str:
    count = claim.network.outputs - (claim.network.state or 0)
    subject = "the output stays" if count == 1 else f"all {count} outputs stay"
    return (
        f"for every sequence of inputs in {readable_box(claim.domain)} and at every time, "
        f"{subject} in {_bounds(claim)}"
    )


@WORDS.of("range_over_time_broken")
def _range_over_time_broken(claim: RangeBroken) -> str:
    count, shown = len(claim.sequence), list(map(readable_point, claim.sequence[:SHOWN_STEPS]))
    inputs = ", ".join(shown) + (f", ... ({count:,} in all)" if count > SHOWN_STEPS else "")
    return (
        f"with inputs in {readable_box(claim.domain)}, an output leaves "
        f"{readable_span((claim.lower, claim.upper))}: after the sequence {inputs} the network "
        f"gives {readable_outputs(claim.outputs)}"
    )


@FACTS.of("range_over_time_broken")
def _range_over_time_broken_facts(claim: RangeBroken) -> dict[str, Any]:
    return {"sequence": claim.sequence}


@answers("range_over_time", "domain", "within", "norm", "bound", "rtol")
def _range_over_time_answer(claim: RangeOverTime, query: Query) -> RangeOverTime:
    from exact_relu.kernel.systems.over_time import implies

    own = claim.lower, claim.upper
    if (span := asked_span(query)) is not None:
        require(all(implies(own, *span)), f"the claim's range is not within {readable_span(span)}")
    require(span or query.rtol is None or None not in own, "the claim bounds only one end")
    lower, upper = span or own
    return replace(claim, domain=query.inner_box(claim.domain), lower=lower, upper=upper)


@answers("range_over_time_broken", "domain", "within", "norm", "bound")
def _range_over_time_broken_answer(claim: RangeBroken, query: Query) -> RangeBroken:
    from exact_relu.kernel.systems.over_time import leaves

    lower, upper = asked_span(query) or (claim.lower, claim.upper)
    left = leaves(claim.outputs, lower, upper)
    require(left, "after the sequence, every output is in the given interval")
    box = query.box_around(claim.domain, *claim.sequence)
    return replace(claim, domain=box, lower=lower, upper=upper)
