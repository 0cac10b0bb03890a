"""Putting networks together without losing their block structure."""

from collections.abc import Callable
from typing import Any, cast

from exact_relu.kernel import blocks
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.judgement import Between
from exact_relu.kernel.limits import MAX_RUNS
from exact_relu.kernel.polynomial import Polynomial, variables
from exact_relu.kernel.symbolic.invariant import Scaled, after_steps
from exact_relu.network.arguments import whole
from exact_relu.network.core import Network, NetworkLike, as_part, made
from exact_relu.network.hints import Conditions, Contract, equal, listed, promising
from exact_relu.network.parameters import coefficient, plain, varies


def _joined(kind: Callable[..., blocks.Block], networks: list[Network]) -> Network:
    distinct = {id(network): network for network in networks}.values()
    hints = {block: hint for network in distinct for block, hint in network.hints.items()}
    family = any(network.is_family for network in distinct)
    return made(kind(part.block for part in networks), hints, family)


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
    networks = list(map(as_part, parts))
    if invariant is not None:
        networks = [_keeping(invariant, k, step) for k, step in enumerate(networks)]
    return _joined(blocks.Sequence, networks)


def parallel(*parts: NetworkLike) -> Network:
    """Each network acts on its own inputs. Widths add. Siegel (2023), Lemmas 3 and 5.

    The outputs of a shallower network are carried, at two neurons each.
    """
    return _joined(blocks.Parallel, list(map(as_part, parts)))


def repeat(
    step: NetworkLike | Callable[[Any], NetworkLike],
    times: Any,
    *,
    invariant: Conditions | None = None,
) -> Network:
    """`step`, applied `times` times. That may be a formula in parameters, which makes a family.

    `invariant(*values)` is a hint for proofs: the conditions that the step keeps true, and the
    quantities that it conserves or multiplies. With one, a proof costs the same at any length.

    `step` may be a function of k, the number of steps before it. The invariant then takes k first.
    """
    indexed = callable(step) and not isinstance(step, Network)
    if varies(times):
        return _loop(step, plain(times), invariant, indexed)
    times = whole(times, "the number of times")
    if indexed:
        return sequence(*map(cast(Callable, step), range(_few(times))), invariant=invariant)
    step = as_part(cast(NetworkLike, step))
    block = blocks.Repeat(step.block, times)
    if invariant is None:
        return made(block, step.hints, step.is_family)
    holds, scaled = _invariant(invariant, *variables("x", step.inputs))
    shows = after_steps(block, holds, scaled, times).conditions(Between)
    return made(block, {**step.hints, block: Contract(holds, shows, scaled=scaled)}, step.is_family)


def _few(steps: int) -> int:
    if steps > MAX_RUNS:
        raise InputError(f"more than {MAX_RUNS:,} steps differ, which is the limit")
    return steps


def _loop(step: Any, times: Polynomial, invariant: Conditions | None, indexed: bool) -> Network:
    from exact_relu.kernel.families.blocks import Loop
    from exact_relu.kernel.families.family import as_parameter
    from exact_relu.network.families import COUNTERS, loop_contract

    arguments = [coefficient(COUNTERS.before)] * indexed
    step = as_part(step(*arguments) if indexed else step)
    if indexed and any(
        getattr(inner, "index", None) for inner in blocks.numbered_blocks(step.block)
    ):
        raise InputError("a family cannot have one repeat that takes k inside another")
    loop = Loop(step.block, times, *map(as_parameter, arguments))
    if invariant is None:
        return made(loop, step.hints, family=True)
    holds, scaled = _invariant(invariant, *arguments, *variables("x", step.inputs))
    return made(loop, {**step.hints, loop: loop_contract(loop, holds, scaled)}, family=True)
