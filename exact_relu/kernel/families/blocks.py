"""Blocks whose weights and counts are polynomials in parameters.

Such a block means, for each value of its parameters, the network that substitution gives.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from exact_relu.kernel.affine import Affine, sparse_row
from exact_relu.kernel.blocks import Block, Layers, Parallel, Repeat, Sequence
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.limits import MAX_RUNS
from exact_relu.kernel.numbers import Rational, rational
from exact_relu.kernel.polynomial import Atom, Polynomial, constant
from exact_relu.kernel.powers import Parameter, parameters_in, whole_part
from exact_relu.kernel.symbolic.facts import Answers, Facts
from exact_relu.kernel.symbolic.ranges import Range, termwise_range


def parametric_range(p: Polynomial) -> Range:
    """Bounds on p, for all values of its parameters."""
    return termwise_range(p, Facts(Answers()).range)


def require_count(p: Polynomial) -> None:
    linear = p.degree <= 1 and all(isinstance(atom, Parameter) for atom in p.atoms)
    if not linear or whole_part(p) != p or parametric_range(p)[0] < 0:
        raise InputError(f"{p} is no count: one is linear, whole and never negative, as 2*n - 1 is")


class Loop(Repeat):
    """`times` copies of the body, or the identity if that is 0.

    If there is an `index`, each copy has the number of those before it for that parameter.
    """

    times: Any

    def __init__(self, body: Block, times: Polynomial, index: Parameter | None = None) -> None:
        require_count(times)
        if index is not None and (index.least or index in times.atoms):
            raise InputError(f"the index {index} must start at 0, and stay out of its own count")
        super().__init__(body, 1)
        self.times, self.index = times, index


def weights_of(block: Block) -> Iterator[Polynomial]:
    """Those weights and biases of a block of layers that are not numbers."""
    for layer in block.layers:
        entries: tuple[object, ...] = (
            *layer.bias,
            *(weight for row in layer.rows for _, weight in row),
        )
        yield from (entry for entry in entries if isinstance(entry, Polynomial))


def simplest(weight: Polynomial) -> Rational:
    """A weight is kept as a number if it is one. The rules use either kind alike."""
    return weight.constant_term if weight.is_constant else weight  # type: ignore[return-value]


class Substitution:
    """Puts values, or polynomials in other parameters, for parameters. Shared blocks stay so."""

    def __init__(self, values: Mapping[Atom, Polynomial]) -> None:
        self.values = values
        self.images: dict[Block, Block] = {}

    def __call__(self, block: Block) -> Block:
        if block not in self.images:
            checkpoint()
            if isinstance(block, Loop):
                self.images[block] = self._loop(block)
            elif isinstance(block, Repeat):
                self.images[block] = Repeat(self(block.body), block.times)
            elif block.parts:
                kind = Parallel if isinstance(block, Parallel) else Sequence
                self.images[block] = kind(map(self, block.parts))
            else:
                self.images[block] = Layers(map(self._affine, block.layers))
        return self.images[block]

    def _weight(self, weight: Rational | Polynomial) -> Rational:
        return (
            simplest(weight.substitute(self.values)) if isinstance(weight, Polynomial) else weight
        )

    def _affine(self, layer: Affine) -> Affine:
        rows = (sparse_row({c: self._weight(w) for c, w in row}) for row in layer.rows)
        return Affine(layer.inputs, tuple(rows), tuple(map(self._weight, layer.bias)))

    def _loop(self, loop: Loop) -> Block:
        count, index = loop.times.substitute(self.values), loop.index
        if index in {*self.values, *parameters_in(*self.values.values())}:
            raise InputError(f"{index} is both the index of a repeat and another parameter")
        if not count.is_constant:
            return Loop(self(loop.body), count, index)
        if (times := int(count.constant_term)) == 0:
            return Layers([Affine.identity(loop.inputs)])
        if index is None:
            return Repeat(self(loop.body), times)
        if times > MAX_RUNS:
            raise InputError(f"more than {MAX_RUNS:,} steps differ, which is the limit")
        steps = ({**self.values, index: constant(rational(k))} for k in range(times))
        return Sequence(Substitution(values)(loop.body) for values in steps)
