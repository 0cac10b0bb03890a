"""The range of a recurrent network, for every sequence of inputs and for all time."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec.structs import asdict
from msgspec.structs import replace as with_fields

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.budget import time_left, time_limit
from exact_relu.kernel.errors import InputError, OutOfBudget
from exact_relu.kernel.graph.tensor import approximately
from exact_relu.kernel.inexact.rounding import Overflowed
from exact_relu.kernel.inexact.runs import Runs
from exact_relu.kernel.numbers import ZERO, Point, decimal_above, decimal_below, rational
from exact_relu.kernel.systems.over_time import (
    Induction,
    Inductions,
    RangeBroken,
    RangeOverTime,
    Span,
    implies,
    leaves,
    outputs_over_time,
    state_of,
)
from exact_relu.network.constraints import constrained
from exact_relu.network.core import Network, arithmetic_of
from exact_relu.network.domain import Domain, as_domain
from exact_relu.prove.arguments import as_span
from exact_relu.prove.check import Stored, answered
from exact_relu.result import Result, undecided, verified
from exact_relu.search.systems.induction import exact_induction, induction, rounded_box
from exact_relu.search.systems.sequences import Sequences
from exact_relu.statements.inexact import same_runs
from exact_relu.statements.query import Query

USUAL_LENGTH, LONGEST = 2**12, 2**17
"""Of the sequences that are tried: at first, and to refute a bound that is not proved."""
WORK, MOST_STEPS, MOST_COST = 2**22, 64, 2**27
"""Products for one premise. Steps are doubled up to the most, or until they cost too much."""
FEW_STEPS = 4
"""The most, if the longest sequences were still going further: the network may never forget."""
EFFORTS = 1, 16, 256
"""A bound that is asked for gets these multiples of the work in turn."""
CLOSE, LEAST_GAIN = 1 / 10, 1 / 32
"""As shares of the span that was reached: a range that is good enough, and a gain worth having."""
SEARCH_SHARE = 0.7


def range_over_time(
    network: Network,
    block: Block,
    domain: Any,
    where: Any,
    within: Any,
    arithmetic: str | None,
    certificate: Stored | None,
) -> Result:
    given, span = (
        constrained(_inputs(domain, block), where),
        None if within is None else as_span(within),
    )
    query = Query(("range_over_time",), block, given.box, given.names, rtol=ZERO, where=given.where)
    claim = RangeOverTime(block, given.box, *span or (None, None), given.where, given.names)
    if span is not None:
        kinds = "range_over_time", "range_over_time_broken"
        query = replace(query, kinds=kinds, rtol=None, details={"within": span})
    try:
        if certificate is None:
            result = replace(_Search(claim).result(), network=network)
        else:
            result = answered(query, certificate, time_left())
    except OutOfBudget as error:
        result = undecided("range_over_time", str(error), network)
    except OverflowError:
        result = undecided("range_over_time", "the numbers are beyond floats", network)
    if result and span and arithmetic is None:
        require_no_run_leaves(claim)
    return replace(result, arithmetic=arithmetic_of(block))


def _inputs(domain: Any, block: Block) -> Domain:
    fresh, given = block.inputs - state_of(block), as_domain(domain).box
    if len(given) == block.inputs:
        raise InputError(
            f"this network is recurrent, so the domain is that of its {fresh} input"
            f"{'s' * (fresh > 1)} without the state: give --step for the range of one step"
        )
    return as_domain(domain, fresh)


def require_no_run_leaves(claim: RangeOverTime) -> None:
    """Refuse a bound for real numbers that a run in the file's own type is seen to break."""
    block: Any = claim.network
    if "float" not in getattr(getattr(block, "step", None), "type", ""):
        return
    try:
        left = _Search(with_fields(claim, network=Runs(block, "file"))).leaving(
            USUAL_LENGTH, nearly=True
        )
    except (InputError, OutOfBudget):  # It has no runs over time, or they were not all tried.
        return
    if left:
        raise InputError(
            f"this holds for real numbers, but fails in a {block.step.type} run, so say which is "
            "meant: --arithmetic real or --arithmetic file"
        )


def for_runs(stored: Result, kind: str) -> Result:
    """For `convert`: the runs of the flat layers stay within the same bounds."""
    claim: Any = stored.certificate and stored.certificate.claim
    network = Network.stated_as(claim.network)
    runs = Runs(Network.from_layers(network.layers).recurrent(state_of(claim.network)).block, kind)
    if same_runs(claim.network, runs):
        return replace(stored, arithmetic=kind)
    return _Search(with_fields(claim, network=runs)).result()


