"""The figure of psychometric curves, with the data that they are fitted to."""

from collections.abc import Callable, Mapping
from itertools import cycle
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullLocator, StrMethodFormatter

from trompe.evaluation.figures import COLOURS, CaptionedFigure, new_figure
from trompe.evaluation.psychophysics.axis import Psychometric
from trompe.evaluation.psychophysics.elements import Floats

CAPTION = (
    "Accuracy by level, where a reply that makes no choice counts as a guess. A larger point has "
    "more trials. Solid lines are fitted curves, and a bar is the threshold's 95% interval. "
    "A dotted line joins the points of an observer that has no threshold."
)


class Reference(NamedTuple):
    """A curve that was not measured on these images."""

    name: str
    caption: str
    accuracy: Callable[[Floats], Floats]


def curve_figure(
    observers: Mapping[str, Psychometric], reference: Reference | None
) -> CaptionedFigure:
    """The observers share one axis."""
    figure = new_figure(5.5, 3.1 + 0.17 * len(observers))
    first = next(iter(observers.values()))
    panel = figure.add_subplot(xscale="log", xlabel=first.axis.name, ylabel="right (%)")
    tested = np.concatenate([one.trials.level for one in observers.values()])
    for name, height in (("chance", first.axis.chance), ("threshold", first.trials.criterion)):
        panel.axhline(100 * height, color="0.8", linewidth=0.7, linestyle="-", zorder=0)
        panel.text(1.01, 100 * height, name, transform=panel.get_yaxis_transform(), va="center")
    for (name, one), colour, marker in zip(observers.items(), cycle(COLOURS), cycle("osD^")):
        _draw(panel, one, name, colour, marker)
    if reference:
        levels = np.geomspace(tested.min(), tested.max())
        panel.plot(levels, 100 * reference.accuracy(levels), "--", c="0.3", label=reference.name)
    decades = np.log10(tested.max() / tested.min())
    steps = (1, 2, 5) if decades > 0.7 else np.arange(1, 10, 1 if decades > 0.2 else 0.5)
    panel.xaxis.set(
        major_locator=LogLocator(subs=tuple(steps)),
        minor_locator=NullLocator(),
        major_formatter=StrMethodFormatter("{x:g}"),
    )
    panel.set_ylim(-3, 103)
    figure.legend(loc="outside lower left")
    caption = f"{CAPTION} {reference.caption}" if reference else CAPTION
    return CaptionedFigure("psychometric-curve", caption, figure)


def _draw(panel: Axes, one: Psychometric, name: str, colour: str, marker: str) -> None:
    points, found, tested = one.points(), one.threshold, one.trials.level
    levels, counts = (np.array([point[key] for point in points]) for key in ("at", "replies"))
    right = [100 * point["forced_accuracy"].value for point in points]
    panel.scatter(levels, right, 4 + 26 * counts / counts.max(), colour, marker=marker, label=name)
    if not found.curve:
        panel.plot(levels, right, ":", color=colour, linewidth=0.8)
        return
    smooth = np.geomspace(tested.min(), tested.max(), 100)
    panel.plot(smooth, 100 * found.curve.accuracy(smooth), "-", color=colour)
    ends = [found.low or tested.min(), found.high or tested.max()]
    panel.plot(ends, [100 * one.trials.criterion] * 2, "-", color=colour, linewidth=4, alpha=0.45)
