"""VNN-LIB properties: linear assertions that together describe an unsafe set."""

import math
import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise, product
from typing import NamedTuple, TypeAlias

from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.document import Reader
from exact_relu.kernel.errors import InputError, quoted
from exact_relu.kernel.linear.failures import Inequality
from exact_relu.kernel.linear.property import Unsafe
from exact_relu.kernel.numbers import Rational
from exact_relu.kernel.polynomial import Polynomial, constant, variable
from exact_relu.network.core import Network

MAX_NESTING = 100
MAX_COMPARISONS = 5 * 10**6
"""How many there may be in all, once every `or` has been moved to the outside."""

_TOKEN = re.compile(r";[^\n]*|[()\n]|[^\s();\[]*\[[^][\n]*\]|[^\s();]+")
_NUMBERED = re.compile(r"([xy])_?([0-9]{1,8})", re.IGNORECASE)
_INDEXED = re.compile(r"(.*)\[([0-9]{1,8}(?:,[0-9]{1,8})*|)\]")
_WITHOUT_EFFECT = {"set-logic", "set-info", "set-option", "check-sat", "get-model", "exit"}
_OPPOSITE = {"<=": ">", "<": ">=", ">=": "<", ">": "<=", "=": "!=", "==": "!=", "!=": "="}

Ways: TypeAlias = list[tuple[Inequality, ...]]
"""A disjunction of conjunctions."""


class Term(NamedTuple):
    """A word if `parts` is None, and otherwise a bracket that starts with that word."""

    line: int
    word: str
    parts: "list[Term] | None" = None

    def error(self, cause: str) -> InputError:
        return InputError(f"line {self.line}: {cause}")

    def operands(self, least: int, most: float = math.inf) -> "list[Term]":
        if self.parts is None or not least <= len(self.parts) <= most:
            raise self.error(f"{quoted(self.word)} has the wrong number of operands")
        return self.parts


def _commands(text: str) -> Iterator[Term]:
    line, brackets = 1, list[tuple[int, list[Term]]]()
    for match in _TOKEN.finditer(re.sub("\r\n?", "\n", text)):
        token = match[0]
        if token == "\n":
            line += 1
        elif token == "(":
            brackets.append((line, []))
            if len(brackets) > MAX_NESTING:
                raise InputError(f"line {line}: brackets nest over {MAX_NESTING} deep, the limit")
        elif token.startswith(";"):
            continue
        elif not brackets:
            raise InputError(f"line {line}: {quoted(token)} is outside any bracket or ; comment")
        elif token != ")":
            brackets[-1][1].append(Term(line, "".join(token.split())))
        else:
            checkpoint()
            start, parts = brackets.pop()
            if not parts or parts[0].parts is not None:
                raise InputError(f"line {start}: a bracket must start with an operator")
            term = Term(start, parts[0].word.lower(), parts[1:])
            if brackets:
                brackets[-1][1].append(term)
            else:
                yield term
    if brackets:
        raise InputError(f"line {brackets[0][0]}: this bracket is never closed")


def _within_limit(comparisons: int, term: Term) -> None:
    if comparisons > MAX_COMPARISONS:
        raise term.error(
            f"multiplied out, this has over {MAX_COMPARISONS:,} comparisons, the limit"
        )


def _all(factors: Iterable[Ways], term: Term) -> Ways:
    count, comparisons, kept = 1, 0, []
    for ways in factors:
        comparisons = comparisons * len(ways) + count * sum(map(len, ways))
        count *= len(ways)
        _within_limit(max(count, comparisons), term)
        kept.append(ways)
    return [tuple(chain.from_iterable(choice)) for choice in product(*kept)]


def _any(options: Iterable[Ways], term: Term) -> Ways:
    comparisons, kept = 0, []
    for ways in options:
        comparisons += sum(len(way) or 1 for way in ways)
        _within_limit(comparisons, term)
        kept += ways
    return kept


def _compared(operator: str, excess: Polynomial) -> Ways:
    """`excess`, compared with zero."""
    if operator in ("=", "=="):
        return [(Inequality(excess), Inequality(-excess))]
    if operator == "!=":
        return [(Inequality(excess, strict=True),), (Inequality(-excess, strict=True),)]
    return [(Inequality(excess if operator[0] == ">" else -excess, strict=len(operator) == 1),)]


