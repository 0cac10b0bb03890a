"""Reading formulas, by recursive descent. The text is parsed here, and is never run.

    sum     = product {("+" | "-") product}
    product = signed {("*" | "/") signed}
    signed  = ("+" | "-") signed | atom [("^" | "**") signed]
    atom    = number | name | function "(" sum {"," sum} ")" | "(" sum ")"

A word is a function only before a bracket, and the inputs' own names hide all others. So a new
function or constant changes the meaning of no formula that could be read before.
"""

import re
from collections.abc import Sequence
from functools import partial, reduce
from typing import NoReturn

from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.errors import InputError, quoted
from exact_relu.kernel.formulas.operations import FUNCTIONS
from exact_relu.kernel.formulas.program import Builder, Program
from exact_relu.kernel.limits import MAX_CONSTANT_BITS, MAX_FORMULA_LENGTH, MAX_FORMULA_NESTING
from exact_relu.kernel.numbers import ONE, ZERO, bit_size, rational

CALLABLE = (*FUNCTIONS, "relu", "pow", "min", "max")
_ARGUMENTS = {"pow": "two arguments", "min": "several arguments", "max": "several arguments"}
_ALIASES = {"ln": "log", "arcsin": "asin", "arccos": "acos", "arctan": "atan"}
_PI = ("pi", "Pi", "PI", "\N{GREEK SMALL LETTER PI}")
_E = ("e", "E")
_SIGNS = str.maketrans("\N{MINUS SIGN}\N{MULTIPLICATION SIGN}\N{MIDDLE DOT}", "-**")
_TOKEN = re.compile(
    r"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)"
    r"|(?P<name>[^\W\d]\w*(?:\[[^][]*\])?)|\*\*|\S"
)
_BRACKET = re.compile(r"\s*\(")
_NUMBERED = re.compile(r"x_?(0|[1-9][0-9]{0,6})")


def _tokens(text: str) -> list[re.Match[str]]:
    if len(text) > MAX_FORMULA_LENGTH:
        raise InputError(f"a formula passes the limit of {MAX_FORMULA_LENGTH:,} characters")
    return list(_TOKEN.finditer(text.translate(_SIGNS)))


def _unspaced(name: str) -> str:
    return "".join(name.split())


def names_in(text: str) -> list[str]:
    """The names in a formula that are not functions or constants, without spaces.

    >>> names_in("sin(pi*h) + u[t - 1]*h")
    ['h', 'u[t-1]']
    """
    names = (t[0] for t in _tokens(text) if t["name"] and not _BRACKET.match(text, t.end()))
    return list(dict.fromkeys(_unspaced(name) for name in names if name not in (*_PI, *_E)))


def split_list(text: str) -> list[str]:
    """The formulas in a list that is separated by semicolons or commas."""
    depth, cuts = 0, [-1]
    for token in _tokens(text):
        depth += (token[0] == "(") - (token[0] == ")")
        if token[0] in (";", ",") and not depth:
            cuts.append(token.start())
    return [text[a + 1 : b].strip() for a, b in zip(cuts, [*cuts[1:], len(text)], strict=True)]


