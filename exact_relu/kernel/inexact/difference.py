"""The difference of two blocks, or of a block and formulas, where either may be inexact."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace as changed
from typing import Any

from msgspec.structs import replace

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.formulas.balls import Unenclosed
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.intervals import enclosable
from exact_relu.kernel.graph.block import Graph
from exact_relu.kernel.graph.nodes import Dense, Node, Relu, Scale, Sum
from exact_relu.kernel.graph.tensor import Tensor
from exact_relu.kernel.inexact.block import Inexact
from exact_relu.kernel.inexact.nodes import Function, Product
from exact_relu.kernel.inexact.runs import Runs, as_graph
from exact_relu.kernel.linear.difference import difference
from exact_relu.kernel.numbers import ONE, ZERO, Rational


class Difference(Inexact):
    """x -> first(x) - second(x), where each side rounds as it does alone.

    If it is `relative`, that is divided by second(x).
    """

    def __init__(self, first: Block, second: Block, relative: bool = False) -> None:
        self.sides, self.relative = (first, second), relative
        if (first.inputs, first.outputs) != (second.inputs, second.outputs):
            raise InputError("the networks' sizes differ")
        nodes, roundings, ends = list[Node](), {}, []
        for graph in map(as_graph, self.sides):
            start, own = len(nodes), getattr(graph, "roundings", {})
            for value, node in enumerate(graph.nodes, 1):
                nodes.append(replace(node, sources=tuple(s and s + start for s in node.sources)))
                if value in own:
                    roundings[start + value] = changed(own[value], node=nodes[-1])
            ends.append(len(nodes) if graph.nodes else 0)
        signs = Tensor("rational", (2,), (ONE, -ONE))
        nodes.append(Sum(sources=tuple(ends), shape=(first.outputs,), weights=signs))
        if relative:
            shape, both, one = (
                nodes[-1].shape,
                (len(nodes), len(nodes) + 1),
                Tensor("int8", (), b"\1"),
            )
            nodes.append(Function(sources=(ends[1],), shape=shape, formula=Formula("1/x")))
            # In one value, the two factors have their ranges narrowed.
            nodes.append(Scale(sources=both, shape=(2, *shape), weights=one))
            nodes.append(Product(sources=(len(nodes),), shape=shape))
        runs = [side for side in self.sides if isinstance(side, Runs)]
        super().__init__(first.inputs, nodes, runs[0].type if runs else "rational", roundings)

    @property
    def ideal(self) -> Block:
        first, second = (side.ideal for side in self.sides)
        if first.is_exact and second.is_exact and not self.relative:
            return difference(first, second)
        return Difference(first, second, self.relative)


Form = dict[tuple[int, int] | None, Rational]
"""An affine function: weights by value and entry, and the constant under None."""


class _Compiler:
    """Writes formulas as nodes. A form equals its part of the formula wherever that is defined."""

    def __init__(self, inputs: int) -> None:
        self.inputs, self.nodes = inputs, list[Node]()
        self.is_defined = False
        """Whether the formula is known to be defined, so that its roots may be extended."""

    def stored(self, *forms: Form) -> int:
        """A value that has these forms as its entries. A weight of 0 keeps its source in play."""
        sources = sorted({key[0] for form in forms for key in form if key}) or [0]
        places = [(v, i) for v in sources for i in range(1 if v else self.inputs)]
        weights = tuple(form.get(place, ZERO) for form in forms for place in places)
        bias = tuple(form.get(None, ZERO) for form in forms)
        shape = (len(forms),)
        return self._add(
            Dense,
            tuple(sources),
            shape,
            weights=Tensor("rational", (*shape, len(places)), weights),
            bias=Tensor("rational", shape, bias),
        )

    def _add(self, kind: type[Node], sources: tuple[int, ...], shape: tuple, **fields: Any) -> int:
        self.nodes.append(kind(sources=sources, shape=shape, **fields))
        return len(self.nodes)

    def _of(self, kind: type[Node], *forms: Form, **fields: Any) -> Form:
        return {(self._add(kind, (self.stored(*forms),), (1,), **fields), 0): ONE}

    def _function(self, text: str, form: Form) -> Form:
        return self._of(Function, form, formula=Formula(text))

    def form(self, op: str, value: Any, *args: Form) -> Form:
        a, b = [*args, Form(), Form()][:2]
        match op:
            case "const":
                return {None: value}
            case "var":
                return {(0, value): ONE}
            case "add":
                return _sum((ONE, a), (ONE, b))
            case "mul" if set(a) == {None} or set(b) == {None}:
                return _sum((a[None], b) if set(a) == {None} else (b[None], a))
            case "mul":
                return self._of(Product, a, b)
            case "abs":
                return _sum((2 * ONE, self._of(Relu, a)), (-ONE, a))
            case "max" | "min":
                ramp = self._of(Relu, _sum((ONE, b), (-ONE, a)))
                return _sum((ONE, a), (ONE, ramp)) if op == "max" else _sum((ONE, b), (-ONE, ramp))
            case "power" if set(b) == {None}:
                base = "max(x, 0)" if self.is_defined else "x"
                return self._function(f"{base}^({b[None]})", a)
            case "power":
                return self._function("exp(x)", self._of(Product, self._function("log(x)", a), b))
        argument = _CLIPPED.get(op, "x") if self.is_defined else "x"
        return self._function(_TEXTS.get(op, f"{op}({argument})").format(value), a)


_TEXTS = {"pi": "pi", "pow": "x^{}", "inv": "1/x", "sin_pi": "sin(pi*x)", "cos_pi": "cos(pi*x)"}
_TEXTS["xlogx"] = "x*log(abs(x))"
_CLIPPED = {"sqrt": "max(x, 0)", "asin": "max(-1, min(x, 1))", "acos": "max(-1, min(x, 1))"}
"""A range in floats always passes a little beyond its ends, where these might have no value."""


def _sum(*terms: tuple[Rational, Form]) -> Form:
    keys = dict.fromkeys(key for _, form in terms for key in form)
    return {key: sum((w * form.get(key, ZERO) for w, form in terms), ZERO) for key in keys}


def graph_of_formulas(formulas: Sequence[Formula], box: Box) -> Graph:
    """On the box, it has a value only where every formula has, and there it gives theirs."""
    compiler, results = _Compiler(inputs := len(box)), []
    for formula in formulas:
        compiler.is_defined = False
        with suppress(Unenclosed):
            formula, compiler.is_defined = enclosable(formula, box)[0], True
        forms: list[Form] = []
        for op, args, value in formula.require_inputs(inputs).program:
            forms.append(compiler.form(op, value, *(forms[arg] for arg in args)))
        results.append(forms[-1])
    compiler.stored(*results)
    return Inexact(inputs, compiler.nodes, "rational")
