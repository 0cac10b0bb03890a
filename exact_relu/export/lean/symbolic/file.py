"""The whole file for a contract or a family: network, claim, checker and proof."""

from collections.abc import Sequence
from importlib.resources import files
from textwrap import indent

from exact_relu.export.lean.frame import bracketed, ending, opening
from exact_relu.export.lean.symbolic.blocks import Blocks
from exact_relu.export.lean.symbolic.claims import Everywhere, Somewhere, statement
from exact_relu.export.lean.symbolic.lemmas import Lemmas
from exact_relu.export.lean.symbolic.run import Derivation
from exact_relu.export.lean.symbolic.scope import Rule, Scope
from exact_relu.export.lean.symbolic.terms import (
    Comparison,
    Unexportable,
    comparisons,
    data,
    numeral,
    text,
)
from exact_relu.kernel.blocks import Block
from exact_relu.kernel.certificate import Certificate
from exact_relu.kernel.judgement import Between, is_zero
from exact_relu.kernel.polynomial import frac, variables
from exact_relu.kernel.powers import Parameter, Power
from exact_relu.kernel.symbolic.conditions import naming

MOST_LAYERS = 20_000
_PRELUDE = "networks.lean", "checker.lean"
_FLOORS = "/-- Every number has a floor."


def _require_whole_exponents(conditions: Sequence[Comparison]) -> None:
    """In an ordered field, c^p has a meaning only for a whole p."""
    for power in (a for c in conditions for a in c.value.all_atoms if isinstance(a, Power)):
        for atom in power.argument.atoms:
            whole = comparisons([is_zero(frac(atom.polynomial))])[0]
            if not isinstance(atom, Parameter) and whole not in conditions:
                raise Unexportable("a power whose exponent is not given to be whole")


def _numbered(letter: str, size: int) -> list[str]:
    return [letter] if size == 1 else [f"{letter}{i}" for i in range(size)]


class _Writer:
    """Each part of the claim is written as its statement and its proof."""

    def __init__(
        self, network: Block, parameters: Sequence[Parameter], names: Sequence[str]
    ) -> None:
        self.blocks, self._scope = Blocks(network, parameters), Scope(tuple(parameters))
        self.lemmas = Lemmas(self.blocks)
        self._block, self._network = network, self.blocks.applied(network, self.blocks.user_name)
        self._x = list(map(self.blocks.identifier, names)) or _numbered("x", network.inputs)
        self._y = _numbered("y", network.outputs)
        while not set(self._x).isdisjoint(self._y):
            self._y = [f"{name}'" for name in self._y]

    def _conditions(self, conditions: Sequence[Comparison]) -> list[str]:
        parameters = list(map(self.blocks.user_name, self._scope.parameters))
        own = Rule(self._scope, self._block.inputs, (), ()).variables
        names = [*parameters, *self._x, *self._y]
        return [c.text(own, names, len(parameters)) for c in conditions]

    def _outputs(self, conditions: Sequence[str]) -> str:
        network = self._network.removeprefix("(").removesuffix(")")
        run = f"{network} {bracketed(self._x)} = {bracketed(self._y)}"
        return " ∧\n  ".join([run, *conditions])

    def everywhere(self, part: Everywhere) -> tuple[str, str]:
        scope, lemma = self._scope, self.lemmas.prove(part.proof, part.step, part.goal, self._scope)
        _require_whole_exponents([*lemma.rule.given, *lemma.rule.shows])
        given, shows = map(self._conditions, (lemma.rule.given, lemma.rule.shows))
        users = zip(map(self.blocks.user_name, scope.parameters), scope.parameters, strict=True)
        lines = [f"∀ {n} : Nat, {p.least} ≤ {n} →" for n, p in users]
        lines += [f"∀ {' '.join(self._x)} : K,", *[" ∧\n".join(given) + " →"] * bool(given)]
        lines += [f"∃ {' '.join(self._y)} : K, {self._outputs(shows or ['True'])}"]
        steps = [f"intro{scope.applied}"] * bool(scope.names)
        steps += [f"try simp only [power_cast _ {n}]" for n in scope.names]
        x, y = _numbered("x", len(self._x)), _numbered("y", len(self._y))
        steps += [
            f"intro {' '.join(x)}{' given' * bool(given)}",
            f"have lemma := {lemma.name} (K := K){scope.applied}",
            f"obtain ⟨ys, size, run, holds⟩ := lemma.outputs {bracketed(x)} rfl",
            f"match ys, size with\n| {bracketed(y)}, _ =>",
            f"  exact ⟨{', '.join(y)}, run, holds {'given' if given else 'trivial'}⟩",
        ]
        return "\n".join(lines), "\n".join(steps)

    def somewhere(self, part: Somewhere) -> tuple[str, str]:
        """Lean computes the outputs. The conditions are a lemma about the inputs and outputs."""
        if self._block.maps > MOST_LAYERS:
            raise Unexportable(f"a value of a network of more than {MOST_LAYERS:,} affine maps")
        x, y = part.point, self._block(part.point)
        wires = variables("x", len(x) + len(y))
        there = comparisons(Between(w, value, value) for w, value in zip(wires, x + y, strict=True))
        stated = [*there[: len(x)], *part.conditions]
        _require_whole_exponents(stated)
        outputs = naming("y", wires[len(x) :])
        shows = [c._replace(value=c.value.substitute(outputs)) for c in stated]
        rule = Rule(self._scope, len(wires), there, shows)
        derivation = Derivation(self._scope, rule)
        lines = derivation.lines(derivation.fixed(x + y), [])
        proof = self.lemmas.checked(self._scope, [], lines, "Traces.skip")
        lemma = self.lemmas.stated("(sequence [])", len(wires), rule, proof)
        point, values = (bracketed(data(numeral(t)) for t in own) for own in (x, y))
        same = ", ".join(["rfl"] * len(wires))
        numbers = bracketed(text(numeral(t), [], 0) for t in x + y)
        steps = [
            f"have run := (network_lifts (K := K)).at {point} {values} (by decide +kernel)",
            f"have holds := ({lemma.name} (K := K) {numbers} rfl).2 ⟨{same}⟩",
            f"exact ⟨{numbers[1:-1]}, run, holds⟩",
        ]
        names = " ".join(self._x + self._y)
        return f"∃ {names} : K, {self._outputs(self._conditions(stated))}", "\n".join(steps)


