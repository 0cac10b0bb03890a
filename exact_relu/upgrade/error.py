"""Rule `piecewise`. Format 1 had no covers: its checker bisected each piece."""

from exact_relu.kernel.constructions.multilevel import Multilevel
from exact_relu.kernel.error.conditions import Integral, Near
from exact_relu.kernel.errors import InvalidCertificate, require
from exact_relu.kernel.judgement import Judgement, Step
from exact_relu.kernel.numbers import ZERO, Index, Rational
from exact_relu.search.error.medians import covered_pieces, piecewise_step
from exact_relu.upgrade.proofs import OldStep


class OldPiecewise(OldStep, tag="piecewise"):
    function: Multilevel
    error: Rational
    premise: Index
    bits: Index
    negligible: Rational = ZERO
    """For an integral: a distance that is not worth bounding more tightly."""

    def upgraded(self, goal: Judgement) -> Step:
        box = goal.domain.bounds()
        self.function.require_around(box)
        match goal.shows:
            case [Near(target=target, bound=bound)]:
                enough = bound - self.error
            case [Integral(target=target)]:
                enough = self.negligible
            case _:
                raise InvalidCertificate("the rule shows one bound on the distance from a formula")
        require(min(enough, self.negligible) >= 0, "an error is negative, or is above the bound")
        pieces = covered_pieces(self.function, target, box, enough, self.bits)
        return piecewise_step(self.function, self.error, self.premise, pieces)
