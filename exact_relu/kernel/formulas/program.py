"""Straight-line programs: what a formula means.

Theorem. The node that a `Builder` returns is defined exactly where the operation asked for is, and
has the same value there.

Proof. It only shares equal nodes, computes with rational constants, and uses 1*a = a, a*a = a^2,
e^a = exp(a), a^(1/2) = sqrt(a), a^-n = 1/a^n and pi*a + pi*b = pi*(a + b). None of these drops an
operation that could be undefined, so 0*log(x) keeps its logarithm.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from exact_relu.kernel.errors import InputError
from exact_relu.kernel.limits import MAX_EXPONENT
from exact_relu.kernel.numbers import ONE, Rational, power, within_size

_COMMUTATIVE = ("add", "mul", "min", "max")
_EXACT: dict[str, Callable[..., Rational]] = {
    "add": lambda a, b: within_size(a + b),
    "mul": lambda a, b: within_size(a * b),
    "inv": lambda a: power(a, -1),
    "abs": abs,
    "min": min,
    "max": max,
}


class Node(NamedTuple):
    """An operation on earlier nodes.

    `value` is the number of a "const", the index of a "var", or the exponent of a "pow". A "power"
    has any real exponent, and "sin_pi" and "cos_pi" multiply their argument by pi.
    """

    op: str
    args: tuple[int, ...] = ()
    value: Any = None


Program: TypeAlias = tuple[Node, ...]
"""The last node is the result, and it depends on all the others."""


class Builder:
    """Numbers each distinct node once, and does the arithmetic of rational constants."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self._numbers: dict[Node, int] = {}
        self._over_pi: dict[int, int] = {}
        """For a node that is visibly pi times another, that other."""

    def node(self, op: str, *args: int, value: Any = None) -> int:
        node = Node(op, tuple(sorted(args)) if op in _COMMUTATIVE else args, value)
        if node not in self._numbers:
            self._numbers[node] = len(self.nodes)
            self.nodes.append(node)
        return self._numbers[node]

    def constant(self, value: Rational) -> int:
        return self.node("const", value=value)

    def pi(self) -> int:
        index = self.node("pi")
        self._over_pi[index] = self.constant(ONE)
        return index

    def rational_at(self, index: int) -> Rational | None:
        return self.nodes[index].value if self.nodes[index].op == "const" else None

    def apply(self, op: str, *args: int) -> int:
        values = list(map(self.rational_at, args))
        if op in _EXACT and None not in values:
            return self.constant(_EXACT[op](*values))
        if op == "mul" and ONE in values:
            return args[1 - values.index(ONE)]
        if op == "mul" and args[0] == args[1]:
            return self.node("pow", args[0], value=2)
        if op in ("sin", "cos") and args[0] in self._over_pi:
            # So that sin(pi*x) is exactly 0 at 1, and its square root is seen to be defined.
            return self.node(op + "_pi", self._over_pi[args[0]])
        index = self.node(op, *args)
        multiples = [arg in self._over_pi for arg in args]
        if (op == "mul" and sum(multiples) == 1) or (op == "add" and all(multiples)):
            self._over_pi[index] = self.apply(op, *(self._over_pi.get(a, a) for a in args))
        return index

    def negative(self, index: int) -> int:
        return self.apply("mul", self.constant(-ONE), index)

    def power(self, base: int, exponent: int) -> int:
        number, count = self.rational_at(base), self.rational_at(exponent)
        if self.nodes[base].op == "exp" and self.rational_at(self.nodes[base].args[0]) == 1:
            return self.apply("exp", exponent)
        if count is None or count.denominator != 1:
            halved = count is not None and 2 * count == 1
            return self.apply("sqrt", base) if halved else self.node("power", base, exponent)
        if number is not None:
            return self.constant(power(number, count.numerator))
        if abs(count) > MAX_EXPONENT:
            raise InputError(f"an exponent is above {MAX_EXPONENT:,}, which is the limit")
        raised = base if abs(count) == 1 else self.node("pow", base, value=int(abs(count)))
        return self.apply("inv", raised) if count < 0 else raised

    def include(self, program: Program, branches: Mapping[int, bool] = {}) -> int:
        """Copy a program, and return its result.

        `branches` replaces kinks: abs(a) by a, and max(a, b) by a, and min(a, b) by b, where it
        says True, and each by its other branch where it says False.
        """
        copies: list[int] = []
        for index, (op, args, value) in enumerate(program):
            own = [copies[arg] for arg in args]
            if index not in branches:
                copies.append(self.node(op, *own, value=value))
            elif op == "abs":
                copies.append(own[0] if branches[index] else self.negative(own[0]))
            else:
                copies.append(own[0] if branches[index] == (op == "max") else own[1])
        return copies[-1]

    def compose(self, program: Program, inputs: Sequence[int]) -> int:
        """A program's result, with these nodes as its inputs."""
        copies: list[int] = []
        for op, args, value in program:
            own = (copies[arg] for arg in args)
            copies.append(inputs[value] if op == "var" else self.node(op, *own, value=value))
        return copies[-1]

    def program(self, result: int) -> Program:
        """The nodes that `result` depends on."""
        needed = {result}
        for index in range(result, -1, -1):
            if index in needed:
                needed.update(self.nodes[index].args)
        places = {index: place for place, index in enumerate(sorted(needed))}
        kept = (self.nodes[index] for index in places)
        return tuple(node._replace(args=tuple(places[a] for a in node.args)) for node in kept)
