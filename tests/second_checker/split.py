"""The rule `split`: docs/spec/split.md."""

from fractions import Fraction
from functools import cache
from math import floor, inf

from .affine import ONE, combine, mix, unit
from .cells import cells, is_excluded
from .goals import Never, require_variables
from .graphs import Graph
from .verdicts import halves, item, leaves, require

HALF = Fraction(1, 2)


def linear_form(p, block):
    """A polynomial as an affine form in the inputs, followed by the outputs."""
    require(p.is_linear, "an inequality is linear")
    require_variables([p], block.inputs, block.outputs)
    first = {"x": 0, "y": block.inputs}
    return {first[m[0].kind] + m[0].of if m else ONE: c for m, c in p.terms.items()}


def failures_of(goal):
    """Each failure is a list of rows, and each row is (form, strict)."""
    failures = []
    for condition in goal.shows:
        if isinstance(condition, Never):
            failures.append(condition.inequalities)
        else:
            failures += [[(-slack, True)] for slack in condition.slacks()]
    constraints = [c for c in goal.given if c.value.is_linear and c.value not in goal.inputs()]
    inside = [(slack, False) for constraint in constraints for slack in constraint.slacks()]
    return [
        [(linear_form(p, goal.block), strict) for p, strict in rows + inside] for rows in failures
    ]


def graph_of(block, flat):
    """The block's graph, or else its flattening with the needless neurons rewritten away."""
    if block.kind == "graph" and not flat:
        return block.content
    n = block.inputs
    # Until the graph is laid out, value n + j is kept neuron j, which is (its layer, its z).
    kept, values = [], [unit(index) for index in range(n)]

    def replacement(row, depth):
        z = combine(row, values)
        if depth and all(weight <= 0 for weight in row.values()):
            return {}
        if depth and all(weight >= 0 for weight in row.values()):
            return z
        if set(z) <= {ONE}:
            return z if z.get(ONE, 0) > 0 else {}
        for j, (_, other) in enumerate(kept):
            if set(other) == set(z) and len(ratios := {z[key] / other[key] for key in z}) == 1:
                [r] = ratios
                return {n + j: r} if r > 0 else mix([(1, z), (-r, unit(n + j))])
        kept.append((depth, z))
        return unit(n + len(kept) - 1)

    for depth, layer in enumerate(block.layers[:-1]):
        values = [replacement(row, depth) for row in layer]
    outputs = [combine(row, values) for row in block.layers[-1]]

    used = set().union(*outputs)
    for j in reversed(range(len(kept))):
        if n + j in used:
            used.update(kept[j][1])

    graph, place = Graph(n), {index: unit(index) for index in range(n)}
    for depth in range(len(block.layers) - 1):
        if layer := [j for j, (d, _) in enumerate(kept) if d == depth and n + j in used]:
            arguments = graph.add(False, [combine(kept[j][1], place).items() for j in layer], depth)
            neurons = graph.add(True, arguments, depth + 1)
            place |= {n + j: unit(h) for j, h in zip(layer, neurons, strict=True)}
    graph.add(False, [combine(y, place).items() for y in outputs], len(block.layers) - 1)
    return graph


class Relaxation:
    """The lines of a graph's neurons on a box, and the bound that they give."""

    def __init__(self, graph, box, twins, loose):
        self.graph, self.box = graph, box
        self.lines, self.twins = {}, {}
        self.ranges = dict(box) | {ONE: (1, 1)}
        for value, (is_relu, node) in enumerate(graph.nodes, start=1):
            if is_relu:
                self._relax(node, twins, value in loose)
            else:
                for y, row in node.items():
                    ends = [sorted(w * end for end in self.ranges[v]) for v, w in row]
                    self.ranges[y] = sum(lo for lo, _ in ends), sum(hi for _, hi in ends)

    def _tightened(self, form, lo, hi):
        return max(lo, -self.bound(mix([(-1, form)]))), min(hi, self.bound(form))

    def _relax(self, node, twins, is_loose):
        for h, z in node.items():
            lo, hi = self.ranges[z]
            if lo < 0 < hi and not is_loose:
                lo, hi = self.ranges[z] = self._tightened(unit(z), lo, hi)
            up, down = max(hi, 0), max(-lo, 0)
            s = Fraction(floor(1024 * up / (up + down) + HALF), 1024) if up else 0
            self.lines[h] = int(s > HALF), s, max(s * down, (1 - s) * up)
            self.ranges[h] = max(lo, 0), up
        for h, twin in twins.items():
            if h in node:
                (lo, hi), (twin_lo, twin_hi) = self.ranges[node[h]], self.ranges[node[twin]]
                difference = mix([(1, unit(node[h])), (-1, unit(node[twin]))])
                gap = max(map(abs, self._tightened(difference, lo - twin_hi, hi - twin_lo)))
                if gap < self.lines[h][2]:
                    self.twins[h] = twin, gap

    def bound(self, form):
        """A number that an affine form in the graph's values does not exceed on the box."""
        c = dict(form)

        def add(value, amount):
            c[value] = c[value] + amount if value in c else amount

        for is_relu, node in reversed(self.graph.nodes):
            for h in node.keys() & self.twins.keys() & c.keys():
                (twin, gap), amount = self.twins[h], c.pop(h)
                add(twin, amount)
                add(node[h], amount / 2)
                add(node[twin], -amount / 2)
                add(ONE, abs(amount) * gap / 2)
            for value in node.keys() & c.keys():
                amount = c.pop(value)
                if is_relu:
                    a, s, height = self.lines[value]
                    add(node[value], amount * (s if amount > 0 else a))
                    add(ONE, max(amount, 0) * height)
                else:
                    for source, weight in node[value]:
                        add(source, amount * weight)
        return c.pop(ONE, 0) + sum(w * self.box[x][w > 0] for x, w in c.items())


