"""IllusionBench's figures."""

import itertools
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from trompe.evaluation.benchmarks.shapes.parser import asked_for
from trompe.evaluation.figures import (
    CHANCE,
    COLOURS,
    MAX_MATRICES,
    STYLE,
    CaptionedFigure,
    error_bars,
    featured,
    heat_map,
    new_figure,
    panels,
    write_percentages,
)
from trompe.evaluation.pictures import View
from trompe.evaluation.statistics.intervals import Estimate
from trompe.evaluation.statistics.series import Series
from trompe.evaluation.trials import NO_SHAPE

MAX_BARS = 40
MAX_CLASSES = 45
BARS = {
    "shape_recall": ("shape", COLOURS[0]),
    "control_alarms": ("alarms on controls", COLOURS[1]),
    "any_scene": ("any scene", COLOURS[3]),
    "scene_recall": ("right scene", COLOURS[4]),
}
GUESSING = "Chance is the recall of a random guess among the shapes (or scenes, if asked for)."


def figures_of(series: Sequence[Series]) -> Iterator[CaptionedFigure]:
    if usable := [one for one in series if one.replies and not one.same_mask]:
        caption = f"What the replies name, read strictly, with 95% intervals. {GUESSING}"
        yield CaptionedFigure("shape-against-scene", caption, _bars(featured(usable, MAX_BARS)))
    if lines := _by_shots([one for one in series if one.replies]):
        yield CaptionedFigure(
            "recall-by-shots",
            "Recall of what was asked for, by number of examples. Dotted lines are what copying a "
            f"random example's label would score. {GUESSING}",
            _shots(lines),
        )
    if lines := _by_view(usable):
        caption = (
            "Recall of what was asked for, in each view of the image. Lines join only views of "
            f"the same kind. {GUESSING}"
        )
        yield CaptionedFigure("recall-by-view", caption, _views(lines))
    if shown := [
        one for one in featured(series, MAX_MATRICES) if len(_classes(one)) <= MAX_CLASSES
    ]:
        caption = "Confusions: the percentage of each true class that got each answer."
        yield CaptionedFigure("confusions", caption, _confusions(shown))


def _bars(series: Sequence[Series]) -> Figure:
    figure = new_figure(6, 1 + 0.45 * len(series))
    panel, places = figure.add_subplot(), np.arange(len(series))
    names = [name for name in BARS if any(name in one.headline for one in series)]
    height = 0.8 / len(names)
    for number, name in enumerate(names):
        label, colour = BARS[name]
        values, bars = error_bars([one.headline.get(name, Estimate()) for one in series], 100)
        middles, line = places - 0.4 + (number + 0.5) * height, {"elinewidth": 0.8}
        panel.barh(middles, values, height, xerr=bars, color=colour, label=label, error_kw=line)
    chances = list(map(_chance, series))
    over_bars = CHANCE | {"color": "black"}
    panel.vlines(chances, places - 0.5, places + 0.5, label="chance", **over_bars)
    panel.set_yticks(places, [textwrap.fill(f"{one.run}: {one.setting}", 30) for one in series])
    panel.set(xlim=(0, 100), ylim=(len(series) - 0.5, -0.5), xlabel="replies (%)")
    figure.legend(loc="outside upper right", ncols=len(names) + 1, columnspacing=1)
    return figure


def _chance(series: Series) -> float:
    """The expected recall of `baseline:random`, in percent. Subsets may differ in their classes."""
    kind, frame = asked_for(series.condition.task), series.frame
    none = kind == "shape" and "may_be_none" in frame
    counts = {
        subset: len(getattr(classes, f"{kind}s")) + none
        for subset, classes in series.about.classes.items()
    }
    return float(100 * (1 / frame["subset"][frame[f"{kind}_recall"].notna()].map(counts)).mean())


Lines = dict[str, list[Series]]


def _by_shots(series: Sequence[Series]) -> Lines:
    """A line for each context, which starts from the same condition without examples."""
    lines: Lines = {}
    for one in series:
        if one.condition.shots:
            bare = one.condition._replace(shots=0, context="none")
            start = [s for s in series if (s.about.model, s.condition) == (one.about.model, bare)]
            name = f"{one.run}: {one.condition._replace(shots=0)}{', same mask' * one.same_mask}"
            lines.setdefault(name, start[:1]).append(one)
    return lines


def _recall_panel(lines: Lines, label: str) -> tuple[Figure, Axes]:
    """Empty axes with the chance lines, and room below them for the legend."""
    figure = new_figure(6, 3 + 0.1 * len(lines))
    panel = figure.add_subplot(xlabel=label, ylabel="recall (%)", ylim=(-3, 103))
    for chance in {round(_chance(members[0]), 6) for members in lines.values()}:
        panel.axhline(chance, **CHANCE)
    return figure, panel


