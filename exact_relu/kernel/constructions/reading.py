"""Reading Kuhn interpolants off a network's weights.

Every value in the network is kept as a *form*: a sum of multiples of functions that are never
negative. They are the orthants, the nodes' hat functions, the hinges relu(x_l - t_j) at the knots,
and relu(t_0 - x_l).

Theorem. Each form equals its value everywhere on the box. An input is t_0 + relu(x_l - t_0) -
relu(t_0 - x_l), affine maps act on forms exactly, and each case of `_relu` is an identity. A neuron
that falls under none of them is refused.
"""

from collections import abc, defaultdict
from functools import cache
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from exact_relu.kernel.affine import Affine, Row, within_weights
from exact_relu.kernel.blocks import Block, Layers, Repeat, Semantics, run
from exact_relu.kernel.box import Box
from exact_relu.kernel.constructions.lattice import Lattice
from exact_relu.kernel.constructions.spike import is_spike
from exact_relu.kernel.errors import InvalidCertificate, require
from exact_relu.kernel.limits import MAX_LAYERS
from exact_relu.kernel.numbers import ONE, ZERO, Rational, within_size

UNDER = -1
"""In place of a knot: the function relu(t_0 - x)."""


class Hinge(NamedTuple):
    axis: int
    knot: int


Form: TypeAlias = dict[int | Hinge, Rational]
"""The key n is the orthant of node n, so 0 is the constant 1. The key -1 - n is its hat."""


def _combination(row: Row, bias: Rational, forms: abc.Sequence[Form]) -> Form:
    total: Form = {0: bias}
    for column, weight in row:
        for key, value in forms[column].items():
            total[key] = total[key] + value * weight if key in total else value * weight
    return {key: within_size(value) for key, value in total.items() if value}


