"""Reading formulas, by recursive descent. The text is parsed here, and is never run.

    formula = both {"|" both}
    both    = chain {"&" chain}
    chain   = sum {("<" | "<=" | ">" | ">=" | "==" | "!=") sum}
    sum     = product {("+" | "-") product}
    product = signed {("*" | "/") signed}
    signed  = ("+" | "-") signed | atom [("^" | "**") signed]
    atom    = number | name | function "(" formula {"," formula} ")" | "(" formula ")"
            | "piecewise" "(" piece {"," piece} ")"
    piece   = "(" formula "," (formula | "True") ")"

A condition is 1 where it holds and 0 elsewhere.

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

_DEFINITIONS = {
    ("ceil", 1): "-floor(-x)",
    ("frac", 1): "x - floor(x)",
    ("mod", 2): "x - y*floor(x/y)",
    ("heaviside", 1): "(1 + sign(x))/2",
    ("heaviside", 2): "(x > 0) + y*(x == 0)",
    ("eq", 2): "x == y",
    ("ne", 2): "x != y",
}
"""Functions that are written with others, by name and number of arguments."""
_COMPARISONS = {
    ">=": "step(x - y)",
    "<=": "step(y - x)",
    "<": "1 - step(x - y)",
    ">": "1 - step(y - x)",
    "==": "1 - sign(x - y)^2",
    "!=": "sign(x - y)^2",
}
_GUARDS = dict.fromkeys(("sqrt", "power", "log", "log2", "log10"), "x + (1 - y)*relu(1 - x)")
_GUARDS |= dict.fromkeys(("tan", "asin", "acos"), "y*x") | {"inv": "x + (1 - y)*(2*step(x) - 1)"}
"""For each operation that can fail, an argument that is x if y = 1, and cannot fail if y = 0."""
_CHOICES = ("indicator", "where", "piecewise")
_DEFINED = dict.fromkeys(name for name, _ in _DEFINITIONS)
CALLABLE = (*FUNCTIONS, "relu", "pow", "min", "max", *_DEFINED, *_CHOICES)
_COUNTS = dict.fromkeys(("pow", "mod", "eq", "ne"), "two") | {"where": "three"}
_COUNTS |= {"min": "several", "max": "several", "heaviside": "one or two"}
_ALIASES = {"ln": "log", "arcsin": "asin", "arccos": "acos", "arctan": "atan"}
_ALIASES |= {"sgn": "sign", "ceiling": "ceil"}
_PI = ("pi", "Pi", "PI", "\N{GREEK SMALL LETTER PI}")
_E = ("e", "E")
_TRUE = ("True", "true")
_SIGNS = str.maketrans("\N{MINUS SIGN}\N{MULTIPLICATION SIGN}\N{MIDDLE DOT}", "-**")
_TOKEN = re.compile(
    r"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)"
    r"|(?P<name>[^\W\d]\w*(?:\[[^][]*\])?)|\*\*|[<>=!]=|\S"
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
    constants = (*_PI, *_E, *(_TRUE if "piecewise" in text.lower() else ()))
    return list(dict.fromkeys(_unspaced(name) for name in names if name not in constants))


def split_list(text: str) -> list[str]:
    """The formulas in a list that is separated by semicolons or commas."""
    depth, cuts = 0, [-1]
    for token in _tokens(text):
        depth += (token[0] == "(") - (token[0] == ")")
        if token[0] in (";", ",") and not depth:
            cuts.append(token.start())
    return [text[a + 1 : b].strip() for a, b in zip(cuts, [*cuts[1:], len(text)], strict=True)]


class Parser:
    def __init__(self, text: str, names: Sequence[str] | None, build: Builder) -> None:
        self.tokens = _tokens(text)
        self.names = None if names is None else {_unspaced(n): i for i, n in enumerate(names)}
        self.build = build
        self.position = self.nesting = self.counted = self.constant_bits = 0
        self.conditions: set[int] = set()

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
        result = self.formula()
        if self.position < len(self.tokens):
            self.fail("expected an operator such as *")
        return self.build.program(result)

    def formula(self) -> int:
        """The first three lines of the grammar, in one method so that nesting takes few frames."""
        options: list[list[int]] = [[]]
        while True:
            left, links = self.sum(), []
            while relation := self.take(*_COMPARISONS):
                links.append(self.defined(relation, left, left := self.sum()))
            options[-1] += links or [left]
            if self.take("|"):
                options.append([])
            elif not self.take("&"):
                return self.joined("max", [self.joined("min", both) for both in options])

    def joined(self, op: str, parts: list[int]) -> int:
        if len(parts) == 1:
            return parts[0]
        result = reduce(partial(self.build.apply, op), map(self.condition, parts))
        self.conditions.add(result)
        return result

    def condition(self, index: int) -> int:
        if index not in self.conditions:
            self.fail("expected a condition such as x < 1/2, ending")
        return index

    def defined(self, name: str, *args: int) -> int:
        result = self.expanded(name, *args)
        self.conditions.update([result] if name in (*_COMPARISONS, "eq", "ne") else [])
        return result

    def expanded(self, name: str, *args: int) -> int:
        return self.applied(_COMPARISONS.get(name) or _DEFINITIONS[name, len(args)], *args)

    def applied(self, text: str, *args: int) -> int:
        return self.build.compose(parse(text, None), args)

    def choice(self, condition: int, first: int, second: int) -> int:
        """`first` where the condition holds, and else `second`. The other need not be defined."""
        otherwise = self.only(self.applied("1 - x", condition), second)
        return self.build.apply("add", self.only(condition, first), otherwise)

    def only(self, condition: int, result: int) -> int:
        copies: list[int] = []
        for op, args, value in self.build.program(result):
            self.charge()
            own = [copies[arg] for arg in args]
            if op in _GUARDS:
                own[0] = self.applied(_GUARDS[op], own[0], condition)
            copies.append(self.build.node(op, *own, value=value))
        return self.build.apply("mul", condition, copies[-1])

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
            inner = self.formula()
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
        if function == "piecewise":
            return self.pieces()
        args = [self.formula()]
        while self.take(","):
            args.append(self.formula())
        wanted = _COUNTS.get(function, "one")
        given = {1: "one", 2: "two", 3: "three"}.get(len(args), "many")
        if function in _CHOICES:
            self.condition(args[0])
        self.close()
        if given == "one" if wanted == "several" else given not in wanted:
            self.position = start
            self.fail(f"expected {wanted} argument{'s' * (wanted != 'one')}")
        if function in _CHOICES:
            return self.choice(*args) if function == "where" else args[0]
        if (function, len(args)) in _DEFINITIONS:
            return self.defined(function, *args)
        if function == "relu":
            return self.build.apply("max", args[0], self.build.constant(ZERO))
        combine = self.build.power if function == "pow" else partial(self.build.apply, function)
        return reduce(combine, args) if len(args) > 1 else combine(*args)

    def pieces(self) -> int:
        """The first value whose condition holds. Where none does, it is undefined, as 1/0 is."""
        pieces: list[tuple[int, int | None]] = []
        while not pieces or self.take(","):
            value = self.formula() if self.take("(") else None
            if value is None or not self.take(","):
                self.fail("expected a piece such as (1, x < 1/2)")
            pieces.append((value, None if self.take(*_TRUE) else self.condition(self.formula())))
            self.close()
        self.close()
        result = self.build.node("inv", self.build.constant(ZERO))
        for value, condition in reversed(pieces):
            result = value if condition is None else self.choice(condition, value, result)
        return result


def parse(text: str, names: Sequence[str] | None) -> Program:
    try:
        return Parser(text, names, Builder()).whole()
    except InputError as error:
        raise InputError(f"formula {quoted(text)}: {error}") from None
