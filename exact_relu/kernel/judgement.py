"""The one judgement that rules about networks conclude, and the proofs made of those rules."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar, cast

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.catalogue import read_step
from exact_relu.kernel.document import Reader, Record
from exact_relu.kernel.errors import InvalidCertificate, require
from exact_relu.kernel.numbers import ZERO, Rational, readable
from exact_relu.kernel.polynomial import Atom, Polynomial, variable


class Condition(Record):
    """A statement about an input and its output. A rule refuses those that it does not know."""


class Between(Condition):
    """lo <= value <= hi. A missing end is unbounded."""

    value: Polynomial
    lo: Rational | None = None
    hi: Rational | None = None

    def substitute(self, values: Mapping[Atom, Polynomial]) -> "Between":
        return Between(self.value.substitute(values), self.lo, self.hi)

    def __str__(self) -> str:
        if self.lo is not None and self.lo == self.hi:
            return f"{self.value} = {readable(self.lo)}"
        below = "" if self.lo is None else f"{readable(self.lo)} <= "
        return f"{below}{self.value}" + ("" if self.hi is None else f" <= {readable(self.hi)}")


Constraints: TypeAlias = tuple[Between, ...]


def is_zero(value: Polynomial) -> Between:
    return Between(value, ZERO, ZERO)


def inside(box: Box) -> tuple[Between, ...]:
    """The conditions that the inputs lie in `box`."""
    return tuple(Between(variable("x", i), lo, hi) for i, (lo, hi) in enumerate(box))


@dataclass(frozen=True)
class Domain:
    """The inputs in `box` that satisfy the `constraints`. With no box, they may be any reals."""

    box: Box | None
    constraints: tuple[Between, ...] = ()

    @staticmethod
    def of(conditions: tuple[Between, ...], inputs: int) -> "Domain":
        """The inputs that satisfy the conditions, in a box if those bound each one on its own."""
        los: dict[int, Rational] = {}
        his: dict[int, Rational] = {}
        for condition in conditions:
            match list(condition.value.terms.items()):
                case [((Atom(kind="x", argument=i),), 1)] if i < inputs:
                    if condition.lo is not None:
                        los[i] = max(condition.lo, los.get(i, condition.lo))
                    if condition.hi is not None:
                        his[i] = min(condition.hi, his.get(i, condition.hi))
        if len(los) == len(his) == inputs and all(los[i] <= his[i] for i in los):
            return Domain(tuple((los[i], his[i]) for i in range(inputs)), conditions)
        return Domain(None, conditions)

    @property
    def conditions(self) -> tuple[Between, ...]:
        """All that is known of the inputs, each condition once."""
        return tuple(dict.fromkeys((*self.constraints, *inside(self.box or ()))))

    def bounds(self) -> Box:
        """The box, for a rule that needs one."""
        if self.box is None:
            raise InvalidCertificate("the rule needs a range, not empty, for every input")
        return self.box


C = TypeVar("C", bound=Condition)


@dataclass(frozen=True)
class Judgement:
    """For every input in the domain, the block's inputs and outputs satisfy all of `shows`."""

    block: Block
    domain: Domain
    shows: tuple[Condition, ...]

    @staticmethod
    def of(block: Block, given: tuple[Between, ...], shows: tuple[Condition, ...]) -> "Judgement":
        return Judgement(block, Domain.of(given, block.inputs), shows)

    def conditions(self, kind: type[C]) -> tuple[C, ...]:
        """What is to be shown, for a rule that can show only conditions of this kind."""
        for condition in self.shows:
            if not isinstance(condition, kind):
                raise InvalidCertificate(f"the rule cannot show that {condition}")
        return cast(tuple[C, ...], self.shows)


Premises: TypeAlias = Callable[[int, Judgement], None]
"""`premise(index, goal)` obliges the earlier step `index` to prove `goal`."""


class Step(Record, tag_field="rule"):
    """One use of a rule, with its hints. The kernel hands it its goal."""

    def prove(self, goal: Judgement, premise: Premises) -> None:
        """Raise `InvalidCertificate` unless the goal follows from the premises asked for."""
        raise NotImplementedError


class Proof:
    """Steps that refer only backwards. The last one proves the goal."""

    def __init__(self, steps: Iterable[Step] = ()) -> None:
        self.steps: list[Step] = list(steps)

    def add(self, step: Step) -> int:
        """Append a step, and return the index by which later steps refer to it."""
        self.steps.append(step)
        return len(self.steps) - 1

    def establish(self, goal: Judgement) -> None:
        """Raise `InvalidCertificate` unless the goal, and every premise it needs, is proved."""
        require(self.steps, "the proof has no steps")
        pending = [(len(self.steps) - 1, goal)]
        seen = set(pending)

        def premise(earlier: int, needed: Judgement) -> None:
            require(0 <= earlier < index, f"premise {earlier} is not an earlier step")
            if (earlier, needed) not in seen:
                seen.add((earlier, needed))
                pending.append((earlier, needed))

        while pending:
            checkpoint()
            index, goal = pending.pop()
            step = self.steps[index]
            try:
                step.prove(goal, premise)
            except InvalidCertificate as error:
                rule = step.__struct_config__.tag
                raise InvalidCertificate(f"step {index} ({rule}): {error}") from None

    @staticmethod
    def from_json(value: object, reader: Reader) -> "Proof":
        return Proof(read_step(step, reader) for step in reader.read(value, list[Any]))


class ProofWitness(Record):
    """The witness of a claim that is one judgement."""

    proof: Proof
