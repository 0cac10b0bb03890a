"""Putting networks together without losing their block structure."""

from collections.abc import Iterable
from typing import Any

from exact_relu.kernel import blocks
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.judgement import Between
from exact_relu.kernel.polynomial import variables
from exact_relu.kernel.symbolic.invariant import Scaled, after_steps
from exact_relu.network.arguments import whole
from exact_relu.network.core import Network, NetworkLike, as_network
from exact_relu.network.hints import Conditions, Contract, equal, listed, promising


def _hints(networks: Iterable[Network]) -> dict:
    distinct = {id(network): network for network in networks}.values()
    return {block: hint for network in distinct for block, hint in network.hints.items()}


def _invariant(
    invariant: Conditions, *arguments: Any
) -> tuple[tuple[Between, ...], tuple[Scaled, ...]]:
    items = listed(invariant, *arguments, kinds=Between | Scaled)
    holds = tuple(item for item in items if isinstance(item, Between))
    return holds, tuple(item for item in items if isinstance(item, Scaled))


def _keeping(invariant: Conditions, index: int, step: Network) -> Network:
    given, before = _invariant(invariant, index, *variables("x", step.inputs))
    kept, after = _invariant(invariant, index + 1, *variables("y", step.outputs))
    if len(before) != len(after):
        raise InputError("an invariant must conserve the same number of quantities at every step")
    carried = [
        equal(new.quantity, old.quantity * old.factor)
        for old, new in zip(before, after, strict=True)
    ]
    return promising(step, Contract(given, (*kept, *carried)))


def sequence(*parts: NetworkLike, invariant: Conditions | None = None) -> Network:
    """Each network feeds the next. Depths add. Siegel (2023), Lemma 2.

    `invariant(k, *values)` is a hint for proofs: the conditions on the values after k networks,
    and the quantities that they conserve.
    """
    networks = list(map(as_network, parts))
    if invariant is not None:
        networks = [_keeping(invariant, k, step) for k, step in enumerate(networks)]
    return Network(blocks.Sequence(part.block for part in networks), _hints(networks))


def parallel(*parts: NetworkLike) -> Network:
    """Each network acts on its own inputs. Widths add. Siegel (2023), Lemmas 3 and 5.

    The outputs of a shallower network are carried, at two neurons each.
    """
    networks = list(map(as_network, parts))
    return Network(blocks.Parallel(part.block for part in networks), _hints(networks))


def repeat(step: NetworkLike, times: int, *, invariant: Conditions | None = None) -> Network:
    """`step`, applied `times` times.

    `invariant(*values)` is a hint for proofs: the conditions that the step keeps true, and the
    quantities that it conserves or multiplies. With one, a proof costs the same at any length.
    """
    step = as_network(step)
    times = whole(times, "the number of times")
    block = blocks.Repeat(step.block, times)
    if invariant is None:
        return Network(block, step.hints)
    holds, scaled = _invariant(invariant, *variables("x", step.inputs))
    shows = after_steps(block, holds, scaled, times).conditions(Between)
    return Network(block, {**step.hints, block: Contract(holds, shows, scaled=scaled)})
