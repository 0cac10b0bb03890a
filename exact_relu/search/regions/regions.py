"""The activation regions of a network on a box: exact, but computed rather than proved."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from exact_relu.formats.files import PathLike, write_atomically
from exact_relu.kernel.box import free_inputs
from exact_relu.kernel.budget import DEFAULT_TIMEOUT, progress, time_limit
from exact_relu.kernel.errors import InputError, OutOfBudget
from exact_relu.kernel.linear.constraints import is_inside
from exact_relu.kernel.linear.pieces import Pieces
from exact_relu.network.constraints import constrained
from exact_relu.network.core import Network, NetworkLike, as_network
from exact_relu.network.domain import Domain, as_domain, bracket
from exact_relu.network.points import as_point
from exact_relu.plots.canvas import picture_bytes
from exact_relu.search.linear.limits import interior_point
from exact_relu.search.regions import views
from exact_relu.search.regions.region import Atlas, Region
from exact_relu.search.regions.search import Run, Search
from exact_relu.statements.conditions import provided
from exact_relu.statements.linear import count_statement
from exact_relu.statements.phrases import readable_point

if TYPE_CHECKING:
    from numpy.typing import NDArray

MAX_KEPT_BYTES = 2**27
"""Patterns beyond this are counted and dropped, and found again when they are asked for."""
NEAR_AN_END = "domain: a region begins too near an irrational end: give a rational one"


class Regions:
    """Every region of a network on a box, in an order that depends on nothing else.

    If the budget ran out, `count` is the number found until then, and the rest raises
    `OutOfBudget`.
    """

    def __init__(self, network: Network, domain: Domain) -> None:
        self.network, self.domain, self.count = network, domain, 0
        self._kept: list[Run] | None = []
        self._stopped: str | None = None
        interior_point(network.block, domain.box, domain.where)
        try:
            self._atlas = Atlas(network.flat.block, domain.box, domain.where)
            self._search = Search(network.flat.block, domain.box, domain.where)
            self._collect()
        except OutOfBudget as error:
            self._stopped, self._kept = str(error), None

    def _collect(self) -> None:
        for runs in self._search.unordered():
            self.count += sum(len(patterns) for _, patterns in runs) // self._search.size
            if self._kept is not None:
                self._kept += runs
                if self.count * self._search.size + 200 * len(self._kept) > MAX_KEPT_BYTES:
                    self._kept = None
            progress("regions", self.count)
        if self._kept is not None:
            self._kept.sort()

    def _batches(self) -> Iterable[bytes]:
        self._require_complete()
        if self._kept is None:
            return self._search.ordered()
        return (patterns for _, patterns in self._kept)

    def _require_complete(self) -> None:
        if not self:
            raise OutOfBudget(self.statement)

    @property
    def dimension(self) -> int:
        """How many inputs are not pinned."""
        return len(free_inputs(self.domain.box))

    @property
    def verdict(self) -> str:
        return "computed" if self else "undecided"

    @property
    def statement(self) -> str:
        if self:
            among = provided(self.domain.where, self.domain.names)
            return count_statement(self.count, self.domain.box) + among
        return f"{self._stopped}, with {self.count:,} regions found so far"

    def __bool__(self) -> bool:
        return self._stopped is None

    def __len__(self) -> int:
        self._require_complete()
        return self.count

    def __iter__(self) -> Iterator[Region]:
        return _unpacked(self._batches(), self._search.size, self._atlas)

    def __getitem__(self, index: int) -> Region:
        index, batches = range(len(self))[index], iter(self._batches())
        while index >= (count := len(batch := next(batches)) // self._search.size):
            index -= count
        patterns = batch[index * self._search.size :][: self._search.size]
        return next(_unpacked([patterns], self._search.size, self._atlas))

    def __repr__(self) -> str:
        return f"{self.verdict}: {self.statement}"

    def patterns(self) -> "NDArray":
        """A Boolean array with a row for each region and a column for each neuron."""
        import numpy as np

        packed = np.frombuffer(b"".join(self._batches()), np.uint8)
        flags = np.unpackbits(packed, bitorder="little").view(bool).reshape(self.count, -1)
        return flags[:, : self._search.walk.starts[-1]]

    def locate(self, point: Any) -> Region:
        """The region that holds a point. Of several, the first."""
        exact = as_point(point)
        if not is_inside(self.network.block, self.domain.box, self.domain.where, exact):
            raise InputError(f"the point {readable_point(exact)} is not in the domain")
        return Region(self._atlas, self._atlas.cell_around(exact).pattern)

    def pieces(self) -> list[Pieces]:
        """For each output, its maximal affine pieces along the one input that is not pinned."""
        return views.pieces(self._atlas)

    def graph(self) -> Any:
        """A networkx graph: node i has the i-th `region`, and an edge is a shared facet."""
        return views.adjacency_graph(self._with_progress("adjacency"))

    def to_sympy(self) -> Any:
        """The network on the domain as a `Piecewise`, or a list of them for several outputs."""
        outputs = views.piecewise(self._atlas, self._with_progress("formulas"), self.domain.names)
        return outputs[0] if len(outputs) == 1 else outputs

    def to_json(self) -> bytes:
        """Every region's pattern, affine map, vertices, inequalities and volume."""
        return views.json_document(self.domain.box, self._with_progress("export"))

    def save(self, path: PathLike) -> None:
        """Write `to_json()` to a file. It is data, not a certificate."""
        write_atomically(path, self.to_json(), "regions export")

    def plot(self, ax: Any = None, output: int = 0) -> Any:
        """Draw one output over one or two free inputs, and return the matplotlib `Axes`."""
        self.network.output(output)
        return views.picture(
            self._atlas, self._with_progress("plot"), self.domain.names, output, ax
        )

    def save_plot(self, path: PathLike, output: int = 0) -> None:
        """Write `plot()` to a PNG, SVG or PDF file."""
        kind = views.picture_format(path, self.domain.box)
        write_atomically(path, picture_bytes(lambda ax: self.plot(ax, output), kind), "picture")

    def _with_progress(self, activity: str) -> Iterator[Region]:
        for index, region in enumerate(self):
            progress(activity, index, self.count)
            yield region