def _add_legend(figure: Figure, panel: Axes, lines: Lines, handles: list[Any]) -> None:
    # Named one by one, since matplotlib leaves out a label that starts with an underscore.
    labels = [textwrap.fill(name, 45) for name in (*lines, "chance")]
    figure.legend([*handles, panel.lines[0]], labels, loc="outside lower center", ncols=2)


def _shots(lines: Lines) -> Figure:
    (figure, panel), handles = _recall_panel(lines, "shots"), []
    for members in lines.values():
        members = sorted(members, key=lambda one: one.condition.shots)
        shots = [one.condition.shots for one in members]
        values, bars = _recalls(members)
        line = panel.errorbar(shots, values, bars, marker="o", elinewidth=0.6)[0]
        handles.append(line)
        copier = [100 * one.headline.get("copier", np.nan) for one in members]
        panel.plot(shots, copier, ":_", color=line.get_color(), linewidth=0.8, markersize=8)
    panel.set_xticks(sorted({one.condition.shots for line in lines.values() for one in line}))
    _add_legend(figure, panel, lines, handles)
    return figure


def _by_view(series: Sequence[Series]) -> Lines:
    lines: Lines = defaultdict(list)
    for one in series:
        lines[f"{one.run}: {one.condition._replace(view='plain')}"].append(one)
    return {name: members for name, members in lines.items() if len(members) > 1}


def _views(lines: Lines) -> Figure:
    def view_of(series: Series) -> View:
        return View.named(series.condition.view)

    views = sorted({view_of(one) for line in lines.values() for one in line}, key=View.order)
    (figure, panel), handles = _recall_panel(lines, "view (pixels)"), []
    shifts = np.linspace(-0.2, 0.2, len(lines) + 2)[1:-1]  # so that error bars don't overlap
    for members, shift, style in zip(
        lines.values(), shifts, STYLE["axes.prop_cycle"](), strict=False
    ):
        members = sorted(members, key=lambda one: view_of(one).order())
        for _, of_kind in itertools.groupby(members, key=lambda one: view_of(one).kind):
            scale = list(of_kind)
            places = [views.index(view_of(one)) + shift for one in scale]
            line = panel.errorbar(places, *_recalls(scale), marker="o", elinewidth=0.6, **style)[0]
        handles.append(line)
    panel.set_xticks(range(len(views)), [str(view).replace(":", "\n") for view in views])
    _add_legend(figure, panel, lines, handles)
    return figure


def _recalls(series: Sequence[Series]) -> tuple[list[float], list[list[float]]]:
    return error_bars([_recall(one, asked_for(one.condition.task)) for one in series], 100)


def _recall(series: Series, kind: str) -> Estimate:
    found: Estimate = series.headline.get(f"{kind}_recall", Estimate())
    return found


def _classes(series: Series) -> list[str]:
    offered = series.about.classes.values()
    kind = asked_for(series.condition.task)
    names = list(dict.fromkeys(name for c in offered for name in getattr(c, f"{kind}s")))
    return names + [NO_SHAPE] * bool(kind == "shape" and series.trials[0].get("may_be_none"))


def _confusions(series: Sequence[Series]) -> Figure:
    size = max(3.5, 1.6 + 0.16 * max(len(_classes(one)) for one in series))
    figure, axes = panels(series, "answer", "truth", size=size, across=2, margin=0.7)
    for one, panel in axes:
        kind, classes = asked_for(one.condition.task), _classes(one)
        said, other = one.frame[f"said_{kind}"], "a scene" if kind == "shape" else "a shape"
        others = (
            [other] if "scene" in one.frame or (said.notna() & ~said.isin(classes)).any() else []
        )
        said = said.where(said.isin(classes), other).where(said.notna(), "no answer")
        shares = 100 * pd.crosstab(one.frame[kind], said, normalize="index")
        truths, answers = [name for name in classes if name in shares.index], classes + others
        shares = shares.reindex(index=truths, columns=[*answers, "no answer"], fill_value=0)
        mesh = heat_map(panel, shares, "Blues")
        write_percentages(panel, shares)
        panel.set_xticks(np.arange(shares.shape[1]) + 0.5, shares.columns, rotation=90, size=6.5)
        panel.set_yticks(np.arange(len(truths)) + 0.5, truths, size=6.5)
        panel.invert_yaxis()
    figure.colorbar(mesh, ax=figure.axes, label="replies (%)", shrink=0.5)
    return figure
