"""Pictures of pieces and regions, from plain floats."""

from collections.abc import Sequence
from typing import Any

from exact_relu.plots.canvas import axes

MAX_MARKED_KNOTS = 200


def draw_pieces(
    xs: Sequence[float],
    ys: Sequence[float],
    ax: Any = None,
    labels: tuple[str, str] = ("x", "output"),
) -> Any:
    """Draw the function that is affine from each knot to the next, and return the `Axes`."""
    ax = axes(ax)
    few = len(xs) <= MAX_MARKED_KNOTS
    ax.plot(xs, ys, marker="o" if few else "", markersize=3, linewidth=1.2 if few else 0.6)
    ax.set(xlabel=labels[0], ylabel=labels[1], title=_counted(max(1, len(xs) - 1), "piece"))
    return ax


def draw_regions(
    polygons: Sequence[Sequence[Sequence[float]]],
    values: Sequence[float] | None = None,
    ax: Any = None,
    labels: tuple[str, str, str] = ("x", "y", "output"),
) -> Any:
    """Draw polygons, given by their corners in order, coloured by value. Returns the `Axes`."""
    from matplotlib.collections import PolyCollection

    ax = axes(ax)
    cells = PolyCollection(
        polygons,
        array=values,
        facecolors="none" if values is None else None,
        edgecolors="black",
        linewidths=min(0.8, 12 / len(polygons) ** 0.5),
    )
    ax.add_collection(cells)
    ax.autoscale(tight=True)
    if values is not None:
        ax.figure.colorbar(cells, ax=ax, label=f"{labels[2]} at the region's centre")
    ax.set(xlabel=labels[0], ylabel=labels[1], title=_counted(len(polygons), "region"))
    return ax


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
