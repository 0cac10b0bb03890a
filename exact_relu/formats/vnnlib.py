"""VNN-LIB properties: linear assertions that together describe an unsafe set."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, dropwhile, pairwise, product
from typing import Any, NamedTuple, TypeAlias

from exact_relu.formats.implied_bounds import Side, add_implied_bounds, side_of
from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.document import Reader
from exact_relu.kernel.errors import InputError, quoted
from exact_relu.kernel.linear.failures import Inequality
from exact_relu.kernel.linear.property import Unsafe
from exact_relu.kernel.numbers import Rational
from exact_relu.kernel.polynomial import Atom, Polynomial, constant
from exact_relu.network.core import Network, Shape

MAX_NESTING = 100
MAX_COMPARISONS = 5 * 10**6
"""How many there may be in all, once every `or` has been moved to the outside."""

_TOKEN = re.compile(
    r"\(([\w<>=-]+) ([\w.+-]+) ([\w.+-]+)\)"  # Most brackets hold three words: one token is faster.
    r'|;[^\n]*|[()\n]|"[^"\n]*"|\[[^][\n]*\]|[^\s();\[]+|\[+'
)
_SHORT_DECIMAL = re.compile(r"-?[0-9]{1,40}(\.[0-9]{1,80})?")
_NUMBERED = re.compile(r"([xy])_?([0-9]{1,8})", re.IGNORECASE)
_SHAPE = re.compile(r"\[([0-9]{1,8}(?:,[0-9]{1,8})*|)\]")
_REAL = re.compile(r"real|b?float[0-9]*(e[0-9].*)?|double", re.IGNORECASE)
_WITHOUT_EFFECT = {"vnnlib-version", "set-logic", "set-info", "set-option", "get-model"}
_KINDS = {"x": "input", "y": "output"}
_OPPOSITE = {"<=": ">", "<": ">=", ">=": "<", ">": "<=", "=": "!=", "==": "!=", "!=": "="}


class Bound(NamedTuple):
    """What an inequality in one input says: on the side (x, s), that s * x <= end."""

    side: Side
    end: Rational


Ways: TypeAlias = list[tuple[Bound | Inequality, ...]]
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
        elif token[0] == "(" and len(brackets) == MAX_NESTING:
            raise InputError(f"line {line}: brackets nest over {MAX_NESTING} deep, the limit")
        elif token == "(":
            brackets.append((line, []))
        elif match[1]:
            checkpoint()
            term = Term(line, match[1].lower(), [Term(line, match[2]), Term(line, match[3])])
            if brackets:
                brackets[-1][1].append(term)
            else:
                yield term
        elif token.startswith(";"):
            continue
        elif not brackets:
            raise InputError(f"line {line}: {quoted(token)} is outside any bracket or ; comment")
        elif token != ")":
            words, word = brackets[-1][1], "".join(token.split())
            # Square brackets are a shape in a declaration, and elsewhere part of the name before.
            indexes = word[0] == "[" and len(words) > 1 and words[-1].word.isidentifier()
            if (
                indexes
                and words[-1].parts is None
                and not words[0].word.lower().startswith("declare")
            ):
                word = words.pop().word + word
            words.append(Term(line, word))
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


def _positive(value: Polynomial, strict: bool) -> tuple[Bound | Inequality, ...]:
    """value >= 0, or value > 0. A box is closed, so a strict bound is kept in both forms."""
    if len(value.atoms) != 1 or value.atoms[0].kind != "x":
        return (Inequality(value, strict),)
    bound = Bound(side_of(value.atoms[0], -value.leading), value.constant_term / abs(value.leading))
    return (bound, Inequality(value, strict)) if strict else (bound,)


def _compared(operator: str, excess: Polynomial) -> Ways:
    """`excess`, compared with zero."""
    if operator in ("=", "=="):
        return [_positive(excess, False) + _positive(-excess, False)]
    if operator == "!=":
        return [_positive(excess, True), _positive(-excess, True)]
    return [_positive(excess if operator[0] == ">" else -excess, strict=len(operator) == 1)]


def _unbatched(shape: Shape) -> Shape:
    """Leading axes of length 1, such as the batch, do not change what an index means."""
    return tuple(dropwhile((1).__eq__, shape))


def _shown(shapes: Iterable[Shape]) -> str:
    return " and ".join(str(list(shape)) for shape in shapes)


class _Reader:
    def __init__(self, network: Network) -> None:
        self.sizes = {"x": network.inputs, "y": network.outputs}
        self.shapes = dict(zip("xy", network.shapes or (), strict=False))
        self.names: dict[str, Atom] = {}
        self.declared: dict[str, dict[int, str]] = {"x": {}, "y": {}}
        self._value = Reader().number

    def _declare(self, name: str, kind: str, index: int, term: Term) -> None:
        """As in SMT-LIB, names that differ in letter case are different variables."""
        if (other := self.declared[kind].setdefault(index, name)) != name:
            raise term.error(f"{other} and {name} would both be {_KINDS[kind]} {index}")
        if self.names.setdefault(name, atom := Atom(kind, index)) is not atom:
            raise term.error(f"{quoted(name)} is declared twice")

    def declare_number(self, term: Term) -> None:
        name, sort = term.operands(2, 2)
        if (match := _NUMBERED.fullmatch(name.word)) is None:
            raise term.error(f"{quoted(name.word)} is not a name such as X_0 or Y_1")
        if sort.word.lower() != "real":
            raise term.error(f"{name.word} must be Real, not {quoted(sort.word)}")
        kind, index = match[1].lower(), int(match[2])
        if index >= self.sizes[kind]:
            last = f"{match[1]}_{self.sizes[kind] - 1}"
            raise term.error(
                f"there is no {name.word}: the network's last {_KINDS[kind]} is {last}"
            )
        self._declare(name.word, kind, index, term)

    def declare_network(self, term: Term) -> None:
        """Version 2 declares tensors, in the network's order."""
        _, *tensors = term.operands(1)
        if self.names:
            raise term.error("a property is about one network, and variables are declared already")
        for tensor in tensors:
            if tensor.word not in ("declare-input", "declare-output"):
                raise tensor.error(f"{quoted(tensor.word)} is not declare-input or declare-output")
        for kind, what in _KINDS.items():
            self._declare_tensors(kind, [t for t in tensors if t.word == f"declare-{what}"], term)

    def _declare_tensors(self, kind: str, tensors: list[Term], term: Term) -> None:
        what, names, shapes = _KINDS[kind], [], []
        for tensor in tensors:
            name, element, shape, *source_name = tensor.operands(3, 4)
            if (match := _SHAPE.fullmatch(shape.word)) is None:
                raise tensor.error(f"{quoted(shape.word)} is not a shape such as [1, 28, 28]")
            if kind == "x" and not _REAL.fullmatch(element.word):
                raise tensor.error(
                    f"inputs range over the reals: write real for {quoted(element.word)}"
                )
            if source_name and len(tensors) > 1:
                raise tensor.error(
                    f"{what}s are matched by position: put them in the network's order, "
                    "and remove the quoted names"
                )
            names.append(name.word)
            shapes.append(tuple(int(size) for size in match[1].split(",") if size))
        own = self.shapes.get(kind)
        if own and list(map(_unbatched, own)) != list(map(_unbatched, shapes)):
            raise term.error(
                f"the network's {what}s are {_shown(own)}, not {_shown(shapes) or 'none'}"
            )
        if sum(map(math.prod, shapes)) != self.sizes[kind]:
            raise term.error(
                f"the network has {self.sizes[kind]} {what}s, not {_shown(shapes) or 'none'}"
            )
        entries = (
            name + (f"[{','.join(map(str, place))}]" if place else "")
            for name, shape in zip(names, shapes, strict=True)
            for place in product(*map(range, shape))
        )
        for index, entry in enumerate(entries):
            self._declare(entry, kind, index, term)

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
        if (name := term.word) in self.names:
            return self.names[name].polynomial
        if name[0].isalpha():
            raise term.error(f"{quoted(term.word)} is not declared")
        try:
            return constant(self._value(name))
        except InputError as error:
            raise term.error(str(error)) from None

    def _plain_bound(self, operator: str, operands: list[Term]) -> Bound | None:
        """A short cut for (<= X_0 0.5), of which a file about an image has thousands."""
        left, right = operands[:2]
        if operator in ("<=", ">=") and len(operands) == 2 and left.parts is right.parts is None:
            atom, sign = self.names.get(left.word), 1 if operator == "<=" else -1
            is_number = right.word not in self.names and _SHORT_DECIMAL.fullmatch(right.word)
            if atom and atom.kind == "x" and is_number:
                return Bound((atom, sign), sign * Rational(right.word))
        return None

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
        operands = term.operands(2, 2 if word == "!=" else math.inf)
        if bound := self._plain_bound(operator, operands):
            return [(bound,)]
        pairs = pairwise(map(self.number, operands))
        return (_all if holds else _any)((_compared(operator, a - b) for a, b in pairs), term)

    def assertions(self, text: str) -> Iterator[Ways]:
        end = None
        for term in _commands(text):
            if term.word == "assert":
                if end:
                    raise term.error(f"this is not part of the question, which ends at ({end})")
                yield self.condition(term.operands(1, 1)[0])
            elif term.word == "declare-const":
                self.declare_number(term)
            elif term.word == "declare-network":
                self.declare_network(term)
            elif term.word in ("check-sat", "exit"):
                end = term.word
            elif term.word not in _WITHOUT_EFFECT:
                raise term.error(f"{quoted(term.word)} is not a command of VNN-LIB")
        # A file with fewer variables was written for another network.
        for kind, what in _KINDS.items():
            if (count := len(self.declared[kind])) != self.sizes[kind]:
                advice = ", or choose one with --output" if (kind, count) == ("y", 1) else ""
                raise InputError(
                    f"this declares {count} of the network's {self.sizes[kind]} {what}s: "
                    f"declare them all{advice}"
                )


