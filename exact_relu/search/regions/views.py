"""Regions as pieces, a graph, a formula, a JSON document or a picture."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from operator import mul
from typing import Any

from exact_relu.formats.documents import write_json
from exact_relu.formats.files import PathLike, extension
from exact_relu.kernel.blocks import Layers
from exact_relu.kernel.box import Box, free_inputs
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.linear.pieces import Pieces, exact_pieces
from exact_relu.kernel.linear.polytope import Vertex
from exact_relu.kernel.numbers import ZERO, Rational
from exact_relu.plots.regions import draw_pieces, draw_regions
from exact_relu.search.regions.region import Atlas, Region, facets

EXPORT_FORMAT = "exact-relu-regions/1"
MAX_EXPORT_BYTES = 2**30


def input_names(names: Sequence[str], inputs: int) -> Sequence[str]:
    return names or ("xyz"[:inputs] if inputs <= 3 else [f"x{index}" for index in range(inputs)])


def pieces(atlas: Atlas) -> list[Pieces]:
    if len(atlas.box) == 1:
        return exact_pieces(atlas.block, atlas.box[0])
    if len(atlas.free) != 1:
        raise InputError(f"pieces need one input that is not pinned, not {len(atlas.free)}")
    [lo], [hi] = sorted(atlas.walk.domain.points())
    return exact_pieces(Layers(atlas.walk.layers), (lo, hi))


def adjacency_graph(regions: Iterable[Region]) -> Any:
    """The cells of a continuous network meet face to face, so a shared facet has equal vertices."""
    import networkx

    graph = networkx.Graph()
    unmatched: dict[frozenset[Vertex], int] = {}
    for index, region in enumerate(regions):
        graph.add_node(index, region=region)
        for facet in facets(region.atlas.cell_with(region.bits).polytope).values():
            if (other := unmatched.pop(facet, None)) is None:
                unmatched[facet] = index
            else:
                graph.add_edge(other, index)
    return graph


def piecewise(atlas: Atlas, regions: Iterable[Region], names: Sequence[str]) -> list[Any]:
    """A `Piecewise` for each output: a case for each piece along one input, else each region."""
    import sympy

    symbols = [sympy.Symbol(name) for name in input_names(names, len(atlas.box))]

    def exact(value: Rational) -> Any:
        return sympy.Rational(int(value.numerator), int(value.denominator))

    def linear(row: Sequence[Rational]) -> Any:
        return sympy.Add(*(exact(a) * x for a, x in zip(row, [*symbols, 1], strict=True) if a))

    def inside(rows: Iterable[Sequence[Rational]]) -> Any:
        sides = (sympy.Ge(linear((*a, ZERO)), exact(-b), evaluate=False) for *a, b in rows)
        return sympy.And(*sides, evaluate=False)

    def along(line: Pieces) -> Iterable[tuple[Any, Any]]:
        x = symbols[atlas.free[0]]
        for (lo, left), (hi, right) in pairwise(zip(*line, strict=True)):
            slope = (right - left) / (hi - lo)
            ends = sympy.Ge(x, exact(lo), evaluate=False), sympy.Le(x, exact(hi), evaluate=False)
            yield linear(atlas.row((slope, left - slope * lo))), sympy.And(*ends, evaluate=False)

    if len(atlas.free) == 1:
        outputs = [list(along(line)) for line in pieces(atlas)]
    else:
        cases = [(region.affine_map, inside(region.inequalities)) for region in regions]
        outputs = [
            [(linear(rows[output]), condition) for rows, condition in cases]
            for output in range(atlas.block.outputs)
        ]
    # Evaluating would compare every condition with every other, and merge nothing.
    return [sympy.Piecewise(*cases, evaluate=False) for cases in outputs]


def json_document(box: Box, regions: Iterable[Region]) -> bytes:
    """One region to a line."""
    fields = ("pattern", "affine_map", "vertices", "inequalities", "volume")
    header = write_json({"format": EXPORT_FORMAT, "domain": box, "regions": []})
    document = bytearray(header.removesuffix(b"]}\n"))
    for index, region in enumerate(regions):
        document += b",\n" if index else b"\n"
        document += write_json({name: getattr(region, name) for name in fields}).rstrip()
        if len(document) > MAX_EXPORT_BYTES:
            raise InputError("the export is larger than 1 GB, which is the limit")
    return bytes(document + b"]}\n")


def _require_drawable(box: Box) -> None:
    if (free := len(free_inputs(box))) not in (1, 2):
        raise InputError(f"a picture needs one or two inputs that are not pinned, not {free}")


def picture_format(path: PathLike, box: Box) -> str:
    """The format in which regions on this box would be drawn to this file."""
    _require_drawable(box)
    kind = extension(path)[1:]
    if kind not in ("png", "svg", "pdf"):
        raise InputError(f"{path}: the name of a picture ends in .png, .svg or .pdf")
    return kind


def picture(
    atlas: Atlas, regions: Iterable[Region], names: Sequence[str], output: int, ax: Any
) -> Any:
    _require_drawable(atlas.box)
    labels = [input_names(names, len(atlas.box))[index] for index in atlas.free]
    label = "output" if atlas.block.outputs == 1 else f"output {output}"
    try:
        if len(atlas.free) == 1:
            knots, values = (list(map(float, axis)) for axis in pieces(atlas)[output])
            return draw_pieces(knots, values, ax, labels=(labels[0], label))
        polygons, heights = [], []
        for region in regions:
            corners = [[float(vertex[axis]) for axis in atlas.free] for vertex in region.vertices]
            centre = [*(sum(axis) / len(corners) for axis in zip(*corners, strict=True)), 1.0]
            polygons.append(corners)
            heights.append(sum(map(mul, map(float, region.cell.maps[output]), centre)))
    except OverflowError:
        raise InputError("the numbers are too large to draw") from None
    return draw_regions(polygons, heights, ax, labels=(labels[0], labels[1], label))
