"""Rule `subtract`: the targets are subtracted from the block, as a network.

Theorem. If the network g computes the targets, and every output of block - g is in [-E, E], then
each output of the block is within E of its target.
"""

from collections.abc import Callable, Sequence

from exact_relu.kernel import blocks
from exact_relu.kernel.affine import Affine, sparse_row
from exact_relu.kernel.error.conditions import Near
from exact_relu.kernel.errors import InvalidCertificate, require
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.judgement import Between, Judgement, Premises, Step
from exact_relu.kernel.linear.difference import difference
from exact_relu.kernel.numbers import Index
from exact_relu.kernel.polynomial import Atom, Polynomial, atom_order, variables
from exact_relu.kernel.symbolic.wires import OnPolynomials


def linear_targets(formulas: Sequence[Formula]) -> list[Polynomial] | None:
    """The formulas as polynomials, if those are affine in the inputs and in relu terms of such."""
    targets = [formula.polynomial for formula in formulas if formula.polynomial is not None]
    inner = [atom.argument for target in targets for atom in target.all_atoms if atom.height]
    linear = len(targets) == len(formulas) and all(p.degree <= 1 for p in targets + inner)
    return targets if linear else None


def network_for(
    targets: Sequence[Polynomial], inputs: int, order: Callable[[Atom], tuple] = atom_order
) -> blocks.Block:
    """Each stage keeps the values so far, and adds the relu terms of the next height."""
    columns = {Atom("x", index): index for index in range(inputs)}
    atoms = sorted({atom for target in targets for atom in target.all_atoms}, key=order)
    require(all(atom.height or atom in columns for atom in atoms), "a variable has no range")

    def affine(rows: Sequence[Polynomial]) -> Affine:
        weights = ({columns[m[0]]: value for m, value in row.terms.items() if m} for row in rows)
        bias = tuple(row.constant_term for row in rows)
        return Affine(len(columns), tuple(map(sparse_row, weights)), bias)

    stages: list[blocks.Block] = []
    for height in sorted({atom.height for atom in atoms} - {0}):
        new, size = [atom for atom in atoms if atom.height == height], len(columns)
        kept = blocks.Layers([Affine.identity(size)])
        added = blocks.Layers([affine([atom.argument for atom in new]), Affine.identity(len(new))])
        twice = blocks.Layers([Affine.select(size, [*range(size)] * 2)])
        stages += [twice, blocks.Parallel([kept, added])]
        columns.update({atom: size + index for index, atom in enumerate(new)})
    return blocks.Sequence([*stages, blocks.Layers([affine(targets)])])


class Subtract(Step, tag="subtract"):
    premise: Index
    network: blocks.Block | None = None
    """One that computes the targets, in place of the usual one."""
    curved: bool = False
    """Whether any targets are taken, as a graph with curves."""

    def prove(self, goal: Judgement, premise: Premises) -> None:
        conditions, block = goal.conditions(Near), goal.block
        outputs = [near.output for near in conditions]
        require(outputs == list(range(block.outputs)), "each output needs one target, in order")
        error = self._less(goal, [near.target for near in conditions])
        bound = min(near.bound for near in conditions)
        shows = (Between(output, -bound, bound) for output in variables("y", error.outputs))
        premise(self.premise, Judgement(error, goal.domain, tuple(shows)))

    def _less(self, goal: Judgement, formulas: list[Formula]) -> blocks.Block:
        block = goal.block
        if self.curved:
            from exact_relu.kernel.inexact.difference import Difference, graph_of_formulas

            return Difference(block, graph_of_formulas(formulas, goal.domain.bounds()))
        if (targets := linear_targets(formulas)) is None:
            raise InvalidCertificate("a target is not piecewise linear")
        if self.network is not None:
            require(self.network.inputs == block.inputs, "the network has the wrong inputs")
            found = blocks.run(self.network, variables("x", block.inputs), OnPolynomials())
            require(list(found) == targets, "the network is not shown to compute the targets")
        return difference(block, self.network or network_for(targets, block.inputs))
