"""Contracts and invariants: what a builder expects of its blocks. Provers have them checked."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

from exact_relu.kernel import blocks
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.judgement import Between, Step, is_zero
from exact_relu.kernel.numbers import ZERO, Number, rational
from exact_relu.kernel.polynomial import Polynomial, frac, variables
from exact_relu.kernel.symbolic.invariant import Scaled
from exact_relu.network.core import Network, NetworkLike, as_part, made
from exact_relu.network.parameters import plain, varies

Conditions: TypeAlias = Callable[..., Iterable[Any]] | Iterable[Any]
"""Conditions, or a function from the variables to conditions."""


@dataclass(frozen=True)
class Contract:
    """For inputs x that satisfy `given`, x and the outputs y satisfy `shows`."""

    given: tuple[Between, ...]
    shows: tuple[Between, ...]
    step: Step | None = None
    """A step without premises that proves it. By default the block is run symbolically."""
    scaled: tuple[Scaled, ...] | None = None
    """For a repeat whose `given` is an invariant: the quantities that each step multiplies."""


def floor(p: Polynomial) -> Polynomial:
    """The greatest integer that is at most p."""
    return plain(p) - frac(plain(p))


def between(lo: Any, value: Any, hi: Any) -> Any:
    """The condition lo <= value <= hi. None leaves an end open.

    If an end is not a number, it is a pair of conditions, which stands wherever one may.
    """
    if varies(lo, hi):
        sides = (lo, value), (value, hi)
        return tuple(Between(plain(b) - plain(a), ZERO) for a, b in sides if None not in (a, b))
    ends = (None if end is None else rational(end) for end in (lo, hi))
    return Between(plain(value), *ends)


def equal(left: Any, right: Any) -> Between:
    """The condition left = right."""
    return is_zero(plain(left) - plain(right))


def integer(value: Any) -> Between:
    """The condition that `value` is an integer."""
    return is_zero(frac(plain(value)))


def conserved(quantity: Any, factor: Number = 1) -> Scaled:
    """In an invariant: each step multiplies `quantity` by `factor`."""
    return Scaled(plain(quantity), rational(factor))


def listed(conditions: Conditions, *arguments: Any, kinds: Any = Between) -> tuple[Any, ...]:
    """The conditions themselves, whether given directly or as a function of `arguments`."""
    found = conditions(*arguments) if callable(conditions) else conditions
    items = tuple(found) if isinstance(found, Iterable) else (found,)
    items = tuple(one for item in items for one in (item if type(item) is tuple else [item]))
    for item in items:
        if not isinstance(item, kinds):
            advice = "write it with between, equal or integer"
            raise InputError(f"a {type(item).__name__} is not a condition: {advice}")
    return items


def contract_of(network: Network, given: Conditions, shows: Conditions) -> Contract:
    """`given` may be a function of the inputs, and `shows` of the inputs and then the outputs."""
    x, y = variables("x", network.inputs), variables("y", network.outputs)
    return Contract(listed(given, *x), listed(shows, *x, *y))


def promising(network: Network, contract: Contract) -> Network:
    """The same network, with a contract that proofs use in place of looking inside it."""
    # A block of its own lets one network make different promises in different places.
    block = blocks.Sequence([network.block])
    return made(block, {**network.hints, block: contract}, network.is_family)


def with_contract(network: NetworkLike, given: Conditions, shows: Conditions) -> Network:
    """The same network, with a hint: inputs that satisfy `given` lead to `shows`.

    `given` is a function of the inputs, and `shows` of the inputs and then the outputs.
    """
    network = as_part(network)
    return promising(network, contract_of(network, given, shows))
