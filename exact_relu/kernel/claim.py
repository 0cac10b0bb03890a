"""What every kind of claim provides."""

from typing import Any, ClassVar, Literal

from exact_relu.kernel.document import Record


class NoWitness(Record):
    """The witness of a claim that the kernel decides alone."""


class Claim(Record, tag_field="kind"):
    """A statement. Every field is part of it, and `verify` checks them all.

    The package `statements` puts claims into words, and says which questions they answer.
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
