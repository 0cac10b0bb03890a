"""Formulas as LaTeX. The kernel's own parser reads them, so that both give them one meaning."""

from collections.abc import Sequence
from typing import Any

from exact_relu.export.latex.numbers import number
from exact_relu.export.latex.terms import (
    POWER,
    SHORT,
    SUM,
    Term,
    absolute,
    applied,
    bracketed,
    call,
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
_INDICATOR = r"\mathbf{1}"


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

    def choice(self, condition: int, first: int, second: int) -> int:
        return self.build.node("choice", condition, first, second)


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
            return Term(_INDICATOR + bracketed(f"{a} {_RELATIONS[op]} {b}", "[", "]"))
        case "choice", [condition, a, b]:
            is_plain = condition.text.startswith(_INDICATOR)
            test = condition.text.removeprefix(_INDICATOR) if is_plain else f"{condition} = 1"
            rows = rf"{a} & \text{{if }} {test} \\ {b} & \text{{otherwise}}"
            return Term(rf"\begin{{cases}} {rows} \end{{cases}}", SUM)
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
    return terms[index]
