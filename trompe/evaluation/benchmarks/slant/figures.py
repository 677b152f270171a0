"""The slant papers' figures."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from trompe.evaluation.figures import CHANCE, COLOURS, CaptionedFigure, featured, heat_map, panels
from trompe.evaluation.statistics.series import Series, levels

PEOPLE = pd.read_csv(Path(__file__).with_name("todd2005.csv"))
CREDIT = (
    "Dashed lines are people, model-digitised from a plot in Todd, Thaler and Dijkstra 2005 (to "
    "about ±2° and ±2 points), who saw similar surfaces and not these images. Trials are pooled at "
    "the nearest of that study's levels."
)
MAX_POINTS = 3000
ANGLES = range(-90, 91, 45)


def figures_of(series: Sequence[Series]) -> Iterator[CaptionedFigure]:
    if not (shown := featured(series)):
        return
    yield CaptionedFigure(
        "answer-against-truth",
        "Answer against truth. A perfect observer lies on the diagonal, and an anchored one on "
        f"horizontal lines. A panel shows at most {MAX_POINTS:,} trials.",
        _scatter(shown),
    )
    yield CaptionedFigure(
        "anchors", "Answers in bins of 5°, with the truth in outline.", _anchors(shown)
    )
    if not (shown := [one for one in shown if _has_geometry(one.frame)]):
        return
    yield CaptionedFigure(
        "sign-accuracy",
        f"Sign accuracy by optical slant and field of view. {CREDIT}",
        _beside_people(shown, "sign_accuracy", 100 * PEOPLE["sign_correct"], "sign accuracy (%)"),
    )
    judged = PEOPLE[["judged_concave", "judged_convex"]].mean(axis=1)
    yield CaptionedFigure(
        "magnitude",
        "Mean magnitude of the answers. Dashed lines are people, as in the previous figure.",
        _beside_people(shown, "magnitude", judged, "magnitude of the answer (°)"),
    )
    yield CaptionedFigure("flips", "Replies with the opposite curvature.", _flips(shown))


def _has_geometry(frame: pd.DataFrame) -> bool:
    return bool(frame.reindex(columns=["fov", "optical_slant"]).notna().all(axis=None))


def _scatter(series: Sequence[Series]) -> Figure:
    figure, axes = panels(series, "true slant (°), concave negative", "answer (°)")
    for one, panel in axes:
        frame = one.frame.sample(min(len(one.frame), MAX_POINTS), random_state=0)
        panel.plot([-90, 90], [-90, 90], color="0.7", linewidth=0.8)
        panel.plot(frame["truth"], frame["answer"], ".", color=COLOURS[0], alpha=0.4, mew=0, ms=5)
        panel.set(xlim=(-95, 95), ylim=(-95, 95), xticks=ANGLES, yticks=ANGLES)
    return figure


def _anchors(series: Sequence[Series]) -> Figure:
    figure, axes = panels(series, "signed slant (°)", "replies (%)")
    edges = np.arange(-92.5, 93, 5)
    for one, panel in axes:
        answers, truths = (
            100 * np.histogram(one.frame[name].dropna(), edges)[0] / len(one.frame)
            for name in ("answer", "truth")
        )
        panel.stairs(answers, edges, fill=True, color=COLOURS[0])
        panel.stairs(truths, edges, color="black", linewidth=0.7)
        panel.set_xticks(ANGLES)
    return figure


def _beside_people(series: Sequence[Series], measure: str, people: pd.Series, label: str) -> Figure:
    figure, axes = panels(series, "optical slant (°)", label, margin=1)
    fovs = PEOPLE["fov"].unique()
    colours = dict(zip(fovs, colormaps["viridis"](np.linspace(0, 0.9, len(fovs))), strict=True))
    has_chance = measure == "sign_accuracy"
    scale, top = (100, 100) if has_chance else (1, 90)
    chance = CHANCE | {"linestyle": ":"}  # dashed lines are people here
    for one, panel in axes:
        cells = [_nearest(one.frame[name], PEOPLE[name]) for name in ("fov", "optical_slant")]
        means = one.frame[["optical_slant", measure]].groupby(cells).mean()
        for fov, colour in colours.items():
            theirs = PEOPLE["fov"] == fov
            slants = PEOPLE["optical_slant"][theirs]
            panel.plot(slants, people[theirs], "--", color=colour, linewidth=0.8)
            if fov in means.index:
                ours = means.loc[fov]
                panel.plot(ours["optical_slant"], scale * ours[measure], "o-", color=colour)
        if has_chance:
            panel.axhline(50, **chance)
        panel.set_ylim(-0.04 * top, 1.04 * top)
    handles = [Line2D([], [], color=c, marker="o", label=f"fov {f}°") for f, c in colours.items()]
    handles.append(Line2D([], [], color="0.3", linestyle="--", linewidth=0.8, label="people"))
    handles += [Line2D([], [], label="chance", **chance)] * has_chance
    figure.legend(handles=handles, loc="outside right center")
    return figure


def _nearest(values: pd.Series, among: pd.Series) -> Any:
    options = among.unique()
    return options[np.abs(values.to_numpy()[:, None] - options).argmin(axis=1)]


def _flips(series: Sequence[Series]) -> Figure:
    figure, axes = panels(series, "optical slant (°)", "field of view (°)", margin=0.7)
    for one, panel in axes:
        factors = [one.frame[name] for name in ("fov", "optical_slant")]
        cells = [levels(factor) for factor in factors]
        flips = 100 * one.frame["flips"].groupby(cells, observed=False).mean().unstack()
        mesh = heat_map(panel, flips, "magma_r")
        for axis, factor, cell in zip((panel.yaxis, panel.xaxis), factors, cells, strict=True):
            middles = factor.groupby(cell, observed=False).mean()
            ticks = range(0, len(middles), 1 + len(middles) // 7)
            axis.set_ticks([t + 0.5 for t in ticks], [f"{middles.iloc[t]:.0f}" for t in ticks])
    figure.colorbar(mesh, ax=figure.axes, label="flips (%)", shrink=0.8)
    return figure
