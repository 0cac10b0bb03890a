"""The construction of Pan, Hutter and Bölcskei, Lemma 5.2 and Theorem 5.3, with s = 1.

Two repairs: the system is sampled at the admissible input nearest to each node, as the outer nodes
lie past the range; and where no lag counts, the network is constant.
"""

import math
from dataclasses import dataclass
from functools import partial

from exact_relu.build.kuhn import kuhn_network
from exact_relu.build.recurrent.draft import Plan, TooLarge
from exact_relu.build.recurrent.window import Window
from exact_relu.build.spikes import lattice_spikes, spike
from exact_relu.kernel.affine import Affine, sparse_row
from exact_relu.kernel.constructions.lattice import Lattice
from exact_relu.kernel.limits import MAX_LATTICE_AXES
from exact_relu.kernel.numbers import ONE, ZERO, Rational, ceil, decimal_above
from exact_relu.kernel.systems.memory_weights import Weights
from exact_relu.kernel.weights.quantization import Quantization
from exact_relu.network.algebra import identity, sparse_sequence
from exact_relu.network.combine import sequence
from exact_relu.network.core import Network

MAX_NONZEROS = 5 * 10**6


@dataclass(frozen=True)
class PrintedLattice:
    """At lag l the nodes are n / densities[l], for the integers n up to radii[l] in magnitude."""

    densities: tuple[Rational, ...]
    radii: tuple[int, ...]

    @staticmethod
    def of(
        weights: Weights, reach: Rational, eps: Rational, grid: Quantization
    ) -> "PrintedLattice":
        """Equations (61) and (62), for a system of gain 1."""
        if reach and weights.exceeds(MAX_LATTICE_AXES, eps / (2 * reach)):
            raise TooLarge(f"more than {MAX_LATTICE_AXES:,} lags would count")
        lags = range(weights.horizon(eps / (2 * reach)) + 1 if reach else 0)
        densities = tuple(weights.ceiling(lag, 2 / (eps * grid.step)) * grid.step for lag in lags)
        return PrintedLattice(densities, tuple(int(ceil(reach * d)) for d in densities))

    @property
    def nodes(self) -> int:
        return math.prod(2 * radius + 1 for radius in self.radii)

    @property
    def nonzeros(self) -> int:
        """Those of the network, if the system's output is 0 at no node and its input rests at 0."""
        if not self.radii:
            return 1
        lags = len(self.radii)
        one = sequence(identity(lags, depth=1), spike(lags))
        biases = sum(self.nodes // (2 * radius + 1) * 4 * radius for radius in self.radii)
        return self.nodes * (one.nonzeros + 3) + biases + 2 * (lags - 1) * (one.depth + 3)


def _step(window: Window, lattice: Lattice, table: list[Rational]) -> Network:
    """The weighted sum of the spikes, beside the shift register."""
    if lattice.size == 1:
        return kuhn_network(lattice, table)
    lags, size = len(lattice.shape) - 1, lattice.size
    rows = (sparse_row(dict(enumerate(table))), *(((size + lag, ONE),) for lag in range(lags)))
    bias = (ZERO, *(shift - window.offset for shift in window.shifts(lags + 1)[:-1]))
    total = Network.from_layers([Affine(size + lags, rows, bias)])
    return sparse_sequence(lattice_spikes(lattice, range(lags)), total)


def plan_printed(window: Window, gain: Rational) -> Plan:
    """The network that serves the whole class with this gain, which is at least the system's."""
    offset, signal = window.offset, window.signal
    reach = max(signal.reach, signal.hi - offset, offset - signal.lo)
    printed = PrintedLattice.of(window.memory.weights, reach, window.eps / gain, window.grid)
    if (nonzeros := printed.nonzeros) > MAX_NONZEROS:
        about = decimal_above(Rational(nonzeros), 2) if nonzeros > 10**15 else f"{nonzeros:,}"
        raise TooLarge(f"it would have {about} non-zero weights, and the limit is {MAX_NONZEROS:,}")
    knots = [
        [offset + n / density for n in range(-radius, radius + 1)]
        for density, radius in zip(printed.densities, printed.radii, strict=True)
    ]
    build = partial(
        window.draft, "paper", knots or [[signal.rest]], window.grid.round, partial(_step, window)
    )
    return Plan("paper", nonzeros, build)
