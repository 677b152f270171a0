"""IllusionBench's figures."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from trompe.evaluation.benchmarks.shapes.parser import asked_for
from trompe.evaluation.figures import (
    COLOURS,
    MAX_MATRICES,
    Plate,
    featured,
    heat_map,
    panels,
    reach,
    sheet,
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


def plates(series: Sequence[Series]) -> Iterator[Plate]:
    if usable := [one for one in series if one.replies and not one.same_mask]:
        caption = "What the replies name, read strictly, with 95% intervals."
        yield Plate("shape-against-scene", caption, _bars(featured(usable, MAX_BARS)))
    if lines := _by_shots([one for one in series if one.replies]):
        yield Plate(
            "recall-by-shots",
            "Recall of what was asked for, by number of examples. Dotted lines are what copying a "
            "random example's label would score.",
            _shots(lines),
        )
    if lines := _by_view(usable):
        caption = "Recall of what was asked for, as the image is shrunk, blurred or blanked."
        yield Plate("recall-by-view", caption, _views(lines))
    if shown := [
        one for one in featured(series, MAX_MATRICES) if len(_classes(one)) <= MAX_CLASSES
    ]:
        caption = "Confusions: the share of each true class that got each answer."
        yield Plate("confusions", caption, _confusions(shown))


def _bars(series: Sequence[Series]) -> Figure:
    figure = sheet(7.5, 0.9 + 0.45 * len(series))
    panel, places = figure.add_subplot(), np.arange(len(series))
    names = [name for name in BARS if any(name in one.headline for one in series)]
    height = 0.8 / len(names)
    for number, name in enumerate(names):
        label, colour = BARS[name]
        values, bars = reach([one.headline.get(name, Estimate()) for one in series], 100)
        middles, line = places - 0.4 + (number + 0.5) * height, {"elinewidth": 0.8}
        panel.barh(middles, values, height, xerr=bars, color=colour, label=label, error_kw=line)
    panel.set_yticks(places, [f"{one.run}: {one.setting}" for one in series])
    panel.set(xlim=(0, 100), ylim=(len(series) - 0.5, -0.5), xlabel="replies (%)")
    figure.legend(loc="outside upper right", ncols=len(names))
    return figure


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


def _shots(lines: Lines) -> Figure:
    figure = sheet(7.5, max(3, 0.2 * len(lines)))
    panel = figure.add_subplot(xlabel="shots", ylabel="recall (%)", ylim=(-3, 103))
    for name, members in lines.items():
        members = sorted(members, key=lambda one: one.condition.shots)
        shots = [one.condition.shots for one in members]
        values, bars = _recalls(members)
        line = panel.errorbar(shots, values, bars, marker="o", elinewidth=0.6, label=name)[0]
        copier = [100 * one.headline.get("copier", np.nan) for one in members]
        panel.plot(shots, copier, ":_", color=line.get_color(), linewidth=0.8, markersize=8)
    panel.set_xticks(sorted({one.condition.shots for line in lines.values() for one in line}))
    figure.legend(loc="outside right upper")
    return figure


def _by_view(series: Sequence[Series]) -> Lines:
    lines: Lines = defaultdict(list)
    for one in series:
        lines[f"{one.run}: {one.condition._replace(view='plain')}"].append(one)
    return {name: members for name, members in lines.items() if len(members) > 1}


def _views(lines: Lines) -> Figure:
    def severity(name: str) -> tuple[int, int]:
        return View.named(name).order()

    views = sorted({one.condition.view for line in lines.values() for one in line}, key=severity)
    figure = sheet(7.5, max(3, 0.2 * len(lines)))
    panel = figure.add_subplot(xlabel="view (pixels)", ylabel="recall (%)", ylim=(-3, 103))
    for name, members in lines.items():
        members = sorted(members, key=lambda one: severity(one.condition.view))
        places = [views.index(one.condition.view) for one in members]
        panel.errorbar(places, *_recalls(members), marker="o", elinewidth=0.6, label=name)
    panel.set_xticks(range(len(views)), [view.replace(":", "\n") for view in views])
    figure.legend(loc="outside right upper")
    return figure


def _recalls(series: Sequence[Series]) -> tuple[list[float], list[list[float]]]:
    return reach([_recall(one, asked_for(one.condition.task)) for one in series], 100)


def _recall(series: Series, kind: str) -> Estimate:
    found: Estimate = series.headline.get(f"{kind}_recall", Estimate())
    return found


def _classes(series: Series) -> list[str]:
    offered = series.about.classes.values()
    kind = asked_for(series.condition.task)
    names = list(dict.fromkeys(name for c in offered for name in getattr(c, f"{kind}s")))
    return names + [NO_SHAPE] * bool(kind == "shape" and series.trials[0].get("may_be_none"))


def _confusions(series: Sequence[Series]) -> Figure:
    size = max(3.5, 1.6 + 0.115 * max(len(_classes(one)) for one in series))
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
        panel.set_xticks(np.arange(shares.shape[1]) + 0.5, shares.columns, rotation=90, size=6.5)
        panel.set_yticks(np.arange(len(truths)) + 0.5, truths, size=6.5)
        panel.invert_yaxis()
    figure.colorbar(mesh, ax=figure.axes, label="replies (%)", shrink=0.5)
    return figure
