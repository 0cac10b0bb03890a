"""A network's flat layers as a sequence of stages, with few values between each and the next."""

from collections import Counter
from collections.abc import Sequence

from exact_relu.kernel.affine import Affine, Row, sparse_row
from exact_relu.kernel.blocks import Layers
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.numbers import ONE, ZERO
from exact_relu.search.symbolic.quantities import dependencies

MAX_DIRECTIONS = 128
REACH = 3
"""A layer is inside a step if fewer values pass both before and after it, within so many layers."""


def _direction(row: Row) -> Row:
    return tuple([(column, weight / row[0][1]) for column, weight in row])


def _factored(layer: Affine) -> tuple[Affine, Affine]:
    """Maps to and from a state: independent directions of the rows, the commonest first."""
    checkpoint()
    directions = list(map(_direction, layer.rows))
    listed = [direction for direction, _ in Counter(filter(None, directions)).most_common()]
    # Each rises with its first neuron, as a digit does with its ramps.
    first = dict(zip(directions[::-1], layer.rows[::-1], strict=True))
    signs = [ONE if first[own][0][1] > 0 else -ONE for own in listed]
    if len(listed) > MAX_DIRECTIONS:
        raise InputError(f"a layer has neurons in over {MAX_DIRECTIONS} directions")
    dense = [[row.get(c, ZERO) for c in range(layer.inputs)] for row in map(dict, listed)]
    dependent = dependencies(dense)
    independent = [index for index in range(len(listed)) if index not in dependent]
    places = {index: place for place, index in enumerate(independent)}
    weights = {own: dependent.get(index, {index: ONE}) for index, own in enumerate(listed)}
    rows = (
        sparse_row({places[i]: w * signs[i] * row[0][1] for i, w in weights.get(own, {}).items()})
        for row, own in zip(layer.rows, directions, strict=True)
    )
    state = tuple(tuple((c, w * signs[index]) for c, w in listed[index]) for index in places)
    to_state = Affine(layer.inputs, state, (ZERO,) * len(state))
    return to_state, Affine(len(state), tuple(rows), layer.bias)


def stages_of(layers: Sequence[Affine]) -> list[Layers]:
    """Blocks whose sequence has these layers. The first has no neurons."""
    factored = list(map(_factored, layers[:-1]))
    ranks = [to_state.outputs for to_state, _ in factored]
    stages, maps = [], list[Affine]()
    for index, (layer, rank) in enumerate(zip(layers, ranks, strict=False)):
        sides = ranks[max(index - REACH, 0) : index], ranks[index + 1 : index + 1 + REACH]
        if not rank or all(min(side, default=rank) < rank for side in sides):
            maps.append(layer)
        else:
            to_state, from_state = factored[index]
            stages.append(Layers([*maps, to_state]))
            maps = [from_state]
    return [*stages, Layers([*maps, layers[-1]])]
