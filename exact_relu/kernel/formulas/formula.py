"""Formulas: real functions of a network's inputs, written as text.

Theorem. A node that has a polynomial equals it everywhere. A branch equals its formula wherever the
switches have the given signs.

Proof. Sums, products and whole powers are multiplied out exactly, and |a| = 2 relu(a) - a,
max(a, b) = a + relu(b - a) and min(a, b) = a - relu(a - b). The switch of |a| is a, and that of
max(a, b) or min(a, b) is a - b, so its sign says which branch the kink takes.
"""

from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from functools import cached_property, reduce

from exact_relu.kernel.budget import checkpoint, memoized
from exact_relu.kernel.document import Text
from exact_relu.kernel.errors import InputError, quoted
from exact_relu.kernel.formulas.grammar import names_in, parse, split_list
from exact_relu.kernel.formulas.operations import OPERATIONS
from exact_relu.kernel.formulas.program import Builder, Node, Program
from exact_relu.kernel.limits import MAX_FORMULA_DEGREE, MAX_FORMULA_TERMS
from exact_relu.kernel.numbers import ONE, bit_size
from exact_relu.kernel.polynomial import Polynomial, constant, relu, variable

__all__ = ["KINKS", "Formula", "names_in", "partial_derivative", "targets"]

KINKS = ("abs", "min", "max")


class Formula(Text):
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
        return _Expansion().of(self.program)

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

    def running(self, program: Program) -> "Formula":
        """Another function of the same inputs. It keeps the text, for messages."""
        other = copy(self)
        other.program = program
        return other

    def part(self, index: int) -> "Formula":
        """One node, as a formula."""
        builder = Builder()
        return self.running(builder.program(builder.include(self.program[: index + 1])))

    def branch(self, signs: dict[int, bool]) -> "Formula":
        """The formula where these switches are at least 0 (True) or at most 0 (False)."""
        return _branch(self, tuple(signs.items()))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Formula) and self.__getstate__() == other.__getstate__()

    __hash__ = Text.__hash__

    def __getstate__(self) -> dict:
        """Copies and pickles leave out what is cached."""
        return {"text": self.text, "names": self.names, "program": self.program}


@memoized(1024)
def _branch(formula: Formula, signs: tuple[tuple[int, bool], ...]) -> Formula:
    builder = Builder()
    return formula.running(builder.program(builder.include(formula.program, dict(signs))))


@memoized(256)
def partial_derivative(op: str, index: int = 0, exponent: int | None = None) -> Formula:
    """An operation's derivative by one of its arguments, as a formula in those."""
    if exponent is not None:
        return Formula(f"{exponent}*x^{max(exponent - 1, 0)}")
    return Formula(OPERATIONS[op].partials.split(",")[index])


def targets(text: str, names: Sequence[str], inputs: int, outputs: int) -> tuple[Formula, ...]:
    """A formula for each output, from a list of them or from one for all."""
    parts = split_list(text)
    if len(parts) not in (1, outputs):
        raise InputError(f"{quoted(text)} lists {len(parts)} formulas for {outputs} outputs")
    formulas = tuple(Formula(part, names or None).require_inputs(inputs) for part in parts)
    return formulas * (outputs // len(parts))


class _Expansion:
    """Multiplies out a program node by node, within a fixed amount of work."""

    _work = 0

    def of(self, program: Program) -> list[Polynomial | None]:
        found: list[Polynomial | None] = [None] * len(program)
        for index, node in enumerate(program):
            checkpoint()
            args = [part for arg in node.args if (part := found[arg]) is not None]
            with suppress(InputError):
                found[index] = self._apply(node, *args) if len(args) == len(node.args) else None
        return found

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
                return reduce(self._product, args * node.value, constant(ONE))
            case "abs":
                return 2 * relu(args[0]) - args[0]
            case "max":
                return args[0] + relu(args[1] - args[0])
            case "min":
                return args[0] - relu(args[0] - args[1])
        return None

    def _product(self, left: Polynomial, right: Polynomial) -> Polynomial:
        # A long coefficient counts as several terms.
        a, b = (sum(1 + bit_size(c) // 4096 for c in p.terms.values()) for p in (left, right))
        self._charge(a * b)
        if left.degree + right.degree > MAX_FORMULA_DEGREE:
            raise InputError("the degree is too high")
        return left * right

    def _charge(self, work: int) -> None:
        self._work += work
        if work and self._work > MAX_FORMULA_TERMS:
            raise InputError("there are too many terms")
