"""The theorems about recurrent networks over time."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

from exact_relu.export.latex.draft import MOST_LISTED, THEOREMS, Draft
from exact_relu.export.latex.formulas import formula
from exact_relu.export.latex.numbers import bounded, enclosed, interval, number, point
from exact_relu.export.latex.terms import (
    Term,
    absolute,
    commas,
    display,
    maths,
    norm,
    raised,
    vector,
)
from exact_relu.export.latex.weights import on_grid
from exact_relu.kernel.formulas.grammar import names_in
from exact_relu.kernel.systems.model import Equations
from exact_relu.kernel.weights.quantization import Quantization

if TYPE_CHECKING:
    from exact_relu.kernel.entropy.growth import Decay
    from exact_relu.kernel.systems.fading import Memory
    from exact_relu.kernel.systems.memory_weights import Weights
    from exact_relu.kernel.systems.over_time import OverTime, RangeBroken, RangeOverTime
    from exact_relu.kernel.systems.system_error import SystemErrorBound
    from exact_relu.kernel.systems.traces import Traces

U, Y, STATE, OUT = r"\mathbf{u}", r"\mathbf{y}", r"\mathbf{s}", r"\widehat{\mathbf{y}}"
WEIGHT = r"\mathcal{W}"


def weights(own: Weights | Decay, name: str, lag: str, parameters: Sequence[Term] = ()) -> str:
    """The definition of a sequence of weights, as a phrase."""
    first = [f"${name}[{index}] = {number(value)}$" for index, value in enumerate(own.head)]
    rest = formula(own.formula.text, own.formula.names, [Term(lag), *parameters])
    return ", ".join([*first, rf"${name}[{lag}] = {rest}$ for ${lag} \ge {len(first)}$"])


def _recurrence(draft: Draft, t: str, inputs: str) -> str:
    """How the network is run over time."""
    runs = "Each step is a run of its own. " if draft.runs else ""
    if not draft.block.state:
        return f"Let ${OUT}[{t}] = {draft.net}({inputs})$. {runs}"
    equation = f"({OUT}[{t}], {STATE}[{t}]) = {draft.net}({inputs}, {STATE}[{t} - 1])"
    return rf"Let ${STATE}[-1] = 0$, and for ${t} \ge 0$ let{display(equation)}{runs}"


def _always(draft: Draft) -> str:
    return "Then in all such runs nothing overflows, and" if draft.runs else "Then"


def _outputs(claim: OverTime) -> int:
    return claim.network.outputs - (claim.network.state or 0)


@THEOREMS.of("range_over_time")
def _range_over_time(claim: RangeOverTime, draft: Draft) -> str:
    domain, t = draft.domain, draft.letter("t")
    entry = f"{OUT}[{t}]" + ("_k" if _outputs(claim) > 1 else "")
    return (
        rf"Take any sequence ${U}[0], {U}[1], \dots$ of values of ${draft.x}$ in ${domain}$. "
        + _recurrence(draft, t, f"{U}[{t}]")
        + rf"{_always(draft)} for every ${t} \ge 0${' and every $k$' * (_outputs(claim) > 1)},"
        + display(bounded(claim.lower, entry, claim.upper))
    )


@THEOREMS.of("range_over_time_broken")
def _range_over_time_broken(claim: RangeBroken, draft: Draft) -> str:
    domain, t, last = draft.domain, draft.letter("t"), len(claim.sequence) - 1
    if sum(map(len, claim.sequence)) > MOST_LISTED:
        sequence = draft.left_out("sequence")
    else:
        sequence = commas(map(point, claim.sequence))
    found = f"{OUT}[{last}]"
    allowed = raised(interval(claim.lower, claim.upper), _outputs(claim))
    return (
        rf"Let ${U}[{t}] \in {domain}$, for $0 \le {t} \le {last}$, be the sequence ${sequence}$. "
        + _recurrence(draft, t, f"{U}[{t}]")
        + f"Then{', in some such runs,' * bool(draft.runs)}"
        + display(enclosed(found, claim.outputs), rf"{found} \notin {allowed}")
    )


def _equations(system: Equations, draft: Draft, inputs: dict[str, Term]) -> tuple[str, list[Term]]:
    """The sentence that defines the system's signals, and those of its outputs."""
    signals = inputs | {own.name: draft.name(own.name) for own in system.states + system.filters}
    outputs = [draft.name(own.name) for own in system.outputs]
    t, lag = draft.letter("t"), draft.letter(r"\ell")

    def value(text: str, is_next: bool = False) -> Term:
        symbols = {}
        for name in dict.fromkeys([*signals, *names_in(text)]):
            signal, _, delay = name.rstrip("]").partition("[t-")
            delay = delay or ("1" if is_next and signal not in inputs else "")
            symbols[name] = Term(f"{signals[signal]}[{t}{delay and ' - '}{delay}]")
        return formula(text, list(symbols), list(symbols.values()))

    lines = [f"{signals[h.name]}[{t}] = {value(h.next, True)}" for h in system.states]
    for v in system.filters:
        response = formula(v.response, ["t"], [Term(lag)])
        term = response * Term(f"{inputs[v.input]}[{t} - {lag}]")
        lines.append(rf"{signals[v.name]}[{t}] = \sum_{{{lag} \ge 0}} {term}")
    lines += [
        f"{y}[{t}] = {value(own.value)}" for y, own in zip(outputs, system.outputs, strict=True)
    ]
    starts = [f"{signals[h.name]}[-1] = {number(h.initial)}" for h in system.states]
    start = f"Let {maths(starts)}, and for" if starts else "For"
    return rf"{start} ${t} \ge 0$ let{display(*lines)}", outputs


