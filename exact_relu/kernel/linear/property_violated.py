"""An input that reaches an unsafe set."""

from functools import cached_property
from typing import ClassVar

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box, contains, require_box, require_names
from exact_relu.kernel.claim import Claim, NoWitness
from exact_relu.kernel.errors import require
from exact_relu.kernel.linear.failures import Failure
from exact_relu.kernel.linear.property import Unsafe
from exact_relu.kernel.numbers import Point


class PropertyViolated(Claim, tag="property_violated", dict=True):
    """The counterexample is unsafe."""

    verdict: ClassVar = "refuted"
    network: Block
    unsafe: tuple[Unsafe, ...]
    counterexample: Point
    names: tuple[str, ...] = ()

    @cached_property
    def outputs(self) -> Box:
        """Kept, as one exact run of a large network is most of this check."""
        return self.network.enclosure(self.counterexample)

    def reaches(self, part: Unsafe) -> bool:
        require_box(part.box, self.network.inputs)
        ways = [Failure.of(all_of, self.network) for all_of in part.any_of]
        point = self.counterexample
        return contains(part.box, point) and any(way.happens(point, self.outputs) for way in ways)

    def verify(self, witness: NoWitness) -> None:
        require_names(self.names, self.network.inputs)
        require(any(map(self.reaches, self.unsafe)), "the counterexample is not in the unsafe set")
