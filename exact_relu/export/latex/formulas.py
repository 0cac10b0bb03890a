"""Formulas as LaTeX. The kernel's own parser reads them, so that both give them one meaning."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from exact_relu.export.latex.numbers import number
from exact_relu.export.latex.terms import (
    ATOM,
    LINE,
    POWER,
    PRODUCT,
    SHORT,
    SUM,
    Term,
    absolute,
    applied,
    bracketed,
    call,
    commas,
    width,
)
from exact_relu.kernel.formulas.grammar import Parser
from exact_relu.kernel.formulas.program import Builder, Node

EULER, PI = Term(r"\mathrm{e}"), Term(r"\pi")

_FUNCTIONS = {
    **{name: "\\" + name for name in ("exp", "sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{name: r"\arc" + name[1:] for name in ("asin", "acos", "atan")},
    "log": r"\ln",
    "log2": r"\log_2",
    "log10": r"\log_{10}",
    "min": r"\min",
    "max": r"\max",
}
_RELATIONS = {"<": "<", ">": ">", "<=": r"\le", ">=": r"\ge"}
_RELATIONS |= {"==": "=", "eq": "=", "!=": r"\ne", "ne": r"\ne"}

MEANINGS = {
    r"\mathbf{1}": r"$\mathbf{1}[\dots]$ is $1$ where its condition holds, and otherwise $0$",
    "{frac}": r"$\operatorname{frac}(z) = z - \lfloor z \rfloor$",
    "{heaviside}": r"$\operatorname{heaviside}(z) = (1 + \operatorname{sign} z)/2$",
    "{mod}": r"$\operatorname{mod}(z, z') = z - z' \lfloor z/z' \rfloor$",
    "{pow}": r"$\operatorname{pow}$ raises its first argument to its second",
    "{sigmoid}": r"$\operatorname{sigmoid}(z) = 1/(1 + \exp(-z))$",
    "{softplus}": r"$\operatorname{softplus}(z) = \ln(1 + \exp z)$",
}
"""A clause for each symbol that a reader may not know, by a piece of its text."""


@dataclass(frozen=True)
class _Condition(Term):
    """As a term it is 1 or 0. `test` says where it is 1."""

    test: Term = field(kw_only=True)


@dataclass(frozen=True)
class _Cases(Term):
    rows: tuple[tuple[Term, str], ...] = ()
    """Each value, with the words that say where it is taken."""


class _AsWritten(Builder):
    """It folds no constants, and keeps the order of every sum and product."""

    def node(self, op: str, *args: int, value: Any = None) -> int:
        self.nodes.append(Node(op, args, value))
        return len(self.nodes) - 1

    def apply(self, op: str, *args: int) -> int:
        if op == "mul" and (divisor := self.nodes[args[1]]).op == "inv":
            return self.node("div", args[0], *divisor.args)
        return self.node(op, *args)

    def negative(self, index: int) -> int:
        return self.node("neg", index)

    def power(self, base: int, exponent: int) -> int:
        return self.node("power", base, exponent)


class _Reader(Parser):
    """It keeps the functions that the kernel writes with others."""

    def expanded(self, name: str, *args: int) -> int:
        return self.build.node(name, *args)

    def joined(self, op: str, parts: list[int]) -> int:
        return super().joined({"min": "and", "max": "or"}[op], parts)

    def choice(self, condition: int, first: int, second: int) -> int:
        return self.build.node("choice", condition, first, second)


def _condition(test: str, level: int = ATOM) -> _Condition:
    return _Condition(r"\mathbf{1}" + bracketed(test, "[", "]"), test=Term(test, level))


def _cases(test: Term, first: Term, second: Term) -> _Cases:
    later = second.rows if isinstance(second, _Cases) else [(second, r"\text{otherwise}")]
    rest = ((value, words.replace("{if }", "{else if }", 1)) for value, words in later)
    rows = (first, rf"\text{{if }} {test}"), *rest
    text = commas(rf"{value} \; \allowbreak {words}" for value, words in rows)
    return _Cases(f"({text})", rows=rows)


def _stacked(term: Term) -> Term:
    """Cases that are a whole formula get a row each, if those fit the line."""
    rows = term.rows if isinstance(term, _Cases) else ()
    if not rows or sum(max(map(width, column)) for column in zip(*rows, strict=True)) > LINE - 16:
        return term
    text = r" \\ ".join(f"{value} & {words}" for value, words in rows)
    return Term(rf"\begin{{cases}} {text} \end{{cases}}", SUM)


def _operation(op: str, args: list[Term]) -> Term:
    match op, args:
        case "pi", _:
            return PI
        case "neg", [a]:
            return -a
        case "add", [a, b]:
            return a + b
        case "mul", [a, b]:
            return a * b
        case "div", [a, b]:
            return a / b
        case "power", [a, b]:
            return a**b
        case "exp", [Term("1")]:
            return EULER
        case "abs", [a]:
            return absolute(a)
        case "floor" | "ceil", [a]:
            return Term(bracketed(a, rf"\l{op}", rf"\r{op}"))
        case _, [a, b] if op in _RELATIONS:
            return _condition(f"{a} {_RELATIONS[op]} {b}")
        case "and" | "or", [_Condition(test=a), _Condition(test=b)]:
            level = PRODUCT if op == "and" else SUM
            sides = (own.text if own.level == level else own.at(ATOM) for own in (a, b))
            return _condition(rf" \text{{ {op} }} \allowbreak ".join(sides), level)
        case "choice", [_Condition(test=test), a, b]:
            return _cases(test, a, b)
        case "step", [a]:
            return _condition(rf"{a} \ge 0")
        case "heaviside", [a, b]:
            return _condition(f"{a} > 0") + b * _condition(f"{a} = 0")
        case "inv", _:  # Only a missing last piece is left as an inverse.
            return Term(r"\text{undefined}")
        case "sqrt", [a]:
            return Term(rf"\sqrt{{{a}}}", POWER) if width(a) <= SHORT else a ** Term("1/2")
    return applied(_FUNCTIONS[op], *args) if op in _FUNCTIONS else call(op, *args)


def formula(text: str, names: Sequence[str] | None, symbols: Sequence[Term]) -> Term:
    """`symbols` has one for each variable. With no `names`, those are x, y, z or x0, x1, ...."""
    terms: dict[int, Term] = {}
    for index, (op, args, value) in enumerate(_Reader(text, names, _AsWritten()).whole()):
        if op in ("const", "var"):
            terms[index] = symbols[value] if op == "var" else number(value, as_decimal=True)
        else:
            # Only the middle of a chain of comparisons is used twice.
            take = terms.__getitem__ if op in _RELATIONS else terms.pop
            terms[index] = _operation(op, list(map(take, args)))
    return _stacked(terms[index])
