"""Formulas: real functions of a network's inputs, written as text."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property

from exact_relu.kernel.budget import checkpoint, memoized
from exact_relu.kernel.document import Reader
from exact_relu.kernel.errors import InputError, quoted
from exact_relu.kernel.formulas.grammar import names_in, parse, split_list
from exact_relu.kernel.formulas.program import Builder, Node, Program
from exact_relu.kernel.limits import MAX_FORMULA_DEGREE, MAX_FORMULA_TERMS
from exact_relu.kernel.numbers import ONE, bit_size
from exact_relu.kernel.polynomial import Polynomial, constant, relu, variable

__all__ = ["KINKS", "Formula", "names_in", "targets"]

KINKS = ("abs", "min", "max")


class Formula:
    """A formula in x, y, z or x0, x1, ..., or in the given `names` for the inputs.

    >>> Formula("max(u[t-1], h)^2 - 0.1", ["h", "u[t-1]"]).variables
    (0, 1)
    >>> Formula("2*x^2 + 1").polynomial
    2*x0^2 + 1
    """

    def __init__(self, text: str, names: Sequence[str] | None = None) -> None:
        self.text = text
        self.names = None if names is None else tuple(names)
        self.program: Program = parse(text, self.names)

    @cached_property
    def variables(self) -> tuple[int, ...]:
        """The indices of the inputs that it mentions."""
        return tuple(sorted(node.value for node in self.program if node.op == "var"))

    def require_inputs(self, count: int) -> "Formula":
        if self.variables and self.variables[-1] >= count:
            raise InputError(
                f"formula {quoted(self.text)}: it uses input {self.variables[-1]}, "
                f"counted from 0, but the domain has only {count}"
            )
        return self

    @property
    def polynomial(self) -> Polynomial | None:
        """The same function as a polynomial in x0, x1, ... and relu terms, if it is one."""
        return self.polynomials[-1]

    @cached_property
    def polynomials(self) -> list[Polynomial | None]:
        """The polynomial of each node that has one. Such a node is defined everywhere."""
        expansion = _Expansion()
        for node in self.program:
            expansion.append(node)
        return expansion.found

    @cached_property
    def switches(self) -> dict[int, Polynomial]:
        """For the kinks whose branch is decided by the sign of a plain polynomial, that one."""
        found = {}
        for index, (op, args, _) in enumerate(self.program):
            parts = [self.polynomials[arg] for arg in args] if op in KINKS else []
            known = [part for part in parts if part is not None]
            if parts and len(known) == len(parts):
                switch = known[0] if op == "abs" else known[0] - known[1]
                if all(atom.is_variable for atom in switch.atoms):
                    found[index] = switch
        return found

    def branch(self, signs: dict[int, bool]) -> "Formula":
        """The formula where these switches are at least 0 (True) or at most 0 (False)."""
        return _branch(self, tuple(signs.items()))

    def same_as(self, other: "Formula") -> bool:
        """Whether the two differ only in notation and order, or are the same polynomial."""
        builder = Builder()
        return builder.include(self.program) == builder.include(other.program) or (
            self.polynomial is not None and self.polynomial == other.polynomial
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Formula) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self.text)

    @property
    def _key(self) -> tuple:
        return self.text, self.names, self.program

    def __getstate__(self) -> dict:
        """Copies and pickles leave out what is cached."""
        return {"text": self.text, "names": self.names, "program": self.program}

    def __str__(self) -> str:
        return " ".join(self.text.split())

    def __repr__(self) -> str:
        return f"Formula({self.text!r})"

    @staticmethod
    def from_json(value: object, reader: Reader) -> "Formula":
        return Formula(reader.read(value, str))

    def to_json(self) -> str:
        return self.text


@memoized(1024)
def _branch(formula: Formula, signs: tuple[tuple[int, bool], ...]) -> Formula:
    builder, branch = Builder(), copy(formula)
    branch.program = builder.program(builder.include(formula.program, dict(signs)))
    return branch


def targets(text: str, names: Sequence[str], inputs: int, outputs: int) -> tuple[Formula, ...]:
    """A formula for each output, from a list of them or from one for all."""
    parts = split_list(text)
    if len(parts) not in (1, outputs):
        raise InputError(f"{quoted(text)} lists {len(parts)} formulas for {outputs} outputs")
    formulas = tuple(Formula(part, names or None).require_inputs(inputs) for part in parts)
    return formulas * (outputs // len(parts))


class _Expansion:
    """Multiplies out a program node by node, within a fixed amount of work."""

    def __init__(self) -> None:
        self.found: list[Polynomial | None] = []
        self._work = 0

    def append(self, node: Node) -> None:
        checkpoint()
        args = [part for arg in node.args if (part := self.found[arg]) is not None]
        try:
            self.found.append(self._apply(node, *args) if len(args) == len(node.args) else None)
        except InputError:
            self.found.append(None)

    def _apply(self, node: Node, *args: Polynomial) -> Polynomial | None:
        self._charge(sum(len(arg.terms) for arg in args) // 8)
        match node.op:
            case "const":
                return constant(node.value)
            case "var":
                return variable("x", node.value)
            case "add":
                return args[0] + args[1]
            case "mul":
                return self._product(*args)
            case "pow" if node.value <= MAX_FORMULA_DEGREE:
                result = constant(ONE)
                for _ in range(node.value):
                    result = self._product(result, args[0])
                return result
            case "abs":
                return 2 * relu(args[0]) - args[0]
            case "max":
                return args[0] + relu(args[1] - args[0])
            case "min":
                return args[0] - relu(args[0] - args[1])
        return None

    def _product(self, left: Polynomial, right: Polynomial) -> Polynomial:
        sizes = [
            sum(1 + bit_size(c) // 4096 for c in part.terms.values()) for part in (left, right)
        ]
        self._charge(sizes[0] * sizes[1])
        if left.degree + right.degree > MAX_FORMULA_DEGREE:
            raise InputError("the degree is too high")
        return left * right

    def _charge(self, work: int) -> None:
        self._work += work
        if work and self._work > MAX_FORMULA_TERMS:
            raise InputError("there are too many terms")