class _Parser:
    def __init__(self, text: str, names: Sequence[str] | None, build: Builder) -> None:
        self.tokens = _tokens(text)
        self.names = None if names is None else {_unspaced(n): i for i, n in enumerate(names)}
        self.build = build
        self.position = self.nesting = self.counted = self.constant_bits = 0

    def fail(self, cause: str) -> NoReturn:
        if self.position == len(self.tokens):
            raise InputError(f"{cause} at the end")
        token = self.tokens[self.position]
        raise InputError(f"{cause} at {quoted(token[0], 20)}, character {token.start() + 1}")

    def take(self, *wanted: str) -> str | None:
        if self.position == len(self.tokens) or self.tokens[self.position][0] not in wanted:
            return None
        self.position += 1
        return self.tokens[self.position - 1][0]

    def close(self) -> None:
        if not self.take(")"):
            self.fail("expected an operator such as * or a closing bracket")

    def whole(self) -> Program:
        result = self.sum()
        if self.position < len(self.tokens):
            self.fail("expected an operator such as *")
        return self.build.program(result)

    def sum(self) -> int:
        total = self.product()
        while sign := self.take("+", "-"):
            term = self.product() if sign == "+" else self.build.negative(self.product())
            total = self.build.apply("add", total, term)
        return total

    def product(self) -> int:
        total = self.signed()
        while operator := self.take("*", "/"):
            factor = self.signed() if operator == "*" else self.build.apply("inv", self.signed())
            total = self.build.apply("mul", total, factor)
        return total

    def signed(self) -> int:
        """A power with its signs: -x^2 is -(x^2), and 2^-3^2 is 2^(-(3^2))."""
        self.nesting += 1
        self.charge()
        if sign := self.take("+", "-"):
            value = self.signed() if sign == "+" else self.build.negative(self.signed())
        else:
            value = self.atom()
            if self.take("^", "**"):
                value = self.build.power(value, self.signed())
        self.nesting -= 1
        return value

    def charge(self) -> None:
        """Count the constants made since the last call: a short text can denote huge numbers."""
        checkpoint()
        new, self.counted = self.build.nodes[self.counted :], len(self.build.nodes)
        self.constant_bits += sum(bit_size(node.value) for node in new if node.op == "const")
        if self.constant_bits > MAX_CONSTANT_BITS:
            self.fail(f"the numbers pass the limit of {MAX_CONSTANT_BITS:,} bits")
        if self.nesting > MAX_FORMULA_NESTING:
            self.fail(f"the nesting passes the limit of {MAX_FORMULA_NESTING}")

    def atom(self) -> int:
        if self.take("("):
            inner = self.sum()
            self.close()
            return inner
        if self.position == len(self.tokens) or not self.tokens[self.position].lastgroup:
            self.fail("expected a number, a name or a bracket")
        token = self.tokens[self.position]
        if token["name"] and _BRACKET.match(token.string, token.end()):
            return self.call(_ALIASES.get(token[0].lower(), token[0].lower()))
        value = self.build.constant(rational(token[0])) if token["number"] else self.name(token[0])
        self.position += 1
        return value

    def name(self, name: str) -> int:
        if self.names is not None:
            index = self.names.get(_unspaced(name))
        elif numbered := _NUMBERED.fullmatch(name):
            index = int(numbered[1])
        else:
            index = {"x": 0, "y": 1, "z": 2}.get(name)
        if index is not None:
            return self.build.node("var", value=index)
        if name in _PI:
            return self.build.pi()
        if name.lower() in CALLABLE:
            self.fail("a function needs brackets around its argument")
        if name not in _E:
            known = "x, y, z or x0, x1, ..." if self.names is None else ", ".join(self.names)[:80]
            self.fail(f"unknown name (the variables are {known or 'none'})")
        return self.build.apply("exp", self.build.constant(ONE))

    def call(self, function: str) -> int:
        start = self.position
        if function not in CALLABLE:
            self.fail(f"unknown function (there are {', '.join(CALLABLE)})")
        self.position += 2
        args = [self.sum()]
        while self.take(","):
            args.append(self.sum())
        self.close()
        if (len(args) > 1) != (function in _ARGUMENTS) or (function == "pow" and len(args) > 2):
            self.position = start
            self.fail(f"expected {_ARGUMENTS.get(function, 'one argument')}")
        if function == "relu":
            return self.build.apply("max", args[0], self.build.constant(ZERO))
        combine = self.build.power if function == "pow" else partial(self.build.apply, function)
        return reduce(combine, args) if len(args) > 1 else combine(*args)


def parse(text: str, names: Sequence[str] | None, builder: type[Builder] = Builder) -> Program:
    try:
        return _Parser(text, names, builder()).whole()
    except InputError as error:
        raise InputError(f"formula {quoted(text)}: {error}") from None
