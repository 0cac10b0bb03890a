"""Where pictures are drawn."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from exact_relu.kernel.numbers import ONE, Rational, readable

BAND = {"color": "tab:green", "alpha": 0.18, "linewidth": 0}
MARK = {"color": "tab:red", "s": 28, "zorder": 4, "clip_on": False}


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


def input_name(names: Sequence[str], axis: int) -> str:
    """The font has no scripts past Cyrillic."""
    return names[axis] if names and max(names[axis]) < "\u0500" else f"x{axis}"


@dataclass(frozen=True)
class Unit:
    """What exact values are divided by to be drawn: 1, unless they would not fit in floats."""

    size: Rational

    @staticmethod
    def of(values: Sequence[Rational | None]) -> "Unit":
        largest = max((abs(value) for value in values if value is not None), default=ONE)
        return Unit(largest if largest and not 1e-280 < largest < 1e280 else ONE)

    def __call__(self, value: Rational) -> float:
        return float(value / self.size)

    def label(self, name: str) -> str:
        return name if self.size == 1 else f"{name}, in units of {readable(self.size)}"


@dataclass(frozen=True)
class Band:
    """Where a claim says that a quantity stays, or fails to. A missing end is unbounded."""

    ends: tuple[Rational | None, Rational | None]
    label: str
    colour: str = "tab:green"

    @staticmethod
    def of(claim: Any, ends: tuple[Rational | None, Rational | None], noun: str) -> "Band":
        if claim.verdict == "proved":
            return Band(ends, f"certified {noun}")
        return Band(ends, f"refuted {noun}", "tab:orange")

    def shade(self, ax: Any, unit: Unit) -> None:
        """Call it last, as a missing end is put well beyond what has been drawn."""
        from matplotlib.patches import Rectangle

        ax.update_datalim([(0, unit(end)) for end in self.ends if end is not None], updatex=False)
        ax.autoscale(axis="y")
        far = 100 * max(map(abs, ax.get_ylim()))
        lo, hi = self.ends
        bottom, top = -far if lo is None else unit(lo), far if hi is None else unit(hi)
        style: dict[str, Any] = BAND | {"color": self.colour, "label": self.label}
        strip = Rectangle((0, bottom), 1, top - bottom, **style)
        strip.set_transform(ax.get_yaxis_transform())
        ax.add_artist(strip)  # Unlike `axhspan`, this leaves the limits as they are.


@dataclass(frozen=True)
class Picture:
    """Each panel draws on the `Axes` that it is given."""

    panels: Sequence[Callable[[Any], object]]
    caption: str
    shared: bool = True
    """Whether the panels have one vertical axis."""

    def adding(self, words: str) -> "Picture":
        return replace(self, caption=f"{self.caption} {words}")

    def draw(self, ax: Any = None) -> Any:
        """Draw the first panel on `ax`, or else all on a new figure. Returns the first `Axes`."""
        if ax is None:
            from matplotlib import pyplot

            return self._fill(pyplot.figure())
        self.panels[0](ax)
        _legend(ax, [ax], loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3)
        return ax

    def png(self) -> bytes:
        from matplotlib.figure import Figure

        figure, file = Figure(), io.BytesIO()
        self._fill(figure)
        figure.savefig(file, format="png", dpi=180)
        return file.getvalue()

    def _fill(self, figure: Any) -> Any:
        count = len(self.panels)
        columns = 2 if count == 4 else min(count, 3)
        rows = -(-count // columns)
        figure.set(layout_engine="constrained", size_inches=(8, 1.4 + 2 * rows))
        grid = figure.subplots(rows, columns, sharey=self.shared, squeeze=False).ravel()
        for index, (panel, ax) in enumerate(zip(self.panels, grid, strict=False)):
            panel(ax)
            ax.yaxis.label.set_visible(index % columns == 0)
        for unused in grid[count:]:
            unused.remove()
        _legend(figure, grid[:count], loc="outside upper center", ncols=3)
        return grid[0]


def _legend(owner: Any, grid: Sequence[Any], **place: Any) -> None:
    pairs = (zip(*ax.get_legend_handles_labels(), strict=True) for ax in grid)
    if entries := {label: handle for own in pairs for handle, label in own}:
        owner.legend(entries.values(), entries, frameon=False, fontsize="small", **place)
