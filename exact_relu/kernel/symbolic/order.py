"""Each output is an order statistic of the inputs, whatever real numbers they are."""

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.claim import Claim, NoWitness
from exact_relu.kernel.errors import require
from exact_relu.kernel.judgement import Judgement, ProofWitness
from exact_relu.kernel.numbers import Index, Point
from exact_relu.kernel.symbolic.order_statistic import Ranked


def require_ranks(network: Block, ranks: tuple[int, ...]) -> None:
    require(len(ranks) == network.outputs, f"{len(ranks)} ranks for {network.outputs} outputs")
    within = all(1 <= rank <= network.inputs for rank in ranks)
    require(within, f"a rank is not from 1, the largest input, to {network.inputs}")


def first_misplaced(network: Block, ranks: tuple[int, ...], point: Point) -> int | None:
    """The first output that is not the input of its rank at this point."""
    ordered, outputs = sorted(point, reverse=True), network(point)
    return next((i for i, rank in enumerate(ranks) if outputs[i] != ordered[rank - 1]), None)


class Order(Claim, tag="order"):
    network: Block
    ranks: tuple[Index, ...]

    Witness = ProofWitness

    def goal(self) -> Judgement:
        shows = tuple(Ranked(output, rank) for output, rank in enumerate(self.ranks))
        return Judgement.of(self.network, (), shows)

    def verify(self, witness: ProofWitness) -> None:
        require_ranks(self.network, self.ranks)
        witness.proof.establish(self.goal())


class OrderBroken(Claim, tag="order_broken"):
    network: Block
    ranks: tuple[Index, ...]
    counterexample: Point

    verdict = "refuted"

    def verify(self, witness: NoWitness) -> None:
        require_ranks(self.network, self.ranks)
        point = self.counterexample
        require(len(point) == self.network.inputs, "the counterexample has the wrong length")
        wrong = first_misplaced(self.network, self.ranks, point)
        require(wrong is not None, "every output is right at the counterexample")
