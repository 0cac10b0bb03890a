"""The judgement: docs/certificates.md, "The judgement"."""

from math import inf
from typing import NamedTuple

from .networks import Block
from .polynomials import Between, named, polynomial, variables
from .verdicts import require


class Never(NamedTuple):
    """The condition that some inequalities, each (polynomial, strict), never all hold."""

    inequalities: list


class Goal(NamedTuple):
    """On inputs that satisfy `given`, the block satisfies `shows`. A box is part of `given`."""

    block: Block
    given: list
    shows: list

    def ranges(self):
        """For each input, the tightest ends of the conditions whose value is that input."""
        ends = dict.fromkeys(self.inputs(), (-inf, inf))
        for value, lo, hi in self.given:
            if value in ends:
                ends[value] = max(ends[value][0], lo), min(ends[value][1], hi)
        return list(ends.values())

    def inputs(self):
        return list(map(polynomial, variables("x", self.block.inputs)))


def box_conditions(block, box):
    require(len(box) == block.inputs, "a box has a range for each input")
    require(all(lo <= hi for lo, hi in box), "no range is empty")
    return [Between.of(x, *ends) for x, ends in zip(variables("x", len(box)), box, strict=True)]


def require_variables(values, inputs, outputs=0):
    known = named(range(inputs), range(outputs))
    mentioned = [atom for value in values for atom in value.all_atoms if not atom.height]
    require(all(atom in known for atom in mentioned), "every variable is the block's")


def require_conditions(block, given, shows):
    require(all(isinstance(c, Between) for c in shows), "the rule knows the conditions")
    require_variables([c.value for c in given], block.inputs)
    require_variables([c.value for c in shows], block.inputs, block.outputs)
