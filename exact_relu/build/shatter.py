"""Networks of one size that take every pattern of signs: a lower bound on the VC dimension."""

from exact_relu.build.lookup import WIDTH, lookup_network
from exact_relu.entropy.arguments import bounded
from exact_relu.entropy.signs import prove_shattering
from exact_relu.kernel.budget import DEFAULT_TIMEOUT
from exact_relu.kernel.numbers import Rational
from exact_relu.network.arguments import whole
from exact_relu.prove.check import Stored, answered
from exact_relu.result import Result
from exact_relu.statements.query import Query

MAX_POINTS = 14


def shatter(
    count: int,
    *,
    width: int | None = None,
    certificate: Stored | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Result:
    """Build a lookup for each subset of 1..count, and prove that together they shatter it.

    >>> shatter(5, width=3)
    proved: networks of width <= 3 and depth <= ... shatter the 5 points, ...
    """
    count = bounded(count, "the number of points", 1, MAX_POINTS)
    points = range(1, count + 1)
    if certificate is not None:
        limit = WIDTH if width is None else whole(width, "the width")
        details = {"points": [(Rational(n),) for n in points], "width": limit}
        return answered(Query(("shattering",), details=details), certificate, timeout)
    subsets = ({n: 1 for n in points if bits >> (n - 1) & 1} for bits in range(2**count))
    networks = (lookup_network(subset, count, width=width) for subset in subsets)
    return prove_shattering(networks, points, timeout=timeout)
