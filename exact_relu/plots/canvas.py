"""Where pictures are drawn."""

import io
from collections.abc import Callable
from typing import Any


def axes(ax: Any) -> Any:
    """The given matplotlib `Axes`, or those of a new figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def picture_bytes(draw: Callable[[Any], object], kind: str, dpi: int = 200) -> bytes:
    """The file, such as a "png", of what `draw` puts on a new `Axes`."""
    from matplotlib.figure import Figure

    figure, file = Figure(layout="constrained"), io.BytesIO()
    draw(figure.subplots())
    figure.savefig(file, format=kind, dpi=dpi)
    return file.getvalue()
