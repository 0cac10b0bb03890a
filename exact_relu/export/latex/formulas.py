"""Formulas as LaTeX. The kernel's own parser reads them, so that both give them one meaning."""

from collections.abc import Sequence
from typing import Any

from exact_relu.export.latex.numbers import number
from exact_relu.export.latex.terms import POWER, SHORT, Term, absolute, applied, call, width
from exact_relu.kernel.formulas.grammar import parse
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
        case "sqrt", [a]:
            return Term(rf"\sqrt{{{a}}}", POWER) if width(a) <= SHORT else a ** Term("1/2")
    return applied(_FUNCTIONS[op], *args) if op in _FUNCTIONS else call(op, *args)


def formula(text: str, names: Sequence[str] | None, symbols: Sequence[Term]) -> Term:
    """`symbols` has one for each variable. With no `names`, those are x, y, z or x0, x1, ...."""
    terms: dict[int, Term] = {}
    for index, (op, args, value) in enumerate(parse(text, names, _AsWritten)):
        if op in ("const", "var"):
            terms[index] = symbols[value] if op == "var" else number(value, as_decimal=True)
        else:
            terms[index] = _operation(op, list(map(terms.pop, args)))
    return terms[index]
