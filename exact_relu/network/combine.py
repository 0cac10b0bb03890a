"""Putting networks together without losing their block structure."""

from exact_relu.kernel import blocks
from exact_relu.network.core import Network


def _hints(networks: tuple[Network, ...]) -> dict:
    return {block: hint for network in networks for block, hint in network.hints.items()}


def sequence(*networks: Network) -> Network:
    """Each network feeds the next. Depths add. Siegel (2023), Lemma 2."""
    return Network(blocks.Sequence(network.block for network in networks), _hints(networks))


def parallel(*networks: Network) -> Network:
    """Each network acts on its own inputs. Widths add. Siegel (2023), Lemmas 3 and 5.

    The outputs of a shallower network are carried, at two neurons each.
    """
    return Network(blocks.Parallel(network.block for network in networks), _hints(networks))


def repeat(step: Network, times: int) -> Network:
    """`step`, applied `times` times."""
    return Network(blocks.Repeat(step.block, times), step.hints)
