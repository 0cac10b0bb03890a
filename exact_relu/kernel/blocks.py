"""Networks with their block structure. A block's meaning is its flattening into layers."""

from collections import abc
from functools import cached_property
from itertools import pairwise
from typing import Generic, TypeVar

from exact_relu.kernel.affine import Affine, within_weights, within_width
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.limits import MAX_BLOCK_NESTING, MAX_DEPTH_BITS, MAX_LAYERS
from exact_relu.kernel.numbers import ONE, ZERO, Point, Rational, require_room, within_size

V = TypeVar("V")


class Block:
    """A ReLU network. Blocks are immutable, and compare by identity."""

    is_exact = True
    """Whether it is rational and piecewise linear. The theory `inexact` has the other blocks."""
    is_runs = False
    """Whether it is the `Runs` of a model. This is known without loading their theory."""
    state: int | None = None
    """The size of the state, if it is a recurrent network or the runs of one."""

    def __init__(
        self, inputs: int, outputs: int, depth: int, maps: int, parts: tuple["Block", ...] = ()
    ) -> None:
        self.inputs, self.outputs = within_width(inputs), within_width(outputs)
        self.depth = depth
        self.maps = maps
        self.parts = parts
        self.nesting: int = 1 + max((part.nesting for part in parts), default=0)
        if not inputs or not outputs:
            raise InputError("a network needs at least one input and one output")
        if not all(part.is_exact for part in parts):
            raise InputError("only rational piecewise-linear networks can be combined")
        if self.nesting > MAX_BLOCK_NESTING:
            raise InputError(
                f"blocks are nested more than {MAX_BLOCK_NESTING} deep, which is the limit"
            )
        if maps.bit_length() > MAX_DEPTH_BITS:
            raise InputError(f"a network has 2^{MAX_DEPTH_BITS} layers or more, which is the limit")

    @cached_property
    def layers(self) -> tuple[Affine, ...]:
        """The canonical flattening. ReLU follows every layer but the last."""
        self._require_few_maps()
        return tuple(self._flatten())

    @cached_property
    def width(self) -> int:
        """The most neurons in a ReLU layer."""
        return max((layer.outputs for layer in self.layers[:-1]), default=0)

    @cached_property
    def nonzeros(self) -> int:
        """How many weights and biases are not zero."""
        return sum(layer.nonzeros for layer in self.layers)

    @property
    def ideal(self) -> "Block":
        """The same block with nothing rounded."""
        return self

    def __call__(self, point: abc.Sequence[Rational]) -> Point:
        """The exact outputs at `point`."""
        if len(point) != self.inputs:
            raise InputError(f"the network has {self.inputs} inputs, but got {len(point)} values")
        self._require_few_maps()
        return tuple(map(within_size, run(self, point, _Evaluation())))

    def enclosure(self, point: abc.Sequence[Rational]) -> tuple[tuple[Rational, Rational], ...]:
        """An interval around each output, of one way in which the block may answer `point`."""
        return tuple((value, value) for value in self(point))

    def shortcut(self, point: abc.Sequence[Rational]) -> abc.Sequence[Rational] | None:
        """The outputs, if the block has a quicker way to them than through its layers."""
        return None

    def _require_few_maps(self) -> None:
        if self.maps > MAX_LAYERS:
            raise InputError(f"the network unrolls to over {MAX_LAYERS:,} layers, the limit")

    def _flatten(self) -> abc.Iterable[Affine]:
        raise NotImplementedError


class Layers(Block):
    """Affine maps with a ReLU between each and the next."""

    def __init__(self, layers: abc.Iterable[Affine]) -> None:
        self.layers = layers = tuple(layers)
        _require_chain(layers, "layer")
        super().__init__(layers[0].inputs, layers[-1].outputs, len(layers) - 1, len(layers))


class Sequence(Block):
    """Each part feeds the next. The affine maps that meet are composed into one."""

    def __init__(self, parts: abc.Iterable[Block]) -> None:
        parts = tuple(parts)
        _require_chain(parts, "part")
        depth, maps = sum(part.depth for part in parts), sum(part.maps for part in parts)
        super().__init__(parts[0].inputs, parts[-1].outputs, depth, maps, parts)

    def _flatten(self) -> abc.Iterable[Affine]:
        return _chained(self.parts)


class Repeat(Block):
    """The sequence of `times` copies of `body`."""

    def __init__(self, body: Block, times: int) -> None:
        if body.inputs != body.outputs:
            raise InputError(f"cannot repeat {body.inputs} inputs to {body.outputs} outputs")
        if times < 1:
            raise InputError(f"a block is repeated at least once, not {times} times")
        super().__init__(body.inputs, body.outputs, body.depth * times, body.maps * times, (body,))
        self.body, self.times = body, times

    def _flatten(self) -> abc.Iterable[Affine]:
        return _chained([self.body] * self.times)


