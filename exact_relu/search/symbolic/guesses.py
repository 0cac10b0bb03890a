"""Hints for a deep network that came without them. A wrong guess only makes a proof fail."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from math import log2

from exact_relu.kernel import blocks
from exact_relu.kernel.affine import Affine
from exact_relu.kernel.blocks import Block, Repeat, numbered_blocks
from exact_relu.kernel.errors import InputError, InvalidCertificate
from exact_relu.kernel.judgement import Between, Proof
from exact_relu.kernel.symbolic.regroup import Regroup
from exact_relu.network.core import Network

MANY_DOUBLINGS = 12
"""With fewer, listing the pieces is quick."""
GUESSED_CASES = 1024
"""For each condition. A good guess needs few, and a poor one should fail soon."""
FEW_COPIES = 12
"""Unrolling so few costs little more than finding an invariant, and says more."""
MAX_FLAT_DEPTH = 5000
MAX_FLAT_WIDTH = 2048


def _doublings_of(layer: Affine) -> float:
    """Rows are told apart by three of their weights, which is enough for a trained layer."""
    directions = Counter(
        tuple(
            (column, weight / row[0][1]) for column, weight in (row[0], row[len(row) // 2], row[-1])
        )
        for row in layer.rows
        if row
    )
    return sum(map(log2, directions.values()))


def doublings(network: Network) -> float:
    """About log2 of the number of pieces that its blocks without hints make by folding.

    A fold takes two neurons with parallel weights. A trained network has none.
    """
    if network.block.depth < 2 or not network.is_cheap_to_flatten:
        return 0
    counts: dict[Block, float] = {}
    for block in numbered_blocks(network.block):
        if block in network.hints:
            counts[block] = 0
        elif block.parts:
            times = min(block.times, MAX_FLAT_DEPTH) if isinstance(block, Repeat) else 1
            counts[block] = times * sum(counts[part] for part in block.parts)
        else:
            counts[block] = sum(map(_doublings_of, block.layers[:-1]))
    return counts[network.block]


def _of_repeats(network: Network, given: tuple[Between, ...]) -> Network | None:
    from exact_relu.search.symbolic.repeats import with_invariants

    inner = numbered_blocks(network.block)
    repeats = [block for block in inner if isinstance(block, Repeat)]
    if all(block in network.hints for block in repeats):
        return None
    # Whatever else folds would be run case by case.
    rest = Network(network.block, dict.fromkeys([*network.hints, *repeats]))
    return with_invariants(network, given) if doublings(rest) <= MANY_DOUBLINGS else None


def _flat(network: Network) -> Block:
    if network.block.depth > MAX_FLAT_DEPTH or network.block.width > MAX_FLAT_WIDTH:
        raise InputError("the network is too large to flatten")
    return network.block


def _stages(network: Network) -> list[blocks.Layers]:
    from exact_relu.search.symbolic.stages import stages_of

    return stages_of(_flat(network).layers)


def _own_steps(block: Block) -> Iterator[blocks.Layers]:
    """The parts of its sequences and repeats in turn, each as a new block."""
    if isinstance(block, blocks.Sequence | Repeat) and block.depth:
        for part in block.parts * getattr(block, "times", 1):
            yield from _own_steps(part)
    else:
        yield blocks.Layers(block.layers)


def _of_digits(network: Network, given: tuple[Between, ...]) -> Network | None:
    from exact_relu.search.symbolic.digits import in_digits
    from exact_relu.search.symbolic.scout import Scout

    scout = Scout(network.inputs, given, {}, cases=0)
    if not scout.facts.fractions():
        return None
    stages = _stages(network)
    return Network(blocks.Sequence(stages), scout.hints) if in_digits(scout, stages) else None


def _of_stretches(
    network: Network, given: tuple[Between, ...], as_written: bool = False
) -> Network | None:
    from exact_relu.search.symbolic.points import Inputs
    from exact_relu.search.symbolic.repeats import MAX_STATE, SAMPLES
    from exact_relu.search.symbolic.scout import Scout
    from exact_relu.search.symbolic.stretches import in_stretches

    stages = list(_own_steps(_flat(network))) if as_written else _stages(network)
    points = Inputs(network.block, given).generic(SAMPLES)
    if len(stages) < 2 or not points or any(stage.inputs > MAX_STATE for stage in stages):
        return None
    parts = in_stretches(scout := Scout(network.inputs, given, {}), stages, points)
    return Network(blocks.Sequence(parts), scout.hints) if scout.hints else None


def guesses(network: Network, given: tuple[Between, ...]) -> Iterator[Network]:
    """Networks with the same layers, and with hints for inputs that satisfy `given`."""
    copies = [b.times for b in numbered_blocks(network.block) if isinstance(b, Repeat)]
    short = max(copies, default=0) <= FEW_COPIES
    flat = _of_digits, _of_stretches
    ways = (*flat, _of_repeats) if short else (_of_repeats, *flat)
    # A step of several layers may keep a quantity that no cut between its layers shows.
    for way in *ways, partial(_of_stretches, as_written=True):
        guess = None
        with suppress(InputError, InvalidCertificate):  # A limit was passed.
            guess = way(network, given)
        if guess is not None:
            yield guess


def regrouped(proof: Proof, guess: Network, network: Network) -> Proof:
    """A proof about the network, from one about a guess."""
    if guess.block is network.block:
        return proof
    return Proof([*proof.steps, Regroup(guess.block, len(proof.steps) - 1)])
