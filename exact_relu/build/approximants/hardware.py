"""Building for a float type: an exact network with room to spare, and a bound on its drift."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from exact_relu.build.approximants.job import Job, TooLarge
from exact_relu.kernel.errors import InputError, OutOfBudget
from exact_relu.kernel.inexact.runs import Runs
from exact_relu.kernel.numbers import Rational, decimal_above, rational, readable
from exact_relu.network.arithmetic import unheld
from exact_relu.prove.carried import drift_of, perturbed
from exact_relu.result import Result
from exact_relu.search.error.aims import Missed
from exact_relu.search.inexact.floats import typed_box

ROOMS = Rational(1, 16), Rational(1, 4), Rational(1, 2), Rational(3, 4)
"""The shares of eps that are offered to rounding in turn. Each costs more weights than the last."""
WORK = 2**33
"""In products, for each bound on the drift."""
ADVICE_STEPS = 8

Builder = Callable[[Job], Result]
"""It proves the error of the exact network, or raises `TooLarge` or `Missed`."""


def _with_room(job: Job, build: Builder, kind: str) -> Result:
    needed, fault = 0.0, ""
    for room in ROOMS:
        if room * job.level <= needed:
            continue
        real: Any = build(replace(job, room=room))
        if (weight := unheld(real.network.layers, kind)) is not None:
            raise TooLarge(f"{kind} does not hold its weight {readable(weight)}")
        runs, left = Runs(real.network.block, kind), job.level - real.upper
        drift = drift_of(runs, job.box, left, WORK)
        if drift.upper is None:
            raise TooLarge("a run may overflow")
        if drift.upper <= left:
            return perturbed(real, runs, [drift])
        needed, fault = drift.allowed, f"rounding may add {decimal_above(drift.upper, 2)}"
    raise TooLarge(fault)


def _first(job: Job, builders: Callable[[Job], Iterable[tuple[str, Builder]]]) -> Result:
    numbers: Any = job.numbers
    if job.level <= job.resolution:
        raise TooLarge(f"rounding the output alone may add {decimal_above(job.resolution, 2)}")
    faults = []
    for name, build in builders(job):
        try:
            return _with_room(job, build, numbers.name).noting(f"method: {name}")
        except (TooLarge, Missed, InputError) as fault:
            faults.append(f"{name}: {fault}")
    raise TooLarge("; ".join(faults))


def for_runs(job: Job, builders: Callable[[Job], Iterable[tuple[str, Builder]]]) -> Result:
    """The first builder's network whose runs meet eps. A refusal names an eps that was built."""
    numbers: Any = job.numbers
    typed_box(job.box, numbers.name)  # It refuses a box that has no input of the type.
    try:
        return _first(_in_sup_norm(job), builders)
    except TooLarge as fault:
        refusal = f"no network was found whose runs in {numbers.name} meet eps ({fault})"
    eps = max(2 * job.level, 16 * job.resolution) * (job.eps / job.level if job.eps else 1)
    with suppress(OutOfBudget):
        for _ in range(ADVICE_STEPS):
            eps = rational(text := decimal_above(eps, 1))
            with suppress(TooLarge):
                _first(_in_sup_norm(replace(job, eps=eps)), builders)
                raise InputError(f"{refusal}; eps = {text} would fit")
            eps *= 4
    raise InputError(refusal)


def _in_sup_norm(job: Job) -> Job:
    """Runs have no integral, so they get the sup bound that would imply one."""
    return replace(job, eps=job.level, p=None)
