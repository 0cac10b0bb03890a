"""A network in Lean: a definition for each block, and the lemmas that follow its structure."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from textwrap import indent

from exact_relu.export.lean.frame import bracketed, identifiers
from exact_relu.export.lean.symbolic.run import row_of
from exact_relu.export.lean.symbolic.scope import Scope
from exact_relu.export.lean.symbolic.terms import Term, data, term, text
from exact_relu.kernel.blocks import Block, Parallel, Repeat, numbered_blocks
from exact_relu.kernel.polynomial import Atom, Polynomial, as_polynomial, atom_order
from exact_relu.kernel.powers import Parameter, parameters_in

_OWN_NAMES = "layer sequence parallel iterate network floor frac Network HasFloors Nat True"


def _count(count: Polynomial, name: Callable[[Atom], str]) -> str:
    """A count, as a natural number. Only its constant can be negative, and that comes last."""
    scope = Scope(tuple(parameters_in(count)))
    written = text(term(count, scope.variables), list(map(name, scope.parameters)), 0)
    return f"({written})" if " " in written else written


def nested(kind: str, parts: Sequence[str], is_parallel: bool = False) -> str:
    """The `Traces` or `Lifts` of a sequence or a parallel block, from those of its parts."""
    link, end = ("beside", "empty") if is_parallel else ("andThen", "skip")
    links = "".join(f"({kind}.{link} {part}\n    " for part in parts)
    return f"{links}{kind}.{end}" + ")" * len(parts)


class Blocks:
    def __init__(self, network: Block, parameters: Sequence[Parameter] = ()) -> None:
        self.names = {block: f"block{i}" for block, i in numbered_blocks(network).items()}
        self.names[network] = "network"
        self._free: dict[Block, tuple[Parameter, ...]] = {}
        self._user: dict[Atom, str] = {}
        for block in self.names:
            if block.parts:
                free = {p for part in block.parts for p in self._free[part]}
                free -= {index := getattr(block, "index", None)}
                free |= parameters_in(as_polynomial(getattr(block, "times", 1)))
                parameters = [*parameters, *filter(None, [index])]
            else:
                rows = (row_of(m, row) for m in block.layers for row in range(m.outputs))
                free = parameters_in(*rows)
            self._free[block] = tuple(sorted(free, key=atom_order))
        for p in dict.fromkeys(parameters):
            self._user[p] = self.identifier(str(p))

    def identifier(self, word: str) -> str:
        """Lean's name for a user's, which hides no definition and no parameter."""
        [name] = identifiers([word], {*_OWN_NAMES.split(), *self.names.values()})
        while name in self._user.values():
            name = f"«{name.strip('«»')}'»"
        return name

    def user_name(self, parameter: Atom) -> str:
        return self._user[parameter]

    def applied(self, block: Block, name: Callable[[Atom], str], suffix: str = "") -> str:
        words = [self.names[block] + suffix, *map(name, self._free[block])]
        return f"({' '.join(words)})" if words[1:] else words[0]

    def _layers(self, block: Block) -> Iterator[list[Term]]:
        variables = Scope(self._free[block]).variables
        for i, layer in enumerate(block.layers, 1):
            rows = [term(row_of(layer, row), variables) for row in range(layer.outputs)]
            if i < len(block.layers):
                yield [("app", "relu", row) for row in rows]
            else:
                # The checker would take an output that is a bare power for a term of its own.
                yield [("add", row, ("num", 0)) if row[0] == "app" else row for row in rows]

    def definitions(self) -> Iterator[str]:
        for block, name in self.names.items():
            parameters = list(map(self.user_name, self._free[block]))
            binders = f" ({' '.join(parameters)} : Nat)" if parameters else ""
            body = self._body(block, parameters)
            yield f"def {name}{binders} : Network K :=\n{indent(body, '  ')}\n"

    def _body(self, block: Block, parameters: list[str]) -> str:
        parts = [self.applied(part, self.user_name) for part in block.parts]
        if isinstance(block, Repeat):
            index = self._user.get(getattr(block, "index", None), "_")  # type: ignore[arg-type]
            count = _count(as_polynomial(block.times), self.user_name)
            return f"iterate {count} fun {index} => {parts[0]}"
        if isinstance(block, Parallel):
            sized = zip(block.parts, parts, strict=True)
            return f"parallel {bracketed(f'({part.inputs}, {name})' for part, name in sized)}"
        if parts:
            return f"sequence {bracketed(parts)}"
        layers = []
        for layer, rows in zip(block.layers, self._layers(block), strict=True):
            names = [*parameters, *(f"x {i}" for i in range(layer.inputs))]
            outputs = bracketed(text(row, names, len(parameters)) for row in rows)
            layers.append(f"layer fun {'x' if any(layer.rows) else '_'} => {outputs}")
        return "sequence [\n" + indent(",\n".join(layers), "  ") + "]"

    def as_data(self) -> Iterator[str]:
        """Each block of layers as terms, and the lemma that they are the same."""
        for block, name in self.names.items():
            if not block.parts:
                scope, layers = Scope(self._free[block]), []
                for i, rows in enumerate(self._layers(block)):
                    yield f"noncomputable def {name}_{i} := {bracketed(map(data, rows))}"
                    layers.append(f"written {scope.numbers} {name}_{i}")
                binders = "".join(f" ({n} : Nat)" for n in scope.names)
                powers = "".join(f", power_cast _ {n}" for n in scope.names)
                proof = f"by\n  simp only [{name}{powers}]; rfl" if powers else "rfl"
                yield f"theorem {name}_eq{binders} : {self.applied(block, scope.name)} ="
                yield f"    sequence {bracketed(layers)} := {proof}\n"

    def trace(self, block: Block, scope: Scope, calls: Mapping[Block, str]) -> str:
        """The proof that the run of a block makes these calls, and runs the other layers."""
        if block in calls:
            return calls[block]
        parts = [self.trace(part, scope, calls) for part in block.parts]
        if isinstance(block, Repeat):
            return f"(Traces.times {parts[0]} {block.times})"
        if parts:
            return nested("Traces", parts, isinstance(block, Parallel))
        own = f"{scope.numbers} {scope.arguments(p.polynomial for p in self._free[block])}"
        layers = [
            f"(Traces.layer {own} {self.names[block]}_{i} {layer.inputs} {layer.outputs} rfl)"
            for i, layer in enumerate(block.layers)
        ]
        return f"(Traces.of_eq {self.applied(block, scope.name, '_eq')} {nested('Traces', layers)})"

    def lifts(self) -> Iterator[str]:
        """The lemmas that each block has, at a rational point, its value in the rationals."""
        for block, name in self.names.items():
            parts = [f"{self.names[part]}_lifts" for part in block.parts]
            if isinstance(block, Repeat):
                proof = f"Lifts.times {parts[0]} {block.times}"
            elif parts:
                proof = nested("Lifts", parts, isinstance(block, Parallel))
            else:
                layers = [f"(Lifts.written {name}_{i} rfl)" for i in range(len(block.layers))]
                proof = f"Lifts.of_eq {name}_eq {name}_eq {nested('Lifts', layers)}"
            yield f"theorem {name}_lifts : Lifts {name} ({name} : Network K) :=\n  {proof}\n"