def _unpacked(batches: Iterable[bytes], size: int, atlas: Atlas) -> Iterator[Region]:
    for batch in batches:
        for start in range(0, len(batch), size):
            yield Region(atlas, int.from_bytes(batch[start : start + size], "little"))


def regions(
    network: NetworkLike, domain: Any, *, where: Any = None, timeout: float = DEFAULT_TIMEOUT
) -> Regions:
    """Find the network's activation regions on a box, `where` some constraints hold.

    >>> x, y = xr.inputs(2)
    >>> found = regions(xr.Network.of([x, y], [xr.relu(x) + xr.relu(x - y)]), domain=(-1, 1))
    >>> print(len(found), *sorted(region.volume for region in found))
    4 1/2 1/2 3/2 3/2
    """
    network = as_network(network)
    inner, outer = (constrained(own, where) for own in bracket(domain, network.inputs))
    with time_limit(timeout):
        found = Regions(network, outer)
        inside = Regions(network, inner) if found and inner != outer else found
    if inside and inside.count != found.count:
        raise InputError(NEAR_AN_END)
    return found if inside else inside


def stream_regions(network: NetworkLike, domain: Any, *, where: Any = None) -> Iterator[Region]:
    """The regions one by one, in the same order, without counting or keeping them."""
    network = as_network(network)
    given = constrained(as_domain(domain, network.inputs), where)
    interior_point(*(about := (network.flat.block, given.box, given.where)))
    return _unpacked((search := Search(*about)).ordered(), search.size, Atlas(*about))
