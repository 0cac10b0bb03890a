"""A network as LaTeX: its sizes, and if it is small its affine maps and how they are composed."""

from collections.abc import Iterable
from functools import reduce
from operator import add

from exact_relu.export.latex.numbers import counted, number
from exact_relu.export.latex.terms import (
    LINE,
    POWER,
    PRODUCT,
    SUM,
    Term,
    commas,
    indexed,
    raised,
    series,
    vector,
    width,
)
from exact_relu.kernel.affine import Affine
from exact_relu.kernel.blocks import Block, Parallel, Repeat, numbered_blocks
from exact_relu.kernel.numbers import Rational
from exact_relu.network.core import Network, graphs_in

RELU = r"\mathrm{ReLU}"
MOST_BLOCKS, MOST_WEIGHTS, MOST_LINES = 60, 200, 30
"""The most that is written out: distinct blocks, weights and neurons, and lines of the page."""


def combination(terms: Iterable[tuple[Rational, Term | None]]) -> Term:
    """The sum of each weight times its term, where None stands for 1."""

    def scaled(weight: Rational, term: Term | None) -> Term:
        if term is None:
            return number(weight)
        return term if weight == 1 else -term if weight == -1 else number(weight) * term

    parts = [scaled(weight, term) for weight, term in terms if weight]
    return reduce(add, parts) if parts else Term("0")


def coordinates(letter: str, count: int) -> list[Term]:
    return [Term(letter)] if count == 1 else [indexed(letter, index) for index in range(count)]


def elided(numbered: list[Term]) -> str:
    return commas(numbered if len(numbered) <= 3 else [numbered[0], r"\dots", numbered[-1]])


def signature(block: Block) -> str:
    domain, codomain = (raised(r"\mathbb{R}", size) for size in (block.inputs, block.outputs))
    return rf"\colon {domain} \to {codomain}"


def description(block: Block, is_written: bool) -> str:
    """Such as "ReLU network of width 4 with 2 hidden layers and 15 non-zero parameters"."""
    if not block.is_exact:
        nodes = len(getattr(block, "nodes", ()))
        return f"network of ${nodes}$ nodes, which are not all rational and piecewise linear"
    # A graph is written as the kernel flattens it, which may be wider than its own layers.
    sizes = {} if is_written and graphs_in(block) else Network(block).known_sizes()
    nouns = {"depth": "hidden layer", "nonzeros": "non-zero parameter"}
    counts = [counted(sizes[name], noun) for name, noun in nouns.items() if name in sizes]
    wide = f" of width ${sizes['width']}$" if sizes.get("width") else ""
    return f"ReLU network{wide}" + (f" with {series(counts)}" if counts else "")


def _is_small(block: Block) -> bool:
    blocks = numbered_blocks(block)
    if not block.is_exact or len(blocks) > MOST_BLOCKS:
        return False
    leaves = [own for own in blocks if not own.parts]
    # A large graph must not be flattened to be counted.
    if any(getattr(own, "traffic", 0) > 4 * MOST_WEIGHTS for own in leaves):
        return False
    maps = {layer for own in leaves for layer in own.layers}
    return sum(layer.nonzeros + layer.outputs for layer in maps) <= MOST_WEIGHTS


class Definitions:
    """Equations for some networks. Equal affine maps and equal blocks share one name."""

    def __init__(self) -> None:
        self._maps: dict[Affine, Term] = {}
        self._blocks: dict[Term, Term] = {}

    def of(self, symbol: str, block: Block) -> list[str]:
        """The equations that define this network, or none if it is too large to write out."""
        if not _is_small(block):
            return []
        maps, blocks = dict(self._maps), dict(self._blocks)
        terms: dict[Block, Term] = {}
        for own in numbered_blocks(block):
            terms[own] = self._term(own, [terms[part] for part in own.parts])
        lines = [f"{symbol} = {terms[block]}"]
        lines += [f"{name} = {own}" for own, name in self._blocks.items() if own not in blocks]
        lines += [_equation(name, own) for own, name in self._maps.items() if own not in maps]
        if sum(1 + width(line) // (1.3 * LINE) for line in lines) <= MOST_LINES:
            return lines
        self._maps, self._blocks = maps, blocks
        return []

    def _term(self, block: Block, parts: list[Term]) -> Term:
        if isinstance(block, Repeat):
            return Term(
                rf"{self._named(parts[0])}^{{\circ {number(block.times).at(PRODUCT)}}}", POWER
            )
        if len(parts) == 1:
            return parts[0]
        if isinstance(block, Parallel):
            return Term(r" \oplus ".join(map(str, map(self._named, parts))), SUM)
        if parts:
            # Composition is associative, so a short one needs no name.
            named = [p if p.level > SUM and width(p) <= LINE / 2 else self._named(p) for p in parts]
            return Term(r" \circ ".join(map(str, reversed(named))), PRODUCT)
        for layer in block.layers:
            self._maps.setdefault(layer, indexed(r"\mathcal{A}", len(self._maps)))
        last, *others = (self._maps[layer] for layer in reversed(block.layers))
        return (
            Term(rf" \circ {RELU} \circ ".join(map(str, [last, *others])), PRODUCT)
            if others
            else last
        )

    def _named(self, term: Term) -> Term:
        if term.level > POWER:
            return term
        return self._blocks.setdefault(term, indexed(r"\mathcal{B}", len(self._blocks)))


def _equation(name: Term, layer: Affine) -> str:
    z = coordinates("z", layer.inputs)
    outputs = (
        combination([*((weight, z[column]) for column, weight in row), (bias, None)])
        for row, bias in zip(layer.rows, layer.bias, strict=True)
    )
    return f"{name}({elided(z)}) = {vector(outputs)}"