def _traces(
    traces: Traces, memory: Memory, draft: Draft, inputs: dict[str, Term]
) -> tuple[str, list[Term]]:
    """The same for McShane's extension of recorded runs."""
    [u], y = inputs.values(), draft.name(traces.output)
    t, lag, rest = draft.letter("t"), draft.letter(r"\ell"), number(traces.input.rest)
    if 2 * sum(len(run) for run in traces.runs) > MOST_LISTED:
        runs = draft.left_out(f"list of ${len(traces.runs)}$ recordings")
    else:
        runs = commas(f"({commas(map(point, run))})" for run in traces.runs)
    p, q, d = r"\mathbf{p}", r"\mathbf{q}", rf"\mathcal{{G}}_{{{t}}}(\mathbf{{p}})"
    text = (
        f"Take the recordings ${runs}$ of $({u}, {y})$ over time. Each time of each gives a "
        f"sample $({p}, {q})$, where ${q}$ is the output, and ${p}[{lag}]$ is the input ${lag}$ "
        f"steps earlier, or ${rest}$ before the start. "
    )
    if traces.resting is not None:
        text += f"One more has ${p} = {rest}$ throughout, and ${q} = {number(traces.resting)}$. "
    distance = _faded(memory, lag, absolute(f"{u}[{t} - {lag}] - {p}[{lag}]"))
    mean = rf"\tfrac12 \min_{{({p}, {q})}} ({q} + {d}) + \tfrac12 \max_{{({p}, {q})}} ({q} - {d})"
    text += "Let" + display(f"{d} = {distance}", f"{y}[{t}] = {mean}")
    fit = bounded(None, absolute(f"{y}[{t}] - {q}"), traces.tolerance)
    return f"{text}This fits the samples: ${fit}$ if ${d} = 0$. ", [y]


def _faded(memory: Memory, lag: str, change: Term) -> Term:
    return number(memory.gain) * Term(rf"\sup_{{{lag} \ge 0}} {WEIGHT}[{lag}] \, {change}")


@THEOREMS.of("system_error")
def _system_error(claim: SystemErrorBound, draft: Draft) -> str:
    system = claim.system
    inputs = {own.name: draft.name(own.name) for own in system.inputs}
    if isinstance(system, Equations):
        defined, outputs = _equations(system, draft, inputs)
    else:
        defined, outputs = _traces(system, cast("Memory", claim.memory), draft, inputs)
    t, lag = draft.letter("t"), draft.letter(r"\ell")
    ranges = [rf"{inputs[u.name]}[{t}] \in {interval(u.lo, u.hi)}" for u in system.inputs]
    rests = [f"{inputs[u.name]}[{t}] = {number(u.rest)}" for u in system.inputs]
    u, y = (
        draft.let(name, vector(signals), 0) if signals[1:] else signals[0].text
        for name, signals in ((U, list(inputs.values())), (Y, outputs))
    )
    given = f"{u}[{t}]"
    if draft.runs:
        draft.note(rf"$\operatorname{{fl}}$ rounds to the nearest {draft.types}")
        given = rf"\operatorname{{fl}}({given})"
    error = norm(f"{OUT}[{t}] - {y}[{t}]", len(outputs))
    text = (
        rf"Take any real inputs {maths(ranges)} for ${t} \ge 0$, with {maths(rests)} for "
        f"${t} < 0$. {defined}{_recurrence(draft, t, given)}{_always(draft)} for every "
        rf"${t} \ge 0$,{display(bounded(None, error, claim.upper, claim.eps))}"
    )
    if (memory := claim.memory) is not None:
        draft.note(weights(memory.weights, WEIGHT, lag))
        change = norm(f"{y}[{t}] - {y}'[{t}]", len(outputs))
        cause = norm(f"{u}[{t} - {lag}] - {u}'[{t} - {lag}]", len(inputs))
        text += f"The system has fading memory: any two such inputs ${u}$ and ${u}'$ give"
        text += display(rf"{change} \le {_faded(memory, lag, cause)}")
    if claim.quantized is not None and claim.bits is not None:
        draft.is_about_layers = True
        text += (
            f"Every weight and bias of the network is {on_grid(Quantization(2, claim.quantized))}, "
            f"and at that precision its canonical bitstring has ${number(claim.bits)}$ bits."
        )
    return text
