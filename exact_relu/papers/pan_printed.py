"""What Pan, Hutter and Bölcskei print, where it differs from this package. Only for the audit."""

from collections.abc import Callable

from exact_relu.build.recurrent.printed import PrintedLattice
from exact_relu.build.spikes import lattice_spikes
from exact_relu.formats.bitstring import entries
from exact_relu.kernel.constructions.lattice import Lattice
from exact_relu.kernel.numbers import Point, Rational
from exact_relu.kernel.systems.memory_weights import Weights
from exact_relu.kernel.weights.quantization import Quantization
from exact_relu.network.algebra import affine, sparse_sequence
from exact_relu.network.core import Network


def interpolant(
    system: Callable[[Point], Rational],
    weights: Weights,
    amplitude: Rational,
    eps: Rational,
    *,
    clipped: bool,
) -> Network:
    """The network (77), for s = 1. As printed, its nodes are not `clipped` to the amplitude."""
    grid = Quantization(2, eps)
    printed = PrintedLattice.of(weights, amplitude, eps, grid)
    axes = zip(printed.densities, printed.radii, strict=True)
    lattice = Lattice([[n / density for n in range(-r, r + 1)] for density, r in axes])

    def value(node: Point) -> Rational:
        inside = tuple(max(-amplitude, min(x, amplitude)) for x in node)
        return grid.round(system(inside if clipped else node))

    return sparse_sequence(lattice_spikes(lattice), affine([list(map(value, lattice.nodes()))]))


def field_limit(network: Network) -> int:
    """The largest number that ceil(lg M) bits hold."""
    return 2 ** (network.nonzeros - 1).bit_length() - 1


def bitstring(network: Network, precision: int) -> str:
    """Definition A.1. A number that does not fit its field wraps around."""
    count, field = network.nonzeros, field_limit(network).bit_length()

    def binary(value: int, width: int = field) -> str:
        return "".join(str(value >> place & 1) for place in reversed(range(width)))

    widths = [network.inputs, *(layer.outputs for layer in network.layers)]
    weights = sorted((layer, i, j or i, value) for layer, i, j, value in entries(network))
    return "".join(
        [
            "1" * count + "0",
            *map(binary, [len(network.layers), *widths, *[0] * (count + 1 - len(widths))]),
            *(binary(index) for *place, _ in weights for index in place),
            "1" * precision + "0",
            *(binary(int(value * 2**precision), 2 * precision + 1) for *_, value in weights),
        ]
    )
