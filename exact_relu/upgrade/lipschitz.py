"""Lipschitz witnesses. Format 1 had other bounds on gradients, so the proof is found again."""

from typing import Literal

from msgspec.structs import asdict

from exact_relu.kernel.box import require_box
from exact_relu.kernel.document import Record
from exact_relu.kernel.errors import InvalidCertificate, require
from exact_relu.kernel.linear.lipschitz import Lipschitz, LipschitzWitness
from exact_relu.kernel.numbers import Index, Point, Rational
from exact_relu.network.domain import Domain
from exact_relu.search.linear.gradient_search import GradientSearch
from exact_relu.search.linear.split import confidently
from exact_relu.search.linear.steep import Steepest


class OldWitness(Record):
    points: tuple[Point, Point]
    cases: tuple[Index | Literal["bound"] | tuple[tuple[Index, Rational], ...], ...] | None = None

    def upgraded(self, claim: Lipschitz) -> LipschitzWitness:
        require_box(claim.domain, claim.network.inputs)
        require(claim.network.is_exact, "a Lipschitz constant is not proved of curves or of runs")
        domain = Domain(claim.domain, where=claim.where)
        search = GradientSearch(Steepest(claim.network, domain, claim.norm, claim.upper))

        def attempt(careful: bool) -> LipschitzWitness:
            if (found := search.run(careful)) is None:
                raise InvalidCertificate("a slope is above `upper`")
            witness = LipschitzWitness(self.points, **asdict(found))
            if found.cases is not None and not careful:
                claim.verify(witness)
            return witness

        return confidently(attempt)
