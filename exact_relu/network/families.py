"""The family that users hold: a network for each value of its parameters."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from operator import mul
from typing import Any, NoReturn

from exact_relu.kernel.affine import Affine
from exact_relu.kernel.blocks import Block, Layers, Repeat
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.families.blocks import Loop, Substitution
from exact_relu.kernel.families.family import Family
from exact_relu.kernel.families.induction import Counters, Induction
from exact_relu.kernel.judgement import Between, Judgement
from exact_relu.kernel.numbers import ONE, ZERO
from exact_relu.kernel.polynomial import Atom, Polynomial, as_polynomial, atom_order
from exact_relu.kernel.powers import parameter, parameters_in
from exact_relu.kernel.symbolic.conditions import given_in
from exact_relu.kernel.symbolic.invariant import Scaled
from exact_relu.network.arguments import whole
from exact_relu.network.core import Network
from exact_relu.network.expressions import inputs
from exact_relu.network.hints import Contract
from exact_relu.network.parameters import INDEX, REST, coefficient, is_invertible

Values = Mapping[Atom, Polynomial]
COUNTERS = Counters(parameter(INDEX, 0), parameter(REST, 0))


@dataclass(frozen=True, eq=False, repr=False)
class NetworkFamily(Network):
    """What `Network.of`, `repeat` and the other combinations give when they meet a parameter."""

    is_family = True

    @property
    def stated(self) -> Family:
        return Family(self.block)

    @property
    def parameters(self) -> tuple[str, ...]:
        return tuple(map(str, sorted(self.stated.parameters, key=atom_order)))

    @property
    def depth(self) -> Any:
        """A formula in the parameters."""
        return coefficient(self.stated.size[1])

    @property
    def width(self) -> int:
        """No network of the family is wider."""
        return self.stated.size[0]

    def at(self, **values: int) -> Network:
        """The network for these values of the parameters, with its hints."""
        own = {str(atom): atom for atom in self.stated.parameters}
        if own.keys() != values.keys():
            raise InputError(f"give a value to each parameter: {', '.join(sorted(own))}")
        exact = {p: whole(values[name], name, p.least) for name, p in own.items()}
        return self.instance({p: as_polynomial(value) for p, value in exact.items()})

    def instance(self, values: Values) -> Network:
        substitution = Substitution(values)
        return Network(substitution(self.block), carried(self.hints, substitution))

    @property
    def layers(self) -> Any:
        return self.block.layers if isinstance(self.block, Layers) else self.refuse()

    def __call__(self, point: Any) -> list[Any]:
        symbolic = isinstance(point, list | tuple) and any(hasattr(v, "node") for v in point)
        return super().__call__(point) if symbolic or hasattr(point, "node") else self.refuse()

    def refuse(self, *arguments: Any, **keywords: Any) -> NoReturn:
        example = ", ".join(f"{name}=..." for name in self.parameters)
        raise InputError(f"this needs one network, and not a family: choose one by .at({example})")

    evaluate = enclose = simulate = recurrent = sizes = known_sizes = refuse
    flat = nonzeros = property(refuse)

    def __eq__(self, other: object) -> bool:
        from exact_relu.statements import same_blocks

        return isinstance(other, NetworkFamily) and same_blocks(self.block, other.block)

    __hash__ = Network.__hash__

    def __repr__(self) -> str:
        names = ", ".join(self.parameters)
        return f"<Family in {names}: {self.inputs} -> {self.outputs}, depth {self.depth}>"


def family_of_arrays(layers: Iterable[tuple[Any, Any]]) -> NetworkFamily:
    maps: list[Affine] = []
    for weights, bias in layers:
        x = inputs(len(weights[0]))
        bias = [0] * len(weights) if bias is None else bias
        if any(len(row) != len(x) for row in weights) or len(bias) != len(weights):
            raise InputError(f"layer {len(maps)}: its rows, or its bias, have the wrong length")
        sums = (sum(map(mul, x, row)) + own for row, own in zip(weights, bias, strict=True))
        maps += Network.of(x, list(sums)).layers
    return NetworkFamily(Layers(maps))


def contract_from(goal: Judgement, **fields: Any) -> Contract:
    return Contract(given_in(goal), goal.conditions(Between), **fields)


def _in_units(holds: tuple[Between, ...]) -> tuple[Between, ...]:
    """0 <= t <= 4^-k becomes 0 <= 4^k t <= 1, which a run can use as a box."""
    for i, (a, b) in enumerate(pairwise(holds)):
        length = a.value + b.value
        is_power = length.degree and is_invertible(length) and length.leading > 0
        if is_power and (a.lo, a.hi) == (b.lo, b.hi) == (0, None):
            return *holds[:i], Between(a.value / length, ZERO, ONE), *_in_units(holds[i + 2 :])
    return holds


def loop_contract(loop: Loop, holds: tuple[Between, ...], scaled: tuple[Scaled, ...]) -> Contract:
    """Its `step` lacks a premise, which the search supplies."""
    stated = parameters_in(*(c.value for c in holds), *(s.quantity for s in scaled))
    counted = loop.index is not None or COUNTERS.before.atoms[0] in stated
    step = Induction(_in_units(holds), scaled, 0, COUNTERS if counted else None)
    return contract_from(step.across(loop, 0, loop.times, {}), step=step)


def substituted(contract: Contract, values: Values) -> Contract:
    def put(conditions: tuple[Between, ...]) -> tuple[Between, ...]:
        return tuple(condition.substitute(values) for condition in conditions)

    scaled = contract.scaled and _scaled(contract.scaled, values)
    return replace(contract, given=put(contract.given), shows=put(contract.shows), scaled=scaled)


def _scaled(scaled: tuple[Scaled, ...], values: Values) -> tuple[Scaled, ...]:
    return tuple(Scaled(own.quantity.substitute(values), own.factor) for own in scaled)


def carried(hints: Mapping[Block, Contract], done: Substitution) -> dict[Block, Contract]:
    """The hints for the blocks that a substitution has made."""
    found: dict[Block, Contract] = {}
    for old, new in done.images.items():
        if old in hints:
            found |= _hints_for(old, new, hints[old], done.values)
    return found


def _hints_for(old: Block, new: Block, contract: Contract, values: Values) -> dict[Block, Contract]:
    """A loop may have become another loop, a repeat, a sequence of its steps, or nothing."""
    if not (isinstance(old, Loop) and isinstance(step := contract.step, Induction)):
        return {new: substituted(contract, values)}
    if isinstance(new, Loop):
        holds = tuple(condition.substitute(values) for condition in step.holds)
        return {new: loop_contract(new, holds, _scaled(step.scaled, values))}
    if isinstance(new, Repeat):
        return {new: substituted(replace(contract, step=None, scaled=step.scaled), values)}
    steps = enumerate(new.parts)
    return {part: contract_from(step.across(part, k, 1, values)) for k, part in steps}
