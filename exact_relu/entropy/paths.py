"""Regular paths through a lattice: Pan, Hutter and Bölcskei, Definition 3.7 and Lemma 3.8.

The lattice with radii M_1, ..., M_d is the product of the ranges -M_l..M_l.
"""

from collections.abc import Iterable, Sequence
from itertools import product
from math import prod
from typing import Any, TypeAlias

from exact_relu.kernel.errors import InputError
from exact_relu.kernel.limits import MAX_LATTICE_NODES
from exact_relu.network.arguments import whole

Node: TypeAlias = tuple[int, ...]


def _axes(radii: Iterable[int]) -> list[range]:
    checked = [whole(radius, "a radius", least=0) for radius in radii]
    if prod(2 * radius + 1 for radius in checked) > MAX_LATTICE_NODES:
        raise InputError(
            f"the lattice has more than {MAX_LATTICE_NODES:,} points, which is the limit"
        )
    return [range(-radius, radius + 1) for radius in checked]


def regular_path(radii: Iterable[int]) -> list[Node]:
    """Every point once, in steps of 1: each new axis sweeps the earlier path back and forth.

    >>> regular_path([1, 1])[:5]
    [(-1, -1), (0, -1), (1, -1), (1, 0), (0, 0)]
    """
    path: list[Node] = [()]
    for axis in _axes(radii):
        sweeps = path, path[::-1]
        path = [(*node, n) for turn, n in enumerate(axis) for node in sweeps[turn % 2]]
    return path


def lattice_graph(radii: Iterable[int]) -> Any:
    """The networkx graph that joins the points that differ by 1 in one coordinate."""
    import networkx

    axes, graph = _axes(radii), networkx.Graph()
    graph.add_nodes_from(product(*axes))
    graph.add_edges_from(
        (node, (*node[:place], n + 1, *node[place + 1 :]))
        for node in product(*axes)
        for place, n in enumerate(node)
        if n + 1 in axes[place]
    )
    return graph


def is_regular_path(path: Sequence[Sequence[int]], radii: Iterable[int]) -> bool:
    """Whether the path is a Hamiltonian path of the lattice's graph."""
    import networkx

    graph = lattice_graph(radii)
    return len(path) == len(graph) and networkx.is_simple_path(graph, list(map(tuple, path)))