class _Reader:
    def __init__(self, inputs: int, outputs: int) -> None:
        self.sizes = {"x": inputs, "y": outputs}
        self.names: dict[str, Polynomial] = {}
        self._value = Reader().number

    def declare_number(self, term: Term) -> None:
        name, sort = term.operands(2, 2)
        if (match := _NUMBERED.fullmatch(name.word)) is None:
            raise term.error(f"{quoted(name.word)} is not a name such as X_0 or Y_1")
        if sort.word.lower() != "real":
            raise term.error(f"{name.word} must be Real, not {quoted(sort.word)}")
        kind, index = match[1].lower(), int(match[2])
        if index >= self.sizes[kind]:
            what = "input" if kind == "x" else "output"
            last = f"{match[1]}_{self.sizes[kind] - 1}"
            raise term.error(f"there is no {name.word}: the network's last {what} is {last}")
        self.names[name.word.lower()] = variable(kind, index)

    def declare_network(self, term: Term) -> None:
        """Version 2 names one tensor of inputs and one of outputs."""
        _, *tensors = term.operands(1)
        if self.names or [t.word for t in tensors] != ["declare-input", "declare-output"]:
            raise term.error("only one network with one input and one output tensor is supported")
        for kind, tensor in zip("xy", tensors, strict=True):
            name, _, shape = tensor.operands(3, 4)[:3]
            match = _INDEXED.fullmatch(shape.word)
            sizes = [int(size) for size in match[2].split(",") if size] if match else [0]
            if math.prod(sizes) != self.sizes[kind]:
                raise tensor.error(f"the network has {self.sizes[kind]} values, not this shape")
            for index, place in enumerate(product(*map(range, sizes))):
                suffix = f"[{','.join(map(str, place))}]" if place else ""
                self.names[name.word.lower() + suffix] = variable(kind, index)

    def number(self, term: Term) -> Polynomial:
        if term.parts is None:
            return self._word(term)
        if term.word not in ("+", "-", "*", "/"):
            raise term.error(f"{quoted(term.word)} is not one of + - * /")
        first, *others = map(self.number, term.operands(2 if term.word == "/" else 1))
        if term.word == "+":
            return Polynomial.total([first, *others])
        if term.word == "-":
            return first - Polynomial.total(others) if others else -first
        for other in others:
            if not other.is_constant and (term.word == "/" or not first.is_constant):
                raise term.error("this term is not linear")
            if term.word == "/" and not other.constant_term:
                raise term.error("this divides by zero")
            first = first * other if term.word == "*" else first / other.constant_term
        return first

    def _word(self, term: Term) -> Polynomial:
        if (name := term.word.lower()) in self.names:
            return self.names[name]
        if name[0].isalpha():
            raise term.error(f"{quoted(term.word)} is not declared")
        try:
            return constant(self._value(name))
        except InputError as error:
            raise term.error(str(error)) from None

    def condition(self, term: Term, holds: bool = True) -> Ways:
        """The ways in which the term is true, or false if not `holds`."""
        checkpoint()
        word = term.word.lower()
        if word in ("true", "false") and term.parts is None:
            return [()] if (word == "true") == holds else []
        if word == "not":
            return self.condition(term.operands(1, 1)[0], not holds)
        if word == "=>":
            premise, conclusion = term.operands(2, 2)
            parts = self.condition(premise, not holds), self.condition(conclusion, holds)
            return (_any if holds else _all)(parts, term)
        if word in ("and", "or"):
            join = _all if (word == "and") == holds else _any
            return join((self.condition(part, holds) for part in term.operands(1)), term)
        if word not in _OPPOSITE:
            raise term.error(f"{quoted(term.word)} is not a comparison, `and`, `or`, `not` or `=>`")
        operator = word if holds else _OPPOSITE[word]
        pairs = pairwise(map(self.number, term.operands(2, 2 if word == "!=" else math.inf)))
        return (_all if holds else _any)((_compared(operator, a - b) for a, b in pairs), term)

    def assertions(self, text: str) -> Iterator[Ways]:
        for term in _commands(text):
            if term.word == "assert":
                yield self.condition(term.operands(1, 1)[0])
            elif term.word == "declare-const":
                self.declare_number(term)
            elif term.word == "declare-network":
                self.declare_network(term)
            elif term.word not in _WITHOUT_EFFECT | {"vnnlib-version"}:
                raise term.error(f"{quoted(term.word)} is not a command of VNN-LIB")


def _boxed(way: Iterable[Inequality], inputs: int) -> tuple[Box, tuple[Inequality, ...]] | None:
    """The box that a conjunction states and what else it says; None if the box is empty."""
    lows: dict[int, Rational] = {}
    highs: dict[int, Rational] = {}
    others = []
    for inequality in way:
        value = inequality.value
        bounds_an_input = len(value.atoms) == 1 and value.atoms[0].kind == "x"
        if bounds_an_input:
            index, end = value.atoms[0].argument, -value.constant_term / value.leading
            ends, tighter = (lows, max) if value.leading > 0 else (highs, min)
            ends[index] = tighter(ends.get(index, end), end)
        if inequality.strict or not bounds_an_input:
            others.append(inequality)
    if any(lows[index] > highs[index] for index in lows.keys() & highs.keys()):
        return None
    for index in range(inputs):
        if index not in lows or index not in highs:
            side = "lower" if index not in lows else "upper"
            raise InputError(f"the input X_{index} has no {side} bound, and every input needs both")
    return tuple((lows[index], highs[index]) for index in range(inputs)), tuple(others)


def read_vnnlib(text: str, network: Network) -> tuple[tuple[Unsafe, ...], int]:
    """The unsafe set, and how many alternatives were left out as their bounds contradict."""
    whole = Term(text.count("\n") + 1, "assert")
    by_box: dict[Box, dict[tuple[Inequality, ...], None]] = {}
    empty = 0
    for way in _all(_Reader(network.inputs, network.outputs).assertions(text), whole):
        checkpoint()
        if (boxed := _boxed(way, network.inputs)) is None:
            empty += 1
        else:
            by_box.setdefault(boxed[0], {})[boxed[1]] = None
    return tuple(Unsafe(box, tuple(ways)) for box, ways in by_box.items()), empty
