"""What the audit says of a numbered result, and the checks that must bear it out."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum
from functools import partial
from typing import Any, Literal

from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.inequality import Inequality, InequalityBroken, value_of
from exact_relu.network.core import Network
from exact_relu.network.points import as_point
from exact_relu.prove.values import prove_values
from exact_relu.result import Result, verified


class Standing(Enum):
    """How far a result, repaired if need be, is established here."""

    WHOLE = "proved for all parameters"
    DERIVED = "proved for all parameters, given the paper's general bounds"
    SIZES = "proved for all sizes, in the stated bases and dimensions"
    INSTANCES = "proved for the stated instances"
    COMPUTED = "computed, not proved"
    OPEN = "not decidable by computation"


@dataclass(frozen=True)
class Check:
    """`run` gives results from the kernel, or if only "computed" is expected, truth values."""

    expected: Literal["proved", "refuted", "computed"]
    label: str
    run: Callable[[], Any]


def proves(label: str, run: Callable[[], Result | Iterable[Result]]) -> Check:
    return Check("proved", label, run)


def refutes(label: str, run: Callable[[], Result | Iterable[Result]]) -> Check:
    return Check("refuted", label, run)


def computes(label: str, run: Callable[[], bool | Iterable[bool]]) -> Check:
    return Check("computed", label, run)


@dataclass(frozen=True)
class Note:
    """Something that we found in the text. Only an error or a typo counts against the paper."""

    label: Literal["error", "typo", "scan", "remark"]
    text: str


error = partial(Note, "error")
typo = partial(Note, "typo")
scan = partial(Note, "scan")
remark = partial(Note, "remark")


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    functions: str
    """Where this package implements it."""
    standing: Standing
    checks: tuple[Check, ...] = ()
    reason: str = ""
    """Why no more than `standing` is claimed."""
    notes: tuple[Note, ...] = ()
    fault: str = "a step"
    """What the refuting checks are about. To refute a step is not to refute the statement."""

    @property
    def errata(self) -> tuple[str, ...]:
        return tuple(note.text for note in self.notes if note.label in ("error", "typo"))

    @property
    def status(self) -> str:
        expected, standing = {check.expected for check in self.checks}, self.standing.value
        at_fault = "refuted" in expected and bool(self.errata)
        if self.standing is Standing.OPEN:
            standing += ", with parts proved for the stated instances" * ("proved" in expected)
        elif at_fault:
            standing = f"as repaired, {standing}"
        return f"{self.fault} is refuted as printed; " * at_fault + standing


def at_most(left: object, right: object) -> Result:
    """Prove or refute left <= right, for formulas without variables."""
    sides = Formula(str(left)), Formula(str(right))
    broken = value_of(sides[0])[0] > value_of(sides[1])[1]
    return verified((InequalityBroken if broken else Inequality)(*sides))


def gives(network: Network, point: Any, value: Any) -> Result:
    """Prove or refute that the network has this value at this point."""
    return prove_values(network, [(*as_point(point), *as_point(value))])
