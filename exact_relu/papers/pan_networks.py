"""The rows for the networks of Pan, Hutter and Bölcskei, who count affine maps as the depth."""

from collections.abc import Iterator
from itertools import product
from math import inf, prod
from typing import Any

from exact_relu.build.spikes import partition_of_unity, printed_maximum, printed_minimum, spike
from exact_relu.build.systems import approximate_system
from exact_relu.entropy.bounds import entropy_bounds
from exact_relu.kernel.constructions.spike import is_spike
from exact_relu.kernel.numbers import ONE, Rational, floor
from exact_relu.kernel.systems.memory_weights import Weights
from exact_relu.kernel.weights.quantization import weight_set
from exact_relu.network.algebra import affine, deepen, fan_out, identity, sparse_sequence
from exact_relu.network.combine import parallel, sequence
from exact_relu.network.core import Network
from exact_relu.papers import pan_printed as printed
from exact_relu.papers.rows import (
    Row,
    Standing,
    at_most,
    computes,
    error,
    proves,
    refutes,
    remark,
    typo,
)
from exact_relu.prove.error import prove_error
from exact_relu.prove.order import prove_order
from exact_relu.prove.quantize import quantize
from exact_relu.prove.size import prove_size
from exact_relu.result import Result

_VOLTERRA = {
    "input": {"u": "-1:1"},
    "output": {"y": "u[t]/4 + u[t]*u[t-1]/8 + u[t-2]^3/48"},
    "memory": {"weights": "2^-t"},
}
_THROUGH_THREE = affine([[1], [2], [3]]), affine([[1, 1, 1]])
_SUCCESSOR = affine([[1]], [1])


def _is(network: Network, formulas: str, **sizes: Any) -> Iterator[Result]:
    yield prove_error(network, formulas, domain="R", bound=0)
    yield prove_size(network, **sizes)


def _spike_formula(d: int) -> str:
    names = ", ".join(f"x{axis}" for axis in range(d))
    return f"max(1 + min({names}, 0) - max({names}, 0), 0)"


def _partitions() -> Iterator[Result]:
    for radii in (3,), (2, 1):
        spikes = partition_of_unity(radii)
        total = sequence(spikes, affine([[1] * spikes.outputs]))
        yield prove_error(total, "1", domain=[(-radius, radius) for radius in radii], bound=0)


def _spike_is_a_bump() -> Iterator[Result]:
    yield prove_error(spike(2), "1/2", domain="R", bound="1/2")
    line, above, below = (-inf, inf), (1, inf), (-inf, -1)
    for box in [above, line], [below, line], [line, above], [line, below]:
        yield prove_error(spike(2), "0", domain=box, bound=0)


def _spikes() -> Iterator[Result]:
    for d in 1, 2, 3:
        sizes = {"depth": d.bit_length() + 3, "width": 6 * d, "nonzeros": 60 * d - 28}
        yield from _is(spike(d), _spike_formula(d), **sizes)


def _unit_weights(network: Network) -> bool:
    return set(weight_set(network.layers)) == {1, -1}


def _extremes() -> Iterator[Result]:
    for d in 1, 2, 3, 7, 8:
        for network, rank in (printed_maximum(d), 1), (printed_minimum(d), d):
            yield prove_order(network, rank)
            yield prove_size(network, depth=d.bit_length(), width=3 * d, nonzeros=14 * d - 9)


def _quantized_near_the_limit(eps: str) -> Result:
    network = printed.interpolant(
        lambda x: x[0] / 2, Weights("2^-t/(1 + t)"), Rational(3, 10), Rational(eps), clipped=True
    )
    return quantize(network, m=2, eps=eps)


def _interpolant() -> Iterator[Result]:
    eps = Rational(1, 5)
    network = printed.interpolant(
        lambda x: x[0] / 2 + x[0] * x[1] / 32, Weights("8^-t"), ONE, eps, clipped=True
    )
    nonzeros = 244 * 2 * prod((4 * w / eps + 4 for w in (ONE, ONE / 8)), start=ONE)
    yield prove_error(network, "x/2 + x*y/32", domain=(-1, 1), bound=eps)
    yield quantize(network, m=2, eps=eps)
    yield prove_size(network, depth=2 + 5, nonzeros=floor(nonzeros))


def _recurrent() -> Iterator[Result]:
    result = approximate_system(_VOLTERRA, "1/4", method="paper")
    yield result
    if result.network is not None:
        yield quantize(result.network, m=2, eps="1/4")


