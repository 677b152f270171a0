"""The look of the figures, and their files."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.figure import Figure

from trompe.evaluation.fonts import fonts_for
from trompe.evaluation.statistics.intervals import Estimate
from trompe.evaluation.statistics.series import Series
from trompe.io.files import data_url

MAX_PANELS = 8
MAX_MATRICES = 4
# Okabe and Ito's colours, which stay distinct for colour-blind readers.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"]
CHANCE: Any = {"color": "0.35", "linestyle": "--", "linewidth": 0.8, "zorder": 1.5}
"""The look of a line that marks what guessing would score."""
STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 8,
    "figure.labelsize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(linestyle=["-", "-.", ":"]) * cycler(color=COLOURS),
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    "pdf.fonttype": 42,  # journals refuse the default, Type 3
    "svg.fonttype": "none",  # the viewer draws the text, in whatever font has its script
    "svg.hashsalt": "trompe",
    "text.parse_math": False,
}


@dataclass(frozen=True)
class CaptionedFigure:
    name: str
    caption: str
    figure: Figure

    @property
    def pixels(self) -> int:
        """Its width on the page, where the paper's small type would be hard to read."""
        return round(120 * self.figure.get_figwidth())

    def save(self, path: Path) -> str:
        """Writes a PDF at `path` and an SVG beside it, and returns the SVG as a data URL."""
        svg = path.with_suffix(".svg")
        with fonts_for(self.figure, path.name):
            self.figure.savefig(path, dpi=300, metadata={"CreationDate": None})
            self.figure.set_layout_engine("none")  # the first drawing has settled it
            self.figure.savefig(svg, dpi=200, metadata={"Date": None})
        return data_url(svg.read_bytes(), "image/svg+xml")


def featured(series: Sequence[Series], most: int = MAX_PANELS) -> list[Series]:
    """Up to `most` series to plot: every run's first condition, then its second, and so on."""
    usable = [one for one in series if one.replies and not one.same_mask]
    rank = {one: sum(other.run == one.run for other in usable[:i]) for i, one in enumerate(usable)}
    chosen = sorted(usable, key=rank.__getitem__)[:most]
    return [one for one in usable if one in chosen]


def new_figure(width: float, height: float) -> Figure:
    return Figure(figsize=(width, height), layout="constrained")


def panels(
    series: Sequence[Series], x: str, y: str, size: float = 2.4, across: int = 4, margin: float = 0
) -> tuple[Figure, Iterator[tuple[Series, Axes]]]:
    """A figure with a panel for each series. Sizes are in inches; `margin` is for a legend."""
    rows = math.ceil(len(series) / across)
    columns = math.ceil(len(series) / rows)
    figure = new_figure(size * columns + 0.5 + margin, size * rows + 0.4)
    axes = [figure.add_subplot(rows, columns, place + 1) for place in range(len(series))]
    for place, (one, panel) in enumerate(zip(series, axes, strict=True)):
        panel.set_title(f"{one.run}\n{textwrap.fill(one.setting, int(14 * size))}")
        panel.set_xlabel(x if place + columns >= len(series) else "")
        panel.set_ylabel("" if place % columns else y)
    return figure, zip(series, axes, strict=True)


def heat_map(panel: Axes, percentages: Any, colours: str) -> QuadMesh:
    # Without edges, viewers draw hairlines between the cells.
    return panel.pcolormesh(percentages, vmin=0, vmax=100, cmap=colours, edgecolors="face", lw=0.3)


def write_percentages(panel: Axes, percentages: Any) -> None:
    """Numbers a heat map whose high values are dark. A cell that rounds to 0 stays empty."""
    rounded = np.nan_to_num(np.asarray(percentages, float)).round()
    style: Any = {"ha": "center", "va": "center_baseline", "size": 5.5, "in_layout": False}
    for row, column in np.argwhere(rounded):
        value = rounded[row, column]
        colour = "white" if value > 55 else "black"
        panel.text(column + 0.5, row + 0.5, f"{value:.0f}", color=colour, **style)


def error_bars(
    estimates: Sequence[Estimate], scale: float = 1
) -> tuple[list[float], list[list[float]]]:
    """Values and the lengths of their error bars."""
    values = [scale * estimate.value for estimate in estimates]
    below = [scale * max(estimate.value - estimate.low, 0) for estimate in estimates]
    above = [scale * max(estimate.high - estimate.value, 0) for estimate in estimates]
    return values, [below, above]
