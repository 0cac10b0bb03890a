"""Rule `symbolic` of format 1, which had no answers: the checker searched for them."""

from exact_relu.kernel.judgement import Judgement, Step
from exact_relu.kernel.symbolic.execution import Lemma
from exact_relu.search.symbolic.answers import answered
from exact_relu.upgrade.proofs import OldStep


class OldSymbolic(OldStep, tag="symbolic"):
    lemmas: tuple[Lemma, ...] = ()

    def upgraded(self, goal: Judgement) -> Step:
        return answered(goal, self.lemmas)