def _split(way: Sequence[Bound | Inequality]) -> tuple[tuple[Bound, ...], tuple[Inequality, ...]]:
    bounds = tuple(each for each in way if isinstance(each, Bound))
    return bounds, tuple(each for each in way if not isinstance(each, Bound))


def _tighten(ends: dict[Side, Rational], bounds: Iterable[Bound]) -> None:
    for side, end in bounds:
        ends[side] = min(ends.get(side, end), end)


def _box(
    ends: dict[Side, Rational], others: Sequence[Inequality], inputs: list[Atom]
) -> Box | None:
    """The box with these ends. Missing ones are worked out, or infinite. None if it is empty."""

    def is_empty() -> bool:
        return any(-ends[x, -1] > ends[x, 1] for x in inputs if (x, -1) in ends and (x, 1) in ends)

    if len(ends) < 2 * len(inputs) and not is_empty():
        sides = list(product(inputs, (-1, 1)))
        stated = [end - x.polynomial * sign for (x, sign), end in ends.items()]
        add_implied_bounds(stated + [inequality.value for inequality in others], ends, sides)
    box: Any = tuple((-ends.get((x, -1), math.inf), ends.get((x, 1), math.inf)) for x in inputs)
    return None if is_empty() else box


def read_vnnlib(text: str, network: Network) -> tuple[tuple[Unsafe, ...], int]:
    """The unsafe set, and how many alternatives were left out as their bounds contradict."""
    # Bounds outside every `or` are kept apart, so that no alternative repeats an image's box.
    common: dict[Side, Rational] = {}
    factors: list[Ways] = []
    for ways in _Reader(network).assertions(text):
        if len(ways) != 1:
            factors.append(ways)
            continue
        bounds, others = _split(ways[0])
        _tighten(common, bounds)
        if others:
            factors.append([others])

    # The alternatives, listed by what settles their box. Only a missing end needs the `others`.
    complete = len(common) == 2 * network.inputs
    alike = defaultdict(list)
    for way in _all(factors, Term(text.count("\n") + 1, "assert")):
        checkpoint()
        bounds, others = _split(way)
        alike[bounds, () if complete else others].append(others)

    inputs = [Atom("x", index) for index in range(network.inputs)]
    by_box: dict[Box, dict[tuple[Inequality, ...], None]] = {}
    empty = 0
    for (bounds, others), any_of in alike.items():
        checkpoint()
        _tighten(ends := dict(common), bounds)
        if (box := _box(ends, others, inputs)) is None:
            empty += len(any_of)
        else:
            by_box.setdefault(box, {}).update(dict.fromkeys(any_of))
    return tuple(Unsafe(box, tuple(ways)) for box, ways in by_box.items()), empty
