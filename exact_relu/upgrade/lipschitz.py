"""Lipschitz witnesses. Format 1 had other bounds on gradients, so the proof is found again."""

from typing import Literal

from msgspec.structs import replace

from exact_relu.kernel.box import require_box
from exact_relu.kernel.document import Record
from exact_relu.kernel.errors import InvalidCertificate
from exact_relu.kernel.linear.lipschitz import Lipschitz, LipschitzWitness
from exact_relu.kernel.numbers import Index, Point, Rational
from exact_relu.search.linear.lipschitz import LipschitzSearch
from exact_relu.search.linear.split import confidently


class OldWitness(Record):
    points: tuple[Point, Point]
    cases: tuple[Index | Literal["bound"] | tuple[tuple[Index, Rational], ...], ...] | None = None

    def upgraded(self, claim: Lipschitz) -> LipschitzWitness:
        require_box(claim.domain, claim.network.inputs)
        search = LipschitzSearch(claim.network, claim.domain, claim.norm, claim.upper)

        def attempt(careful: bool) -> LipschitzWitness:
            if (found := search.run(careful)) is None:
                raise InvalidCertificate("a slope is above `upper`")
            witness = replace(found, points=self.points)
            if found.cases is not None and not careful:
                claim.verify(witness)
            return witness

        return confidently(attempt)
