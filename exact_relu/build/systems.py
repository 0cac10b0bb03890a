"""From a dynamical system to a recurrent network, proved near it for all inputs and all times."""

import dataclasses
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from functools import partial
from typing import Any

from msgspec.structs import replace

from exact_relu.build.recurrent.compact import plan_compact
from exact_relu.build.recurrent.draft import Draft, Plan, TooLarge
from exact_relu.build.recurrent.hardware import Hardware, is_binary
from exact_relu.build.recurrent.printed import plan_printed
from exact_relu.build.recurrent.state import plan_state
from exact_relu.build.recurrent.window import Window
from exact_relu.entropy.bounds import packing_bound
from exact_relu.formats.bitstring import printed_bit_count
from exact_relu.formats.files import naming
from exact_relu.formats.systems import SystemFile, read_system
from exact_relu.kernel.budget import DEFAULT_TIMEOUT, time_limit
from exact_relu.kernel.errors import InputError, OutOfBudget, quoted
from exact_relu.kernel.formulas.balls import Unenclosed
from exact_relu.kernel.numbers import (
    ONE,
    Number,
    Point,
    Rational,
    decimal_above,
    decimal_below,
    readable,
)
from exact_relu.kernel.systems.fading import Fading, Memory
from exact_relu.kernel.systems.invariant_box import Settling
from exact_relu.kernel.systems.model import Equations, Model
from exact_relu.kernel.systems.register import Functional
from exact_relu.kernel.systems.system_error import SystemErrorBound, SystemWitness
from exact_relu.kernel.systems.traces import Extension, Samples
from exact_relu.kernel.weights.bit_count import bit_count
from exact_relu.kernel.weights.quantization import Quantization
from exact_relu.network.arguments import as_eps
from exact_relu.network.arithmetic import as_arithmetic, meant
from exact_relu.prove.check import Stored, answered
from exact_relu.result import Result, undecided, verified
from exact_relu.search.systems.invariant_box import NotShown
from exact_relu.search.systems.memory import Analysis, analyse, short_above, trace_memory
from exact_relu.statements.query import Query

METHODS = ("state", "compact", "paper")
_NOT_BINARY = "Some weights are not binary floats, as rounding them was not shown to fit into eps."


class _Job:
    """A system that has been shown to forget, and the methods that apply to it."""

    def __init__(self, source: SystemFile, eps: Rational) -> None:
        self.source, self.notes = source, list(source.notes)
        self.analysis: Analysis | None = None
        self.memory: Memory | None
        self.functional: Functional | None
        if isinstance(source.system, Equations):
            self.analysis = analyse(Model(source.system), source, eps)
            self.memory, self.functional = self.analysis.memory, self.analysis.influence
        elif source.weights is not None:
            samples = Samples(source.system, source.weights)
            self.memory, rows = trace_memory(samples, source, source.weights)
            self.functional = Extension(samples, self.memory)
            self.notes += [f"The gain is set by {rows}."] if rows else []

    def plan(self, method: str, eps: Rational, margins: Point = ()) -> Plan:
        if method == "state":
            if self.analysis is None:
                raise InputError("traces have no state: use the method compact or paper")
            return plan_state(self.analysis, eps, margins)
        window = self._window(method, eps)
        if method == "compact":
            taps = self.analysis.dynamics.model.taps if self.analysis else []
            return plan_compact(window, max((lag for _, lag in taps), default=0))
        if self.source.weights and self.source.gain is None and window.memory.gain <= 1:
            # The class that the file names, unless the system's units make that far too wide.
            with suppress(TooLarge):
                return plan_printed(window, ONE)
        # A constant is in every class, and no lag counts in this one.
        slight = eps / (1 + 2 * window.signal.reach)
        return plan_printed(window, self.source.gain or window.memory.gain or slight)

    def _window(self, method: str, eps: Rational) -> Window:
        model = self.analysis.dynamics.model if self.analysis else None
        if model and (len(model.inputs), len(model.outputs)) != (1, 1):
            raise InputError(f"the method {method} takes one input and one output: use state")
        if model and not model.starts_at_rest():
            raise InputError(
                f"the method {method} needs initial states that stay put while the input rests: "
                "correct `initial` or `rest`, or use the method state"
            )
        if self.functional is None or self.memory is None:
            raise NotShown(
                f"the system is not shown to be Lipschitz, which the method {method} needs"
            )
        return Window(self.functional, self.source.system.inputs[0], self.memory, eps)

    def draft(self, method: str, eps: Rational, margins: Point = ()) -> Draft:
        """The method's network. For auto, the smaller of those by state and compact."""
        methods = [method] if method != "auto" else METHODS[self.analysis is None : 2]
        plans, failures = [], []
        for each in methods:
            try:
                plans.append(self.plan(each, eps, margins))
            except (InputError, NotShown, TooLarge) as failure:
                failures.append((each, failure))
        best: Draft | None = None
        for plan in sorted(plans, key=lambda plan: plan.nonzeros):
            # A prediction can be high by a small factor.
            if best is None or plan.nonzeros < 4 * best.network.nonzeros:
                try:
                    draft = plan.build()
                except (NotShown, TooLarge) as failure:
                    failures.append((plan.method, failure))
                    continue
                if best is None or draft.network.nonzeros < best.network.nonzeros:
                    best = draft
        if best is None:
            name, cause = failures[0]
            raise self._refusal(name, eps, cause) if isinstance(cause, TooLarge) else cause
        return best

    def _fits(self, method: str, eps: Rational) -> bool:
        with suppress(InputError, NotShown, TooLarge):
            return bool(self.plan(method, eps))
        return False

    def _refusal(self, method: str, eps: Rational, cause: TooLarge) -> InputError:
        others = [f"the method {m}" for m in METHODS[:2] if m != method and self._fits(m, eps)]
        low, high = 0, 1
        while high < 2**12 and not self._fits(method, eps * 2**high):
            low, high = high, 2 * high
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (low, middle) if self._fits(method, eps * 2**middle) else (middle, high)
        others += [f"eps = {decimal_above(eps * 2**high, 2)}"] * (high < 2**12)
        remedy = f"; {' or '.join(others)} would fit" if others else ""
        text = f"at eps = {readable(eps)} the method {method} will not fit: {cause}{remedy}"
        return InputError(" ".join([text + "." * bool(self.notes), *self.notes]))

    def witness(self, draft: Draft) -> SystemWitness:
        settling = self.analysis.settling if self.analysis else Settling(())
        influence = self.analysis.influence if self.analysis else None
        return SystemWitness(draft.rule, settling, influence.fading if influence else Fading())

    def certify(self, draft: Draft, eps: Rational, kind: str = "real") -> Result:
        """The claim is about real numbers, or about the runs in this type."""
        witness = replace(self.witness(draft), rounded=draft.rounded)
        block, bits, notes = draft.network.block, None, [f"method: {draft.method}", *self.notes]
        if draft.quantized is not None and self.memory is not None:
            precision = Quantization(2, draft.quantized).fraction_bits
            bits = bit_count(block, precision)
            notes.append(
                f"bits: {bits:,}; by the paper's formula (116), "
                f"{printed_bit_count(block.nonzeros, precision):,}{self._entropy(self.memory, eps)}"
            )
        upper = min(short_above(draft.error), eps)
        block = meant(draft.network, kind)
        claim = SystemErrorBound(
            block, self.source.system, upper, self.memory, draft.quantized, bits, eps
        )
        network = dataclasses.replace(draft.network, arithmetic=kind)
        return verified(claim, witness, network).noting(*notes)

    def _entropy(self, memory: Memory, eps: Rational) -> str:
        signal = self.source.system.inputs[0]
        gain = self.source.gain or (max(memory.gain, ONE) if self.source.weights else memory.gain)
        with suppress(InputError):
            if gain and signal.reach:
                least = packing_bound(memory.weights, signal.reach, 2 * eps / gain)
                shown = f"{least:,}" if least < 10**15 else decimal_below(Rational(least), 3)
                return f"; any code for the class of gain {readable(gain)} needs at least {shown}"
        return ""


