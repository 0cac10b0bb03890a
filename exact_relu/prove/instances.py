"""Deciding every instance of a VNN-COMP benchmark."""

import math
import time
from collections.abc import Iterator
from typing import Literal, NamedTuple

from exact_relu.formats.files import PathLike
from exact_relu.formats.vnncomp import Instance, read_instances
from exact_relu.kernel.budget import caching_in, time_limit
from exact_relu.prove.property import prove_property
from exact_relu.result import Result

Answer = Literal["unsat", "sat", "timeout", "unknown", "error"]


def answer(outcome: Result | Exception) -> Answer:
    """The competition's word for how an instance ended."""
    if isinstance(outcome, Exception):
        return "error"
    if outcome.verdict == "undecided":
        return "timeout" if outcome.facts.get("timed_out") else "unknown"
    return "unsat" if outcome else "sat"


class Attempt(NamedTuple):
    instance: Instance
    outcome: Result | Exception
    seconds: float

    @property
    def answer(self) -> Answer:
        return answer(self.outcome)


def prove_instances(
    path: PathLike,
    *,
    output: int | None = None,
    units: str | None = None,
    arithmetic: str | None = None,
    no_saturation: bool = False,
    step: bool = False,
    timeout: float = math.inf,
) -> Iterator[Attempt]:
    """`prove_property` on each row of an instances.csv, as it is asked for.

    Each has its own timeout, cut to `timeout`. An instance that fails has its error as its outcome.
    """
    time_limit(timeout)  # Refuses a bad one here, and not once for each instance.
    for instance in read_instances(path):
        start = time.monotonic()
        outcome: Result | Exception
        try:
            with caching_in({}):  # So that no instance's memory outlives it.
                outcome = prove_property(
                    instance.find(instance.network),
                    instance.find(instance.spec),
                    output=output,
                    units=units,
                    arithmetic=arithmetic,
                    no_saturation=no_saturation,
                    step=step,
                    timeout=min(timeout, instance.timeout),
                )
        except Exception as error:
            outcome = error
        yield Attempt(instance, outcome, time.monotonic() - start)
