"""Which outputs of a block are order statistics of its inputs, on all of R^n.

The weights are read as a circuit of comparators. Such a circuit commutes with every increasing
map, as the k-th largest input does, so the two agree everywhere if they agree on {0, 1}^n.
"""

from collections.abc import Iterable, Sequence
from math import prod
from typing import NamedTuple

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.errors import OutOfBudget
from exact_relu.kernel.limits import MAX_COMPARATOR_INPUTS, MAX_VECTOR_BITS, MAX_VECTORS
from exact_relu.kernel.polynomial import Atom, Polynomial, variable, variables
from exact_relu.kernel.symbolic.wires import applied, rectified


class Comparator(NamedTuple):
    """Two wires end, and two begin: their maximum and their minimum."""

    left: int
    right: int
    high: int
    low: int


def _wire(p: Polynomial) -> int | None:
    match list(p.terms.items()):
        case [((Atom(kind="w", argument=wire),), 1)]:
            return wire
    return None


def _compared(atom: Atom) -> tuple[int, int] | None:
    """The wires a and b, if the atom is relu(a - b)."""
    if atom.kind == "relu":
        match sorted(atom.argument.terms.items(), key=lambda term: term[1]):
            case [((Atom(kind="w", argument=b),), -1), ((Atom(kind="w", argument=a),), 1)]:
                return a, b
    return None


class ComparatorNetwork:
    """The comparators in a block. Wires 0 to n - 1 are its inputs.

    Each value is a polynomial in wires. The only rewriting is by the identities
    a = min(a, b) + relu(a - b) and b = max(a, b) - relu(a - b), so every value stays true.
    """

    def __init__(self, block: Block) -> None:
        self.inputs = block.inputs
        self.comparators: list[Comparator] = []
        self._ended: set[int] = set()
        values = variables("w", block.inputs)
        for index, layer in enumerate(block.layers):
            values = self._rewritten(applied(layer, values))
            if index < block.depth:
                values = rectified(layer, values, after_relu=index > 0)
        self.outputs = list(map(_wire, values))

    def _rewritten(self, values: list[Polynomial]) -> list[Polynomial]:
        images: dict[Atom, Polynomial] = {}
        for atom in (atom for value in values for atom in value.atoms):
            if (pair := _compared(atom)) and self._ended.isdisjoint(pair):
                high = self.inputs + 2 * len(self.comparators)
                self.comparators.append(Comparator(*pair, high, high + 1))
                self._ended.update(pair)
                images[Atom("w", pair[0])] = variable("w", high + 1) + atom.polynomial
                images[Atom("w", pair[1])] = variable("w", high) - atom.polynomial
        if not images:
            return values
        return [value.replace(lambda a: images.get(a, a.polynomial)) for value in values]


class Group:
    """The 0-1 vectors that some wires can hold. Bit i of each column belongs to vector i.

    `ones[i]` counts the ones in an assignment to the group's inputs that leads to vector i.
    """

    def __init__(self, columns: dict[int, int], ones: list[int]) -> None:
        self.columns, self.ones = columns, ones

    def distinct(self) -> tuple[list[int], dict[int, str]]:
        """The counts and the columns, as text, with each vector listed once."""
        texts = [f"{column:0{len(self.ones)}b}"[::-1] for column in self.columns.values()]
        vectors = dict.fromkeys(zip(self.ones, map("".join, zip(*texts, strict=True)), strict=True))
        columns = map("".join, zip(*(vector for _, vector in vectors), strict=True))
        return [ones for ones, _ in vectors], dict(zip(self.columns, columns, strict=True))

    def joined(self, other: "Group") -> "Group":
        """Every vector of this group beside every vector of the other."""
        (ones, columns), (other_ones, other_columns) = self.distinct(), other.distinct()
        size = len(ones) * len(other_ones)
        if size > MAX_VECTORS or size * (len(columns) + len(other_columns)) > MAX_VECTOR_BITS:
            raise OutOfBudget(f"the comparators reach {size:,} vectors of zeros and ones: too many")
        stretch = {ord(bit): bit * len(ones) for bit in "01"}
        product = {w: int((text * len(other_ones))[::-1], 2) for w, text in columns.items()}
        product |= {w: int(text.translate(stretch)[::-1], 2) for w, text in other_columns.items()}
        return Group(product, [a + b for b in other_ones for a in ones])


def _needed(circuit: ComparatorNetwork) -> tuple[list[Comparator], set[int]]:
    """The comparators and the wires that some output depends on."""
    wires = {wire for wire in circuit.outputs if wire is not None}
    comparators = []
    for comparator in reversed(circuit.comparators):
        if comparator.high in wires or comparator.low in wires:
            wires |= {comparator.left, comparator.right}
            comparators.append(comparator)
    return comparators, wires


def _final_groups(circuit: ComparatorNetwork) -> set[Group]:
    """Run the circuit on all 0-1 inputs. Groups are joined late, when they have fewest vectors."""
    comparators, wires = _needed(circuit)
    consumer = {wire: c for c in comparators for wire in (c.left, c.right)}
    groups = {wire: Group({wire: 0b10}, [0, 1]) for wire in range(circuit.inputs) if wire in wires}

    def ready(fresh: Iterable[int]) -> list[Comparator]:
        waiting = dict.fromkeys(consumer[wire] for wire in fresh if wire in consumer)
        return [c for c in waiting if c.left in groups and c.right in groups]

    def cost(c: Comparator) -> int:
        return prod(len(groups[wire].ones) for wire in (c.left, c.right))

    pending = ready(groups)
    across: list[Comparator] = []
    while pending or across:
        checkpoint()
        if not pending:
            cheapest = min(across, key=cost)
            group = groups[cheapest.left].joined(groups[cheapest.right])
            groups |= dict.fromkeys(group.columns, group)
            pending, across = across, []
        left, right, high, low = comparator = pending.pop()
        group = groups[left]
        if group is not groups[right]:
            across.append(comparator)
            continue
        a, b = group.columns.pop(left), group.columns.pop(right)
        del groups[left], groups[right]
        for wire, column in ((high, a | b), (low, a & b)):
            if wire in wires:
                group.columns[wire], groups[wire] = column, group
        pending += ready([high, low])
    return set(groups.values())


def _rank(column: str, ones: Sequence[int]) -> int | None:
    """k, if the wire is 1 exactly when at least k inputs are."""
    rank = min(count for count, bit in zip(ones, column, strict=True) if bit == "1")
    exact = all((count >= rank) == (bit == "1") for count, bit in zip(ones, column, strict=True))
    return rank if exact else None


def ranks(block: Block) -> tuple[int | None, ...]:
    """For each output, k if it is shown to be the k-th largest input everywhere, or else None."""
    if block.inputs > MAX_COMPARATOR_INPUTS:
        raise OutOfBudget(f"comparators are read for at most {MAX_COMPARATOR_INPUTS:,} inputs")
    circuit = ComparatorNetwork(block)
    found: dict[int | None, int | None] = {}
    for group in _final_groups(circuit):
        if max(group.ones) == block.inputs:
            ones, columns = group.distinct()
            found = {wire: _rank(column, ones) for wire, column in columns.items()}
    return tuple(map(found.get, circuit.outputs))
