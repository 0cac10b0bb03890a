"""The rows for Section 2 of Siegel (2023)."""

from collections.abc import Iterator
from math import comb

from exact_relu.build import gadgets
from exact_relu.build.bits import extract_bits
from exact_relu.kernel.numbers import power
from exact_relu.network.algebra import affine, identity, passing, sum_of, widen
from exact_relu.network.combine import parallel, sequence
from exact_relu.network.core import Network
from exact_relu.network.expressions import inputs, relu
from exact_relu.network.hints import equal
from exact_relu.network.parameters import parameter
from exact_relu.papers import siegel_printed as printed
from exact_relu.papers.rows import (
    Row,
    Standing,
    gives,
    proves,
    refutes,
    remark,
    typo,
)
from exact_relu.prove.contracts import prove_contract
from exact_relu.prove.error import prove_error
from exact_relu.prove.order import prove_order
from exact_relu.prove.size import prove_size
from exact_relu.result import Result

[_X] = inputs(1)
_ABS = Network.of([_X], [abs(_X)])
_RAMP = Network.of([_X], [relu(_X - 1)])


def _is(network: Network, formulas: str, width: int, depth: int) -> Iterator[Result]:
    yield prove_error(network, formulas, domain="R", bound=0)
    yield prove_size(network, width=width, depth=depth)


def _identity() -> Iterator[Result]:
    network = identity(1, depth=1)
    yield prove_contract(network, shows=lambda x, y: [equal(x, y)])
    yield prove_size(network, width=2, depth=1)


def _gadget(network: Network, width: int, depth: int) -> Iterator[Result]:
    yield gadgets.prove(network)
    yield prove_size(network, width=width, depth=depth)


def _products() -> Iterator[Result]:
    for k in 1, 2:
        yield prove_error(printed.product(k), "x*y", domain=(-1, 1), bound=6 * power(4, -k))
        yield prove_size(printed.product(k), width=13, depth=6 * k + 3)


def _squares() -> Iterator[Result]:
    for k in 1, 2, 5:
        yield prove_error(printed.square(k), "x^2", domain=(0, 1), bound=power(4, -k - 1))


def _our_product() -> Iterator[Result]:
    family = gadgets.product(k := parameter("k"))
    yield prove_error(family, "x*y", domain=(-1, 1), bound=6 * 4**-k)
    yield prove_size(family, width=13, depth=6 * k + 3)


def _extractors() -> Iterator[Result]:
    for n, m in (0, 0), (parameter("n"), parameter("m", least=0)):
        yield extract_bits(n, m)
        yield prove_size(gadgets.bit_extractor(n, m), width=9, depth=4 * m)


def _ordering(network: Network, ranks: range) -> Iterator[Result]:
    d = network.inputs
    yield prove_order(network, ranks)
    yield prove_size(network, width=4 * d, depth=comb(d.bit_length(), 2))


def _sorters() -> Iterator[Result]:
    for d in 2, 4, 8, 16:
        yield from _ordering(gadgets.sorter(d), range(d, 0, -1))


def _statistics() -> Iterator[Result]:
    for k in range(1, 9):
        yield from _ordering(gadgets.order_statistic(8, k), range(k, k + 1))