def exclude_by_cases(failure, cases, relaxation):
    graph, rows = relaxation.graph, len(failure)
    values = [unit(value) for value in [*range(graph.inputs), *graph.outputs]]
    facts = [combine(row, values) for row, _ in failure]
    for h, z in graph.neurons():
        facts += [unit(h), unit(h) | {z: Fraction(-1)}]

    def branches(zero, neuron):
        pair = [rows + 2 * neuron, rows + 2 * neuron + 1]
        require(pair[1] < len(facts) and zero.isdisjoint(pair), "a case is of a new neuron")
        return [zero | {fact} for fact in pair]

    for leaf, zero in leaves(cases, set(), branches):
        pairs = leaf["exactly"] if isinstance(leaf, dict) else leaf
        require(len(dict(pairs)) == len(pairs), "a leaf's facts are distinct")
        require(all(m >= 0 or fact in zero for fact, m in pairs), "a multiplier has its sign")
        top = relaxation.bound(mix((m, item(facts, fact)) for fact, m in pairs))
        strict = any(fact < rows and failure[fact][1] and m > 0 for fact, m in pairs)
        require(is_closed(top, strict), "a leaf is closed")


def is_closed(top, strict):
    return top < 0 or (top == 0 and strict)


def _twins(graph, pairs):
    neurons = [h for h, _ in graph.neurons()]
    twins = {item(neurons, neuron): item(neurons, twin) for neuron, twin in pairs}
    require(len({*twins, *twins.values()}) == 2 * len(pairs), "no neuron is in `twins` twice")
    for _, node in graph.nodes:
        require(all((h in node) == (twins[h] in node) for h in twins), "twins share a node")
    return twins


def split(step, goal, _):
    box, failures = dict(enumerate(goal.ranges())), failures_of(goal)
    require(all(-inf < lo <= hi < inf for lo, hi in box.values()), "the domain has a box")
    bounding = step.get("bounding", {})
    graph = cache(lambda: graph_of(goal.block, bounding.get("flat")))

    def by_cases(part, failures, trees):
        require(len(trees) == len(failures), "each failure has a tree of cases")
        if failures:
            twins = _twins(graph(), bounding.get("twins", []))
            relaxation = Relaxation(graph(), part, twins, bounding.get("loose", []))
            for failure, cases in zip(failures, trees, strict=True):
                exclude_by_cases(failure, cases, relaxation)

    whole = dict(step.get("whole", []))
    require(len(whole) == len(step.get("whole", [])), "the failures of `whole` are distinct")
    by_cases(box, [item(failures, index) for index in whole], list(whole.values()))
    failures = [failure for index, failure in enumerate(failures) if index not in whole]

    depths = leaves(step["tree"], 0, lambda depth, _: [depth + 1] * 2)
    require(all(depth <= 4096 for _, depth in depths), "the tree is at most 4,096 deep")
    for leaf, part in leaves(step["tree"], box, halves):
        if isinstance(leaf, list):
            by_cases(part, failures, leaf)
            continue
        if leaf == "pieces":  # On a line the cells are the pieces, and their vertices the knots.
            require(len(box) == 1 and all(len(f) == 1 for f in failures), "one input, one row")
        for cell in cells(goal.block, list(part.values())):
            require(all(is_excluded(f, *cell) for f in failures), "no failure happens on a cell")
