"""A relaxation on one box as affine forms, which are the rows of its linear programs."""

from functools import cached_property

import numpy as np

from exact_relu.kernel.box import Box
from exact_relu.kernel.graph.block import joined
from exact_relu.kernel.graph.nodes import Linear
from exact_relu.kernel.graph.tensor import Array, approximately
from exact_relu.kernel.linear.dual import exactly
from exact_relu.kernel.linear.failures import Failure
from exact_relu.kernel.linear.relaxation import Relaxation
from exact_relu.kernel.numbers import ONE
from exact_relu.search.linear.dual_ascent import by_neuron
from exact_relu.search.linear.floats import bands_of


class Facts:
    """Forms in 1 and the symbols: one for each free input, and one for each open neuron.

    Those of the neurons are the same for every failure, and are made once.
    """

    def __init__(self, relaxation: Relaxation, box: Box) -> None:
        self.relaxation, self.box = relaxation, box
        self._free = np.flatnonzero(relaxation.radius[0])

    @cached_property
    def exact(self) -> "Facts":
        own = self.relaxation
        return self if own.exact else Facts(exactly(own, [self.box]), self.box)

    @cached_property
    def _symbols(self) -> int:
        return 1 + len(self._free) + int((by_neuron(self.relaxation, "height") > 0).sum())

    def _of_inputs(self, weights: Array) -> Array:
        """The forms of these sums of inputs, one for each row."""
        [centre], [radius], free = self.relaxation.centre, self.relaxation.radius, self._free
        forms = np.zeros((self._symbols, len(weights)), centre.dtype)
        forms[0], forms[1 : 1 + len(free)] = weights @ centre, (weights * radius)[:, free].T
        return forms

    @cached_property
    def _forward(self) -> tuple[Array, list[Array]]:
        """The forms of the outputs, and of the neurons' facts."""
        relaxation, free, symbols = self.relaxation, self._free, self._symbols
        [centre], [radius], exact = relaxation.centre, relaxation.radius, relaxation.exact
        nodes = relaxation.graph.nodes
        # The inputs' own forms fill a square, so a narrower node is read by its transpose.
        narrow = [isinstance(n, Linear) and n.sources == (0,) and n.size < len(free) for n in nodes]
        is_read = any(0 in node.sources for node, own in zip(nodes, narrow, strict=True) if not own)
        forms = np.zeros((symbols, len(centre) if is_read or not nodes else 0), centre.dtype)
        if forms.size:
            forms[0], forms[1 + np.arange(len(free)), free] = centre, radius[free]
        values, facts, used = [forms], [], 1 + len(free)
        for value, node in enumerate(nodes, 1):
            if isinstance(node, Linear) and narrow[value - 1]:
                weights = node.transpose(np.eye(node.size, dtype=centre.dtype))
                values.append(y := self._of_inputs(weights))
                y[0] += node.offsets(exact)
                continue
            z = joined(values, node)
            if isinstance(node, Linear):
                values.append(y := np.zeros((len(z), node.size), z.dtype))
                y[:used] = node.apply(z[:used])
                y[0] += node.offsets(exact)
                continue
            if band := bands_of(relaxation).get(value):  # Its middle, which serves as a guide.
                values.append(y := band.summed(z * (band.lower + band.upper) / 2))
                y[0] += (band.floor + band.ceiling)[0] / 2
                continue
            _, [upper], [height], [paired], [gap] = relaxation.lines[value]
            own = np.flatnonzero(height > 0)
            values.append(h := z * upper)
            # The symbol's lower end is slack, as the facts keep h above both of its lower lines.
            h[used + np.arange(len(own)), own] = height[own]
            if paired.any():
                later, earlier = (neurons[paired] for neurons in relaxation.twins[value])
                h[:, later] = h[:, earlier] + (z[:, later] - z[:, earlier]) * (
                    ONE / 2 if exact else 0.5
                )
                h[used + np.searchsorted(own, later), later] = gap[paired]
            facts.append(np.stack([h[:, own], h[:, own] - z[:, own]], axis=2).reshape(len(z), -1))
            used += len(own)
        return values[-1], facts

    def of(self, failure: Failure) -> Array:
        """The failure's rows, then h and h - z for each open neuron."""
        (outputs, facts), inputs = self._forward, self.relaxation.centre.shape[1]
        weights = np.zeros((failure.rows.outputs, inputs + outputs.shape[1]), object)
        for index, row in enumerate(failure.rows.rows):
            weights[index, [column for column, _ in row]] = [weight for _, weight in row]
        x, y = np.split(weights if self.relaxation.exact else approximately(weights), [inputs], 1)
        read = np.flatnonzero((y != 0).any(axis=0))
        rows = self._of_inputs(x) + outputs[:, read] @ y[:, read].T
        return np.concatenate([rows, *facts], axis=1).T