ROWS = (
    Row(
        "Lemma 1",
        "widening",
        "`widen`",
        Standing.INSTANCES,
        (proves("abs(x) at width 5, on all of R", lambda: _is(widen(_ABS, 5), "abs(x)", 5, 1)),),
        "it is about every network and any two widths, while a certificate has given weights and "
        "one width",
    ),
    Row(
        "Lemma 2",
        "composing",
        "`sequence`",
        Standing.INSTANCES,
        (
            proves(
                "relu(x - 1) after abs(x), on all of R",
                lambda: _is(sequence(_ABS, _RAMP), "relu(abs(x) - 1)", 2, 2),
            ),
            proves(
                "abs(x) between two affine maps, on all of R",
                lambda: _is(
                    sequence(affine([[2]], [1]), _ABS, affine([[3]])), "3*abs(2*x + 1)", 2, 1
                ),
            ),
        ),
        "it is about any two networks, and a certificate cannot have an unknown network as a part",
    ),
    Row(
        "Lemma 3",
        "networks side by side",
        "`parallel`",
        Standing.INSTANCES,
        (
            proves(
                "abs(x) beside relu(y - 1), on all of R^2",
                lambda: _is(parallel(_ABS, _RAMP), "abs(x), relu(y - 1)", 3, 1),
            ),
        ),
        "it joins two unknown networks with any numbers of inputs, while a certificate has given "
        "weights and inputs",
    ),
    Row(
        "Lemma 4",
        "the identity",
        "`identity`",
        Standing.WHOLE,
        (proves("width 2 and depth 1, on all of R", _identity),),
    ),
    Row(
        "Lemma 5",
        "carrying values past a network",
        "`parallel`, `identity`",
        Standing.INSTANCES,
        (
            proves(
                "two values past abs(x), on all of R^3",
                lambda: _is(passing(_ABS, after=2), "abs(x), y, z", 6, 1),
            ),
        ),
        "the network is unknown, and the m values that pass it add to the inputs and the width, "
        "which a family keeps fixed",
    ),
    Row(
        "Proposition 1",
        "sums",
        "`sum_of`",
        Standing.INSTANCES,
        (
            proves(
                "three terms of width at most 2, on all of R",
                lambda: _is(sum_of(_RAMP, _ABS, _RAMP), "abs(x) + 2*relu(x - 1)", 6, 3),
            ),
        ),
        "each of its n terms is another unknown network, while a family repeats a given block",
        (typo("The width in (2.15) should read W + 2d + 2k, as in the statement."),),
    ),
    Row(
        "Proposition 2",
        "piecewise-linear functions",
        "`gadgets.piecewise_linear`",
        Standing.INSTANCES,
        (
            proves(
                "five pieces, on all of R",
                lambda: _gadget(
                    gadgets.piecewise_linear([(-2, 1), (0, -1), (1, 3), (4, 3)], (2, -1)), 5, 4
                ),
            ),
        ),
        "a function with k pieces has 2k free real numbers, while a family's weights follow from a "
        "few whole parameters",
    ),
    Row(
        "Proposition 3",
        "products",
        "`gadgets.square`, `gadgets.product`",
        Standing.WHOLE,
        (
            refutes(
                "(2.26) gives g_1(1/2) = 1/4",
                lambda: gives(printed.square(1, ["2.26"]), "1/2", "1/4"),
            ),
            proves("the repaired g_k is within 4^-(k+1) of x^2, for k = 1, 2, 5", _squares),
            proves("the repaired f_k has the stated error and size, for k = 1, 2", _products),
            proves("our product has the stated error and size, for every k >= 1", _our_product),
        ),
        "",
        (
            typo("(2.26) adds the sawtooth. Step n must subtract 4^-n times it."),
            remark("The bound (2.21) holds, and can be made four times smaller."),
        ),
    ),
    Row(
        "Proposition 4",
        "bit extraction",
        "`extract_bits`, `certify bits`",
        Standing.WHOLE,
        (proves("every n and every m, on all 2^n inputs", _extractors),),
    ),
    Row(
        "Lemma 6",
        "maximum and minimum",
        "`gadgets.max_min`",
        Standing.WHOLE,
        (
            proves(
                "width 4 and depth 1, on all of R^2",
                lambda: [
                    prove_order(f := gadgets.max_min(), [1, 2]),
                    prove_size(f, width=4, depth=1),
                ],
            ),
        ),
    ),
    Row(
        "Proposition 5",
        "sorting",
        "`gadgets.sorter`",
        Standing.INSTANCES,
        (proves("d = 2, 4, 8, 16, on all of R^d", _sorters),),
        "the d inputs and the width 4d grow with d, and a family has a fixed number of inputs and "
        "a fixed width",
    ),
    Row(
        "Corollary 1",
        "order statistics",
        "`gadgets.order_statistic`",
        Standing.INSTANCES,
        (
            refutes(
                "the sorter's largest output, for d = 4 and k = 1, has depth 1",
                lambda: prove_size(gadgets.sorter(4).output(3), depth=comb(2, 2)),
            ),
            proves("every rank for d = 8, at depth 6, on all of R^8", _statistics),
        ),
        "it is one output of Proposition 5's sorter, whose inputs and width grow with d, as a "
        "family's cannot",
        (
            typo(
                "The depth is stated with the rank k, where Proposition 5's k is meant. The "
                "construction has depth r(r + 1)/2 for r = lg d."
            ),
        ),
    ),
)
