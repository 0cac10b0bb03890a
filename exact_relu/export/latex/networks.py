"""A network as LaTeX: its sizes, and if it is small its affine maps and how they are composed."""

from typing import Any

from exact_relu.export.latex.draft import Draft, run_of
from exact_relu.export.latex.numbers import counted
from exact_relu.export.latex.terms import (
    ATOM,
    LINE,
    PRODUCT,
    RELU,
    SUM,
    Term,
    coordinates,
    display,
    elided,
    indexed,
    raised,
    scaled,
    series,
    total,
    vector,
    width,
)
from exact_relu.kernel.affine import Affine
from exact_relu.kernel.blocks import Block, Parallel, Repeat, numbered_blocks
from exact_relu.network.core import Network, graphs_in

MOST_BLOCKS, MOST_WEIGHTS, MOST_LINES = 60, 200, 30
"""The most that is written out: distinct blocks, weights and neurons, and lines of the page."""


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


def _composition(factors: list[Any]) -> Term:
    """The first factor is applied first."""
    return Term(r" \circ ".join(map(str, factors[::-1])), PRODUCT) if factors[1:] else factors[0]


class Networks:
    """The definitions of a theorem's networks. Equal maps and equal blocks share one name."""

    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self._maps: dict[Affine, Term] = {}
        self._blocks: dict[Term, Term] = {}

    def definition(self, name: str, block: Block) -> str:
        ideal = block.ideal
        lines = self._equations(name, ideal)
        words = self._description(ideal, bool(lines))
        spaces = r" \to ".join(raised(r"\mathbb{R}", n) for n in (ideal.inputs, ideal.outputs))
        text = rf"Let ${name}\colon {spaces}$ be the "
        if lines:
            self._explain(ideal)
            text += f"{words} given by{display(*lines)}"
        else:
            self.draft.is_abridged = True
            text += f"certificate's {words}. "
        if block.state:
            last = f"${block.state}$ inputs and outputs" if block.state > 1 else "input and output"
            text += f"It is one step of a recurrent network, whose state is its last {last}. "
        return text + (self._runs(name, block) if block.is_runs else "")

    def _description(self, block: Any, is_written: bool) -> str:
        """Such as "ReLU network of width 4 with 2 hidden layers and 15 non-zero parameters"."""
        if not block.is_exact:
            nodes = counted(len(block.nodes), "node")
            return f"network of {nodes}, not all of which are rational and piecewise linear"
        # A family's claim has its sizes. A graph is written as the kernel flattens it, which may be
        # wider than its own layers.
        if self.draft.parameters or (is_written and graphs_in(block)):
            return "ReLU network"
        sizes = Network(block).known_sizes()
        nouns = {"depth": "hidden layer", "nonzeros": "non-zero parameter"}
        counts = [counted(sizes[name], noun) for name, noun in nouns.items() if name in sizes]
        wide = f" of width ${sizes['width']}$" if sizes.get("width") else ""
        return f"ReLU network{wide}" + (f" with {series(counts)}" if counts else "")

    def _runs(self, name: str, block: Any) -> str:
        from exact_relu.statements.inexact import arithmetic_of_runs

        if not (words := arithmetic_of_runs(block)).startswith("of its layers"):
            self.draft.is_abridged, words = True, f"of the certificate's graph {words}"
        return (
            f"A run ${run_of(name)}$ is any evaluation {words}, as exact-relu's specification of "
            "runs allows: it rounds to nearest, and may sum in any order. "
        )

    def _explain(self, block: Block) -> None:
        draft, blocks = self.draft, numbered_blocks(block)
        if draft.is_about_layers and any(
            own.parts[1:] or isinstance(own, Repeat) for own in blocks
        ):
            draft.note("affine maps that meet count as one layer")
        if any(isinstance(own, Parallel) and own.parts[1:] for own in blocks):
            draft.note(r"$\oplus$ sets maps side by side, each on its own inputs")
            if draft.is_about_layers:
                carried = f"the neurons ${RELU}(z)$ and ${RELU}(-z)$"
                draft.note(f"a shallower side carries each output $z$ on as {carried}")

    def _equations(self, name: str, block: Block) -> list[str]:
        """Those that define this network, or none if it is too large to write out."""
        if not _is_small(block):
            return []
        maps, blocks = dict(self._maps), dict(self._blocks)
        terms: dict[Block, Term] = {}
        for own in numbered_blocks(block):
            terms[own] = self._term(own, [terms[part] for part in own.parts])
        lines = [f"{name} = {terms[block]}"]
        lines += [f"{new} = {own}" for own, new in self._blocks.items() if own not in blocks]
        lines += [self._affine(new, own) for own, new in self._maps.items() if own not in maps]
        if sum(1 + width(line) // (1.3 * LINE) for line in lines) <= MOST_LINES:
            return lines
        self._maps, self._blocks = maps, blocks
        return []

    def _term(self, block: Block, parts: list[Term]) -> Term:
        if isinstance(block, Repeat):
            return self._repeat(block, self._named(parts[0]))
        if len(parts) == 1:
            return parts[0]
        if isinstance(block, Parallel):
            return Term(r" \oplus ".join(str(self._named(part)) for part in parts), SUM)
        if parts:
            # Composition is associative, so a short one needs no name.
            is_inline = [part.level > SUM and width(part) <= LINE / 2 for part in parts]
            return _composition(
                [p if is_inline[i] else self._named(p) for i, p in enumerate(parts)]
            )
        for layer in block.layers:
            self._maps.setdefault(layer, indexed(r"\mathcal{A}", len(self._maps)))
        return _composition(
            [own for layer in block.layers for own in (RELU, self._maps[layer])][1:]
        )

    def _repeat(self, block: Repeat, body: Term) -> Term:
        """A power, unless the steps depend on their index."""
        if (index := getattr(block, "index", None)) is None:
            return body ** (r"\circ " + self.draft.polynomial(block.times).at(PRODUCT))
        k, last = self.draft.parameter(index), self.draft.polynomial(block.times - 1)
        self.draft.note(
            f"each factor has its own value of ${k}$; an empty composition is the identity"
        )
        steps = f"{body}|_{{{k} = 0}}", r"\dots", f"{body}|_{{{k} = {last}}}"
        return Term(_composition(list(steps)).text, SUM)

    def _named(self, term: Term) -> Term:
        if term.level == ATOM:
            return term
        return self._blocks.setdefault(term, indexed(r"\mathcal{B}", len(self._blocks)))

    def _affine(self, name: Term, layer: Affine) -> str:
        z, weight, outputs = coordinates("z", layer.inputs), self.draft.polynomial, []
        for row, bias in zip(layer.rows, layer.bias, strict=True):
            terms = [scaled(weight(own), z[column]) for column, own in row]
            outputs.append(total(terms + [weight(bias)] * bool(bias)))
        return f"{name}({elided(z)}) = {vector(outputs)}"