class _Search:
    """For the claim that is asked for. If that has no end, the range itself is."""

    def __init__(self, claim: RangeOverTime) -> None:
        self.claim, self.block, self.domain = claim, claim.network, claim.inputs()
        lo, hi = claim.lower, claim.upper
        self.span = None if lo is None and hi is None else (lo, hi)
        self.tried, self.found = Sequences(self.block, self.domain), list[Induction]()
        self.limits = np.array([np.inf, np.inf])
        """Minus the lower bound that is asked for, and the upper one."""
        for side, end in enumerate([lo and -lo, hi]):
            self.limits[side] = np.inf if end is None else approximately([end])[0]

    @property
    def _scale(self) -> float:
        reach = self.tried.output_reach
        return float(reach.sum() + 2.0**-16 * abs(reach).max() + 2.0**-200)

    def _touches(self) -> Any:
        """For each end that is asked for, whether a sequence all but reaches it."""
        return self.tried.output_reach + 2.0**-12 * self._scale >= self.limits

    def leaving(self, length: int, nearly: bool = False) -> list[Point] | None:
        """A sequence of up to this length that takes an output out of the span."""
        tried, span = self.tried, self.span
        while tried.time < length and (tried.output_reach <= self.limits).all() and tried.run_on():
            pass
        suspect = self._touches() if nearly else tried.output_reach > self.limits
        for side in np.flatnonzero(suspect).tolist() if span else ():
            sequence = tried.sequence(side)
            with suppress(Overflowed):
                for time, outputs in enumerate(outputs_over_time(self.block, sequence), 1):
                    if span and leaves(outputs, *span):
                        return sequence[:time]
        return None

    def _bounds(self) -> Span:
        """The best of each end that the inductions show."""
        los, his = (
            [own.bounds[side] for own in self.found if own.bounds[side] is not None]
            for side in (0, 1)
        )
        return max(los, default=None), min(his, default=None)  # type: ignore[type-var]

    def _is_proved(self) -> bool:
        return bool(self.found) and all(implies(self._bounds(), *self.span or (None, None)))

    def _slack(self) -> float:
        """How much wider than what was reached the range is, as a share of that."""
        lo, hi = self._bounds()
        return np.inf if lo is None or hi is None else float(hi - lo) / self._scale - 1

    def _prove(self, effort: int) -> None:
        """With ever more steps at once, until the span is shown or the range is tight."""
        tried, block, span = self.tried, self.block, self.span
        aims = tried.output_reach + 2.0**-22 * self._scale
        if span is not None:
            far = tried.output_reach + 2.0**10 * self._scale
            aims = np.minimum(far, np.nextafter(self.limits, -np.inf))
        steps, cost = 1, tried.problem.cost * block.outputs
        most = FEW_STEPS if tried.is_moving else MOST_STEPS
        while steps == 1 or steps**2 <= effort * min(most**2, MOST_COST / cost):
            slack = self._slack()
            found = induction(block, self.domain, tried.reach, aims, steps, WORK * effort)
            self.found += [found] if found else []
            if span is None and (self._slack() < CLOSE or slack - self._slack() < LEAST_GAIN):
                return
            if span and not self._is_proved() and block.is_exact and self._touches().any():
                short = rounded_box(tried.reach)[-state_of(block) :]
                for states in [short, found.states] if found else [short]:
                    if exact := exact_induction(block, self.domain, span, states, steps):
                        self.found.append(exact)
                        break
            if span and self._is_proved():
                return
            steps *= 2

    def result(self) -> Result:
        sequence = self.leaving(USUAL_LENGTH)
        cause = "the time ran out before the states were bounded"
        with suppress(OutOfBudget), time_limit(time_left() * SEARCH_SHARE):
            for effort in EFFORTS if self.span else EFFORTS[:1]:
                if sequence is None and self.tried.is_finite and not self._is_proved():
                    self._prove(effort)
                if sequence is None and self.span and not self._is_proved():
                    sequence = self.leaving(LONGEST)
            cause = "no bounded set of states was found that the network never leaves"
        if sequence is not None and self.span:
            return verified(RangeBroken(**asdict(self.claim), sequence=tuple(sequence)))
        if not self.found:
            return undecided("range_over_time", f"{cause}; {self._met()}")
        result = self._verified(self.span if self.span and self._is_proved() else self._shortened())
        if not self._is_proved():
            words = f"the bound is neither proved nor refuted: {result.statement}; {self._met()}"
            return undecided("range_over_time", words, **result.facts)
        return result if self.span else result.noting(f"computed: {self._met()}")

    def _shortened(self) -> Span:
        lo, hi = self._bounds()
        return lo and rational(decimal_below(lo)), hi and rational(decimal_above(hi))

    def _verified(self, span: Span) -> Result:
        """With the first induction that shows each end."""
        used = {
            next(i for i, own in enumerate(self.found) if implies(own.bounds, *span)[side])
            for side in (0, 1)
            if span[side] is not None
        }
        witness = Inductions(tuple(self.found[index] for index in sorted(used)))
        return verified(with_fields(self.claim, lower=span[0], upper=span[1]), witness)

    def _met(self) -> str:
        if not self.tried.is_finite:
            return "some sequences make a value grow past 10^60"
        below, above = self.tried.output_reach.tolist()
        return f"simulation reaches from {0 - below:.6g} to {above:.6g}"
