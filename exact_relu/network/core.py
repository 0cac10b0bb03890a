"""The network that users hold: a kernel block, with hints for whoever proves things about it."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias, cast

from exact_relu.kernel import blocks
from exact_relu.kernel.affine import Affine
from exact_relu.kernel.blocks import Block
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.numbers import ZERO, Number
from exact_relu.network.arguments import whole
from exact_relu.network.dense import dense_layer
from exact_relu.network.points import Tally, as_point, as_rows, in_order
from exact_relu.network.subnormals import keeping_subnormals
from exact_relu.statements import same_network

if TYPE_CHECKING:
    from exact_relu.kernel.graph.block import Graph
    from exact_relu.network.census import Census
    from exact_relu.network.expressions import Expression

Shape: TypeAlias = tuple[int, ...]

_CHEAP_FLATTENING = 150_000
"""So many products of weights take about a fifth of a second."""


@dataclass(frozen=True, eq=False)
class Network:
    """A ReLU network over the rationals. Two are equal when their flattened layers are.

    >>> net = Network.from_arrays([([[1], [-1]], [0, 0]), ([[1, 1]], [0])])
    >>> print(*net(["-1/3"]))
    1/3
    """

    block: Block
    hints: Mapping[Block, Any] = field(default_factory=dict)
    """What a prover may try to show about inner blocks. The kernel never sees or trusts them."""
    shapes: tuple[tuple[Shape, ...], tuple[Shape, ...]] | None = None
    """The shapes of the input tensors and of the output tensors, if its source had tensors."""
    arithmetic: str = "real"
    """What a bound on it is about by default: real numbers, or its runs in this arithmetic."""

    is_family: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if not isinstance(self.block, Block):
            raise InputError("a Network comes from xr.load, Network.from_arrays or Network.of")

    @staticmethod
    def stated_as(block: Any) -> "Network":
        """The network that a claim about this block is about. Its runs become what it means."""
        return Network(getattr(block, "model", block), arithmetic=arithmetic_of(block))

    @staticmethod
    def from_layers(layers: Iterable[Affine]) -> "Network":
        return Network(blocks.Layers(layers))

    @staticmethod
    @keeping_subnormals()
    def from_arrays(layers: Iterable[tuple[Any, Any]]) -> "Network":
        """From (W, b) pairs, where W has a row for each output. ReLU follows all but the last."""
        if not isinstance(layers, Iterable):
            raise InputError("the layers are a list of pairs (matrix, vector)")
        maps, tally = [], Tally("the weights")
        for index, layer in enumerate(layers):
            try:
                weights, bias = layer
                rows = (
                    in_order(row, "a row of weights")
                    for row in as_rows(weights, "a row for each output")
                )
                matrix = (map(tally.read, row) for row in rows)
                maps.append(dense_layer(matrix, None if bias is None else as_point(bias, tally)))
            except InputError as error:
                from exact_relu.network.parameters import varies

                if varies(layers):  # This is not asked first, as it would slow every large model.
                    from exact_relu.network.families import family_of_arrays

                    return family_of_arrays(layers)
                raise InputError(f"layer {index}: {error}") from None
            except (TypeError, ValueError):
                raise InputError(f"layer {index} is not a pair (matrix, vector)") from None
        return Network.from_layers(maps)

    @staticmethod
    def of(inputs: Sequence["Expression"], outputs: Sequence["Expression | Number"]) -> "Network":
        """The network that computes `outputs`, which are written with `relu` and `inputs`."""
        from exact_relu.network.expressions import network_of

        return network_of(inputs, outputs)

    @cached_property
    def flat(self) -> "Network":
        """The network to state claims about layers of: each graph is replaced by its layers."""
        return (
            self if (block := _flat(self.block)) is self.block else Network(block, {}, self.shapes)
        )

    @cached_property
    def census(self) -> "Census | None":
        """If the network or its step is one graph: what its arrays show of its layers."""
        step = getattr(self.block, "step", self.block)
        if step not in (graphs := graphs_in(step)) or not step.is_exact:
            return None
        from exact_relu.network.census import census_of  # It loads NumPy.

        return census_of(graphs[0])

    @property
    def is_cheap_to_flatten(self) -> bool:
        """Whether its graphs, if it has any, are small enough to flatten just for a report."""
        if not (graphs := graphs_in(self.block)) or not self.block.is_exact:
            return self.block.is_exact
        from exact_relu.network.census import flattening_cost

        return sum(map(flattening_cost, graphs)) <= _CHEAP_FLATTENING

    def _size(self, name: str) -> int:
        counted = self.census.sizes if self.census else {}
        return counted[name] if name in counted else getattr(self.flat.block, name)

    @property
    def inputs(self) -> int:
        return self.block.inputs

    @property
    def outputs(self) -> int:
        return self.block.outputs

    @property
    def depth(self) -> int:
        """How many ReLU layers there are."""
        return self._size("depth")

    @property
    def width(self) -> int:
        """The most neurons in a ReLU layer."""
        return self._size("width")

    @property
    def nonzeros(self) -> int:
        """How many weights and biases are not zero."""
        return self._size("nonzeros")

    @property
    def layers(self) -> tuple[Affine, ...]:
        return self.flat.block.layers

    @property
    def state(self) -> int | None:
        """The size of the state, or None if the network is not recurrent."""
        return self.block.state

    def sizes(self) -> dict[str, int]:
        names = ("inputs", "outputs", "depth", "width", "nonzeros")
        return {name: getattr(self, name) for name in names}

    def known_sizes(self) -> dict[str, int]:
        """`sizes()`, or those that need no flattening if the network is too large for it."""
        if self.is_cheap_to_flatten:
            with suppress(InputError):
                return self.sizes()
        known = {} if graphs_in(self.block) else {"depth": self.depth}
        known = self.census.sizes if self.census else known
        return {"inputs": self.inputs, "outputs": self.outputs, **known}

    def __call__(self, point: Any) -> list[Any]:
        """The exact outputs at a point, or the outputs as expressions if given expressions."""
        from exact_relu.network.expressions import Expression, apply_network

        values = point if isinstance(point, list | tuple) else [point]
        if any(isinstance(value, Expression) for value in values):
            return apply_network(self, values)
        return list(self.block(as_point(point)))

    def evaluate(self, points: Any, arithmetic: str | None = None) -> list[list[Any]]:
        """The outputs at many points, a row for each: exact, or those of the stated run.

        One that is not rational is rounded to a float64.
        """
        from exact_relu.network.arithmetic import meant
        from exact_relu.network.batch import evaluate_batch

        return evaluate_batch(meant(self, arithmetic), points)

    def enclose(
        self, points: Any, arithmetic: str | None = None, no_saturation: bool = False
    ) -> list[list[tuple[Any, Any]]]:
        """By point and output, an interval that holds every run. It is infinite past overflow."""
        from exact_relu.network.arithmetic import meant
        from exact_relu.network.batch import enclose_batch

        return enclose_batch(meant(self, arithmetic, no_saturation), points)

    def recurrent(self, state: int) -> "Network":
        """This network as a step whose last `state` inputs and outputs are its state."""
        block = blocks.recurrent(self.block, whole(state, "the state", 0))
        return Network(block, self.hints, arithmetic=self.arithmetic)

    def simulate(self, signal: Iterable[Any], arithmetic: str | None = None) -> list[list[Any]]:
        """The outputs of a recurrent network over time, from the zero state, as in `evaluate`."""
        from exact_relu.network.arithmetic import meant
        from exact_relu.network.batch import evaluate_batch

        if (size := self.state) is None:
            raise InputError("the network has no state, so it takes points and not a sequence")
        inputs, outputs = Tally(), Tally("the outputs")
        block = meant(self, arithmetic)
        if block.is_exact and self.census and self.is_cheap_to_flatten:
            block = blocks.Layers(self.layers)  # A small graph steps faster as layers.
        state, cut, rows = (ZERO,) * size, block.outputs - size, []
        for row in as_rows(signal, "a row for each time"):
            point = (*as_point(row, inputs), *state)
            values = block(point) if block.is_exact else tuple(*evaluate_batch(block, [point]))
            state = values[cut:]
            rows.append(list(map(outputs.count, values[:cut])))
        return rows

    def output(self, index: int, with_state: bool = False) -> "Network":
        """The network with only this output, counted from 0. It stays recurrent `with_state`."""
        count = self.outputs - with_state * (self.state or 0)
        if (index := whole(index, "the output", 0)) >= count:
            raise InputError(f"there is no output {index}: they are 0 to {count - 1}")
        if count == 1:
            return self
        if with_state and self.state:
            step = Network(cast(blocks.Recurrent, self.block).step, arithmetic=self.arithmetic)
            return step._picked([index, *range(count, self.outputs)]).recurrent(self.state)
        inner: Any = getattr(self.block, "step", None)
        # A step that is a graph stays one, so that its runs keep their types.
        return (replace(self, block=inner) if hasattr(inner, "nodes") else self)._picked([index])

    def _picked(self, indices: list[int]) -> "Network":
        pick = Affine.select(self.outputs, indices)
        shapes = self.shapes and (self.shapes[0], ((len(indices),),))
        if isinstance(self.block, blocks.Layers):
            layers = [*self.layers[:-1], pick.after(self.layers[-1])]
            return replace(self, block=blocks.Layers(layers), shapes=shapes)
        if not self.block.parts:
            from exact_relu.network.graphs import with_outputs

            graph = with_outputs(cast("Graph", self.block), indices)
            return replace(self, block=graph, shapes=shapes)
        return replace(
            self, block=blocks.Sequence([self.block, blocks.Layers([pick])]), shapes=shapes
        )

    def __eq__(self, other: object) -> bool:
        from exact_relu.statements import same_blocks

        return isinstance(other, Network) and (
            same_blocks(self.block, other.block)
            or (
                hash(self) == hash(other)
                and self.block.is_exact
                and other.block.is_exact
                and same_network(self.flat.block, other.flat.block)
            )
        )

    def __hash__(self) -> int:
        return hash((self.inputs, self.outputs))

    def __repr__(self) -> str:
        return f"<Network: {self.inputs} -> {self.outputs}, depth {self.block.depth}>"


def arithmetic_of(block: Block | None) -> str:
    return getattr(block, "arithmetic", "real")


def graphs_in(network: Block) -> list["Graph"]:
    leaves = (block for block in blocks.numbered_blocks(network) if not block.parts)
    return [cast("Graph", leaf) for leaf in leaves if not isinstance(leaf, blocks.Layers)]


def _flat(network: Block) -> Block:
    """The same blocks, around graphs that are replaced where the kernel flattens them otherwise."""
    if not (graphs := graphs_in(network)):
        return network
    from exact_relu.network.graphs import flat_graph  # It loads NumPy.

    flat: dict[Block, Block] = {graph: flat_graph(graph) for graph in graphs}
    for block in blocks.numbered_blocks(network):
        parts = tuple(flat[part] for part in block.parts)
        match block:
            case _ if parts == block.parts:
                flat.setdefault(block, block)
            case blocks.Recurrent():
                flat[block] = blocks.Recurrent(parts[0], block.state)
            case blocks.Repeat():
                flat[block] = blocks.Repeat(parts[0], block.times)
            case blocks.Sequence() | blocks.Parallel():
                flat[block] = type(block)(parts)
    return flat[network]


NetworkLike: TypeAlias = Network | str | os.PathLike[str]


def as_network(value: NetworkLike) -> Network:
    """The network itself, or the one in the file at this path."""
    network: Any = as_part(value)
    return network.refuse() if network.is_family else network


def made(block: Block, hints: Mapping[Block, Any], family: bool) -> Network:
    if not family:
        return Network(block, hints)
    from exact_relu.network.families import NetworkFamily

    return NetworkFamily(block, hints)


def as_part(value: NetworkLike) -> Network:
    """`as_network`, for a combination, of which a family may be a part."""
    if isinstance(value, Network):
        return value
    if isinstance(value, str | os.PathLike):
        from exact_relu.formats.networks import load

        return load(value)
    advice = ": use its .network" if isinstance(getattr(value, "network", None), Network) else ""
    raise InputError(f"expected a Network or a path, got a {type(value).__name__}{advice}")