class Parallel(Block):
    """Each part acts on its own inputs. Parts that end early have their outputs carried."""

    def __init__(self, parts: abc.Iterable[Block]) -> None:
        parts = tuple(parts)
        super().__init__(
            sum(part.inputs for part in parts),
            sum(part.outputs for part in parts),
            max((part.depth for part in parts), default=0),
            sum(part.maps for part in parts),
            parts,
        )

    def share(self, values: abc.Sequence) -> abc.Iterator[tuple[Block, abc.Sequence]]:
        """Each part with its own slice of `values`."""
        start = 0
        for part in self.parts:
            yield part, values[start : start + part.inputs]
            start += part.inputs

    def _flatten(self) -> abc.Iterable[Affine]:
        within_weights(len(self.parts) * self.depth)
        joined: dict[tuple[int, ...], Affine] = {}
        deepened = {part: deepened_layers(part, self.depth) for part in set(self.parts)}
        weights = 0
        for maps in zip(*(deepened[part] for part in self.parts), strict=True):
            key = tuple(map(id, maps))
            if key not in joined:
                checkpoint()
                weights = within_weights(weights + sum(m.nonzeros + m.outputs for m in maps))
                joined[key] = Affine.side_by_side(maps)
            yield joined[key]


class Recurrent(Sequence):
    """A step whose last `state` inputs and outputs are a state that starts at zero.

    As a function of one point it is the step itself.
    """

    state: int

    def __init__(self, step: Block, state: int) -> None:
        super().__init__([step])
        self.step, self.state = step, within_step(step, state)


def within_step(step: Block, state: int) -> int:
    if not 0 <= state < min(step.inputs, step.outputs):
        raise InputError(f"a state of {state} values must leave an input and an output")
    return state


def recurrent(step: Block, state: int) -> Block:
    """`Recurrent`, or its counterpart for a step with curves."""
    if step.is_exact:
        return Recurrent(step, state)
    return step.recurrent(state)  # type: ignore[attr-defined]


class Semantics(Generic[V]):
    """A way to run a network on values of some kind: numbers, polynomials, functions of x."""

    def summary(self, block: Block, values: abc.Sequence[V]) -> abc.Sequence[V] | None:
        """The block's outputs, if they are known without looking inside it."""
        return None

    def affine(self, layer: Affine, values: abc.Sequence[V]) -> abc.Sequence[V]:
        return layer(values)

    def activate(self, layer: Affine, values: abc.Sequence[V], after_relu: bool) -> abc.Sequence[V]:
        """The ReLU of the layer's outputs. If `after_relu`, none of its inputs was negative."""
        raise NotImplementedError


def run(block: Block, values: abc.Sequence[V], semantics: Semantics[V]) -> abc.Sequence[V]:
    """The block's outputs when its inputs are `values`. This is the one walk over blocks."""
    checkpoint()
    if (outputs := semantics.summary(block, values)) is not None:
        return outputs
    if isinstance(block, Parallel):
        return [value for part, own in block.share(values) for value in run(part, own, semantics)]
    if block.parts:
        for _ in range(block.times if isinstance(block, Repeat) else 1):
            for part in block.parts:
                values = run(part, values, semantics)
        return values
    for index, layer in enumerate(block.layers[:-1]):
        checkpoint()
        values = semantics.activate(layer, semantics.affine(layer, values), index > 0)
    return semantics.affine(block.layers[-1], values)


class _Evaluation(Semantics[Rational]):
    def summary(self, block: Block, values: abc.Sequence[Rational]) -> abc.Sequence | None:
        return block.shortcut(values)

    def affine(self, layer: Affine, values: abc.Sequence[Rational]) -> abc.Sequence[Rational]:
        require_room(filter(None, values), layer.outputs)
        return layer(values)

    def activate(self, layer: Affine, values: abc.Sequence[Rational], after_relu: bool) -> list:
        return [value if value > ZERO else ZERO for value in values]


def numbered_blocks(network: Block) -> dict[Block, int]:
    """The distinct blocks, numbered in the order that a depth-first walk finishes them."""
    numbers: dict[Block, int] = {}

    def visit(block: Block) -> None:
        if block not in numbers:
            for part in block.parts:
                visit(part)
            numbers[block] = len(numbers)

    visit(network)
    return numbers


def deepened_layers(block: Block, depth: int) -> tuple[Affine, ...]:
    """The block's layers at a greater depth, each output v carried as relu(v) - relu(-v)."""
    extra, size = depth - block.depth, block.outputs
    if not extra:
        return block.layers
    signs = tuple(((i, sign),) for i in range(size) for sign in (ONE, -ONE))
    differences = tuple(((2 * i, ONE), (2 * i + 1, -ONE)) for i in range(size))
    split = Affine(size, signs, (ZERO,) * (2 * size)).after(block.layers[-1])
    carry = [Affine.identity(2 * size)] * (extra - 1)
    return (*block.layers[:-1], split, *carry, Affine(2 * size, differences, (ZERO,) * size))


def _chained(parts: abc.Sequence[Block]) -> list[Affine]:
    layers = list(parts[0].layers)
    # Holding both maps keeps their ids from being reused.
    composed: dict[tuple[int, int], tuple[Affine, Affine, Affine]] = {}
    weights = 0
    for part in parts[1:]:
        last, first = layers[-1], part.layers[0]
        key = id(last), id(first)
        if key not in composed:
            checkpoint()
            composed[key] = first.after(last), last, first
            weights = within_weights(weights + composed[key][0].nonzeros)
        layers[-1] = composed[key][0] if part.depth else composed.pop(key)[0]
        layers += part.layers[1:]
    return layers


def _require_chain(links: abc.Sequence[Affine] | abc.Sequence[Block], name: str) -> None:
    if not links:
        raise InputError(f"a network needs at least one {name}")
    sizes = [(link.inputs, link.outputs) for link in links]
    for index, ((_, given), (taken, _)) in enumerate(pairwise(sizes)):
        if given != taken:
            raise InputError(f"{name} {index} gives {given} values, but the next takes {taken}")
