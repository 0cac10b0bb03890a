"""Which outputs of a block are order statistics of its inputs, on all of R^n.

Theorem. A circuit of comparators commutes with every non-decreasing map of its inputs, as the k-th
largest input does. So the two agree everywhere if they agree on {0, 1}^n.
"""

from collections.abc import Iterable, Sequence
from math import prod
from typing import NamedTuple

from exact_relu.kernel.affine import Affine
from exact_relu.kernel.blocks import Block, Layers, run
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.errors import OutOfBudget
from exact_relu.kernel.limits import MAX_COMPARATOR_INPUTS, MAX_VECTOR_BITS, MAX_VECTORS
from exact_relu.kernel.polynomial import Atom, Polynomial, variable, variables
from exact_relu.kernel.symbolic.wires import OnPolynomials, Wires, applied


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


class ComparatorNetwork(OnPolynomials):
    """The comparators in a block. Wires 0 to n - 1 are its inputs.

    Each value is a polynomial in wires. The only rewriting is by the identities
    a = min(a, b) + relu(a - b) and b = max(a, b) - relu(a - b), so every value stays true.
    """

    def __init__(self, block: Block) -> None:
        self.inputs = block.inputs
        self.comparators: list[Comparator] = []
        self._ended: set[int] = set()
        # The block is flattened, so that a wire is rewritten in every value that holds it.
        values = run(Layers(block.layers), variables("w", block.inputs), self)
        self.outputs = list(map(_wire, values))

    def affine(self, layer: Affine, values: Wires) -> Wires:
        values = applied(layer, values)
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
    """The vectors of zeros and ones that some wires can hold together, as a table.

    Each row is one vector, and `ones[i]` counts the ones among the inputs that led to row i. A
    wire's column is an integer whose binary digits, from the left, are its values in rows 0, 1, ...
    A comparator then acts on all rows at once, as `|` and `&` of two columns.
    """

    def __init__(self, columns: dict[int, int], ones: list[int]) -> None:
        self.columns, self.ones = columns, ones

    def distinct(self) -> tuple[list[int], dict[int, str]]:
        """The counts, and each wire's column as a string of digits, without the repeated rows."""
        columns = [f"{column:0{len(self.ones)}b}" for column in self.columns.values()]
        rows = dict.fromkeys(zip(self.ones, _transposed(columns), strict=True))
        columns = _transposed([digits for _, digits in rows])
        return [ones for ones, _ in rows], dict(zip(self.columns, columns, strict=True))

    def joined(self, other: "Group") -> "Group":
        """Every row of this group beside every row of the other."""
        (ones, columns), (other_ones, other_columns) = self.distinct(), other.distinct()
        size = len(ones) * len(other_ones)
        if size > MAX_VECTORS or size * (len(columns) + len(other_columns)) > MAX_VECTOR_BITS:
            raise OutOfBudget(f"the comparators reach {size:,} vectors of zeros and ones: too many")
        # Rows a, b beside rows c, d give ac, bc, ad, bd: these columns are repeated whole, and the
        # other's digit by digit.
        each_digit = str.maketrans({digit: digit * len(ones) for digit in "01"})
        product = {wire: int(text * len(other_ones), 2) for wire, text in columns.items()}
        product |= {w: int(text.translate(each_digit), 2) for w, text in other_columns.items()}
        return Group(product, [a + b for b in other_ones for a in ones])


def _transposed(lines: list[str]) -> list[str]:
    return list(map("".join, zip(*lines, strict=True)))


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
    groups = {wire: Group({wire: 0b01}, [0, 1]) for wire in range(circuit.inputs) if wire in wires}

    def ready(fresh: Iterable[int]) -> list[Comparator]:
        waiting = dict.fromkeys(consumer[wire] for wire in fresh if wire in consumer)
        return [c for c in waiting if c.left in groups and c.right in groups]

    def cost(c: Comparator) -> int:
        return prod(len(groups[wire].ones) for wire in (c.left, c.right))

    # Comparators between two groups wait in `across` until none inside a group is pending.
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