def approximate_system(
    system: Any,
    eps: Number,
    method: str = "auto",
    *,
    arithmetic: str | None = None,
    certificate: Stored | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Result:
    """A recurrent network that is proved to stay within `eps` of a system's output.

    `system` is the path of a TOML file, or a mapping with the same sections. The method "state"
    follows the system's states; "compact" and "paper" interpolate on its last inputs; and "auto"
    gives the smallest. By default the weights are binary floats. With the `arithmetic` "real" they
    are any rationals, and with a float type the bound holds for every run in that type.

    >>> leak = {"input": {"u": "0:10"}, "state": {"h": "0.9*h + 0.4*u"}, "output": {"y": "20 + h"}}
    >>> result = xr.approximate_system(leak, eps="0.01", arithmetic="real")
    >>> print(result.upper, *result.network.simulate([10, 0])[-1])
    0 118/5
    """
    if not (eps := as_eps(eps)):
        raise InputError("eps must be positive, not 0")
    if (method := str(method).lower()) not in ("auto", *METHODS):
        raise InputError(f"the method {quoted(method)} is not one of auto, {', '.join(METHODS)}")
    if (kind := arithmetic and as_arithmetic(arithmetic)) == "file":
        raise InputError("a network that is built has no file: name a type, such as float32")
    try:
        with time_limit(timeout):
            source = read_system(system)
            if certificate is not None:
                details: dict[str, Any] = {
                    "system": source.system,
                    "weights": source.weights,
                    "gain": source.gain,
                }
                details["arithmetic"] = kind or "real"
                query = Query(("system_error",), bound=eps, details=details)
                return answered(query, certificate, timeout).noting(*source.notes)
            with nullcontext() if isinstance(system, Mapping) else naming(system):
                job = _Job(source, eps)
                hardware = Hardware(source.system, partial(job.draft, method), job.witness)
                if kind == "real":
                    return job.certify(job.draft(method, eps), eps)
                if kind:
                    return job.certify(hardware.for_runs(eps, kind), eps, kind)
                result = job.certify(draft := hardware.binary(eps), eps)
                return result if is_binary(draft) else result.noting(_NOT_BINARY)
    except (NotShown, OutOfBudget) as reason:
        return undecided("system_error", str(reason))
    except Unenclosed as cause:
        return undecided("system_error", f"a formula could not be enclosed: {cause}")
