"""Small constructions to build with. `prove` gives the certificate of any of them."""

from exact_relu.build.bits import bit_extractor
from exact_relu.build.digits import cell_index, read_digit
from exact_relu.build.lookup import lookup_network
from exact_relu.build.piecewise import piecewise_linear
from exact_relu.build.products import product, square
from exact_relu.build.sorting import max_min, maximum, median, minimum, order_statistic, sorter
from exact_relu.kernel.budget import DEFAULT_TIMEOUT
from exact_relu.network.core import NetworkLike, as_part
from exact_relu.prove.check import Stored
from exact_relu.prove.contracts import prove_contract
from exact_relu.prove.order import prove_order
from exact_relu.result import Result

__all__ = [
    "bit_extractor",
    "cell_index",
    "lookup_network",
    "max_min",
    "maximum",
    "median",
    "minimum",
    "order_statistic",
    "piecewise_linear",
    "product",
    "prove",
    "read_digit",
    "sorter",
    "square",
]


def prove(
    gadget: NetworkLike, *, certificate: Stored | None = None, timeout: float = DEFAULT_TIMEOUT
) -> Result:
    """Prove, from the weights, that a gadget does its job on its whole domain.

    >>> xr.gadgets.prove(xr.gadgets.median(5))
    proved: on all of R^5, the output is the input of rank 3, where 1 is the largest
    """
    gadget = as_part(gadget)
    if gadget.block in gadget.hints:
        return prove_contract(gadget, certificate=certificate, timeout=timeout)
    return prove_order(gadget, certificate=certificate, timeout=timeout)