ROWS = (
    Row(
        "Lemma 3.6",
        "a partition of unity",
        "`build.spikes.partition_of_unity`",
        Standing.INSTANCES,
        (
            proves("(i) and (ii), for d = 2, on all of R^2", _spike_is_a_bump),
            proves("(iii), for the radii (3) and (2, 1)", _partitions),
        ),
        "the dimension d is the number of inputs and the radii set the width, and a family keeps "
        "both fixed",
    ),
    Row(
        "Lemma 5.1",
        "the spike network",
        "`build.spikes.spike`",
        Standing.INSTANCES,
        (
            proves("the function on all of R^d and the sizes, for d = 1, 2, 3", _spikes),
            computes(
                "the function on all of R^d, with weights 1 and -1, for d up to 6",
                lambda: (is_spike(f.block) and _unit_weights(f) for f in map(spike, range(1, 7))),
            ),
        ),
        "the spike has d inputs and width up to 6d, and a family keeps its inputs and its width "
        "fixed",
    ),
    Row(
        "Lemma 5.2",
        "a quantized network for a system's present output",
        "`approximate_system`",
        Standing.INSTANCES,
        (
            refutes(
                "(189) gives quantized weights, for s = 1, D = 3/10, eps = 499/1000",
                lambda: _quantized_near_the_limit("499/1000"),
            ),
            refutes(
                "Appendix C.9's count, 248d - 110, is at most 244d, for d = 28",
                lambda: at_most("2*(1 + 2*(60*28 - 28) + 2*2*28)", "244*28"),
            ),
            proves(
                "the weights are quantized at eps = 47/100",
                lambda: _quantized_near_the_limit("47/100"),
            ),
            proves(
                "the error, quantization and sizes (57), for x0/2 + x0 x1/32, w = 8^-t, eps = 1/5",
                _interpolant,
            ),
        ),
        "the weights are samples of an arbitrary system, and the inputs and the width grow as eps "
        "shrinks",
        (
            error("(189) lets eps come too near 1/2. It must also be below 0.47."),
            error("The nodes (62) must be clipped, as in Lemma 3.9."),
            error(
                "Appendix C.9 leaves out the shifts' biases, with which it adds up to 248d - 110. "
                "The networks that we built are within the stated 244."
            ),
        ),
    ),
    Row(
        "Theorem 5.3",
        "a recurrent network for a system",
        "`approximate_system`, `certify system --method paper`",
        Standing.INSTANCES,
        (
            proves(
                "the error at all times and the quantization, for a Volterra series with "
                "w = 2^-t, eps = 1/4",
                _recurrent,
            ),
        ),
        "it wraps Lemma 5.2's network for an arbitrary system in a state that grows as eps "
        "shrinks, and its size (78) has an unspecified constant",
    ),
    Row(
        "Corollary 6.1",
        "the bits of that network",
        "`entropy_bounds`",
        Standing.OPEN,
        (
            proves(
                "enclosures of M and of M lg M lg(1/eps), for w = 2^-t, eps = 1/4",
                lambda: entropy_bounds("2^-t", "1/4"),
            ),
        ),
        "it bounds the bits for every system of the class by an unspecified multiple of M lg M "
        "lg(1/eps), and the kernel can only evaluate that product",
    ),
    Row(
        "Lemma C.2",
        "maxima and minima",
        "`build.spikes.printed_maximum`",
        Standing.INSTANCES,
        (
            proves("the function on all of R^d and the sizes, for d = 1, 2, 3, 7, 8", _extremes),
            computes(
                "the weights are 1 and -1, for d up to 32",
                lambda: (
                    _unit_weights(build(d))
                    for build, d in product((printed_maximum, printed_minimum), range(1, 33))
                ),
            ),
        ),
        "the tree of comparisons has d inputs and width up to 3d, and a family keeps its inputs "
        "and its width fixed",
    ),
    Row(
        "Lemma C.3",
        "composing",
        "`network.algebra.sparse_sequence`",
        Standing.INSTANCES,
        (
            refutes(
                "two affine maps from R through R^3 to R give width 3",
                lambda: prove_size(sparse_sequence(*_THROUGH_THREE), width=3),
            ),
            refutes(
                "the usual construction gives three identities on R 6 weights",
                lambda: prove_size(sparse_sequence(*[identity(1)] * 3), nonzeros=6),
            ),
            proves(
                "those two maps give width 6 and twice their weights, on all of R",
                lambda: _is(sparse_sequence(*_THROUGH_THREE), "6*x", depth=1, width=6, nonzeros=12),
            ),
        ),
        "it composes any n networks and counts their non-zero weights, and a certificate cannot "
        "have an unknown network as a part",
        (
            typo("The width must have 2 d_(i+1) for 2 d_i."),
            remark(
                "The paper prints no construction. With the usual one, twice the weights holds "
                "for two networks, not for more."
            ),
        ),
        "the width",
    ),
    Row(
        "Lemma C.4",
        "networks side by side",
        "`parallel`, `fan_out`",
        Standing.INSTANCES,
        (
            proves(
                "separate inputs, on all of R^2",
                lambda: _is(
                    parallel(identity(1, 1), deepen(_SUCCESSOR, 1)), "x, y + 1", nonzeros=9
                ),
            ),
            proves(
                "one shared input, on all of R",
                lambda: _is(fan_out(identity(1, 1), deepen(_SUCCESSOR, 1)), "x, x + 1", nonzeros=9),
            ),
        ),
        "its n networks are unknown, and each adds to the inputs and the width, which a family "
        "keeps fixed",
        (
            typo(
                "The lemma declares separate inputs, and (178) and (76) share one. These are two "
                "operations."
            ),
        ),
    ),
    Row(
        "Lemma C.5",
        "deepening",
        "`deepen`",
        Standing.INSTANCES,
        (
            refutes(
                "the usual construction gives x + 1 at K = 2 only 5 weights",
                lambda: prove_size(sequence(_SUCCESSOR, identity(1, depth=1)), nonzeros=5),
            ),
            proves(
                "with its bias moved to the new last layer it has 5, on all of R",
                lambda: _is(deepen(_SUCCESSOR, 1), "x + 1", depth=1, width=2, nonzeros=5),
            ),
        ),
        "a family can have any depth K, but the network that is deepened is unknown, and a "
        "certificate has given weights",
        (
            remark(
                "The lemma holds, and the paper prints no construction. The usual one doubles the "
                "last bias, which must move to the new last layer."
            ),
        ),
    ),
)
