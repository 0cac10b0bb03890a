"""An ONNX model as steps in order, with functions inlined and unused nodes dropped."""

import heapq
import itertools
from collections.abc import Iterable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple, TypeVar

from onnx import AttributeProto, FunctionProto, ModelProto, NodeProto, helper

from exact_relu.formats.onnx.node import OPERATORS
from exact_relu.kernel.errors import InputError, quoted

MAX_NESTING = 50
MAX_INLINED_NODES = 10**5

K = TypeVar("K")
V = TypeVar("V")


class Step(NamedTuple):
    node: NodeProto
    opset: int

    @property
    def domain(self) -> str:
        return _domain(self.node.domain)

    @property
    def operator(self) -> str:
        return f"{self.domain}.{self.node.op_type}" if self.domain else self.node.op_type

    @property
    def label(self) -> str:
        name = self.node.name or next(iter(self.node.output), "")
        return f"{quoted(self.operator, 60)[1:-1]} (node {quoted(name)})"


def _domain(name: str) -> str:
    return "" if name == "ai.onnx" else name


def _opsets(owner: ModelProto | FunctionProto) -> dict[str, int]:
    return {_domain(entry.domain): entry.version for entry in owner.opset_import}


def unique(pairs: Iterable[tuple[K, V]], what: str) -> dict[K, V]:
    """The pairs as a dict. Runtimes disagree on which of two definitions holds."""
    table: dict[K, V] = {}
    for key, value in pairs:
        if key in table:
            raise InputError(f"the {what} {quoted(key)} is defined twice")
        table[key] = value
    return table


class _Inliner:
    """Unlike `onnx.inliner`, this keeps a function's default attributes and its own opsets."""

    def __init__(self, model: ModelProto) -> None:
        keyed = (((_domain(f.domain), f.name, f.overload), f) for f in model.functions)
        self._functions = unique(keyed, "function")
        self._calls, self._nodes = itertools.count(), itertools.count()

    def steps(
        self, nodes: Iterable[NodeProto], opsets: Mapping[str, int], depth: int = 0
    ) -> Iterator[Step]:
        for node in nodes:
            step = Step(node, opsets.get(_domain(node.domain), 1))
            function = self._functions.get((step.domain, node.op_type, node.overload))
            if depth > MAX_NESTING or (depth and next(self._nodes) > MAX_INLINED_NODES):
                raise InputError(
                    f"functions nest over {MAX_NESTING} deep, "
                    f"or inline to over {MAX_INLINED_NODES:,} nodes, which are the limits"
                )
            if function is None:
                yield step
            elif step.operator in OPERATORS:
                raise InputError(f"{step.label} is both a standard operator and a function")
            else:
                inner = {**opsets, **_opsets(function)}
                yield from self.steps(self._body(function, node), inner, depth + 1)

    def _body(self, function: FunctionProto, call: NodeProto) -> Iterator[NodeProto]:
        """The function's nodes, with this call's tensors and attributes."""
        if len(call.input) > len(function.input):
            raise InputError(f"the function {quoted(function.name)} is given too many inputs")
        scope = f"{function.name}#{next(self._calls)}/"
        given = {"": "", **dict(itertools.zip_longest(function.input, call.input, fillvalue=""))}
        values = {value.name: value for value in (*function.attribute_proto, *call.attribute)}

        def renamed(names: Iterable[str]) -> list[str]:
            return [given.get(name, scope + name) for name in names]

        for inner in function.node:
            node = helper.make_node(
                inner.op_type, renamed(inner.input), renamed(inner.output), domain=inner.domain
            )
            node.overload = inner.overload
            for attribute in inner.attribute:
                reference = attribute.ref_attr_name
                value: AttributeProto | None = values.get(reference) if reference else attribute
                if value is not None:
                    node.attribute.append(value)
                    node.attribute[-1].name = attribute.name
            yield node
        for result, name in zip(renamed(function.output), call.output, strict=False):
            yield helper.make_node("Identity", [result], [name])


def steps_of(model: ModelProto) -> list[Step]:
    """What the outputs depend on, in the file's order where that is possible."""
    steps = list(_Inliner(model).steps(model.graph.node, _opsets(model)))
    made = ((name, i) for i, step in enumerate(steps) for name in step.node.output if name)
    maker = unique(made, "tensor")
    needs: dict[int, set[int]] = {}
    wanted = [maker[output.name] for output in model.graph.output if output.name in maker]
    while wanted:
        if (index := wanted.pop()) not in needs:
            needs[index] = {maker[name] for name in steps[index].node.input if name in maker}
            wanted += needs[index]
    sorter = TopologicalSorter(needs)
    try:
        sorter.prepare()
    except CycleError as error:
        raise InputError(f"{steps[error.args[1][0]].label} depends on its own result") from None
    ready: list[int] = []
    ordered = []
    while sorter.is_active():
        for index in sorter.get_ready():
            heapq.heappush(ready, index)
        sorter.done(index := heapq.heappop(ready))
        ordered.append(steps[index])
    return ordered
