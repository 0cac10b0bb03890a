"""Proofs of format 1, rewritten step by step from the goal down."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import asdict, replace

from exact_relu.kernel.catalogue import read_step, tagged
from exact_relu.kernel.document import Reader, Record
from exact_relu.kernel.errors import InvalidCertificate, require
from exact_relu.kernel.judgement import Judgement, Proof, Step

OLD_STEPS: dict[str, str] = {
    "split": "linear",
    "piecewise": "error",
    "subtract": "subtract",
    "symbolic": "symbolic",
    "simplex": "simplex",
}
"""For each rule whose hints have changed, the module of this package with its `OldStep`."""


class OldStep(Step):
    """A step as format 1 had it."""

    def upgraded(self, goal: Judgement) -> Step:
        """A step of format 2 for this goal, which refers to the same premises."""
        raise NotImplementedError


class OldProof(Proof):
    @property
    def has_old_steps(self) -> bool:
        return any(isinstance(step, OldStep) for step in self.steps)

    def establish(self, goal: Judgement) -> None:
        """Become a proof of format 2. Hints suit one goal, so a shared step may become several."""
        if not self.has_old_steps:
            return
        old, self.steps = self.steps, []
        done: dict[tuple[int, Judgement], int] = {}

        def rewritten(index: int, goal: Judgement) -> int:
            if (index, goal) not in done:
                try:
                    step, premises = _upgraded(old[index], goal)
                    for earlier, _ in premises.values():
                        require(earlier < index, f"premise {earlier} is not an earlier step")
                except InvalidCertificate as error:
                    rule = old[index].__struct_config__.tag
                    raise InvalidCertificate(f"step {index} ({rule}): {error}") from None
                new = {place: rewritten(*premise) for place, premise in premises.items()}
                done[index, goal] = self.add(_renumbered(step, lambda place: new.get(place, 0)))
            return done[index, goal]

        try:
            rewritten(len(old) - 1, goal)
        except RecursionError:
            raise InvalidCertificate("the premises are nested too deeply") from None


def _upgraded(step: Step, goal: Judgement) -> tuple[Step, dict[int, tuple[int, Judgement]]]:
    """The new step with its mentions of premises numbered 0, 1, ..., and what each one asks for."""
    mentioned: list[int] = []
    goals: dict[int, Judgement] = {}

    def place_of(earlier: int) -> int:
        mentioned.append(earlier)
        return len(mentioned) - 1

    step = _renumbered(step.upgraded(goal) if isinstance(step, OldStep) else step, place_of)
    if mentioned:
        step.prove(goal, goals.__setitem__)
    return step, {place: (mentioned[place], needed) for place, needed in goals.items()}


def _renumbered(value: Any, number: Callable[[int], int]) -> Any:
    """A copy in which every field called `premise` is changed."""
    if type(value) is tuple:
        return tuple([_renumbered(item, number) for item in value])
    if not isinstance(value, Record):
        return value
    fields = asdict(value).items()
    return replace(
        value, **{k: number(v) if k == "premise" else _renumbered(v, number) for k, v in fields}
    )


def read_old_proof(value: object, reader: Reader) -> OldProof:
    return OldProof(_read_old_step(step, reader) for step in reader.read(value, list[Any]))


def _read_old_step(value: Any, reader: Reader) -> Step:
    rule = value.get("rule") if isinstance(value, dict) else None
    if not isinstance(rule, str) or rule not in OLD_STEPS:
        return read_step(value, reader)
    return reader.read(value, tagged(f"exact_relu.upgrade.{OLD_STEPS[rule]}", rule, OldStep))
