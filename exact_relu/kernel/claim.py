"""What every kind of claim provides."""

from typing import Any, ClassVar, Literal

from exact_relu.kernel.box import Box
from exact_relu.kernel.document import Record


class NoWitness(Record):
    """The witness of a claim that the kernel decides alone."""


class Claim(Record, tag_field="kind"):
    """A statement. Every field is part of it, and `verify` checks them all.

    The fields `network`, `target`, `domain`, `lower` and `upper` mean the same in every claim that
    has them, and are what `certify check` compares its options with.
    """

    Witness: ClassVar[type[Record]] = NoWitness
    verdict: ClassVar[Literal["proved", "refuted"]] = "proved"
    """A claim that exhibits a counterexample has the verdict "refuted"."""

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)

    def verify(self, witness: Any) -> None:
        """Raise `InvalidCertificate` unless the witness establishes the claim."""
        raise NotImplementedError

    def statement(self) -> str:
        """The claim in words, with decimals rounded outward."""
        raise NotImplementedError

    def facts(self) -> dict[str, Any]:
        """Those of `lower`, `upper`, `count`, `counterexample` and `bits` that apply."""
        names = ("lower", "upper", "count", "counterexample", "bits")
        return {name: getattr(self, name) for name in names if name in self.__struct_fields__}

    def boxes(self) -> tuple[Box, ...]:
        """The boxes of inputs that the claim is about, all of each."""
        return (self.domain,) if hasattr(self, "domain") else ()

    def has_target(self, text: str, names: tuple[str, ...] = ()) -> bool:
        """Whether the claim compares the network with this formula, in inputs of these names."""
        return False