class Reading(Semantics[Form]):
    """What a block's outputs are on a box, in terms of a lattice."""

    def __init__(self, block: Block, lattice: Lattice, box: Box) -> None:
        require(len(lattice.shape) == block.inputs, "the lattice needs one axis for each input")
        require(block.maps <= 10 * MAX_LAYERS, "the network is too deep to read")
        self.lattice, self.box = lattice, box
        self._knot_at = [{t: j for j, t in enumerate(axis)} for axis in lattice.knots]
        self._is_spike = cache(is_spike)
        self._digits = cache(self._digits_of)
        self._terms = 0
        self._outputs = run(block, [self._line(axis) for axis in range(block.inputs)], self)

    def table(self, output: int) -> list[Rational]:
        """The table whose Kuhn interpolant this output is, everywhere on the box."""
        require(0 <= output < len(self._outputs), f"there is no output {output}")
        form = self._as_ramps(self._outputs[output])
        coefficients, hats = [ZERO] * self.lattice.size, {}
        for key, value in form.items():
            if isinstance(key, Hinge):
                require(self._vanishes(key), f"output {output} is not constant past the lattice")
            elif key < 0:
                hats[-1 - key] = value
            else:
                coefficients[key] = value
        table = self.lattice.table(coefficients)
        for node, value in hats.items():
            table[node] += value
        return table

    def shift(self, output: int, axis: int) -> Rational:
        """The number c such that this output is the input `axis` plus c, everywhere on the box."""
        rest = _combination(((0, ONE), (1, -ONE)), ZERO, [self._outputs[output], self._line(axis)])
        constant = all(not key or (isinstance(key, Hinge) and self._vanishes(key)) for key in rest)
        require(constant, f"output {output} is not input {axis} plus a constant")
        return rest.get(0, ZERO)

    def _vanishes(self, hinge: Hinge) -> bool:
        """Whether it is 0 on the whole box."""
        knots, (lo, hi) = self.lattice.knots[hinge.axis], self.box[hinge.axis]
        return lo >= knots[0] if hinge.knot == UNDER else hi <= knots[hinge.knot]

    def _line(self, axis: int) -> Form:
        """The input itself."""
        return {0: self.lattice.knots[axis][0], Hinge(axis, 0): ONE, Hinge(axis, UNDER): -ONE}

    def _as_line(self, form: Form) -> tuple[int, Rational, Rational] | None:
        """(l, a, r), if the form is a * (x_l - r)."""
        hinge = next((key for key in form if key), None)
        if not isinstance(hinge, Hinge) or len(form) - (0 in form) != 2:
            return None
        slope = form.get(Hinge(hinge.axis, 0))
        if slope is None or form.get(Hinge(hinge.axis, UNDER)) != -slope:
            return None
        return hinge.axis, slope, self.lattice.knots[hinge.axis][0] - form.get(0, ZERO) / slope

    def summary(self, block: Block, values: abc.Sequence[Form]) -> abc.Sequence[Form] | None:
        if (node := self._centre(values)) is not None and self._is_spike(block):
            return [{-1 - node: ONE}]
        # Flattened, so that a neuron that is carried from one copy to the next is seen to be one.
        return run(Layers(block.layers), values, self) if isinstance(block, Repeat) else None

    def affine(self, layer: Affine, values: abc.Sequence[Form]) -> list[Form]:
        terms = sum(len(values[column]) for row in layer.rows for column, _ in row)
        self._terms = within_weights(self._terms + terms)
        return [_combination(*pair, values) for pair in zip(layer.rows, layer.bias, strict=True)]

    def activate(self, layer: Affine, values: abc.Sequence[Form], after_relu: bool) -> list[Form]:
        return [
            form if after_relu and bias >= 0 and all(w > 0 for _, w in row) else self._relu(form)
            for form, row, bias in zip(values, layer.rows, layer.bias, strict=True)
        ]

    def _relu(self, form: Form) -> Form:
        if Hinge in map(type, form):
            if line := self._as_line(form):
                return self._relu_of_line(form, *line)
            form = self._as_ramps(form)
        match list(form.items()):
            case [(int(p), a), (int(q), b)] if a == -b and min(p, q) >= 0:
                # relu(O_p - O_q) = O_p - min(O_p, O_q), and a later ramp is never the larger.
                join = sum(map(max, self._digits(p), self._digits(q)))
                kept = p if a > 0 else q
                return {} if join == kept else {kept: abs(a), join: -abs(a)}
        if all(value < 0 for value in form.values()):
            return {}
        require(all(value > 0 for value in form.values()), "a neuron bends off the lattice")
        return form

    def _relu_of_line(self, form: Form, axis: int, slope: Rational, root: Rational) -> Form:
        lo, hi = self.box[axis]
        if (knot := self._knot_at[axis].get(root)) is not None:
            # relu(-z) = relu(z) - z, for a negative slope.
            hinge: Form = {Hinge(axis, knot): abs(slope)}
            return hinge if slope > 0 else _combination(((0, ONE), (1, ONE)), ZERO, [form, hinge])
        if lo < root < hi:
            raise InvalidCertificate(f"a neuron bends between the knots of axis {axis}")
        return form if (root <= lo) == (slope > 0) else {}

    def _as_ramps(self, form: Form) -> Form:
        """The same function, with a hinge only where the lattice ends.

        The hinge at t_j is the sum of the later ramps times their widths, plus the last hinge.
        """
        result: Form = defaultdict(lambda: ZERO)
        bends = defaultdict(list)
        for key, value in form.items():
            if isinstance(key, Hinge) and key.knot != UNDER:
                bends[key.axis].append((key.knot, value))
            else:
                result[key] = value
        for axis, changes in bends.items():
            knots, stride, slope = self.lattice.knots[axis], self.lattice.strides[axis], ZERO
            last = len(knots) - 1
            for (start, change), (end, _) in pairwise([*sorted(changes), (last, ZERO)]):
                slope += change
                if slope:
                    self._terms = within_weights(self._terms + end - start)
                    for j in range(start + 1, end + 1):
                        result[j * stride] += slope * (knots[j] - knots[j - 1])
            result[Hinge(axis, last)] = slope
        return {key: value for key, value in result.items() if value}

    def _digits_of(self, node: int) -> list[int]:
        """What each axis contributes to a node's number."""
        axes = zip(self.lattice.shape, self.lattice.strides, strict=True)
        return [node // stride % count * stride for count, stride in axes]

    def _centre(self, forms: abc.Sequence[Form]) -> int | None:
        """The node whose hat is the spike of these forms, on the box, if there is one."""
        if len(forms) != len(self.box):
            return None
        node = 0
        for axis, (form, (lo, hi)) in enumerate(zip(forms, self.box, strict=True)):
            knots, line = self.lattice.knots[axis], self._as_line(form)
            if not line or line[0] != axis or (knot := self._knot_at[axis].get(line[2])) is None:
                return None
            steps = {b - a for a, b in pairwise(knots[max(knot - 1, 0) : knot + 2])}
            if steps != {1 / line[1]} or lo < knots[0] or hi > knots[-1]:
                return None
            node += knot * self.lattice.strides[axis]
        return node
