"""Sorting and order statistics of any number of values, by Batcher's odd-even merges.

For n values and r = ceil(log2 n), the width is at most 2n and the depth at most r(r + 1)/2.
Siegel (2023), Lemma 6, Proposition 5 and Corollary 1.
"""

from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.errors import InputError
from exact_relu.network.arguments import whole
from exact_relu.network.core import Network
from exact_relu.network.expressions import Expression, inputs, neuron, relu

MAX_COUNT = 4096

Values = list[Expression]


def _ordered(x: Expression, y: Expression) -> Values:
    rise = relu(y - x)
    carried = neuron(x, rise.depth) - neuron(-x, rise.depth)
    return [carried + rise, carried - relu(x - y)]


def _merged(first: Values, second: Values) -> Values:
    if not first or not second:
        return first or second
    if len(first) == len(second) == 1:
        return _ordered(*first, *second)
    top, *even = _merged(first[::2], second[::2])
    odd = _merged(first[1::2], second[1::2])
    pairs = [value for x, y in zip(odd, even, strict=False) for value in _ordered(x, y)]
    return [top, *pairs, *odd[len(even) :], *even[len(odd) :]]


def _largest(values: Values, count: int) -> Values:
    """The `count` largest values, in decreasing order."""
    checkpoint()
    if len(values) == 1:
        return values
    half = len(values) // 2
    return _merged(_largest(values[:half], count), _largest(values[half:], count))[:count]


def _variables(count: int) -> Values:
    if (count := whole(count, "the number of values")) > MAX_COUNT:
        raise InputError(f"at most {MAX_COUNT:,} values can be ordered, not {count:,}")
    return inputs(count)


def sorter(count: int, *, descending: bool = False) -> Network:
    """The inputs in increasing order, or in decreasing order.

    >>> print(*sorter(5)([3, -1, 4, "1/2", 3]))
    -1 1/2 3 3 4
    """
    values = _variables(count)
    return Network.of(values, _largest(values, len(values))[:: 1 if descending else -1])


def order_statistic(count: int, rank: int) -> Network:
    """The input of this rank among `count`: 1 is the largest."""
    values, rank = _variables(count), whole(rank, "the rank")
    from_below = len(values) + 1 - rank
    if from_below < 1:
        raise InputError(f"there is no rank {rank} among {count} values")
    if rank <= from_below:
        return Network.of(values, [_largest(values, rank)[-1]])
    return Network.of(values, [-_largest([-value for value in values], from_below)[-1]])


def maximum(count: int = 2) -> Network:
    """The largest input, at depth ceil(log2 count)."""
    return order_statistic(count, 1)


def minimum(count: int = 2) -> Network:
    """The smallest input, at depth ceil(log2 count)."""
    return order_statistic(count, count)


def max_min() -> Network:
    """(x, y) -> (max(x, y), min(x, y)), at width 4 and depth 1."""
    return sorter(2, descending=True)


def median(count: int) -> Network:
    """The middle one of an odd number of inputs."""
    if (count := whole(count, "the number of values")) % 2 == 0:
        raise InputError(f"{count} values have no middle one: use order_statistic")
    return order_statistic(count, (count + 1) // 2)