def symbolic_text(certificate: Certificate, kind: str, summary: str) -> str:
    network, parts, parameters, note = statement(kind, certificate.claim, certificate.witness)
    writer = _Writer(network, parameters, getattr(certificate.claim, "names", ()))
    written = [
        writer.everywhere(part) if isinstance(part, Everywhere) else writer.somewhere(part)
        for part in parts
    ]
    has_points = any(isinstance(part, Somewhere) for part in parts)
    floors = any("(Law.fraction " in lemma for lemma in writer.lemmas.texts)
    claim = " ∧\n".join(f"({indent(own, ' ').lstrip()})" for own, _ in written)
    claim = "HasFloors K →\n" * floors + claim
    networks, checker = ((files(__package__) / name).read_text("utf-8") for name in _PRELUDE)
    meaning, floor = networks.split(_FLOORS)
    is_stated = floors or "floor " in claim
    steps = ["intro floors"] * floors
    steps += [f"have : Floors K := ⟨{'fun _ => floors' if floors else 'nofun'}⟩"]
    steps += [f"refine ⟨{', '.join(['?_'] * len(parts))}⟩"] * (len(parts) > 1)
    steps += [f"· {indent(proof, '  ').lstrip()}" for _, proof in written]
    return "\n".join(
        [
            opening(f"{summary}. {note}".strip()),
            meaning + (_FLOORS + floor) * is_stated,
            "/-! ## The network and the claim -/\n",
            *writer.blocks.definitions(),
            f"variable (K) in\ndef Claim : Prop :=\n{indent(claim, '  ')}\n",
            "/-! ## The checker. Lean checks all that follows, so none of it need be read. -/\n",
            (_FLOORS + floor) * (not is_stated),
            f"def usesFloors := {str(floors).lower()}\n",
            checker,
            "/-! ## The proof -/\n\nopen Checker Checker.Term\n",
            *writer.blocks.as_data(),
            *(writer.blocks.lifts() if has_points else ()),
            "section\nvariable [Floors K]\n",
            *writer.lemmas.texts,
            "end\n",
            "theorem claim : Claim K := by\n" + indent("\n".join(steps), "  ") + "\n",
            ending("claim"),
        ]
    )
