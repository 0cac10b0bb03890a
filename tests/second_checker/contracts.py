"""The rules of docs/spec/contracts.md, and `sweep` of lookup.md."""

from itertools import count, islice
from math import ceil, floor, inf

from .affine import ONE
from .facts import Facts
from .goals import Goal, require_conditions, require_variables
from .polynomials import Atom, Between, named, polynomial, term, total, variables
from .verdicts import afford, item, require


class Run:
    def __init__(self, answers, lemmas):
        self.facts, self.lemmas = Facts(list(answers)), lemmas
        self.new_variables = (Atom(0, "v", index) for index in count())

    def introduce(self, atoms, conditions, only_equalities):
        """The wires of some variables, once those that a condition determines are solved for."""
        wires = list(map(polynomial, atoms))
        conditions = sorted(conditions, key=lambda c: c.lo != c.hi)
        boxed = [value for value, lo, hi in conditions if -inf < lo and hi < inf]
        candidates = sorted(atoms, key=lambda u: (polynomial(u) in boxed, -u.of))
        for index in range(len(conditions)):
            value, lo, hi = conditions[index]
            if lo == -inf or hi == inf or (only_equalities and lo != hi):
                continue
            for u in candidates:
                c = value.terms.get((u,), 0)
                p = value - c * polynomial(u)
                if c and p.atoms and u not in p.all_atoms:
                    e = polynomial(lo if lo == hi else next(self.new_variables))
                    solution = {u: (e - p) * (1 / c)}
                    conditions = [condition.put(solution) for condition in conditions]
                    wires = [wire.put(solution) for wire in wires]
                    break
        for condition in conditions:
            self.facts.add(condition)
        return wires

    def run(self, block, wires):
        if lemma := self.lemmas.get(block):
            for condition in lemma.given:
                self.facts.show(condition.put(named(wires)))
            outputs = list(islice(self.new_variables, block.outputs))
            shown = [condition.put(named(wires, outputs)) for condition in lemma.shows]
            return self.introduce(outputs, shown, only_equalities=False)
        if block.kind in ("sequence", "repeat"):
            for part in block.in_turn():
                wires = self.run(part, wires)
            return wires
        if block.kind == "parallel":
            rest = iter(wires)
            return [y for p in block.parts for y in self.run(p, list(islice(rest, p.inputs)))]
        simplify = self.facts.simplify
        for depth, layer in enumerate(block.layers):
            wires = [total(w if k == ONE else w * wires[k] for k, w in r.items()) for r in layer]
            for index, row in enumerate(layer if depth < len(block.layers) - 1 else []):
                if depth == 0 or any(weight < 0 for weight in row.values()):
                    wires[index] = simplify(term("relu", simplify(wires[index])))
        return wires


def symbolic(step, goal, prove):
    require_conditions(*goal)
    lemmas = {}
    for lemma in step.get("lemmas", []):
        block = item(goal.block.inner_blocks(), lemma["block"])
        lemmas[block] = Goal(block, lemma["given"], lemma["shows"])
        require_conditions(*lemmas[block])
        prove(lemma["premise"], lemmas[block])
    run = Run(step.get("answers", []), lemmas)
    inputs = run.introduce(variables("x", goal.block.inputs), goal.given, only_equalities=True)
    outputs = run.run(goal.block, inputs)
    for condition in goal.shows:
        run.facts.show(condition.put(named(inputs, outputs)))
    require(not run.facts.answers, "no answer is left over")


def invariant(step, goal, prove):
    block = goal.block
    require_conditions(*goal)
    require(block.kind == "repeat", "an invariant is of a repeat")
    require_variables([scaled["quantity"] for scaled in step["scaled"]], block.inputs)
    after = named(variables("y", block.inputs))

    def conclusions(n):
        result = [condition.put(after) for condition in goal.given]
        for scaled in step["scaled"]:
            q, c = scaled["quantity"], scaled["factor"]
            afford(0 if c in (-1, 0, 1) else n)
            result.append(Between.of(q.put(after) - c**n * q, 0, 0))
        return result

    require(set(goal.shows) <= set(conclusions(block.content)), "each condition is a conclusion")
    prove(step["premise"], Goal(block.parts[0], goal.given, conclusions(1)))


def regroup(step, goal, prove):
    network = step["network"]
    same = (network.inputs, network.layers) == (goal.block.inputs, goal.block.layers)
    require(same, "the flattenings are equal")
    prove(step["premise"], Goal(network, goal.given, goal.shows))


def sweep(_, goal, __):
    """Every integer is tried. The least and the greatest value are at knots, so that agrees."""
    require_conditions(*goal)
    x = polynomial(Atom(0, "x", 0))
    require(goal.block.inputs == 1, "a sweep is of one input")
    require(Between.of(term("frac", x), 0, 0) in goal.given, "the input is an integer")
    [(lo, hi)] = goal.ranges()
    require(-inf < lo and hi < inf and ceil(lo) <= floor(hi), "the integers are bounded")
    for value, _, _ in goal.shows:
        require(all(len(monomial) <= 1 for monomial in value.terms), "a condition is linear")
        terms = [atom for atom in value.atoms if atom.height]
        require(all(a.kind == "entry" and a.of == x for a in terms), "a term is an entry at x0")
    afford(hi - lo)
    for n in range(ceil(lo), floor(hi) + 1):
        values = named([n], goal.block([n]))
        require(all(condition.holds(values) for condition in goal.shows), "a condition holds")
